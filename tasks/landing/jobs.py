"""A document's job as it is planned, and as it reaches landing."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from chartlake.storage.base import ObjectInfo
from chartlake.tables import Tables
from chartlake.tasks.landing.catalog import CatalogEntry


@dataclass(frozen=True, slots=True)
class DocumentJob:
    """One version of a source object that a run will work on."""

    document_id: str
    info: ObjectInfo
    seen: CatalogEntry | None
    """What the lake held when the job was planned."""
    redo: bool = False


class SkipReason(StrEnum):
    """Why a job lands no new rows. Each names a count of the run."""

    UNCHANGED = "unchanged"
    FORGOTTEN = "forgotten"
    SUPERSEDED = "superseded"
    UNAVAILABLE = "unavailable"
    DELETED = "deleted"


@dataclass(frozen=True, slots=True)
class FinishedJob:
    """A job that is ready to land. It has rows unless it has a `skip_reason`."""

    job: DocumentJob
    read_at: datetime
    content_sha256: str | None = None
    rows: Tables | None = None
    skip_reason: SkipReason | None = None
