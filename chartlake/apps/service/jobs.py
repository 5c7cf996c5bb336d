"""Jobs on disk. Replicas that share the folder share them, and the kernel frees the locks of one that dies.

`open/ID/` holds a job's upload, its record and its page checkpoints. `ended/ID.json` is written once, by whoever
finishes or cancels it first, and takes the place of all that.
"""

import fcntl
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from chartlake.apps.service.answers import Extra, Job
from chartlake.models.served.wire import Health
from chartlake.settings import Settings
from chartlake.storage.base import ABSENT, Conflict
from chartlake.storage.folder import FolderStore, file_errors

JOBS_ROUTE = "/v1/ocr/jobs"
UPLOAD, _RECORD = "upload", "job.json"
_ID = re.compile(r"[0-9a-f]{32}")
_ABANDONED_SECONDS = 3600


class JobRecord(BaseModel):
    format_version: Literal[1] = 1
    caller: str
    document_id: str
    content_sha256: str
    pipeline_version: str
    job: Job
    include: tuple[Extra, ...] = ()
    starts: int = 0
    """How often it was taken up since it last got further."""


class JobStore:
    def __init__(self, folder: Path, settings: Settings, pipeline_version: str) -> None:
        self._store = FolderStore(folder, settings)
        self._open, self._versions = folder / "open", folder / "versions"
        self._keep = timedelta(hours=settings.service_result_hours)
        self._version = pipeline_version
        with file_errors():
            for each in (folder, self._open, self._versions):
                each.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._presence = (self._versions / pipeline_version).open("ab")
            fcntl.flock(self._presence, fcntl.LOCK_SH)

    def close(self) -> None:
        self._presence.close()

    def add(self, upload: Path, pages: int, health: Health, **details: Any) -> JobRecord:
        """Once this returns, the job outlasts a power cut."""
        job_id = secrets.token_hex(16)
        job = Job(
            engine=health.engine,
            fingerprint=health.fingerprint,
            job_id=job_id,
            status="queued",
            url=f"{JOBS_ROUTE}/{job_id}",
            page_count=pages,
            created_at=datetime.now(UTC),
        )
        record = JobRecord.model_validate({"pipeline_version": self._version, "job": job, **details})
        with file_errors():
            (self._open / job_id).mkdir(mode=0o700)
            with Path(shutil.move(upload, self._open / job_id / UPLOAD)).open("rb") as file:
                os.fsync(file.fileno())
        self.save(record)
        return record

    def save(self, record: JobRecord) -> None:
        self._store.write(f"open/{record.job.job_id}/{_RECORD}", record.model_dump_json().encode())

    def files_of(self, job_id: str) -> FolderStore:
        return FolderStore(self._open / job_id, self._store.settings)

    def find(self, job_id: str) -> JobRecord | None:
        if not _ID.fullmatch(job_id):
            return None
        # In this order, since a job may end between the two.
        unfinished = self._read(f"open/{job_id}/{_RECORD}")
        record = self._read(f"ended/{job_id}.json") or unfinished
        is_expired = record and record.job.expires_at and record.job.expires_at <= datetime.now(UTC)
        return None if is_expired else record

    def unfinished(self) -> list[JobRecord]:
        """Oldest first."""
        records = filter(None, (self._read(f"open/{folder.name}/{_RECORD}") for folder in self._open.iterdir()))
        return sorted((r for r in records if not self.has_ended(r.job.job_id)), key=lambda r: r.job.created_at)

    def has_ended(self, job_id: str) -> bool:
        return self._store.stat(f"ended/{job_id}.json") is not None

    @contextmanager
    def claim_next(self) -> Iterator[JobRecord | None]:
        for record in self.unfinished():
            job_id = record.job.job_id
            with _lock_if_free(self._open / job_id / UPLOAD) as is_ours:
                if is_ours and not self.has_ended(job_id) and self._is_for_us(record):
                    yield record
                    if self.has_ended(job_id):
                        shutil.rmtree(self._open / job_id, ignore_errors=True)
                    return
        yield None

    def end(self, record: JobRecord, **changes: Any) -> JobRecord:
        """Cancelling also takes the place of a result. Nothing takes the place of a cancellation."""
        job = record.job.model_copy(update={"expires_at": datetime.now(UTC) + self._keep, **changes})
        record = record.model_copy(update={"job": job})
        with suppress(Conflict):
            expect = None if job.status == "cancelled" else ABSENT
            self._store.write(f"ended/{job.job_id}.json", record.model_dump_json().encode(), expect)
        self._clear(self._open / job.job_id)
        return record

    def sweep(self) -> None:
        """Erases expired results, and what a replica left when it died while adding or ending a job."""
        for folder in self._open.iterdir():
            with suppress(FileNotFoundError):
                is_old = time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS
                if self.has_ended(folder.name) or (is_old and not (folder / _RECORD).exists()):
                    self._clear(folder)
        oldest = datetime.now(UTC) - self._keep
        expired = [info.key for info in self._store.walk("ended") if info.modified < oldest]
        self._store.delete(key for key in expired if not (self._open / Path(key).stem).exists())

    def _clear(self, folder: Path) -> None:
        with _lock_if_free(folder / UPLOAD) as is_idle:
            if is_idle or not (folder / UPLOAD).exists():
                shutil.rmtree(folder, ignore_errors=True)

    def _is_for_us(self, record: JobRecord) -> bool:
        """Another version's job is taken over only when no replica of that version is left."""
        if record.pipeline_version == self._version:
            return True
        presence = self._versions / record.pipeline_version
        with _lock_if_free(presence) as is_gone:
            return is_gone or not presence.exists()

    def _read(self, key: str) -> JobRecord | None:
        stored = self._store.read(key)
        # A record that a later release wrote is left to that release.
        with suppress(ValueError):
            return JobRecord.model_validate_json(stored.data) if stored else None
        return None


@contextmanager
def _lock_if_free(path: Path) -> Iterator[bool]:
    with ExitStack() as held:
        try:
            fcntl.flock(held.enter_context(path.open("r+b")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_locked = True
        except (BlockingIOError, FileNotFoundError):
            is_locked = False
        yield is_locked
