"""The Prefect task that keeps the page images of documents which landed without them."""

from dataclasses import dataclass

from chartlake.errors import Stage
from chartlake.tasks.landing.jobs import DocumentJob
from chartlake.tasks.prefect_task import pipeline_task
from chartlake.tasks.workers.groups import Group
from chartlake.tasks.workers.pool import WorkerPool
from chartlake.tasks.workers.process import Call


@dataclass(slots=True, repr=False, eq=False)
class MissingImages:
    """A landed document that has pages without a kept image."""

    job: DocumentJob
    content_sha256: str
    fingerprint: str
    is_done: bool = False


@pipeline_task("keep-images", "{group.label}")
def keep_images(group: Group[MissingImages], pool: WorkerPool | None = None) -> Group[MissingImages]:
    """Renders the documents' pages, and writes them beside their checkpoints."""
    return group.attempt(_keep_images, pool)


def _keep_images(group: Group[MissingImages], pool: WorkerPool) -> None:
    calls = []
    for each in (each for each in group.items if not each.is_done):
        stored = group.run.stored(pool, each.job, each.content_sha256)._replace(fingerprint=each.fingerprint)
        subject = f"Document {each.job.document_id[:8]}"
        call = Call("keep_images", (stored,), Stage.STORAGE, 1, each.job.info.size, subject, group.log)
        calls.append((each, each.job, call))
    for each in group.for_each_file(pool, calls, "lacks page images"):
        each.is_done = True
