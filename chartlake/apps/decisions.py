"""What a person decides about whole documents: to erase one, or to publish it after a look."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

from chartlake.errors import ErrorCode
from chartlake.lake.patients import documents_of
from chartlake.records.ledger import WITHHELD_STATUSES
from chartlake.storage.archives import is_named_archive
from chartlake.tables import with_column
from chartlake.tasks.landing.audit_chain import local_actor
from chartlake.tasks.landing.landing import Landing
from chartlake.tasks.landing.rows import status_by_pages
from chartlake.tasks.landing.versions import with_versions
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.review.log import remember_releases

_RELEASED_AT_ONCE = 200


def forget(writer: LakeWriter, document_id: str, uri: str | None = None) -> int:
    """Erases the document and keeps it from coming back. Returns how many copies of it remain under other names.

    An archive takes its members along. One that was unpacked is no document, and needs its `uri`.
    """

    def plan(landing: Landing) -> int:
        catalog = landing.catalog
        members = members_of(writer, catalog.source_uri(document_id) if document_id in catalog else uri or "")
        ids = [document_id, *members]
        contents = [_content_of(landing, each) for each in ids]
        landing.delete(ids, why="forget")
        if document_id not in catalog.forgotten_ids:
            # The members' bans are the archive's, so that one `unforget` lifts them all.
            landing.mark_forgotten(document_id, [*contents, *map(writer.keyed_hash, members.values())])
        else:
            _ban(landing, members)
        return len({copy for each in set(filter(None, contents)) for copy in catalog.with_content(each)} - set(ids))

    return writer.commit(plan)


def members_of(writer: LakeWriter, uri: str) -> dict[str, str]:
    """The source URI by id of each document that came out of the archive at `uri`, if that is one."""
    found = dict(writer.catalog.under(uri)) if is_named_archive(uri) else {}
    return {document: each for document, each in found.items() if each != uri}


def forget_patient(writer: LakeWriter, patient: str) -> list[str]:
    """Erases the patient's documents and all copies of them in one landing, and returns their ids."""

    def plan(landing: Landing) -> list[str]:
        own = documents_of(writer.store, patient)
        contents = set(filter(None, (_content_of(landing, document) for document in own)))
        ids = sorted({*own, *(copy for content in contents for copy in landing.catalog.with_content(content))})
        landing.delete(ids, why="forget")
        _ban(landing, ids)
        return ids

    return writer.commit(plan)


def _content_of(landing: Landing, document_id: str) -> str | None:
    entry = landing.catalog.entry(document_id)
    # All empty files have one content, which says nothing about the document.
    return entry.content_sha256 if entry and entry.source_size else None


def _ban(landing: Landing, document_ids: Iterable[str]) -> None:
    for document_id in document_ids:
        if document_id not in landing.catalog.forgotten_ids:
            landing.mark_forgotten(document_id, [_content_of(landing, document_id)])


def unforget(writer: LakeWriter, document_id: str) -> None:
    def plan(landing: Landing) -> None:
        landing.mark_forgotten(document_id, [])
        landing.audit("unforget", local_actor(), [document_id])

    writer.commit(plan)


def release(writer: LakeWriter, versions: dict[str, str]) -> int:
    """Publishes held or quarantined documents, each only if it still is the version that was looked at."""
    pairs = list(versions.items())
    shares = [pairs[start : start + _RELEASED_AT_ONCE] for start in range(0, len(pairs), _RELEASED_AT_ONCE)]
    return sum(writer.commit(partial(_release, versions=share)) for share in shares)


def _release(landing: Landing, versions: Sequence[tuple[str, str]]) -> int:
    ids = [
        document
        for document, version in versions
        if (entry := landing.catalog.entry(document)) and entry.version == version and entry.status in WITHHELD_STATUSES
    ]
    if not ids:
        return 0
    tables = dict(landing.stored_rows(ids))
    remember_releases(landing, tables["documents"])
    faults: dict[str, list[ErrorCode | None]] = defaultdict(list)
    for page in tables["pages"].select(["document_id", "error_code"]).to_pylist():
        faults[page["document_id"]].append(page["error_code"] and ErrorCode(page["error_code"]))
    endings = [status_by_pages(faults[document]) for document in tables["documents"]["document_id"].to_pylist()]
    documents = with_column(tables["documents"], "status", [status for status, _ in endings])
    documents = with_column(documents, "error_code", [code for _, code in endings])
    tables["documents"] = with_column(documents, "remedy", [code and code.remedy for _, code in endings])
    landing.upsert(with_versions(tables))
    landing.audit("release", local_actor(), ids)
    return len(ids)
