"""What a task needs to know of its run. It may be sent to a cluster."""

from dataclasses import dataclass

from chartlake.settings import Settings
from chartlake.tasks.landing.jobs import DocumentJob
from chartlake.tasks.pages.download import StoredDocument
from chartlake.tasks.workers.pool import WorkerPool


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class RunSpec:
    """A run's settings, versions and addresses."""

    settings: Settings
    run_id: str
    pipeline_version: str
    fingerprint: str
    source_root: str
    lake: str
    staging: str
    site_files: dict[str, str]
    """For a cluster: their keys in the lake, by setting."""
    forgotten_contents: frozenset[str]
    deadline: float | None
    """In seconds since the epoch. No page starts after it."""

    def stored(self, pool: WorkerPool, job: DocumentJob, content_sha256: str | None) -> StoredDocument:
        path = pool.copies.path(self.run_id, job.document_id, job.info.etag)
        return StoredDocument(
            path, self.source_root, job.info, self.lake, self.fingerprint, content_sha256, job.reread_doubtful
        )
