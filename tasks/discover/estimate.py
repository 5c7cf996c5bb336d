"""What a plan will cost, judged without downloading anything."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from chartlake.lake.reader import Lake
from chartlake.on_disk import DiskList
from chartlake.tasks.landing.catalog import Catalog, CatalogEntry
from chartlake.tasks.landing.jobs import DocumentJob
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.pages.checkpoints import Checkpoints

# Used until the lake has documents and runs of its own to judge by.
_BYTES_PER_PAGE = 150_000
_WORKER_SECONDS_PER_PAGE = 2.5
_SECONDS_PER_REUSED_PAGE = 0.1
_ONE_PAGE = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".heic")
_SAMPLE = 200


@dataclass(frozen=True, slots=True)
class Estimate:
    documents: int
    pages: int
    pages_to_read: int
    """The others have checkpoints."""
    seconds: int
    finished_landing: bool = False
    """Another run had committed a landing, and planning wrote the rest of it."""


class PageGuesser:
    def __init__(self, catalog: Catalog) -> None:
        size, pages = catalog.bytes_and_pages()
        self._bytes_per_page = size / pages if size and pages else _BYTES_PER_PAGE

    def __call__(self, job: DocumentJob) -> int:
        if _is_counted(job) and job.seen:
            return job.seen.page_count
        return 1 if job.info.key.lower().endswith(_ONE_PAGE) else max(1, round(job.info.size / self._bytes_per_page))


def estimate(jobs: DiskList[DocumentJob], writer: LakeWriter, engine: str, fingerprint: str, workers: int) -> Estimate:
    def counted() -> Iterator[CatalogEntry]:
        return (job.seen for job in jobs if job.seen and _is_counted(job))

    pages = sum(map(PageGuesser(writer.catalog), jobs))
    sample = list(islice(counted(), 0, None, sum(1 for _ in counted()) // _SAMPLE + 1))
    checkpointed = sum(
        Checkpoints(writer.store, entry.content_sha256 or "", fingerprint).count() for entry in sample
    ) / max(1, sum(entry.page_count for entry in sample))
    reused = round(checkpointed * sum(entry.page_count for entry in counted()))
    pace = _measured_pace(writer, engine) or _WORKER_SECONDS_PER_PAGE / workers
    return Estimate(
        len(jobs), pages, pages - reused, round((pages - reused) * pace + reused * _SECONDS_PER_REUSED_PAGE)
    )


def _is_counted(job: DocumentJob) -> bool:
    return bool(job.seen and job.seen.page_count and job.seen.source_etag == job.info.etag)


def _measured_pace(writer: LakeWriter, engine: str) -> float | None:
    """Seconds a page in the latest runs that were long enough to say."""
    runs = Lake(writer.store).arrow(["runs"])["runs"].sort_by("started_at").to_pylist()
    telling = [run for run in runs if run["engine"] == engine and run["finished_at"] and run["pages_read"] >= 50][-10:]
    seconds = sum((run["finished_at"] - run["started_at"]).total_seconds() for run in telling)
    return seconds / sum(run["pages_read"] for run in telling) if telling else None
