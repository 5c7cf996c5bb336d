"""What each shard of a lake should be, and which shards have a copy. The journal carries the record."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from chartlake.lake.layout import COPIES, FORGOTTEN, SPOT_CHECKS, WITHHELD_CHUNKS, folder_of
from chartlake.storage.base import Stored
from chartlake.tables import LEDGER_TABLES, ROW_TYPES

# The audit trail has its hash chain instead, and a log of decisions is compared with its copy.
RECORDED_FOLDERS = (*ROW_TYPES, WITHHELD_CHUNKS, FORGOTTEN, SPOT_CHECKS, COPIES)
# Checkpoints cannot give these back.
COPIED_FOLDERS = ("documents", *LEDGER_TABLES, FORGOTTEN, SPOT_CHECKS)
DECISION_COPIES = f"{COPIES}/decisions"
_DECISION_COPY_SHARDS = 64
_RECORDED_PREFIXES = tuple(f"{folder}/" for folder in RECORDED_FOLDERS)


class ShardEntry(NamedTuple):
    """A shard as it was last written."""

    digest: str
    etag: str
    """A listing that shows this etag spares reading the shard. Copying a lake may change it."""


LOST = ShardEntry("lost", "")
"""The entry of a shard that no file can match, since it was damaged before the lake knew its right content."""


@dataclass(frozen=True, slots=True)
class Record:
    """A hash of the lake's key, and an entry for each shard."""

    key_digest: str
    shards: Mapping[str, ShardEntry]

    def with_shards(self, entries: Mapping[str, ShardEntry]) -> "Record":
        return replace(self, shards={**self.shards, **{file: e for file, e in entries.items() if is_recorded(file)}})

    def digest_of(self, file: str) -> str | None:
        return entry.digest if (entry := self.shards.get(file)) else None

    def encode(self) -> str:
        return json.dumps({"key_digest": self.key_digest, "shards": self.shards})

    @classmethod
    def decode(cls, data: bytes) -> "Record":
        stored = json.loads(data)
        return cls(stored["key_digest"], {file: ShardEntry(*entry) for file, entry in stored["shards"].items()})


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def entry_of(stored: Stored) -> ShardEntry:
    return ShardEntry(digest(stored.data), stored.etag)


def is_recorded(file: str) -> bool:
    return file.startswith(_RECORDED_PREFIXES)


def copy_of(file: str) -> str | None:
    return f"{COPIES}/{file}" if folder_of(file) in COPIED_FOLDERS else None


def decision_copy_number(content_sha256: str) -> int:
    """The shard of `DECISION_COPIES` that repeats the decisions on that content."""
    return zlib.crc32(content_sha256.encode()) % _DECISION_COPY_SHARDS
