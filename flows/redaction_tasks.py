"""The order of the tasks that draw the redacted PDFs which a source's documents lack."""

from chartlake.flows.rounds import in_rounds
from chartlake.runs.resources import RunResources
from chartlake.tasks.redaction.files import sweep
from chartlake.tasks.redaction.task import missing_pdfs, redact

_DOCUMENTS_PER_TASK = 4


def write_redacted_pdfs(run: RunResources) -> None:
    for drawn in in_rounds(run, redact, missing_pdfs(run.source, run.writer), _DOCUMENTS_PER_TASK):
        # A document may have changed, or been erased, while it was drawn.
        sweep(run.writer, [each.job.document_id for each in drawn])
