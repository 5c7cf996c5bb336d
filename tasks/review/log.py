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
from chartlake.tasks.landing.catalog import read_shard
from chartlake.tasks.landing.landing import Landing
from chartlake.tasks.review.values import Row


class Action(StrEnum):
    ACCEPT = "accept"
    CORRECT = "correct"
    REJECT = "reject"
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
    """The values that the reviewer was shown."""
    changes: Row
    """The columns that a correction sets, parsed forms included."""
    is_spot_check: bool
    others: Row = field(default_factory=dict)
    """What else the row said, such as its date or heading, so that it can be restored. Format 1 did not keep it."""
    is_on_restored_row: bool = False
    """The reviewer was told that extraction no longer gives the row."""
    decided_at: datetime = field(default_factory=partial(datetime.now, UTC))

    @property
    def outcome(self) -> Row:
        return {column: self.changes.get(column, value) for column, value in self.seen.items()}


@dataclass(frozen=True, slots=True)
class Release:
    """Of a document that was held or quarantined."""

    cause: str


Log = list[Decision | Release]

_ENTRY: TypeAdapter[Decision | Release] = TypeAdapter(Decision | Release)


def read_log(store: Store, content_sha256: str) -> Log:
    rows = read_shard(store, f"{layout.DECISIONS}/{content_sha256}", 0)
    return [_ENTRY.validate_json(entry) for entry in rows["entry"].to_pylist()] if rows else []


def append(landing: Landing, content_sha256: str, entry: Decision | Release) -> None:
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
