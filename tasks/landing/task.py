"""The Prefect tasks that land a batch, and that show a document's failure."""

from chartlake.errors import ErrorCode
from chartlake.tasks.landing.batch import Failure
from chartlake.tasks.landing.jobs import Batch
from chartlake.tasks.landing.run_writer import RunWriter
from chartlake.tasks.prefect_task import pipeline_task, without_page_text


@pipeline_task("land", "batch {batch.number}")
def land(batch: Batch, writer: RunWriter) -> list[Failure]:
    """Commits a gated batch to the lake. Returns its documents that are not whole."""
    with without_page_text():
        return writer.land(batch)


@pipeline_task("failed-document", "{document_id:.8}: {code}")
def failed_document(document_id: str, status: str, code: str) -> object:
    """A failed task run for one document, since the tasks that worked on it did their other documents well."""
    from prefect.states import Failed

    return Failed(message=f"Document {document_id} is {status}: {code}. {ErrorCode(code).remedy}")
