"""The paths of a lake's files, and how a shard is encoded. `docs/lake-format.md` explains the format."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from chartlake.errors import ChartlakeError
from chartlake.storage.base import Store

FORMAT_VERSION = 1

PRIVATE = "_chartlake"
FORMAT_FILE = f"{PRIVATE}/format.json"
KEY_FILE = f"{PRIVATE}/key"
JOURNAL_FILE = f"{PRIVATE}/journal.zip"
CHECKPOINTS = f"{PRIVATE}/checkpoints"
CLAIMS = f"{PRIVATE}/claims"
STAGED = f"{PRIVATE}/staged"
SITE_FILES = f"{PRIVATE}/site_files"
WITHHELD_CHUNKS = f"{PRIVATE}/withheld_chunks"
FORGOTTEN = f"{PRIVATE}/forgotten"
SKIPPED = f"{PRIVATE}/skipped"
AUDIT = f"{PRIVATE}/audit"
DECISIONS = f"{PRIVATE}/decisions"
SPOT_CHECKS = f"{PRIVATE}/spot_checks"
UNREFERENCED_FILE = f"{PRIVATE}/unreferenced.json"
REPORTS = "reports"
REDACTED = "redacted"

CHANGES_PER_SHARD = 20_000


class Shard(NamedTuple):
    """The content of one Parquet file of a table."""

    rows: pa.Table
    landing: int
    """The number of the last landing that wrote it."""


def shard_file(table: str, number: int) -> str:
    return f"{table}/part-{number:06d}.parquet"


def shard_number(file: str) -> int | None:
    """Returns the number in a shard's name, or None for a file that someone else put in a table's folder."""
    digits = file.rpartition("/part-")[2].removesuffix(".parquet")
    return int(digits) if digits.isdecimal() and file.endswith(".parquet") else None


def encode_shard(rows: pa.Table, landing: int) -> bytes:
    stamp = {"chartlake.format": str(FORMAT_VERSION), "chartlake.landing": str(landing)}
    sink = pa.BufferOutputStream()
    pq.write_table(rows.replace_schema_metadata(stamp), sink, compression="zstd")
    return bytes(sink.getvalue())


def decode_shard(file: str, data: bytes, columns: Sequence[str] | None = None) -> Shard:
    try:
        parquet = pq.ParquetFile(pa.BufferReader(data))
        stamp = parquet.metadata.metadata or {}
        _require_known(int(stamp[b"chartlake.format"]))
        rows = parquet.read(columns, use_threads=False)
        return Shard(rows.replace_schema_metadata(None), int(stamp[b"chartlake.landing"]))
    except (pa.ArrowException, OSError, KeyError, ValueError):
        raise damaged(file) from None


def is_lake(store: Store) -> bool:
    """Tells whether the store holds a lake. Raises if it holds one that this release cannot use."""
    stored = store.read(FORMAT_FILE)
    if stored is None:
        return False
    try:
        _require_known(int(json.loads(stored.data)["format_version"]))
    except (KeyError, TypeError, ValueError):
        raise damaged(FORMAT_FILE) from None
    return True


def require_lake(store: Store) -> None:
    if not is_lake(store):
        raise ChartlakeError(
            f"There is no lake at {store.uri}. Check the address, or make one with `chartlake ingest`."
        )


def damaged(file: str) -> ChartlakeError:
    return ChartlakeError(f"The lake's file {file} is damaged, missing or not ours. Restore the lake from a backup.")


def _require_known(format_version: int) -> None:
    if format_version > FORMAT_VERSION:
        raise ChartlakeError(
            f"The lake has format {format_version}, which is newer than this release. Upgrade chartlake."
        )
