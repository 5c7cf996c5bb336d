"""The order of the tasks that draw the redacted PDFs which a source's documents lack."""

from concurrent.futures import wait
from contextlib import suppress

from chartlake.errors import WorkerLost
from chartlake.runs.resources import RunResources
from chartlake.tasks.redaction.files import sweep
from chartlake.tasks.redaction.task import missing_pdfs, redact
from chartlake.tasks.workers.groups import Group, label_of

_DOCUMENTS_PER_TASK = 4


def write_redacted_pdfs(run: RunResources) -> None:
    if not (missing := missing_pdfs(run.source, run.writer)):
        return
    tasks = run.tasks_in_flight(len(missing))
    shares = [missing[start : start + _DOCUMENTS_PER_TASK] for start in range(0, len(missing), _DOCUMENTS_PER_TASK)]
    # However short the time limit, each run does one round.
    for start in range(0, len(shares), tasks):
        groups = [
            Group(run.spec, share, label_of([each.job for each in share])) for share in shares[start : start + tasks]
        ]
        futures = [run.submit_to_workers(redact, group) for group in groups]
        while wait(futures, timeout=1).not_done:
            run.check_cluster()
        for group, future in zip(groups, futures, strict=True):
            with suppress(WorkerLost):
                run.received(future)
            for each in group.items:
                # The document may have changed, or been erased, while it was drawn.
                sweep(run.writer, each.job.document_id)
        if run.is_past_deadline():
            return
