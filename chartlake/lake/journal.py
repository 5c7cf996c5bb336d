"""The lake's write-ahead journal. A landing is committed once its journal is stored, and any writer can finish it."""

import io
import json
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.lake.layout import AUDIT, JOURNAL_FILE, damaged, decode_shard, encode_shard, folder_of, format_of
from chartlake.lake.record import Record, ShardEntry
from chartlake.storage.base import Store

_RECORD = "record.json"


@dataclass(slots=True)
class Edit:
    """Replaces the rows of one shard whose `column` is in `keys`. Applying it twice changes nothing more."""

    file: str
    column: str
    keys: list[Any]
    rows: pa.Table

    @classmethod
    def replacing(cls, file: str, rows: pa.Table) -> "Edit":
        """An edit that replaces the whole shard, and so may be made to a damaged one."""
        return cls(file, "", [], rows)

    @property
    def replaces_all(self) -> bool:
        return not self.column

    def apply(self, before: pa.Table) -> pa.Table:
        if self.replaces_all:
            return self.rows.select(before.column_names)
        kept = before.filter(pc.invert(is_among(before, self.column, self.keys)))
        return pa.concat_tables([kept, self.rows.select(before.column_names)])


@dataclass(slots=True, kw_only=True)
class Journal:
    """The latest landing: its counters, and the edits and purges that may not have been applied yet."""

    landing: int
    """The number of the landing, which rises by one with each."""
    sequence: int
    """The last sequence number in the `changes` table."""
    audit_entries: int = 0
    audit_link: str = ""
    """The hash that the next audit entry chains to."""
    author: str = ""
    """Lets a writer recognise its own landing when the answer to its write was lost."""
    edits: list[Edit] = field(default_factory=list)
    purges: list[str] = field(default_factory=list)
    """Folders to empty once the edits are made."""
    record: Record | None = None
    """The shards as they were before these edits. None in a lake that an earlier release wrote last."""

    @property
    def is_pending(self) -> bool:
        return bool(self.edits or self.purges)

    @property
    def only_audits(self) -> bool:
        return all(folder_of(edit.file) == AUDIT for edit in self.edits)

    def will_edit(self, file: str) -> bool:
        return any(edit.file == file for edit in self.edits)

    def has_recorded(self, file: str) -> bool:
        return self.record is not None and file in self.record.shards

    def finished(self, written: Mapping[str, ShardEntry]) -> "Journal":
        return replace(self, edits=[], purges=[], record=self.record and self.record.with_shards(written))

    def encode(self) -> bytes:
        head = {
            "landing": self.landing,
            "sequence": self.sequence,
            "audit_entries": self.audit_entries,
            "audit_link": self.audit_link,
            "author": self.author,
            "purges": self.purges,
            "edits": [[edit.file, edit.column, edit.keys] for edit in self.edits],
        }
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr("journal.json", json.dumps(head))
            if self.record:
                # A member of its own, which an earlier release ignores, and drops with its next landing.
                archive.writestr(_RECORD, self.record.encode())
            for index, edit in enumerate(self.edits):
                archive.writestr(f"{index}.parquet", encode_shard(edit.rows, self.landing, format_of(edit.file)))
        return buffer.getvalue()


def read_journal(store: Store) -> tuple[Journal, str]:
    """Returns the journal and its etag."""
    stored = store.read(JOURNAL_FILE)
    if stored is None:
        raise damaged(JOURNAL_FILE)
    try:
        with zipfile.ZipFile(io.BytesIO(stored.data)) as archive:
            head = json.loads(archive.read("journal.json"))
            head["edits"] = [
                Edit(file, column, keys, decode_shard(file, archive.read(f"{index}.parquet"), inside=JOURNAL_FILE).rows)
                for index, (file, column, keys) in enumerate(head["edits"])
            ]
            head["record"] = Record.decode(archive.read(_RECORD)) if _RECORD in archive.namelist() else None
        return Journal(**head), stored.etag
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError):
        raise damaged(JOURNAL_FILE) from None


def is_among(rows: pa.Table, column: str, keys: list[Any]) -> pa.ChunkedArray:
    return pc.is_in(rows[column], pa.array(keys, rows.schema.field(column).type))


def rows_of(rows: pa.Table, document_ids: list[str]) -> pa.Table:
    return rows.filter(is_among(rows, "document_id", document_ids))


def rows_without(rows: pa.Table, document_ids: Iterable[str]) -> pa.Table:
    return rows.filter(pc.invert(is_among(rows, "document_id", list(document_ids))))
