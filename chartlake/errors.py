"""Errors that stop a command, and failures that are recorded against one document or page."""

import traceback
from enum import IntEnum, StrEnum
from pathlib import Path


class ExitCode(IntEnum):
    DONE = 0
    COULD_NOT_RUN = 1
    WRONG_USAGE = 2
    DOCUMENTS_NEED_ATTENTION = 3
    BATCH_HELD = 4
    INTERRUPTED = 130


class ChartlakeError(Exception):
    """Stops a command. The message is one line with the cause and the next step, and never patient text."""

    exit_code = ExitCode.COULD_NOT_RUN


class SettingsError(ChartlakeError):
    """A flag, a setting or a file that a setting names is wrong."""

    exit_code = ExitCode.WRONG_USAGE


class ErrorCode(StrEnum):
    """Why a document or page failed. The values are stored in the lake."""

    EMPTY_FILE = "empty_file"
    TRUNCATED_FILE = "truncated_file"
    CORRUPT_FILE = "corrupt_file"
    PASSWORD_REQUIRED = "password_required"
    UNSUPPORTED_FORMAT = "unsupported_format"
    FILE_TOO_LARGE = "file_too_large"
    TOO_MANY_PAGES = "too_many_pages"
    PAGE_TOO_LARGE = "page_too_large"
    PAGE_UNREADABLE = "page_unreadable"
    PAGE_TIMEOUT = "page_timeout"
    PAGE_CRASHED = "page_crashed"
    SOURCE_DENIED = "source_denied"
    SOURCE_CHANGED = "source_changed"
    SOURCE_GONE = "source_gone"
    STORAGE_UNAVAILABLE = "storage_unavailable"
    WORKER_LOST = "worker_lost"
    EXTRACTION_FAILED = "extraction_failed"
    MIXED_PATIENTS = "mixed_patients"
    FAILED_CHECK = "failed_check"
    BATCH_HELD = "batch_held"

    @property
    def remedy(self) -> str:
        return _REMEDIES[self]

    @property
    def is_transient(self) -> bool:
        """Whether the next run tries again by itself. A lasting fault waits for a changed file or a backfill."""
        return self in _TRANSIENT


_THEN_BACKFILL = "then run `chartlake backfill --failed`."
_REMEDIES = {
    ErrorCode.EMPTY_FILE: "The file is empty. Scan or upload it again.",
    ErrorCode.TRUNCATED_FILE: "The file is cut short. Upload it again.",
    ErrorCode.CORRUPT_FILE: "The file is damaged. Export or scan it again.",
    ErrorCode.PASSWORD_REQUIRED: f"The PDF needs a password. Add it to the setting pdf_passwords, {_THEN_BACKFILL}",
    ErrorCode.UNSUPPORTED_FORMAT: "The file is not a PDF, PNG, JPEG, TIFF, BMP, WebP or HEIC. Save it as one of these.",
    ErrorCode.FILE_TOO_LARGE: f"The file is over the size limit. Split it, or raise max_file_bytes, {_THEN_BACKFILL}",
    ErrorCode.TOO_MANY_PAGES: f"The file is over the page limit. Split it, or raise max_pages, {_THEN_BACKFILL}",
    ErrorCode.PAGE_TOO_LARGE: f"A page has too many pixels. Rescan it, or raise max_page_megapixels, {_THEN_BACKFILL}",
    ErrorCode.PAGE_UNREADABLE: "A page is damaged. Export or scan the document again.",
    ErrorCode.PAGE_TIMEOUT: f"A page ran past its time limit. Raise page_timeout_seconds, {_THEN_BACKFILL}",
    ErrorCode.PAGE_CRASHED: f"A page crashed its worker twice. Check free memory or rescan it, {_THEN_BACKFILL}",
    ErrorCode.SOURCE_DENIED: "The object may not be read. Grant read access; the next run tries again.",
    ErrorCode.SOURCE_CHANGED: "The object kept changing while it was read. The next run tries again.",
    ErrorCode.SOURCE_GONE: "The object left the source before it was read. Put it back; the next run tries again.",
    ErrorCode.STORAGE_UNAVAILABLE: "Storage did not answer, or a disk is full. Mend that; the next run tries again.",
    ErrorCode.WORKER_LOST: "No worker finished the page. Check the workers; the next run tries again.",
    ErrorCode.EXTRACTION_FAILED: "The pages were read, but a fault in chartlake stopped extraction. Report the "
    f"place named in the log, upgrade, {_THEN_BACKFILL}",
    ErrorCode.MIXED_PATIENTS: "One document holds two patients' ids. Split the file, or run `chartlake release`.",
    ErrorCode.FAILED_CHECK: "A critical quality check failed. Look at the document, then run `chartlake release`.",
    ErrorCode.BATCH_HELD: "Its batch failed a quality gate. Look at the `checks` table, then run `chartlake release`.",
}
_TRANSIENT = {
    ErrorCode.SOURCE_DENIED,
    ErrorCode.SOURCE_CHANGED,
    ErrorCode.SOURCE_GONE,
    ErrorCode.STORAGE_UNAVAILABLE,
    ErrorCode.WORKER_LOST,
}


class DocumentError(Exception):
    """One document or page cannot be read. It carries a code alone, so it is safe to log and to pickle."""

    def __init__(self, code: ErrorCode) -> None:
        super().__init__(code)
        self.code = code


class Stopped(Exception):
    """The run is ending, so this piece of work is left for the next."""


def describe_fault(error: BaseException) -> str:
    """The kind and place of an unexpected error. Its message is left out, since it may quote a page."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = " < ".join(f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}" for frame in reversed(frames))
    return f"{type(error).__name__} at {places}"


def without_details(error: Exception) -> ChartlakeError:
    """The error in a form that may be printed, logged and stored."""
    if isinstance(error, ChartlakeError):
        return error
    return ChartlakeError(f"A fault in chartlake stopped the run: {describe_fault(error)}. Please report this line.")
