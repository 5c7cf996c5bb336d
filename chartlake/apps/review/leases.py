"""Which reviewer has which document. Leases lie in the lake, so that all servers of one lake share them."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pyarrow as pa

from chartlake.lake import layout
from chartlake.storage.base import ABSENT, Conflict, Store

_FILE = layout.shard_file(layout.LEASES, 0)
_SCHEMA = pa.schema(
    {
        "content_sha256": pa.string(),
        "reviewer": pa.string(),
        "session": pa.string(),
        "until": pa.timestamp("us", tz="UTC"),
    }
)


class Reviewer(NamedTuple):
    """A person in one browser tab. Several may share a name. A client without a session takes no lease."""

    name: str
    session: str = ""


class Lease(NamedTuple):
    """All copies of a file go together, as their decisions do."""

    content_sha256: str
    reviewer: str
    session: str
    until: datetime

    def is_of(self, reviewer: Reviewer) -> bool:
        return (self.reviewer, self.session) == reviewer


class Leases:
    """Gives each reviewer one document at a time, by compare-and-swap on one small file."""

    def __init__(self, store: Store, seconds: float) -> None:
        self._store = store
        self._duration = timedelta(seconds=seconds)

    def current(self) -> list[Lease]:
        return self._read()[0]

    def take(self, reviewer: Reviewer, content_sha256: str | None) -> Lease | None:
        """Gives up the reviewer's lease for one on this content, if any. Returns a colleague's that prevents it."""
        while reviewer.session:
            leases, etag = self._read()
            others, now = [lease for lease in leases if not lease.is_of(reviewer)], datetime.now(UTC)
            blocking = next((lease for lease in others if lease.content_sha256 == content_sha256), None)
            wanted = [Lease(content_sha256, *reviewer, now + self._duration)] if content_sha256 and not blocking else []
            # One that was renewed a moment ago is not written again.
            own = [lease for lease in leases if lease.is_of(reviewer)]
            is_fresh = all(lease.until - now > 0.9 * self._duration for lease in own)
            if is_fresh and [lease.content_sha256 for lease in own] == [lease.content_sha256 for lease in wanted]:
                return blocking
            rows = pa.Table.from_pylist([lease._asdict() for lease in (*others, *wanted)], _SCHEMA)
            try:
                self._store.write(_FILE, layout.encode_shard(rows, 0), etag)
            except Conflict:
                continue
            return blocking
        return None

    def _read(self) -> tuple[list[Lease], str]:
        """The leases that have not expired, and the file's etag. A damaged file holds none."""
        stored, now = self._store.read(_FILE), datetime.now(UTC)
        shard = layout.readable_shard(_FILE, stored)
        rows = shard.rows.to_pylist() if shard else []
        return [Lease(**row) for row in rows if row["until"] > now], stored.etag if stored else ABSENT
