"""The Prefect task that draws redacted PDFs. It follows landing, so it also mends a run that died."""

from dataclasses import dataclass

from chartlake.errors import Stage
from chartlake.on_disk import DiskList
from chartlake.storage.base import ObjectInfo
from chartlake.tasks.discover.source import Source
from chartlake.tasks.landing.jobs import DocumentJob
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.prefect_task import pipeline_task
from chartlake.tasks.redaction.files import files_due, sweep
from chartlake.tasks.workers.groups import Group
from chartlake.tasks.workers.pool import WorkerPool
from chartlake.tasks.workers.process import Call


@dataclass(slots=True, repr=False, eq=False)
class MissingPdfs:
    """The redacted files that a landed document lacks: their keys and their pages."""

    job: DocumentJob
    files: dict[str, range]


def missing_pdfs(source: Source, writer: LakeWriter) -> DiskList[MissingPdfs]:
    present, found = sweep(writer), DiskList[MissingPdfs](writer.store.settings)
    for document_id, uri in writer.catalog.under(source.uri):
        due = files_due(writer, document_id)
        missing = {name: pages for name, pages in due.items() if name not in present}
        if missing and (entry := writer.catalog.entry(document_id)):
            info = ObjectInfo(source.key_of(uri), entry.source_size, entry.source_etag, entry.source_modified)
            found.append(MissingPdfs(DocumentJob(document_id, info, entry), missing))
    return found


@pipeline_task("redact", "{group.label}")
def redact(group: Group[MissingPdfs], pool: WorkerPool | None = None) -> Group[MissingPdfs]:
    """Draws the documents' pages with their identifiers covered, and writes them to the lake."""
    return group.attempt(_redact, pool)


def _redact(group: Group[MissingPdfs], pool: WorkerPool) -> None:
    calls = []
    for each in (each for each in group.items if each.files):
        job, entry = each.job, each.job.seen
        assert entry
        stored = group.run.stored(pool, job, entry.content_sha256)._replace(fingerprint=entry.engine_fingerprint)
        arguments, subject = (stored, entry.page_count, each.files), f"Document {job.document_id[:8]}"
        call = Call("redact", arguments, Stage.PAGE, entry.page_count, job.info.size, subject, group.log)
        calls.append((each, each.job, call))
    for each in group.for_each_file(pool, calls, "was not redacted"):
        each.files = {}
