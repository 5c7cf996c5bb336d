"""What the lake holds, as far as planning and landing need to know."""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import count, takewhile
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.errors import ErrorCode
from chartlake.lake import layout
from chartlake.lake.journal import Journal
from chartlake.lake.record import Record, digest
from chartlake.on_disk import Database, DiskSet
from chartlake.records.ledger import Operation
from chartlake.storage.base import Store
from chartlake.tables import columns_of, partial_schema, schema_of

_FORGOTTEN_FILE = layout.shard_file(layout.FORGOTTEN, 0)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SHARDS_AT_ONCE = 8
_PLACES_PER_SHARD = 1 << 24


class CatalogEntry(NamedTuple):
    """Part of a row of `documents`."""

    version: str
    content_sha256: str | None
    status: str
    error_code: str | None
    page_count: int
    pipeline_version: str
    engine_fingerprint: str
    source_etag: str
    source_size: int
    source_modified: datetime
    read_at: datetime

    @property
    def has_transient_fault(self) -> bool:
        return self.error_code is not None and ErrorCode(self.error_code).is_transient


_ENTRY = ", ".join(CatalogEntry._fields)
_COLUMNS = ["document_id", "source_uri", "duplicate_of", *CatalogEntry._fields]
# A row's place counts its shard and its position there. Times are microseconds.
_SCHEMA = f"""
    create table documents (place integer primary key, {", ".join(_COLUMNS)});
    create index by_id on documents (document_id);
    create index by_uri on documents (source_uri);
    create index by_content on documents (content_sha256);
"""


class _Shard(NamedTuple):
    etag: str
    digest: str
    documents: int
    pages: int


class Catalog:
    """Some columns of `documents`, indexed in a scratch file. A refresh reads only the shards that changed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = Database(store.settings, _SCHEMA)
        self._shards: dict[int, _Shard] = {}
        self._sequence: int | None = None
        self.deleted_since_opened = DiskSet(store.settings)
        self.forgotten_ids: frozenset[str] = frozenset()
        self.forgotten_contents: frozenset[str] = frozenset()
        self._forgotten_marks: dict[str | None, str] = {}
        self._forgotten_digest: str | None = None

    def __contains__(self, document_id: str) -> bool:
        return bool(self._row(document_id, "place"))

    @property
    def is_empty(self) -> bool:
        return not any(shard.documents for shard in self._shards.values())

    def entry(self, document_id: str) -> CatalogEntry | None:
        return _entry(row) if (row := self._row(document_id, _ENTRY)) else None

    def entries(self) -> Iterator[tuple[str, CatalogEntry]]:
        return ((row[0], _entry(row[1:])) for row in self._scan(f"document_id, {_ENTRY}"))

    def is_forgotten(self, document_id: str, content_sha256: str | None) -> bool:
        """A forgotten document is known under a new name too. A copy that was in the lake already stays."""
        entry = self.entry(document_id)
        is_new_copy = content_sha256 in self.forgotten_contents and not (
            entry and entry.content_sha256 == content_sha256
        )
        return document_id in self.forgotten_ids or is_new_copy

    def forgotten_at(self, hashed_uri: str) -> str | None:
        """The id of the forgotten document that had, or by a rebase would have, the URI with this keyed hash."""
        return hashed_uri if hashed_uri in self.forgotten_ids else self._forgotten_marks.get(hashed_uri)

    def source_uri(self, document_id: str) -> str:
        return str(self._row(document_id, "source_uri")[0])

    def id_at(self, source_uri: str) -> str | None:
        query = "select document_id from documents where source_uri = ? order by place limit 1"
        return rows[0][0] if (rows := self._database.run(query, source_uri)) else None

    def shard_of(self, document_id: str) -> int:
        return int(self._row(document_id, "place")[0]) // _PLACES_PER_SHARD

    def shard_etags(self) -> dict[int, str]:
        """A shard's etag changes whenever one of its documents does."""
        return {number: shard.etag for number, shard in self._shards.items()}

    def with_content(self, content_sha256: str) -> list[str]:
        """The ids of all copies of one file."""
        return [document for _, document in self._copies([content_sha256], "document_id")]

    def copies(self, contents: set[str], columns: list[str]) -> pa.Table:
        """The rows of all documents that have one of these contents."""
        rows = [dict(zip(columns, row[1:], strict=True)) for row in self._copies(contents, ", ".join(columns))]
        return pa.Table.from_pylist(rows, partial_schema("documents", columns))

    def downloaded(self) -> Iterator[tuple[str, str, int, str]]:
        """The id, URI, size and content of each document that was downloaded."""
        return self._scan("document_id, source_uri, source_size, content_sha256", "and content_sha256 is not null")

    def last_shard(self) -> tuple[int, int, int]:
        """Its number, and how many documents and pages it holds."""
        number = max(self._shards)
        return number, self._shards[number].documents, self._shards[number].pages

    def bytes_and_pages(self) -> tuple[int, int]:
        """Totals over the documents that have several pages."""
        [(size, pages)] = self._database.run(
            "select sum(source_size), sum(page_count) from documents where page_count > 1"
        )
        return size or 0, pages or 0

    def tally(self, *columns: str) -> Counter[tuple[Any, ...]]:
        """How many documents have each combination of values."""
        names, counts = ", ".join(columns), Counter[tuple[Any, ...]]()
        for row in self._scan(f"{names}, count(*)", f"group by {names}"):
            counts[row[:-1]] += row[-1]
        return counts

    def under(self, uri: str) -> Iterator[tuple[str, str]]:
        """The id and source URI of each document whose object is `uri` or lies below it."""
        # "0" is the character after "/". The plus keeps SQLite from choosing `by_uri` once for each shard.
        condition, folder = "and (+source_uri = ? or +source_uri >= ? and +source_uri < ?)", uri.rstrip("/")
        return self._scan("document_id, source_uri", condition, uri, f"{folder}/", f"{folder}0")

    def contents_in_use(self, contents: set[str], but_by: set[str]) -> set[str]:
        return {content for content in contents if not but_by.issuperset(self.with_content(content))}

    def refresh(self, journal: Journal) -> None:
        """`journal` has no pending edits. Once all shards are loaded, its record spares listing them."""
        record = journal.record if self._sequence is not None else None
        stale = self._unlike_record(record) if record else self._unlike_listing()
        with ThreadPoolExecutor(_SHARDS_AT_ONCE) as threads:
            for start in range(0, len(stale), _SHARDS_AT_ONCE):
                some = stale[start : start + _SHARDS_AT_ONCE]
                for number, (shard, rows) in zip(some, threads.map(self._load, some), strict=True):
                    self._replace(number, shard, rows)
        self._note_deletes(journal.sequence)
        self._load_forgotten()

    def require_as_recorded(self, record: Record) -> None:
        """Raises if what was loaded is not what the record says, such as an older copy of a shard."""
        loaded: dict[str, str | None] = {layout.shard_file("documents", n): s.digest for n, s in self._shards.items()}
        loaded |= {layout.shard_file("documents", len(self._shards)): None, _FORGOTTEN_FILE: self._forgotten_digest}
        for file, found in loaded.items():
            if found != record.digest_of(file):
                raise layout.damaged(file)

    def _unlike_listing(self) -> list[int]:
        listed = {layout.shard_number(info.key): info.etag for info in self._store.walk("documents")}
        listed.pop(None, None)
        if missing := set(range(max([0, *filter(None, listed)]) + 1)) - set(listed):
            raise layout.damaged(layout.shard_file("documents", min(missing)))
        known = self.shard_etags()
        return [number for number in range(len(listed)) if listed[number] != known.get(number)]

    def _unlike_record(self, record: Record) -> list[int]:
        recorded = takewhile(bool, (record.digest_of(layout.shard_file("documents", number)) for number in count()))
        known = {number: shard.digest for number, shard in self._shards.items()}
        return [number for number, expected in enumerate(recorded) if expected != known.get(number)]

    def _row(self, document_id: str, columns: str) -> tuple[Any, ...]:
        """Empty if the lake has no such document."""
        query = f"select {columns} from documents where document_id = ? order by place desc limit 1"
        return rows[0] if (rows := self._database.run(query, document_id)) else ()

    def _copies(self, contents: Iterable[str], columns: str) -> list[Any]:
        """Each row starts with its place."""
        query = f"select place, {columns} from documents where content_sha256 = ?"
        return sorted(row for content in contents for row in self._database.run(query, content))

    def _scan(self, columns: str, clauses: str = "", *values: Any) -> Iterator[Any]:
        """Asks a shard at a time, so that the catalog may be refreshed between two rows."""
        query = f"select {columns} from documents where place between ? and ? {clauses}"
        for number in sorted(self._shards):
            yield from self._database.run(query, *_places(number), *values)

    def _load(self, number: int) -> tuple[_Shard, pa.Table]:
        file = layout.shard_file("documents", number)
        stored = self._store.read(file)
        if stored is None:
            raise layout.damaged(file)
        rows = layout.decode_shard(file, stored.data, _COLUMNS).rows
        return _Shard(stored.etag, digest(stored.data), rows.num_rows, pc.sum(rows["page_count"]).as_py() or 0), rows

    def _replace(self, number: int, shard: _Shard, rows: pa.Table) -> None:
        first, last = _places(number)
        columns = (each.cast(pa.int64()) if pa.types.is_timestamp(each.type) else each for each in rows.columns)
        values = zip(range(first, first + rows.num_rows), *(each.to_pylist() for each in columns), strict=True)
        self._database.run("delete from documents where place between ? and ?", first, last)
        self._database.run_for_each(f"insert into documents values (?{', ?' * len(_COLUMNS)})", values)
        self._shards[number] = shard

    def _note_deletes(self, sequence: int) -> None:
        if self._sequence is not None and sequence > self._sequence:
            deletes = (pc.field("sequence") > self._sequence) & (pc.field("operation") == Operation.DELETE.value)
            for number in range(self._sequence // layout.CHANGES_PER_SHARD, sequence // layout.CHANGES_PER_SHARD + 1):
                if rows := read_shard(self._store, "changes", number):
                    self.deleted_since_opened.update(rows.filter(deletes)["document_id"].to_pylist())
        self._sequence = sequence

    def _load_forgotten(self) -> None:
        stored = self._store.read(_FORGOTTEN_FILE)
        rows = layout.decode_shard(_FORGOTTEN_FILE, stored.data).rows if stored else None
        self._forgotten_digest = digest(stored.data) if stored else None
        self._forgotten_marks = dict(columns_of(rows, "content_sha256", "document_id")) if rows else {}
        self.forgotten_ids = frozenset(rows["document_id"].to_pylist() if rows else ())
        self.forgotten_contents = frozenset(rows["content_sha256"].drop_null().to_pylist() if rows else ())


def _places(number: int) -> tuple[int, int]:
    """The first and the last of a shard."""
    return number * _PLACES_PER_SHARD, (number + 1) * _PLACES_PER_SHARD - 1


def _entry(row: tuple[Any, ...]) -> CatalogEntry:
    times = (None if each is None else _EPOCH + timedelta(microseconds=each) for each in row[-2:])
    return CatalogEntry._make((*row[:-2], *times))


def read_shard(store: Store, table: str, number: int) -> pa.Table | None:
    file = layout.shard_file(table, number)
    stored = store.read(file)
    return layout.decode_shard(file, stored.data).rows if stored else None


def recent_rows(store: Store, table: str) -> pa.Table:
    """The last two shards of `runs`, `checks` or `changes`."""
    numbers = sorted(n for info in store.walk(table) if (n := layout.shard_number(info.key)) is not None)[-2:]
    shards = filter(None, (read_shard(store, table, number) for number in numbers))
    return pa.concat_tables([schema_of(table).empty_table(), *shards])
