"""A document's job as it is planned, and as it reaches the gate in a batch."""

from dataclasses import dataclass, field
from enum import StrEnum

from chartlake.records.ledger import Check, Document, SiteFacts
from chartlake.storage.base import ObjectInfo
from chartlake.tables import Tables
from chartlake.tasks.landing.catalog import CatalogEntry
from chartlake.tasks.landing.staging import Staging


@dataclass(frozen=True, slots=True)
class DocumentJob:
    """One version of a source object that a run will work on."""

    document_id: str
    info: ObjectInfo
    seen: CatalogEntry | None
    """What the lake held when the job was planned."""
    redo: bool = False
    facts: SiteFacts | None = field(default=None, repr=False)
    reread_doubtful: bool = False
    """Whether doubtful pages that predate the present cleaning are read again, although they have checkpoints."""
    is_replaced: bool = False
    """Its object is still there, but is now listed as other documents or as part of one."""


class SkipReason(StrEnum):
    """Why a job lands no new rows. Each names a count of the run."""

    UNCHANGED = "unchanged"
    FORGOTTEN = "forgotten"
    SUPERSEDED = "superseded"
    UNAVAILABLE = "unavailable"
    DELETED = "deleted"


@dataclass(frozen=True, slots=True)
class FinishedJob:
    """A job that is ready for the gate. It has staged rows, or a `skip_reason`, or else it failed as a whole."""

    job: DocumentJob
    document: Document
    """Its row of `documents`, with the status that it has before the gate."""
    is_staged: bool = False
    skip_reason: SkipReason | None = None


class Batch:
    """Jobs that are gated and landed together. It is no dataclass, or Prefect would search all through it."""

    def __init__(self, number: int, staging: Staging) -> None:
        self.number = number
        self.staging = staging
        self.jobs: list[FinishedJob] = []
        self.pages = 0
        self.staged_keys: list[str] = []
        self.tables: Tables | None = None
        """The rows, once the gate has judged them."""
        self.checks: list[Check] = []

    def add(self, finished: FinishedJob) -> None:
        self.jobs.append(finished)
        self.pages += 0 if finished.skip_reason else finished.document.page_count
        if finished.is_staged:
            self.staged_keys.append(self.staging.key(finished.job.document_id))
