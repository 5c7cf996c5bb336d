"""What the lake holds, as far as planning and landing need to know."""

import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.errors import ErrorCode
from chartlake.lake import layout
from chartlake.lake.journal import is_among
from chartlake.lake.record import Record, digest
from chartlake.records.ledger import Operation
from chartlake.storage.base import Store
from chartlake.tables import columns_of, schema_of

_FORGOTTEN_FILE = layout.shard_file(layout.FORGOTTEN, 0)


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


@dataclass(frozen=True)
class _Shard:
    etag: str
    digest: str
    rows: pa.Table

    @cached_property
    def ids(self) -> list[str]:
        return list(self.rows["document_id"].to_pylist())

    @cached_property
    def entries(self) -> dict[str, CatalogEntry]:
        # Many values repeat, and a lake may hold millions of documents.
        columns = [
            [sys.intern(value) if isinstance(value, str) else value for value in self.rows[name].to_pylist()]
            for name in CatalogEntry._fields
        ]
        return {document: CatalogEntry(*values) for document, *values in zip(self.ids, *columns, strict=True)}


class Catalog:
    """A refresh reads only the shards that changed, so its cost does not grow with the lake."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._shards: dict[int, _Shard] = {}
        self._shard_of: dict[str, int] = {}
        self._sequence: int | None = None
        self.deleted_since_opened: set[str] = set()
        self.forgotten_ids: frozenset[str] = frozenset()
        self.forgotten_contents: frozenset[str] = frozenset()
        self._forgotten_marks: dict[str | None, str] = {}
        self._forgotten_digest: str | None = None

    def __contains__(self, document_id: str) -> bool:
        return document_id in self._shard_of

    def entry(self, document_id: str) -> CatalogEntry | None:
        number = self._shard_of.get(document_id)
        return None if number is None else self._shards[number].entries[document_id]

    def entries(self) -> Iterator[tuple[str, CatalogEntry]]:
        for shard in self._shards.values():
            yield from shard.entries.items()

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
        shard = self._shards[self._shard_of[document_id]]
        return str(shard.rows["source_uri"][shard.ids.index(document_id)].as_py())

    def shard_of(self, document_id: str) -> int:
        return self._shard_of[document_id]

    def shard_etags(self) -> dict[int, str]:
        """A shard's etag changes whenever one of its documents does."""
        return {number: shard.etag for number, shard in self._shards.items()}

    def with_content(self, content_sha256: str) -> list[str]:
        """The ids of all copies of one file."""
        columns = (shard.rows.select(["document_id", "content_sha256"]) for shard in self._shards.values())
        rows = pa.concat_tables(columns)
        return list(rows["document_id"].filter(pc.equal(rows["content_sha256"], content_sha256)).to_pylist())

    def copies(self, contents: set[str], columns: list[str]) -> pa.Table:
        """The rows of all documents that have one of these contents."""
        rows = pa.concat_tables([shard.rows.select(columns) for shard in self._shards.values()])
        return rows.filter(is_among(rows, "content_sha256", list(contents)))

    def with_sizes(self, sizes: set[int]) -> pa.Table:
        """The id, URI, size and content of each document that was downloaded and has one of these sizes."""
        columns = ["document_id", "source_uri", "source_size", "content_sha256"]
        rows = pa.concat_tables([shard.rows.select(columns) for shard in self._shards.values()])
        return rows.filter(pc.field("source_size").isin(list(sizes)) & pc.field("content_sha256").is_valid())

    def last_shard(self) -> tuple[int, int, int]:
        """Its number, and how many documents and pages it holds."""
        number = max(self._shards)
        rows = self._shards[number].rows
        return number, rows.num_rows, pc.sum(rows["page_count"]).as_py() or 0

    def bytes_and_pages(self) -> tuple[int, int]:
        """Totals over the documents that have several pages."""
        long = [shard.rows.filter(pc.field("page_count") > 1) for shard in self._shards.values()]
        size, pages = (sum(pc.sum(rows[name]).as_py() or 0 for rows in long) for name in ("source_size", "page_count"))
        return size, pages

    def tally(self, *columns: str) -> Counter[tuple[Any, ...]]:
        """How many documents have each combination of values."""
        rows = pa.concat_tables([shard.rows.select(columns) for shard in self._shards.values()])
        groups = rows.group_by(list(columns)).aggregate([([], "count_all")]).to_pylist()
        return Counter({tuple(group[name] for name in columns): group["count_all"] for group in groups})

    def under(self, uri: str) -> dict[str, str]:
        """Source URI by id, of the documents whose object is `uri` or lies below it."""
        source = pc.field("source_uri")
        matches = (source == uri) | pc.starts_with(source, f"{uri.rstrip('/')}/")
        found: dict[str, str] = {}
        for shard in self._shards.values():
            rows = shard.rows.select(["document_id", "source_uri"]).filter(matches)
            found.update(zip(rows["document_id"].to_pylist(), rows["source_uri"].to_pylist(), strict=True))
        return found

    def contents_in_use(self, contents: set[str], but_by: set[str]) -> set[str]:
        used: set[str] = set()
        for shard in self._shards.values():
            rows = shard.rows.filter(is_among(shard.rows, "content_sha256", list(contents)))
            pairs = zip(rows["document_id"].to_pylist(), rows["content_sha256"].to_pylist(), strict=True)
            used.update(content for document, content in pairs if document not in but_by)
        return used

    def refresh(self, sequence: int) -> None:
        """`sequence` is the journal's last change number."""
        listed = {layout.shard_number(info.key): info.etag for info in self._store.walk("documents")}
        listed.pop(None, None)
        if missing := set(range(max([0, *filter(None, listed)]) + 1)) - set(listed):
            raise layout.damaged(layout.shard_file("documents", min(missing)))
        known = {number: shard.etag for number, shard in self._shards.items()}
        stale = [number for number in range(len(listed)) if listed[number] != known.get(number)]
        with ThreadPoolExecutor(8) as threads:
            fresh = dict(zip(stale, threads.map(self._load, stale), strict=True))
        for number in fresh.keys() & self._shards.keys():
            for document in self._shards[number].ids:
                if self._shard_of.get(document) == number:
                    del self._shard_of[document]
        for number, shard in fresh.items():
            self._shards[number] = shard
            self._shard_of.update(dict.fromkeys(shard.ids, number))
        self._note_deletes(sequence)
        self._load_forgotten()

    def require_as_recorded(self, record: Record) -> None:
        """Raises if what was loaded is not what the record says, such as an older copy of a shard."""
        loaded: dict[str, str | None] = {layout.shard_file("documents", n): s.digest for n, s in self._shards.items()}
        loaded |= {layout.shard_file("documents", len(self._shards)): None, _FORGOTTEN_FILE: self._forgotten_digest}
        for file, found in loaded.items():
            if found != record.digest_of(file):
                raise layout.damaged(file)

    def _load(self, number: int) -> _Shard:
        file = layout.shard_file("documents", number)
        stored = self._store.read(file)
        if stored is None:
            raise layout.damaged(file)
        columns = ["document_id", "source_uri", "duplicate_of", *CatalogEntry._fields]
        return _Shard(stored.etag, digest(stored.data), layout.decode_shard(file, stored.data, columns).rows)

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


def read_shard(store: Store, table: str, number: int) -> pa.Table | None:
    file = layout.shard_file(table, number)
    stored = store.read(file)
    return layout.decode_shard(file, stored.data).rows if stored else None


def recent_rows(store: Store, table: str) -> pa.Table:
    """The last two shards of `runs`, `checks` or `changes`."""
    numbers = sorted(n for info in store.walk(table) if (n := layout.shard_number(info.key)) is not None)[-2:]
    shards = filter(None, (read_shard(store, table, number) for number in numbers))
    return pa.concat_tables([schema_of(table).empty_table(), *shards])
