"""Checks the references between shards. SQLite holds the ids in a temporary file, so memory stays level."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from chartlake.lake.damage import Damage, Fault
from chartlake.lake.journal import read_journal
from chartlake.lake.reader import each_shard
from chartlake.lake.record import digest
from chartlake.storage.base import Store
from chartlake.tables import columns_of

_TABLES = """
    create table documents (id, version, first_copy, file);
    create table last_changes (id primary key, version, sequence) without rowid;
"""
_INDEXES = """
    create index by_id on documents (id);
    create index by_file on documents (file);
"""
# Each gives the id of a document at fault, and that of the one it was compared with.
_QUERIES = {
    ("documents", Fault.DOUBLED): """
        select later.id, first.id from documents later join documents first
        on later.file = first.file and later.rowid > first.rowid and later.id != first.id
    """,
    ("documents", Fault.ROWS): """
        select id, first_copy from documents
        where first_copy is not null and first_copy not in (select id from documents)
        union select id, id from documents group by id having count(*) > 1
    """,
    ("changes", Fault.CHANGES): """
        select id, id from documents left join last_changes using (id)
        where last_changes.version is not documents.version
        union select id, id from last_changes where version is not null and id not in (select id from documents)
    """,
}


def damage_across_shards(store: Store) -> list[Damage]:
    """Documents that are doubled, name no first copy, or differ from what `changes` last said of them."""
    with closing(sqlite3.connect("")) as database:
        database.executescript(_TABLES)
        began = read_journal(store)[0]
        columns = ("document_id", "version", "duplicate_of", "source_uri", "content_sha256")
        documents = (
            # A URI may name a patient, and stays out of the temporary file.
            (*row, digest(f"{uri} {content}".encode()))
            for *row, uri, content in _rows(store, "documents", columns)
        )
        database.executemany("insert into documents values (?, ?, ?, ?)", documents)
        changes = _rows(store, "changes", ("document_id", "version", "sequence"))
        database.executemany("insert or replace into last_changes values (?, ?, ?)", changes)
        database.executescript(_INDEXES)

        def has_changed_meanwhile(pair: tuple[str, str]) -> bool:
            query = "select 1 from last_changes where id in (?, ?) and sequence > ?"
            return database.execute(query, (*pair, began.sequence)).fetchone() is not None

        return [
            Damage(folder, fault, sorted(ids))
            for (folder, fault), query in _QUERIES.items()
            if (ids := {pair[0] for pair in database.execute(query) if not has_changed_meanwhile(pair)})
        ]


def _rows(store: Store, table: str, columns: tuple[str, ...]) -> Iterator[Any]:
    return (row for shard in each_shard(store, **{table: columns}) for row in columns_of(shard[table], *columns))
