"""Spot checks: a random sample of accepted values, by which a site measures its own precision."""

from datetime import UTC, datetime

import pyarrow as pa

from chartlake.lake import layout
from chartlake.storage.base import Store
from chartlake.tasks.landing.catalog import read_shard
from chartlake.tasks.landing.landing import Landing
from chartlake.tasks.quality.measures import Share

SPOT_CHECK_SCHEMA = pa.schema(
    {"row_id": pa.string(), "was_right": pa.bool_(), "checked_at": pa.timestamp("us", tz="UTC")}
)


def sample_limit(share: float) -> str:
    """A row id is a hash, so the ids below a limit are a random sample, and the same one for every reviewer."""
    return "g" if share >= 1 else f"{int(share * 16**8):08x}"


def record_spot_check(landing: Landing, row_id: str, was_right: bool, checked_at: datetime) -> None:
    """`checked_at` is the time of the first decision, so that a revised one replaces it."""
    rows = pa.table([[row_id], [was_right], [checked_at]], schema=SPOT_CHECK_SCHEMA)
    landing.edit_private(layout.SPOT_CHECKS, checked_at.year, "row_id", [row_id], rows)


def measured_precision(store: Store, since: datetime | None = None, until: datetime | None = None) -> Share:
    """The values found right, among the accepted values that were spot-checked in the period."""
    years = filter(None, (layout.shard_number(info.key) for info in store.walk(layout.SPOT_CHECKS)))
    first_year = since.astimezone(UTC).year if since else 0
    shards = filter(None, (read_shard(store, layout.SPOT_CHECKS, year) for year in years if year >= first_year))
    verdicts = [
        check["was_right"]
        for shard in shards
        for check in shard.to_pylist()
        if (since is None or check["checked_at"] >= since) and (until is None or check["checked_at"] < until)
    ]
    return Share(sum(verdicts), len(verdicts))
