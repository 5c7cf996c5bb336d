"""Has the workers read uploads, and makes the service's answers of their rows."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from chartlake.apps.service.answers import Answer, answer_of
from chartlake.apps.single_document import DocumentReader, LocalDocument
from chartlake.errors import DocumentError, ErrorCode
from chartlake.metrics import PAGES
from chartlake.models.contract import EngineReading
from chartlake.models.served.wire import Health
from chartlake.runs.monitoring.counting import count_rows
from chartlake.settings import Settings
from chartlake.tasks.pages.reading.fingerprint import READING_REVISION
from chartlake.tasks.workers.pool import WorkerPool
from chartlake.tasks.workers.process import Call
from chartlake.tasks.workers.retries import with_retries
from chartlake.tasks.workers.work_queue import READ_IMAGES


class UploadReader(DocumentReader):
    """Reads whole documents for callers, and bare pages for pipelines."""

    def __init__(self, settings: Settings, pool: WorkerPool) -> None:
        super().__init__(settings, pool)
        self.health = Health(
            status="starting",
            engine=settings.engine,
            fingerprint=self.fingerprint,
            pipeline_version=self.pipeline_version,
            reading_revision=READING_REVISION,
            pages_per_request=pool.batch_size,
            pages_at_once=pool.capacity,
        )

    def read(self, upload: LocalDocument) -> Answer:
        if not upload.path.exists():
            raise DocumentError(ErrorCode.SOURCE_GONE)
        tables = self.rows(upload, "upload")
        count_rows(tables)
        return answer_of(tables, self.health)

    def read_images(self, paths: Sequence[Path], follows: Sequence[bool]) -> list[EngineReading]:
        call = Call(READ_IMAGES, (paths, follows), pages=len(paths))
        readings: list[EngineReading] = with_retries(partial(self._pool.call, call))
        PAGES.labels("read").inc(len(readings))
        return readings
