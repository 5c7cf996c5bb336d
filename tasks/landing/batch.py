"""Lands a gated batch, unless an overlapping run has landed something newer meanwhile."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from chartlake.errors import ErrorCode
from chartlake.lake.journal import rows_of
from chartlake.records.ledger import DocumentStatus, RunCounts
from chartlake.storage.base import Store
from chartlake.tables import Tables, with_column
from chartlake.tasks.landing.jobs import DocumentJob, FinishedJob, SkipReason
from chartlake.tasks.landing.landing import Landing


class Failure(NamedTuple):
    """A document that has a row, but did not land whole."""

    document_id: str
    status: str
    code: ErrorCode


@dataclass(slots=True)
class Landed:
    """What one landing did."""

    documents: Counter[str] = field(default_factory=Counter)
    """By status or skip reason."""
    failures: list[Failure] = field(default_factory=list)

    def add_to(self, counts: RunCounts) -> None:
        for kind, count in self.documents.items():
            setattr(counts, f"documents_{kind}", getattr(counts, f"documents_{kind}") + count)


def land_batch(landing: Landing, source: Store, batch: Sequence[FinishedJob], gated: Tables | None) -> Landed:
    landed = Landed()
    rows = {row["document_id"]: row for row in gated["documents"].to_pylist()} if gated else {}
    upserts, touched, erased = [], [], []
    for finished in batch:
        document_id = finished.job.document_id
        entry = landing.catalog.entry(document_id)
        if landing.catalog.is_forgotten(document_id, finished.document.content_sha256):
            # Any earlier version goes too: it must not pose as current.
            erased.append(finished)
            landed.documents[SkipReason.FORGOTTEN] += 1
        elif _is_superseded(landing, source, finished):
            landed.documents[SkipReason.SUPERSEDED] += 1
            if entry is None:
                erased.append(finished)
        elif row := rows.get(document_id):
            upserts.append(document_id)
            is_same = entry and entry.version == row["version"] and not row["error_code"]
            landed.documents[SkipReason.UNCHANGED if is_same else row["status"]] += 1
            if row["error_code"]:
                landed.failures.append(Failure(document_id, row["status"], ErrorCode(row["error_code"])))
        else:
            # With no reason, its staged rows were erased. The next run takes it up again.
            landed.documents[finished.skip_reason or SkipReason.SUPERSEDED] += 1
            if finished.skip_reason is SkipReason.UNCHANGED:
                touched.append(finished.job)
    if gated and upserts:
        landing.upsert({name: rows_of(table, upserts) for name, table in gated.items()})
    if touched:
        _note_new_etags(landing, touched)
    if erased:
        # The erasure took the claims, and this run may have written checkpoints since.
        landing.delete([each.job.document_id for each in erased], [each.document.content_sha256 for each in erased])
    return landed


def land_deletions(landing: Landing, departed: Sequence[DocumentJob]) -> Landed:
    """A document that another run has renewed since the listing stays."""
    ids = [job.document_id for job in departed if _etag_in_lake(landing, job.document_id) == job.info.etag]
    landing.delete(ids)
    return Landed(Counter({SkipReason.DELETED: len(ids)}))


def _etag_in_lake(landing: Landing, document_id: str) -> str | None:
    entry = landing.catalog.entry(document_id)
    return entry.source_etag if entry else None


def _is_superseded(landing: Landing, source: Store, finished: FinishedJob) -> bool:
    job, catalog = finished.job, landing.catalog
    entry = catalog.entry(job.document_id)
    if entry == job.seen and job.document_id not in catalog.deleted_since_opened:
        return False
    if finished.skip_reason:
        return True
    if entry and entry.source_etag == job.info.etag:
        is_worse = _harm(finished.document.status, finished.document.error_code) > _harm(entry.status, entry.error_code)
        return entry.read_at > finished.document.read_at or is_worse
    # Two runs disagree about the object. Their clocks cannot settle that, but the source can.
    current = source.stat(job.info.key)
    return current is None or current.etag != job.info.etag


def _harm(status: str, error_code: str | None) -> tuple[bool, bool]:
    return status == DocumentStatus.FAILED, error_code is not None


def _note_new_etags(landing: Landing, jobs: Sequence[DocumentJob]) -> None:
    objects = {job.document_id: job.info for job in jobs}
    documents = landing.stored_rows(list(objects), ["documents"])["documents"]
    infos = [objects[document] for document in documents["document_id"].to_pylist()]
    documents = with_column(documents, "source_etag", [info.etag for info in infos])
    landing.amend(with_column(documents, "source_modified", [info.modified for info in infos]))
