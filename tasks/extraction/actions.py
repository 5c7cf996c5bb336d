"""What a worker does once a document's pages are read: extract it, gate it, apply decisions to it, redact it."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import pyarrow as pa

from chartlake.errors import DocumentError, ErrorCode, Stage
from chartlake.records.ledger import Check, Document, DocumentStatus
from chartlake.records.page import Line, Method, PageReading, PageStatus
from chartlake.settings import Settings
from chartlake.tables import DOCUMENT_TABLES, Tables
from chartlake.tasks.context import with_context
from chartlake.tasks.extraction.requests import ExtractionRequest, standalone_document
from chartlake.tasks.extraction.stages import Extraction
from chartlake.tasks.landing.jobs import FinishedJob
from chartlake.tasks.landing.rows import failed_rows
from chartlake.tasks.landing.staging import Staging, load_rows, save_rows
from chartlake.tasks.landing.versions import with_versions
from chartlake.tasks.pages.actions import PageActions
from chartlake.tasks.pages.download import StoredDocument
from chartlake.tasks.workers.channel import Channel
from chartlake.tasks.workers.gate_imports import lean_imports

if TYPE_CHECKING:
    from chartlake.tasks.quality.gate import Gate
    from chartlake.tasks.review.applying import Applier
    from chartlake.tasks.review.log import Log

# Pages of a fictional patient, which make each stage load what it needs for both languages.
_WARM_UP_PAGES = (
    ("出院记录", "姓名：张三  住院号：12345678", "出院诊断：肺炎", "出院带药：阿司匹林 100mg 每日一次"),
    ("Discharge Summary", "Seen by Dr Quillon Fictional", "Discharge Diagnoses", "1. Asthma", "2. Gout (M10.9)"),
)


class ExtractionActions:
    """A worker's actions on whole documents and on batches."""

    def __init__(self, channel: Channel, pages: PageActions) -> None:
        self._channel = channel
        self._pages = pages
        self._extraction = Extraction(channel.settings, channel.stage, channel.loading)

    def extract(self, staging: Staging, request: ExtractionRequest) -> Document:
        """Stages the document's rows, and returns its own."""
        tables = self._rows(request)
        if self._channel.settings.keep_page_images and request.may_read_again:
            # While the download is at hand. The run's last step makes up for a fault here, or reports it.
            with suppress(DocumentError):
                self._pages.keep_images(request.stored)
        with self._channel.stage(Stage.STORAGE):
            save_rows(self._pages.store(staging.uri), staging.key(request.document_id), tables)
        [row] = tables["documents"].select(["status", "error_code"]).to_pylist()
        code = row["error_code"] and ErrorCode(row["error_code"])
        return replace(request.document, status=DocumentStatus(row["status"]), error_code=code)

    def convert(self, request: ExtractionRequest) -> Tables:
        """The gated rows of a document that does not land."""
        tables = self._rows(request)
        with self._channel.stage(Stage.GATE):
            return with_versions(with_context(self._gate.check_document(tables), self._channel.settings))

    def load_gate(self) -> None:
        _ = self._gate

    def gate_batch(
        self, staging: Staging, batch: Sequence[FinishedJob], earlier_checks: pa.Table
    ) -> tuple[Tables | None, list[Check]]:
        if not (documents := self._staged(staging, batch)):
            return None, []
        tables = {
            name: pa.concat_tables([rows[name] for rows in documents]).combine_chunks() for name in DOCUMENT_TABLES
        }
        verdict = self._gate.check(tables, earlier_checks, staging.run_id)
        return with_versions(with_context(verdict.tables, self._channel.settings)), verdict.checks

    def gate_document(self, staging: Staging, finished: FinishedJob) -> None:
        """Only shows whether the gate can get through this document."""
        for tables in self._staged(staging, [finished]):
            self._gate.check_document(tables)

    def gate_ledger(self, ledger: Tables, run_id: str) -> list[Check]:
        return self._gate.check_ledger(ledger, run_id)

    def data_docs(self, checks: Sequence[Check]) -> dict[str, bytes]:
        return self._gate.data_docs(checks)

    def suites(self) -> dict[str, bytes]:
        return self._gate.suites()

    def apply_decisions(self, tables: Tables, logs: "Mapping[str, Log]") -> Tables:
        return self._applier.apply(tables, logs)

    def redact(self, document: StoredDocument, page_count: int, files: Mapping[str, range]) -> None:
        """Writes redacted PDFs, given their keys and their pages."""
        with self._channel.loading():
            from chartlake.tasks.redaction.drawing import redacted_page
            from chartlake.tasks.redaction.files import bind

        path, readings = self._pages.local_copy(document), self._pages.readings(document, page_count, {})
        readings = [self._pages.completed(document, reading, True) for reading in readings]
        boxes = self._extraction.boxes_to_cover(readings, partial(self._pages.read_again, document, readings, False))

        def draw(number: int) -> bytes | None:
            if readings[number - 1].status is PageStatus.FAILED:
                return None
            return redacted_page(self._pages.reader.render(path, readings[number - 1]), boxes[number])

        for key, numbers in files.items():
            content = bind(map(draw, numbers))
            with self._channel.stage(Stage.STORAGE):
                self._pages.store(document.lake).write(key, content)

    def warm_up(self) -> None:
        with self._channel.loading():
            for tables in warm_up_rows(self._channel.settings):
                self._gate.check_document(tables)

    def _rows(self, request: ExtractionRequest) -> Tables:
        readings = self._pages.readings(request.stored, request.document.page_count, request.failed_pages)
        readings = [self._pages.completed(request.stored, reading, request.may_read_again) for reading in readings]
        second_reader = partial(self._pages.read_again, request.stored, readings, request.may_read_again)
        return self._extraction.rows(request.document_id, request.document, readings, second_reader)

    def _staged(self, staging: Staging, batch: Sequence[FinishedJob]) -> list[Tables]:
        store = self._pages.store(staging.uri)

        def rows(finished: FinishedJob) -> Tables | None:
            document_id, document = finished.job.document_id, finished.document
            if finished.is_staged:
                return load_rows(store, staging.key(document_id))
            assert document.error_code
            return failed_rows(document_id, document, document.error_code, document.page_count)

        with self._channel.stage(Stage.STORAGE), ThreadPoolExecutor(8) as threads:
            return list(filter(None, threads.map(rows, batch)))

    @cached_property
    def _gate(self) -> "Gate":
        with self._channel.loading():
            from chartlake.tasks.quality.gate import Gate

            gate = Gate(self._channel.settings, self._extraction.coder)
            with lean_imports():
                gate.warm_up()
            return gate

    @cached_property
    def _applier(self) -> "Applier":
        with self._channel.loading():
            from chartlake.tasks.review.applying import Applier

            return Applier(self._channel.settings)


def warm_up_rows(settings: Settings) -> Iterator[Tables]:
    extraction = Extraction(settings)
    for texts in _WARM_UP_PAGES:
        lines = [
            Line(text=text, bbox=(0.1, 0.05 * row, 0.6, 0.05 * row + 0.015), from_text_layer=True)
            for row, text in enumerate(texts, start=2)
        ]
        page = PageReading(
            page_number=1, status=PageStatus.OK, method=Method.TEXT_LAYER, width=1654, height=2339, lines=lines
        )
        document = standalone_document("warm-up", "0" * 64, "", "")
        yield extraction.rows("0", document, [page], lambda crops: [None] * len(crops))
