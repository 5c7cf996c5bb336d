"""The pipeline's steps for one upload: pages, extraction and the gate, but no landing."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from chartlake.apps.service.answers import Answer, answer_of
from chartlake.apps.service.jobs import UPLOAD
from chartlake.errors import ChartlakeError, DocumentError, ErrorCode, Stopped, describe_fault
from chartlake.metrics import PAGES
from chartlake.models.contract import EngineReading
from chartlake.models.served.wire import Health
from chartlake.records.ledger import Document, DocumentStatus, RunCounts
from chartlake.records.page import Line, Method, PageReading, PageStatus, SecondReader
from chartlake.runs.monitoring.counting import count_rows
from chartlake.settings import Settings
from chartlake.storage.base import Store
from chartlake.tables import Tables
from chartlake.tasks.extraction.stages import Extraction
from chartlake.tasks.landing.versions import pipeline_version
from chartlake.tasks.pages.checkpoints import Checkpoints
from chartlake.tasks.pages.download import Download
from chartlake.tasks.pages.fan_out import FanOut, OpenDocument
from chartlake.tasks.pages.reading.fingerprint import READING_REVISION, engine_fingerprint
from chartlake.tasks.pages.tally import PageTally
from chartlake.tasks.quality.gate import Gate

logger = logging.getLogger(__name__)

# Pages of a fictional patient, which make each stage load what it needs for both languages.
_WARM_UP_PAGES = (
    ("出院记录", "姓名：张三  住院号：12345678", "出院诊断：肺炎", "出院带药：阿司匹林 100mg 每日一次"),
    ("Discharge Summary", "Seen by Dr Quillon Fictional", "Discharge Diagnoses", "1. Asthma", "2. Gout (M10.9)"),
)


@dataclass(frozen=True, slots=True)
class Upload:
    files: Store
    """A folder with the file, to which the page checkpoints are added."""
    document_id: str
    content_sha256: str
    page_count: int
    is_urgent: bool
    is_given_up: Callable[[], bool]


class UploadReader:
    def __init__(self, settings: Settings, scratch: Path) -> None:
        self._settings = settings
        self._scratch = scratch
        self._extraction = Extraction(settings)
        self._gate = Gate(settings, self._extraction.coder)
        fingerprint, version = engine_fingerprint(settings), pipeline_version(settings)
        self._tally = PageTally(RunCounts())
        self._under_way: dict[str, Upload] = {}
        self.fan_out = FanOut(settings, self._tally)
        self.fan_out.door = self._unless_given_up
        self.health = Health(
            status="starting",
            engine=settings.engine,
            fingerprint=fingerprint,
            pipeline_version=version,
            reading_revision=READING_REVISION,
            pages_per_request=self.fan_out.pool.batch_size,
            pages_at_once=self.fan_out.pool.capacity,
        )

    def warm_up_stages(self) -> None:
        for texts in _WARM_UP_PAGES:
            lines = [
                Line(text=text, bbox=(0.1, 0.05 * row, 0.6, 0.05 * row + 0.015), from_text_layer=True)
                for row, text in enumerate(texts, start=2)
            ]
            page = PageReading(
                page_number=1, status=PageStatus.OK, method=Method.TEXT_LAYER, width=1654, height=2339, lines=lines
            )
            self._checked_rows("0" * 32, "0" * 64, [page], lambda crops: [None] * len(crops))

    def read(self, upload: Upload) -> Answer:
        """Raises `DocumentError` if no page could be read, and `Stopped` once the upload is given up."""
        if (info := upload.files.stat(UPLOAD)) is None:
            raise DocumentError(ErrorCode.SOURCE_GONE)
        # Two callers may send the same content, and one of them give up.
        key = upload.files.uri
        self._under_way[key] = upload
        try:
            with closing(Download(upload.files, info, self._scratch, info.size)) as download:
                checkpoints = Checkpoints(upload.files, upload.content_sha256, self.health.fingerprint)
                document = OpenDocument(key, download, checkpoints, upload.is_urgent)
                readings = self.fan_out.readings(document, upload.page_count)
                if upload.is_given_up():
                    raise Stopped
                second_reader = partial(self.fan_out.read_again, document, readings)
                tables = self._checked_rows(upload.document_id, upload.content_sha256, readings, second_reader)
            if tables["documents"]["status"][0].as_py() == DocumentStatus.FAILED:
                raise DocumentError(ErrorCode(tables["documents"]["error_code"][0].as_py()))
            count_rows(tables)
            return answer_of(tables, self.health)
        except (DocumentError, ChartlakeError, Stopped):
            raise
        except Exception as error:
            logger.error("Document %s met a fault in chartlake: %s", upload.document_id, describe_fault(error))
            raise DocumentError(ErrorCode.EXTRACTION_FAILED) from None
        finally:
            self._tally.close(key)
            del self._under_way[key]

    def read_images(self, paths: Sequence[Path], follows: Sequence[bool]) -> list[EngineReading]:
        readings = self.fan_out.pool.read_images(paths, follows)
        PAGES.labels("read").inc(len(readings))
        return readings

    def _unless_given_up(self, key: str, page_number: int, read: Callable[[], None]) -> None:
        if self._under_way[key].is_given_up():
            raise Stopped
        read()

    def _checked_rows(
        self, document_id: str, content_sha256: str, readings: list[PageReading], second_reader: SecondReader
    ) -> Tables:
        now = datetime.now(UTC)
        document = Document(
            source_uri="upload",
            content_sha256=content_sha256,
            status=DocumentStatus.FAILED,
            pipeline_version=self.health.pipeline_version,
            engine_fingerprint=self.health.fingerprint,
            run_id="service",
            source_etag="",
            source_size=0,
            source_modified=now,
            read_at=now,
        )
        return self._gate.check_document(self._extraction.rows(document_id, document, readings, second_reader))
