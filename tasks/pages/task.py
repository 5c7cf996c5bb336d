"""The Prefect task that reads pages."""

from chartlake.tasks.pages.ranges import PageRange, read_ranges
from chartlake.tasks.prefect_task import pipeline_task
from chartlake.tasks.workers.groups import Group
from chartlake.tasks.workers.pool import WorkerPool


@pipeline_task("read-pages", "{group.label}")
def read_pages(group: Group[PageRange], pool: WorkerPool | None = None) -> Group[PageRange]:
    """Writes the checkpoints of a range of a long document's pages, or of a group of short documents."""
    return group.attempt(read_ranges, pool)
