"""The paths of a lake's files, and how a shard is encoded. `docs/lake-format.md` explains the format."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from chartlake.errors import ChartlakeError
from chartlake.storage.base import ObjectInfo, Store, Stored
from chartlake.tables import ROW_TYPES, partial_schema, schema_of, with_all_columns

FORMAT_VERSION = 2
"""Raise it when a release adds a table or a column. Readers then fill in what a lake lacks, and writers migrate it."""
_AUDIT_FORMAT_VERSION = 1
TABLES_OF_FORMAT_1 = (
    *("documents", "pages", "blocks", "fields", "lab_results", "medications", "diagnoses", "chunks"),
    *("runs", "checks", "changes"),
)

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
ARCHIVES = f"{PRIVATE}/archives"
AUDIT = f"{PRIVATE}/audit"
DECISIONS = f"{PRIVATE}/decisions"
SPOT_CHECKS = f"{PRIVATE}/spot_checks"
COPIES = f"{PRIVATE}/copies"
LEASES = f"{PRIVATE}/leases"
UNREFERENCED_FILE = f"{PRIVATE}/unreferenced.json"
REPORTS = "reports"
SUITES = f"{REPORTS}/suites"
REDACTED = "redacted"

CHANGES_PER_SHARD = 20_000


class Damaged(ChartlakeError):
    """A file of the lake is not what it should be."""


class Shard(NamedTuple):
    """The content of one Parquet file of a table."""

    rows: pa.Table
    landing: int
    """The number of the last landing that wrote it."""
    format_version: int = FORMAT_VERSION
    """The format in which it is stored. `rows` have the present one."""


def shard_file(table: str, number: int) -> str:
    return f"{table}/part-{number:06d}.parquet"


def shard_number(file: str) -> int | None:
    """Returns the number in a shard's name, or None for a file that someone else put in a table's folder."""
    digits = file.rpartition("/part-")[2].removesuffix(".parquet")
    return int(digits) if digits.isdecimal() and file.endswith(".parquet") else None


def folder_of(file: str) -> str:
    return file.rpartition("/")[0]


def checkpoint_set(checkpoint: ObjectInfo) -> str:
    """Its content's hash, a slash and its engine's fingerprint."""
    return folder_of(checkpoint.key.removeprefix(f"{CHECKPOINTS}/"))


def format_of(file: str) -> int:
    """The format that a shard is written in. Services of two releases can share an audit trail while its own stays."""
    return _AUDIT_FORMAT_VERSION if folder_of(file) == AUDIT else FORMAT_VERSION


def encode_shard(rows: pa.Table, landing: int, format_version: int = FORMAT_VERSION) -> bytes:
    stamp = {"chartlake.format": str(format_version), "chartlake.landing": str(landing)}
    sink = pa.BufferOutputStream()
    pq.write_table(rows.replace_schema_metadata(stamp), sink, compression="zstd")
    return bytes(sink.getvalue())


def decode_shard(file: str, data: bytes, columns: Sequence[str] | None = None, inside: str = "") -> Shard:
    """A shard of an earlier format gets the columns that its table has gained since.

    `inside` names the file that holds the data, if that is not `file` itself.
    """
    try:
        parquet = pq.ParquetFile(pa.BufferReader(data))
        stamp = parquet.metadata.metadata or {}
        format_version = _known(int(stamp[b"chartlake.format"]))
        table = "chunks" if folder_of(file) == WITHHELD_CHUNKS else folder_of(file).removeprefix(f"{COPIES}/")
        rows = parquet.read(columns, use_threads=False)
        if table in ROW_TYPES:
            rows = with_all_columns(rows, partial_schema(table, columns) if columns else schema_of(table))
        return Shard(rows.replace_schema_metadata(None), int(stamp[b"chartlake.landing"]), format_version)
    except (pa.ArrowException, OSError, KeyError, ValueError):
        raise damaged(inside or file) from None


def readable_shard(file: str, stored: Stored | None) -> Shard | None:
    """None if the file is missing or cannot be decoded."""
    try:
        return decode_shard(file, stored.data) if stored else None
    except Damaged:
        return None


def encode_format() -> bytes:
    return json.dumps({"format_version": FORMAT_VERSION}).encode()


def decode_format(data: bytes) -> int:
    try:
        return _known(int(json.loads(data)["format_version"]))
    except (KeyError, TypeError, ValueError):
        raise damaged(FORMAT_FILE) from None


def lake_format(store: Store) -> int | None:
    """None if the store holds no lake. Raises if it holds one that this release cannot use."""
    stored = store.read(FORMAT_FILE)
    return decode_format(stored.data) if stored else None


def is_lake(store: Store) -> bool:
    return lake_format(store) is not None


def require_lake(store: Store) -> int:
    """Returns the lake's format version."""
    if (format_version := lake_format(store)) is None:
        raise ChartlakeError(
            f"There is no lake at {store.uri}. Check the address, or make one with `chartlake ingest`."
        )
    return format_version


def damaged(file: str) -> Damaged:
    return Damaged(
        f"The lake's file {file} is damaged, missing or not ours. Run `chartlake check --repair`, or restore a backup."
    )


def _known(format_version: int) -> int:
    if format_version > FORMAT_VERSION:
        raise ChartlakeError(
            f"The lake has format {format_version}, which is newer than this release. Upgrade chartlake."
        )
    return format_version
