"""The Prefect task that keeps the page images of documents which landed without them."""

import logging
from dataclasses import dataclass

from chartlake.errors import DocumentError, Stage
from chartlake.tasks.landing.jobs import DocumentJob
from chartlake.tasks.prefect_task import pipeline_task
from chartlake.tasks.workers.groups import Group
from chartlake.tasks.workers.pool import WorkerPool
from chartlake.tasks.workers.process import Call
from chartlake.tasks.workers.work_queue import WorkItem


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
    calls = {}
    for each in (each for each in group.items if not each.is_done):
        stored = group.run.stored(pool, each.job, each.content_sha256)._replace(fingerprint=each.fingerprint)
        subject = f"Document {each.job.document_id[:8]}"
        calls[each] = Call("keep_images", (stored,), Stage.STORAGE, 1, each.job.info.size, subject, group.log)
    copies = [call.arguments[0].path for call in calls.values()]
    with pool.copies.in_use(copies):
        answers = [pool.submit(WorkItem(call)) for call in calls.values()]
        for (each, call), answer in zip(calls.items(), answers, strict=True):
            try:
                answer.result()
                each.is_done = True
            except DocumentError as error:
                code = group.note_fault(each.job, error)
                group.log(logging.WARNING, f"{call.subject} lacks page images: {code}. The next run tries again.")
    pool.copies.discard(copies)
