"""Reads a lake's tables as they stood after one landing, whatever is being written meanwhile."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.errors import ChartlakeError
from chartlake.lake.journal import Journal, read_journal, rows_of
from chartlake.lake.layout import (
    CHANGES_PER_SHARD,
    Shard,
    decode_shard,
    folder_of,
    require_lake,
    shard_file,
    shard_number,
)
from chartlake.settings.storage import StorageSettings
from chartlake.storage import open_store
from chartlake.storage.base import Denied, Store
from chartlake.tables import DOCUMENT_TABLES, ROW_TYPES, Tables, partial_schema, schema_of

if TYPE_CHECKING:
    import pandas as pd
    from PIL.Image import Image

    from chartlake.lake.timeline import Timeline

ShardFilter = Callable[[str, int], bool]

_OVERLAP_SECONDS = 60
_THREADS = 8
_CHANGES = {"changes": schema_of("changes")}


def open_lake(uri: str | Path, settings: StorageSettings | None = None) -> "Lake":
    """Opens `s3://bucket/prefix` or a folder for reading."""
    return Lake(open_store(uri, settings))


class Lake:
    """A read-only view of a lake's tables."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.uri = store.uri
        # A knowledge-base reader is granted a few tables and nothing else.
        with suppress(Denied):
            store.check()
            require_lake(store)

    def table(
        self, name: str, document_ids: Iterable[str] | None = None, columns: Sequence[str] | None = None
    ) -> "pd.DataFrame":
        """Returns the current rows of one table, optionally of some documents or columns only."""
        frame: pd.DataFrame = self.arrow([name], document_ids, columns)[name].to_pandas()
        return frame

    def tables(self, *names: str, document_ids: Iterable[str] | None = None) -> dict[str, "pd.DataFrame"]:
        """Returns several tables, or all, as they stood after the same landing."""
        return {name: rows.to_pandas() for name, rows in self.arrow(names or list(ROW_TYPES), document_ids).items()}

    def changes(self, since: int = 0) -> "pd.DataFrame":
        """Returns the upserts and deletes whose `sequence` is above `since`, in order."""
        first = since // CHANGES_PER_SHARD
        rows = read_snapshot(self._store, _CHANGES, may_hold=lambda table, number: number >= first)
        frame: pd.DataFrame = rows["changes"].filter(pc.field("sequence") > since).sort_by("sequence").to_pandas()
        return frame

    def arrow(
        self, names: Sequence[str], document_ids: Iterable[str] | None = None, columns: Sequence[str] | None = None
    ) -> dict[str, pa.Table]:
        """Returns the same as `tables`, as Arrow tables."""
        wanted = None if document_ids is None else [document_ids] if isinstance(document_ids, str) else [*document_ids]
        schemas = {name: _schema(name, columns) for name in names}

        def narrow(rows: pa.Table) -> pa.Table:
            return rows if wanted is None or "document_id" not in rows.column_names else rows_of(rows, wanted)

        may_hold = self._shards_of(wanted) if wanted is not None else lambda table, number: True
        found = read_snapshot(self._store, schemas, narrow, may_hold)
        return {name: rows.select(columns) if columns else rows for name, rows in found.items()}

    def pseudonym(self, patient: str) -> str:
        """Returns the pseudonym for the site's id of a patient, or for a printed id. It needs the lake's key."""
        from chartlake.lake.patients import pseudonyms_of

        return pseudonyms_of(self._store, patient)[0]

    def timeline(self, patient: str) -> "Timeline":
        """Returns a patient's results, orders, diagnoses and allergies. `patient` is a pseudonym or an id."""
        from chartlake.lake.patients import pseudonyms_of
        from chartlake.lake.timeline import read_timeline

        return read_timeline(self._store, pseudonyms_of(self._store, patient))

    def page_image(
        self,
        document: "str | Mapping[str, Any] | pd.Series[Any]",
        page_number: int | None = None,
        *,
        row_id: str | None = None,
        chunk_id: str | None = None,
        bbox: Sequence[float] | None = None,
    ) -> "Image":
        """Returns an upright page, with a box around a row, a chunk or `bbox`.

        `document` is an id, a source URI or a file name; or a row of any table, which gives the other arguments too.
        The page is the one that the lake keeps, or else a worker process renders it from the source.
        """
        # By name, as `chartlake.convert` is: it belongs to a layer above, which no other method needs.
        citations = import_module("chartlake.apps.citations")
        image: Image = citations.page_image(self._store, document, page_number, row_id, chunk_id, bbox)
        return image

    def _shards_of(self, document_ids: list[str]) -> ShardFilter:
        """Selects the shards that may hold the documents. A new document goes to the last shard or a later one."""
        try:
            ids = _read_shards(self._store, {"documents": _schema("documents", ["document_id"])}, lambda *_: True)
        except Denied:
            return lambda table, number: True
        numbers = {shard_number(file) for file, rows in ids.items() if rows_of(rows, document_ids).num_rows}
        last = len(ids) - 1
        return lambda table, number: table not in DOCUMENT_TABLES or number in numbers or number >= last


def _schema(name: str, columns: Sequence[str] | None) -> pa.Schema:
    if name not in ROW_TYPES:
        raise ChartlakeError(f"A lake has no table {name!r}. Its tables are {', '.join(ROW_TYPES)}.")
    whole = schema_of(name)
    if unknown := [column for column in columns or () if column not in whole.names]:
        raise ChartlakeError(f"The table {name} has no column {unknown[0]!r}. It has {', '.join(whole.names)}.")
    needed = {*(columns or whole.names), "document_id", "run_id", "sequence"}
    return pa.schema([column for column in whole if column.name in needed])


def _read_shards(
    store: Store,
    schemas: dict[str, pa.Schema],
    may_hold: ShardFilter,
    narrow: Callable[[pa.Table], pa.Table] = lambda rows: rows,
) -> dict[str, pa.Table]:
    """Reads until no shard is ahead of the journal, fetching again only the shards that changed."""
    shards: dict[str, Shard] = {}
    etags: dict[str, str] = {}

    def wanted(file: str) -> bool:
        number = shard_number(file)
        return folder_of(file) in schemas and number is not None and may_hold(folder_of(file), number)

    def fetch(file: str) -> None:
        if stored := store.read(file):
            shard = decode_shard(file, stored.data, schemas[folder_of(file)].names)
            shards[file], etags[file] = Shard(narrow(shard.rows), shard.landing), stored.etag

    give_up: float | None = None
    while True:
        journal = _journal_if_permitted(store)
        listed = [info for table in schemas for info in store.walk(table) if wanted(info.key)]
        stale = [info.key for info in listed if etags.get(info.key) != info.etag]
        with ThreadPoolExecutor(_THREADS) as threads:
            list(threads.map(fetch, stale))
        if all(shard.landing <= journal.landing for shard in shards.values()) if journal else not stale:
            break
        give_up = give_up or time.monotonic() + _OVERLAP_SECONDS
        if time.monotonic() > give_up:
            raise ChartlakeError("The lake kept changing while it was read. Try again, or read fewer tables at once.")

    current = {file: shard.rows for file, shard in shards.items()}
    for edit in journal.edits if journal else ():
        if wanted(edit.file):
            current[edit.file] = narrow(edit.apply(current.get(edit.file, schemas[folder_of(edit.file)].empty_table())))
    return current


def read_snapshot(
    store: Store,
    schemas: dict[str, pa.Schema],
    narrow: Callable[[pa.Table], pa.Table] = lambda rows: rows,
    may_hold: ShardFilter = lambda table, number: True,
) -> dict[str, pa.Table]:
    """Returns the tables as they stood after one landing. `narrow` is applied to each shard as it is read."""
    current = _read_shards(store, schemas, may_hold, narrow)
    return {
        table: pa.concat_tables([schema.empty_table(), *(current[f] for f in sorted(current) if folder_of(f) == table)])
        for table, schema in schemas.items()
    }


def shard_after(store: Store, journal: Journal | None, file: str, schema: pa.Schema) -> pa.Table:
    """Returns some columns of one shard, as they stand after the journal's landing or a later one."""
    stored = store.read(file)
    shard = decode_shard(file, stored.data, schema.names) if stored else Shard(schema.empty_table(), 0)
    edits = journal.edits if journal and shard.landing < journal.landing else ()
    edit = next((edit for edit in edits if edit.file == file), None)
    return edit.apply(shard.rows) if edit else shard.rows


def each_shard(store: Store, **columns: Sequence[str]) -> Iterator[Tables]:
    """Gives some columns of tables of any size, a shard number at a time. A shard may be from a later landing."""
    journal = _journal_if_permitted(store)
    schemas = {table: partial_schema(table, names) for table, names in columns.items()}
    files = [info.key for table in columns for info in store.walk(table)]
    files += [edit.file for edit in (journal.edits if journal else ()) if folder_of(edit.file) in columns]
    numbers = sorted({number for number in map(shard_number, files) if number is not None})

    def read(number: int) -> Tables:
        return {table: shard_after(store, journal, shard_file(table, number), schemas[table]) for table in schemas}

    with ThreadPoolExecutor(_THREADS) as threads:
        for start in range(0, len(numbers), _THREADS):
            yield from threads.map(read, numbers[start : start + _THREADS])


def _journal_if_permitted(store: Store) -> Journal | None:
    try:
        return read_journal(store)[0]
    except Denied:
        return None
