"""The Prefect task that has a worker gate a batch."""

from dataclasses import replace

import pyarrow as pa

from chartlake.errors import ChartlakeError, DocumentError, Stage, TransientFault
from chartlake.tasks.landing.jobs import Batch, FinishedJob
from chartlake.tasks.prefect_task import pipeline_task, without_page_text
from chartlake.tasks.workers.pool import WorkerPool
from chartlake.tasks.workers.process import Call
from chartlake.tasks.workers.retries import RETRIED_CODES, with_retries


@pipeline_task("gate", "batch {batch.number}")
def gate(batch: Batch, earlier_checks: pa.Table, pool: WorkerPool) -> Batch:
    """Runs the expectations on the batch's rows, and leaves the judged rows and the checks in it."""
    with without_page_text():
        try:
            _gate(batch, earlier_checks, pool)
        except DocumentError as error:
            if error.code in RETRIED_CODES:
                raise TransientFault(f"The quality gate was interrupted ({error.code}). Run it again.") from None
            raise ChartlakeError(f"The quality gate failed on a whole batch. {error.code.remedy}") from None
    return batch


def _gate(batch: Batch, earlier_checks: pa.Table, pool: WorkerPool) -> None:
    def gate_all() -> None:
        if with_rows := [each for each in batch.jobs if not each.skip_reason]:
            arguments = batch.staging, with_rows, earlier_checks
            call = Call("gate_batch", arguments, Stage.GATE, batch.pages, subject=f"Batch {batch.number}")
            batch.tables, batch.checks = pool.call_gate_worker(call)

    try:
        gate_all()
    except DocumentError as error:
        if error.code in RETRIED_CODES:
            raise
        # Each document is tried alone, so that only those that hang or crash the gate fail.
        batch.jobs = [_after_trial(batch, each, pool) if each.is_staged else each for each in batch.jobs]
        gate_all()


def _after_trial(batch: Batch, finished: FinishedJob, pool: WorkerPool) -> FinishedJob:
    subject = f"Document {finished.job.document_id[:8]}"
    call = Call("gate_document", (batch.staging, finished), Stage.GATE, finished.document.page_count, subject=subject)
    try:
        with_retries(lambda: pool.call_gate_worker(call))
    except DocumentError as error:
        return replace(finished, is_staged=False, document=finished.document.failed(error.code))
    return finished
