"""Spot checks: a random sample of accepted values, by which a site measures its own precision."""

from collections.abc import Iterator
from datetime import UTC, datetime

import pyarrow as pa

from chartlake.lake import layout
from chartlake.records.clinical import RowStatus
from chartlake.storage.base import Store
from chartlake.tables import Row
from chartlake.tasks.landing.catalog import read_shard
from chartlake.tasks.landing.landing import Landing
from chartlake.tasks.quality.measures import Share
from chartlake.tasks.review.log import Action, Decision, Entry, Log, Undo

SPOT_CHECK_SCHEMA = pa.schema(
    {"row_id": pa.string(), "was_right": pa.bool_(), "checked_at": pa.timestamp("us", tz="UTC")}
)


def sample_limit(share: float) -> str:
    """A row id is a hash, so the ids below a limit are a random sample, and the same one for every reviewer."""
    return "g" if share >= 1 else f"{int(share * 16**8):08x}"


def is_spot_check(row: Row, share: float) -> bool:
    is_untouched = row.get("status") == RowStatus.ACCEPTED and not row["decision"]
    return is_untouched and bool(row["row_id"] < sample_limit(share))


def tally_spot_check(landing: Landing, log: Log, entry: Entry) -> None:
    """Records whether a spot-checked value was right, by comparing its latest decision with what was accepted.

    `log` has the entries that stand, the new `entry` included.
    """
    if isinstance(entry, Undo):
        for undone in (each for each in entry.undone if isinstance(each, Decision) and each.is_spot_check):
            year = undone.decided_at.year
            landing.edit_private(layout.SPOT_CHECKS, year, "row_id", [undone.row_id], SPOT_CHECK_SCHEMA.empty_table())
    elif isinstance(entry, Decision):
        own = (each for each in log if isinstance(each, Decision) and each.row_id == entry.row_id)
        if first := next((each for each in own if each.is_spot_check), None):
            was_right = entry.action is not Action.REJECT and entry.outcome == first.seen
            record_spot_check(landing, entry.row_id, was_right, first.decided_at)


def record_spot_check(landing: Landing, row_id: str, was_right: bool, checked_at: datetime) -> None:
    """`checked_at` is the time of the first decision, so that a revised one replaces it."""
    rows = pa.table([[row_id], [was_right], [checked_at]], schema=SPOT_CHECK_SCHEMA)
    landing.edit_private(layout.SPOT_CHECKS, checked_at.year, "row_id", [row_id], rows)


def measured_precision(store: Store, since: datetime | None = None, until: datetime | None = None) -> Share:
    """The values found right, among the accepted values that were spot-checked in the period."""
    verdicts = [
        check["was_right"]
        for shard in _shards(store, since.astimezone(UTC).year if since else 0)
        for check in shard.to_pylist()
        if (since is None or check["checked_at"] >= since) and (until is None or check["checked_at"] < until)
    ]
    return Share(sum(verdicts), len(verdicts))


def spot_checked_rows(store: Store) -> set[str]:
    """Returns the ids of all rows that were spot-checked."""
    return {row_id for shard in _shards(store) for row_id in shard["row_id"].to_pylist()}


def _shards(store: Store, first_year: int = 0) -> Iterator[pa.Table]:
    years = filter(None, (layout.shard_number(info.key) for info in store.walk(layout.SPOT_CHECKS)))
    return filter(None, (read_shard(store, layout.SPOT_CHECKS, year) for year in years if year >= first_year))
