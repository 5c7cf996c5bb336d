"""Page readings to extract from: a lake's checkpoints, or new ones of labelled files."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import NamedTuple

from chartlake.apps.single_document import DocumentReader, LocalDocument
from chartlake.apps.tuning.documents import TuningDocument
from chartlake.apps.tuning.run import TuningRun
from chartlake.errors import DocumentError
from chartlake.records.clinical import ClinicalContent
from chartlake.records.page import Crop, Line
from chartlake.storage import open_store
from chartlake.tasks.extraction.stages import Extraction
from chartlake.tasks.pages.checkpoints import Checkpoints, crop_key
from chartlake.tasks.workers.pool import WorkerPool


class ReadDocument(NamedTuple):
    document: TuningDocument
    checkpoints: Checkpoints
    page_count: int

    def extract(self, extraction: Extraction) -> ClinicalContent:
        readings = [self.checkpoints.load(number) for number in range(1, self.page_count + 1)]
        return extraction.understand(list(filter(None, readings)), self._second_readings)[1]

    def _second_readings(self, crops: Sequence[Crop]) -> list[Line | None]:
        stored = {page: self.checkpoints.load_second_readings(page) for page in {crop.page_number for crop in crops}}
        return [stored[crop.page_number].get(crop_key(crop)) for crop in crops]


def read_documents(run: TuningRun) -> dict[str, ReadDocument]:
    """By content. Those that lack the reading of a page are left out."""
    documents = [*run.split.training, *run.split.held_back]
    found = _read_files(run, [document for document in documents if not document.copies])
    for document in documents:
        if document.copies and run.lake:
            copy = document.copies[0]
            checkpoints = Checkpoints(run.lake, document.content_sha256, copy["engine_fingerprint"])
            found.append(ReadDocument(document, checkpoints, copy["page_count"]))
    whole = {}
    for each in found:
        if 0 < each.page_count <= each.checkpoints.count():
            whole[each.document.content_sha256] = each
        else:
            run.leave_out("a page could not be read")
    return whole


def _read_files(run: TuningRun, documents: Sequence[TuningDocument]) -> list[ReadDocument]:
    """The checkpoints stay in the run's folder, so a run that resumes reads no page twice."""
    if not documents:
        return []
    workers = run.settings.worker_count

    def read(document: TuningDocument) -> ReadDocument:
        assert document.labelled
        content, pages = document.content_sha256, 0
        (folder := run.work / "readings" / content).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(document.labelled.path, file := folder / "file")
        with suppress(DocumentError):
            local = LocalDocument(file, content[:32], content, reader.count_pages(file))
            reader.rows(local, file.name)
            pages = local.page_count
        file.unlink()
        return ReadDocument(document, Checkpoints(open_store(str(folder)), content, reader.fingerprint), pages)

    found = []
    # The pool closes first, which ends the threads' waiting when the run is interrupted.
    with (
        run.progress("Documents read") as on_progress,
        ThreadPoolExecutor(workers) as threads,
        closing(WorkerPool(run.settings, workers)) as pool,
    ):
        reader = DocumentReader(run.settings, pool, extract_in_one_worker=True)
        for each in threads.map(read, documents):
            found.append(each)
            on_progress(len(found), len(documents))
    return found
