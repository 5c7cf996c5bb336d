"""Rebuilds the rows of one shard from page checkpoints and reviewers' decisions, without the source."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter

from chartlake.errors import DocumentError, ErrorCode, Stage
from chartlake.lake import layout
from chartlake.lake.damage import Damage
from chartlake.lake.journal import rows_of, rows_without
from chartlake.records.ledger import PUBLISHED_STATUSES, WITHHELD_STATUSES, Document, DocumentStatus
from chartlake.settings import Settings
from chartlake.storage.base import ObjectInfo
from chartlake.tables import DOCUMENT_TABLES, Row, Tables, columns_of, schema_of, with_column
from chartlake.tasks.extraction.checking import check_row_settings
from chartlake.tasks.extraction.requests import ExtractionRequest
from chartlake.tasks.landing.audit_chain import local_actor
from chartlake.tasks.landing.landing import CHILD_FOLDERS, Landing, no_rows
from chartlake.tasks.landing.rows import failed_rows
from chartlake.tasks.landing.versions import with_versions
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.pages.checkpoints import Checkpoints
from chartlake.tasks.pages.download import StoredDocument
from chartlake.tasks.review.replaying import replay_decisions
from chartlake.tasks.workers.pool import WorkerPool
from chartlake.tasks.workers.process import Call
from chartlake.tasks.workers.work_queue import WorkItem

# No release has this version, so `backfill --outdated` redoes the document with the site's settings and its source.
_WITH_OTHER_RULES = "repaired"
_DOCUMENT = TypeAdapter(Document)


class Rebuilder:
    """A document's `version` is a hash of its rows, so it shows which lack rows, and which were rebuilt exactly."""

    def __init__(self, writer: LakeWriter, settings: Settings) -> None:
        check_row_settings(settings)
        self._writer = writer
        self._settings = settings
        self._held = ExitStack()

    def rebuild(self, number: int, damage: Sequence[Damage]) -> tuple[int, int]:
        """Returns how many documents were rebuilt, and how many of them came out with other rows than they had."""
        named = {document for each in damage for document in each.document_ids}
        is_any_suspect = not all(each.document_ids for each in damage)
        self._writer.catch_up()
        remains = self._remains(number)
        hashes = _versions(with_versions(remains))
        lacking = {
            row["document_id"]: row
            for row in remains["documents"].to_pylist()
            if row["document_id"] in named or (is_any_suspect and hashes[row["document_id"]] != row["version"])
        }
        built = self._extracted(lacking, remains["pages"])
        return self._writer.commit(lambda landing: self._land(landing, number, lacking, built))

    def close(self) -> None:
        self._held.close()

    @cached_property
    def _pool(self) -> WorkerPool:
        return self._held.enter_context(closing(WorkerPool(self._settings, self._settings.worker_count)))

    def _remains(self, number: int) -> Tables:
        """The shard's documents, with those rows of their present versions that can still be read."""

        def read(folder: str) -> pa.Table:
            file = layout.shard_file(folder, number)
            shard = layout.readable_shard(file, self._writer.store.read(file))
            return shard.rows if shard and shard.rows.schema == no_rows(folder).schema else no_rows(folder)

        def keys(rows: pa.Table) -> pa.ChunkedArray:
            return pc.binary_join_element_wise(rows["document_id"], rows["version"], " ")

        documents = read("documents")
        found = {folder: read(folder) for folder in CHILD_FOLDERS}
        found["chunks"] = pa.concat_tables([found["chunks"], found.pop(layout.WITHHELD_CHUNKS)])
        current = {name: rows.filter(pc.is_in(keys(rows), keys(documents))) for name, rows in found.items()}
        return {**current, "documents": documents}

    def _extracted(self, documents: Mapping[str, Row], pages: pa.Table) -> dict[str, Tables]:
        """The rows of those documents that have their checkpoints, before any decision."""
        faults: dict[str, dict[int, ErrorCode | None]] = defaultdict(dict)
        for document_id, page, code in columns_of(pages, "document_id", "page_number", "error_code"):
            faults[document_id][page] = code and ErrorCode(code)
        built: dict[str, Tables] = {}
        answers: dict[str, Future[Any]] = {}
        for document_id, row in documents.items():
            document = _DOCUMENT.validate_python(row)
            if document.status is DocumentStatus.FAILED and document.error_code not in (None, ErrorCode.ROWS_LOST):
                assert document.error_code
                built[document_id] = failed_rows(document_id, document, document.error_code, document.page_count)
            elif request := self._request(document_id, document, faults[document_id]):
                call = Call(
                    "convert", (request,), Stage.STRUCTURE, document.page_count, 0, f"Document {document_id[:8]}"
                )
                answers[document_id] = self._pool.submit(WorkItem(call))
        for document_id, answer in answers.items():
            with suppress(DocumentError):
                built[document_id] = answer.result()
        return built

    def _request(
        self, document_id: str, document: Document, faults: Mapping[int, ErrorCode | None]
    ) -> ExtractionRequest | None:
        """None if a page that was read has lost its checkpoint. `faults` has the pages whose rows remain."""
        store, content = self._writer.store, document.content_sha256
        if content is None:
            return None
        is_partial = document.status is DocumentStatus.PARTIAL and document.error_code is not ErrorCode.ROWS_LOST
        checkpoints = Checkpoints(store, content, document.engine_fingerprint)
        failed = {number: code for number, code in faults.items() if code}
        for number in range(1, document.page_count + 1):
            if number not in failed and not checkpoints.load(number):
                if number in faults or not is_partial or not document.error_code:
                    return None
                failed[number] = document.error_code
        nothing = ObjectInfo("", 0, "", datetime.now(UTC))
        stored = StoredDocument(Path(), "", nothing, store.uri, document.engine_fingerprint, content)
        return ExtractionRequest(document_id, document, stored, failed, may_read_again=False)

    def _land(
        self, landing: Landing, number: int, lacking: Mapping[str, Row], built: Mapping[str, Tables]
    ) -> tuple[int, int]:
        remains = self._remains(number)
        # One that another writer has replaced meanwhile is whole.
        now = {row["document_id"]: row for row in remains["documents"].to_pylist()}
        ids = [each for each, row in lacking.items() if each in now and now[each]["version"] == row["version"]]
        rebuilt = {each: self._as_landed(built[each], now[each]) for each in ids if each in built}
        lost = [
            _marked_as_lost({n: rows_of(t, [each]) for n, t in remains.items()}) for each in ids if each not in built
        ]
        whole = {name: rows_without(rows, ids) for name, rows in remains.items()}
        landing.clear(number)
        landing.upsert(_joined([whole, *rebuilt.values(), *lost]))
        # A loader may have read them while they lacked rows.
        landing.announce(rebuilt)
        landing.audit("repair", local_actor(), ids, f"rebuilt shard {number}")
        return len(rebuilt), sum(_versions(rows)[each] != now[each]["version"] for each, rows in rebuilt.items())

    def _as_landed(self, tables: Tables, stored: Row) -> Tables:
        """With the decisions, and withheld if it was, since a held batch is no fault of the document alone."""
        tables = _joined([tables])
        if stored["status"] != DocumentStatus.FAILED or stored["error_code"] == ErrorCode.ROWS_LOST:
            tables = replay_decisions(self._writer.store, self._pool, tables)
        kept = ["source_uri", "source_etag", "source_modified"]
        kept += ["status", "error_code", "remedy"] if stored["status"] in WITHHELD_STATUSES else []
        tables = _with_document(tables, {name: stored[name] for name in kept})
        is_same = _versions(tables)[stored["document_id"]] == stored["version"]
        return tables if is_same else _with_document(tables, {"pipeline_version": _WITH_OTHER_RULES})


def _marked_as_lost(tables: Tables) -> Tables:
    """Keeps the rows that remain. A document that was not published fails, which also keeps it from a release."""
    is_published = tables["documents"]["status"][0].as_py() in PUBLISHED_STATUSES
    status, code = DocumentStatus.PARTIAL if is_published else DocumentStatus.FAILED, ErrorCode.ROWS_LOST
    chunks = tables["chunks"] if is_published else no_rows("chunks")
    values = {"status": status, "error_code": code, "remedy": code.remedy, "finished_by": None}
    return _with_document({**tables, "chunks": chunks}, values)


def _with_document(tables: Tables, values: Row) -> Tables:
    """One document's rows with these values in `documents`, and the version that follows from them."""
    documents = tables["documents"]
    for name, value in values.items():
        documents = with_column(documents, name, [value])
    return with_versions({**tables, "documents": documents})


def _versions(tables: Tables) -> dict[str, str]:
    return dict(columns_of(tables["documents"], "document_id", "version"))


def _joined(parts: Iterable[Tables]) -> Tables:
    some = list(parts)
    return {name: pa.concat_tables([t[name].select(schema_of(name).names) for t in some]) for name in DOCUMENT_TABLES}
