"""Errors that stop a command, and failures that are recorded against one document or page."""

import logging
import traceback
from enum import IntEnum, StrEnum
from pathlib import Path

TRACEBACKS = logging.Logger("chartlake tracebacks")
"""Outside the tree of loggers, so that no handler but that of `traceback_file` gets what may quote a page."""
TRACEBACKS.addHandler(logging.NullHandler())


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
    TEXT_TOO_LARGE = "text_too_large"
    ARCHIVE_TOO_LARGE = "archive_too_large"
    UNKNOWN_ENCODING = "unknown_encoding"
    DIAGNOSTIC_IMAGE = "diagnostic_image"
    TOO_MANY_PAGES = "too_many_pages"
    PAGE_TOO_LARGE = "page_too_large"
    PAGE_UNREADABLE = "page_unreadable"
    PAGE_TIMEOUT = "page_timeout"
    PAGE_CRASHED = "page_crashed"
    SOURCE_DENIED = "source_denied"
    SOURCE_ARCHIVED = "source_archived"
    SOURCE_CHANGED = "source_changed"
    SOURCE_GONE = "source_gone"
    STORAGE_UNAVAILABLE = "storage_unavailable"
    STORAGE_TIMEOUT = "storage_timeout"
    STORAGE_CRASHED = "storage_crashed"
    WORKER_LOST = "worker_lost"
    STRUCTURE_TIMEOUT = "structure_timeout"
    STRUCTURE_CRASHED = "structure_crashed"
    CLINICAL_TIMEOUT = "clinical_timeout"
    CLINICAL_CRASHED = "clinical_crashed"
    CODING_TIMEOUT = "coding_timeout"
    CODING_CRASHED = "coding_crashed"
    CHUNKING_TIMEOUT = "chunking_timeout"
    CHUNKING_CRASHED = "chunking_crashed"
    GATE_TIMEOUT = "gate_timeout"
    GATE_CRASHED = "gate_crashed"
    REVIEW_TIMEOUT = "review_timeout"
    REVIEW_CRASHED = "review_crashed"
    EXTRACTION_FAILED = "extraction_failed"
    MIXED_PATIENTS = "mixed_patients"
    PATIENT_MISMATCH = "patient_mismatch"
    FAILED_CHECK = "failed_check"
    BATCH_HELD = "batch_held"
    ROWS_LOST = "rows_lost"

    @property
    def remedy(self) -> str:
        return _REMEDIES[self]

    @property
    def is_transient(self) -> bool:
        """Whether the next run tries again by itself. A lasting fault waits for a changed file or a backfill."""
        return self in _TRANSIENT

    @property
    def keeps_rows(self) -> bool:
        """Whether the rows that the lake has of the same version stay, as the file itself is not at fault."""
        return self.is_transient or self is ErrorCode.SOURCE_ARCHIVED


class Stage(StrEnum):
    """A part of the work on a document that has its own time limit and error codes."""

    STORAGE = "storage"
    PAGE = "page"
    STRUCTURE = "structure"
    CLINICAL = "clinical"
    CODING = "coding"
    CHUNKING = "chunking"
    GATE = "gate"
    REVIEW = "review"

    @property
    def timeout(self) -> ErrorCode:
        return ErrorCode(f"{self}_timeout")

    @property
    def crash(self) -> ErrorCode:
        return ErrorCode(f"{self}_crashed")


EXTRACTION_STAGES = {
    Stage.STRUCTURE: "Finding blocks and tables",
    Stage.CLINICAL: "Finding clinical fields",
    Stage.CODING: "ICD-10 coding",
    Stage.CHUNKING: "De-identifying and chunking",
    Stage.GATE: "The quality gate",
    Stage.REVIEW: "Applying reviewers' decisions",
}
"""The stages that follow reading, as remedies name them."""

_THEN_BACKFILL = "then run `chartlake backfill --failed`."
_REPORT = f"Report the place named in the log, upgrade, {_THEN_BACKFILL}"
_REMEDIES = {
    **{
        stage.timeout: f"{name} ran past its time limit. Raise extraction_timeout_seconds, {_THEN_BACKFILL}"
        for stage, name in EXTRACTION_STAGES.items()
    },
    **{stage.crash: f"{name} crashed. {_REPORT}" for stage, name in EXTRACTION_STAGES.items()},
    ErrorCode.STORAGE_TIMEOUT: "A download or a write never ended. Check the storage; the next run tries again.",
    ErrorCode.STORAGE_CRASHED: f"A download or a write crashed its worker. {_REPORT}",
    ErrorCode.EMPTY_FILE: "The file is empty. Scan or upload it again.",
    ErrorCode.TRUNCATED_FILE: "The file is cut short. Upload it again.",
    ErrorCode.CORRUPT_FILE: "The file is damaged. Export or scan it again.",
    ErrorCode.PASSWORD_REQUIRED: (
        f"The file needs a password. Save it without one, or add a PDF's to the setting pdf_passwords, {_THEN_BACKFILL}"
    ),
    ErrorCode.UNSUPPORTED_FORMAT: (
        "The file is not a PDF, PNG, JPEG, TIFF, BMP, WebP, HEIC, DOCX, HTML, CDA or a DICOM document. Save it as one "
        "of these. Plain text needs the setting text_notes, and `ingest` unpacks archives named *.zip."
    ),
    ErrorCode.TEXT_TOO_LARGE: f"The file has too much text. Split it, or raise max_text_bytes, {_THEN_BACKFILL}",
    ErrorCode.ARCHIVE_TOO_LARGE: (
        "The archive is past max_archive_members, max_archive_bytes or max_archive_depth. Unpack it, or raise the "
        f"limit, {_THEN_BACKFILL}"
    ),
    ErrorCode.UNKNOWN_ENCODING: f"The text cannot be decoded. Save it as UTF-8, or set text_encoding, {_THEN_BACKFILL}",
    ErrorCode.DIAGNOSTIC_IMAGE: "The DICOM file is a diagnostic image, not a document. Leave it out.",
    ErrorCode.FILE_TOO_LARGE: f"The file is over the size limit. Split it, or raise max_file_bytes, {_THEN_BACKFILL}",
    ErrorCode.TOO_MANY_PAGES: f"The file is over the page limit. Split it, or raise max_pages, {_THEN_BACKFILL}",
    ErrorCode.PAGE_TOO_LARGE: f"A page has too many pixels. Rescan it, or raise max_page_megapixels, {_THEN_BACKFILL}",
    ErrorCode.PAGE_UNREADABLE: "A page is damaged. Export or scan the document again.",
    ErrorCode.PAGE_TIMEOUT: f"A page ran past its time limit. Raise page_timeout_seconds, {_THEN_BACKFILL}",
    ErrorCode.PAGE_CRASHED: f"A page crashed its worker twice. Check free memory or rescan it, {_THEN_BACKFILL}",
    ErrorCode.SOURCE_DENIED: "The object may not be read. Grant read access; the next run tries again.",
    ErrorCode.SOURCE_ARCHIVED: f"The object lies in an archive storage class. Restore it, {_THEN_BACKFILL}",
    ErrorCode.SOURCE_CHANGED: "The object kept changing while it was read. The next run tries again.",
    ErrorCode.SOURCE_GONE: "The object left the source before it was read. Put it back; the next run tries again.",
    ErrorCode.STORAGE_UNAVAILABLE: "Storage did not answer, or a disk is full. Mend that; the next run tries again.",
    ErrorCode.WORKER_LOST: "A worker was killed before it finished. Check the workers; the next run tries again.",
    ErrorCode.EXTRACTION_FAILED: f"An earlier release could not extract it. Upgrade, {_THEN_BACKFILL}",
    ErrorCode.MIXED_PATIENTS: "One document holds two patients' ids. Split the file, or run `chartlake release`.",
    ErrorCode.PATIENT_MISMATCH: (
        "A page prints another patient's id than the site gave for the file. Refile it, mend the manifest, "
        "set patient_id_kind if that id is of another series, or run `chartlake release`."
    ),
    ErrorCode.FAILED_CHECK: "A critical quality check failed. Look at the document, then run `chartlake release`.",
    ErrorCode.BATCH_HELD: "Its batch failed a quality gate. Look at the `checks` table, then run `chartlake release`.",
    ErrorCode.ROWS_LOST: "A repair could not rebuild its rows. Keep its file in the source; the next run tries again.",
}
_TRANSIENT = {
    ErrorCode.SOURCE_DENIED,
    ErrorCode.SOURCE_CHANGED,
    ErrorCode.SOURCE_GONE,
    ErrorCode.STORAGE_UNAVAILABLE,
    ErrorCode.STORAGE_TIMEOUT,
    ErrorCode.WORKER_LOST,
    ErrorCode.ROWS_LOST,
}


class DocumentError(Exception):
    """One document or page cannot be read. It carries a code alone, so it is safe to log and to pickle."""

    def __init__(self, code: ErrorCode) -> None:
        super().__init__(code)
        self.code = code


class WorkerLost(DocumentError):
    """The worker was killed from outside, by an operator or for memory, during `stage`."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(ErrorCode.WORKER_LOST)
        self.stage, self.args = stage, (stage,)


class TransientFault(ChartlakeError):
    """Ends an attempt at a task that should be tried again."""


class Stopped(Exception):
    """The run is ending, so this piece of work is left for the next."""


def describe_fault(error: BaseException) -> str:
    """The kind and place of an unexpected error. Its message is left out, since it may quote a page."""
    TRACEBACKS.error("", exc_info=error)
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = " < ".join(f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}" for frame in reversed(frames))
    return f"{type(error).__name__} at {places}"


def without_details(error: Exception) -> ChartlakeError:
    """The error in a form that may be printed, logged and stored."""
    if isinstance(error, ChartlakeError):
        return error
    return ChartlakeError(f"A fault in chartlake stopped the run: {describe_fault(error)}. Please report this line.")


def without_a_lake(remedy: str, next_step: str) -> str:
    """A remedy for someone who has no lake and no next run, and takes `next_step` instead."""
    for of_a_run in ("then run `chartlake backfill --failed`", "the next run tries again"):
        remedy = remedy.replace(of_a_run, f"then {next_step}")
    return remedy.replace(", or run `chartlake release`", "").replace(", then run `chartlake release`", "")
