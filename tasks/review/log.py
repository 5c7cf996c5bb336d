"""Decisions as the lake keeps them: under the hash of the file's content, in the order in which they were made."""

import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from functools import partial

import pyarrow as pa
from pydantic import TypeAdapter

from chartlake.errors import ErrorCode
from chartlake.lake import layout
from chartlake.records.ledger import DocumentStatus
from chartlake.storage.base import Store
from chartlake.tables import Row
from chartlake.tasks.landing.catalog import read_shard
from chartlake.tasks.landing.landing import Landing

_NOW = partial(datetime.now, UTC)


class Action(StrEnum):
    ACCEPT = "accept"
    CORRECT = "correct"
    REJECT = "reject"
    ADD = "add"
    # For an unexplained mention.
    CONFIRM = "confirm"
    DISMISS = "dismiss"


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    """About one value or mention."""

    action: Action
    reviewer: str
    table: str
    row_id: str
    page_number: int
    bbox: list[float] | None
    seen: Row
    """The values that the reviewer was shown, or typed for an added row."""
    changes: Row
    """The columns that a correction sets, parsed forms included."""
    is_spot_check: bool
    others: Row = field(default_factory=dict)
    """What else the row said, such as its date or heading, so that it can be restored. Format 1 did not keep it."""
    is_on_restored_row: bool = False
    """The reviewer was told that extraction no longer gives the row."""
    beside: list[Row] = field(default_factory=list)
    """For an added row: the values of the rows that already lay under its box."""
    verdict: Row = field(default_factory=dict)
    """The row's status, confidence, reasons and decision until then. Format 1 kept neither this nor the next three."""
    pipeline_version: str = ""
    document_status: Row = field(default_factory=dict)
    """The document's status, error code and remedy until then."""
    replacements: list[tuple[str, str]] | None = None
    """The old and the new words of each change to the running text."""
    decided_at: datetime = field(default_factory=_NOW)

    @property
    def outcome(self) -> Row:
        return {column: self.changes.get(column, value) for column, value in self.seen.items()}


@dataclass(frozen=True, slots=True)
class Release:
    """Of a document that was held or quarantined."""

    cause: str


@dataclass(frozen=True, slots=True, kw_only=True)
class PageCheck:
    """A person compared a doubtful page with its rows."""

    reviewer: str
    page_number: int
    engine_fingerprint: str
    reasons: list[str]
    reason_codes: list[str]
    decided_at: datetime = field(default_factory=_NOW)


@dataclass(frozen=True, slots=True, kw_only=True)
class Finish:
    """A person went through a whole document, and vouches that its rows are right and complete."""

    reviewer: str
    values_digest: str
    decided_at: datetime = field(default_factory=_NOW)


@dataclass(frozen=True, slots=True, kw_only=True)
class Undo:
    """Takes back the decisions on one row, the checks of one page, or the finishing of the document."""

    reviewer: str
    undone: list[Decision | PageCheck | Finish]
    decided_at: datetime = field(default_factory=_NOW)


Entry = Decision | Release | PageCheck | Finish | Undo
Log = list[Entry]

_ENTRY: TypeAdapter[Entry] = TypeAdapter(Entry)


def read_log(store: Store, content_sha256: str) -> Log:
    """The entries that stand."""
    return without_undone(read_whole_log(store, content_sha256))


def read_whole_log(store: Store, content_sha256: str) -> Log:
    rows = read_shard(store, f"{layout.DECISIONS}/{content_sha256}", 0)
    return [_ENTRY.validate_json(entry) for entry in rows["entry"].to_pylist()] if rows else []


def contents_with_logs(store: Store) -> set[str]:
    return {info.key.removeprefix(f"{layout.DECISIONS}/").partition("/")[0] for info in store.walk(layout.DECISIONS)}


def without_undone(log: Log) -> Log:
    undone = [each for entry in log if isinstance(entry, Undo) for each in entry.undone]
    return [entry for entry in log if not isinstance(entry, Undo) and entry not in undone]


def append(landing: Landing, content_sha256: str, entry: Entry) -> None:
    key = secrets.token_hex(8)
    rows = pa.table({"key": [key], "entry": [_ENTRY.dump_json(entry).decode()]})
    landing.edit_private(f"{layout.DECISIONS}/{content_sha256}", 0, "key", [key], rows)


def remember_releases(landing: Landing, documents: pa.Table) -> None:
    """`documents` are the rows as they are before the release."""
    for document in documents.to_pylist():
        if document["content_sha256"]:
            append(landing, document["content_sha256"], release_of(document))


def release_of(document: Row) -> Release:
    """A release answers one cause. A held batch is a verdict on the engine too, so another engine is judged afresh."""
    engine = document["engine_fingerprint"] if document["status"] == DocumentStatus.HELD else ""
    # The same file may be filed under another patient too.
    patient = document["site_patient"] if document["error_code"] == ErrorCode.PATIENT_MISMATCH else ""
    return Release(" ".join([document["error_code"] or "", *failed_checks(document), patient or engine]))


def failed_checks(document: Row) -> list[str]:
    """`table.expectation` of each check that the remedy names."""
    names = (document["remedy"] or "").partition(" Failed: ")[2].removesuffix(".")
    return names.split(", ") if names else []
