"""Collects what one landing changes, as edits to shards."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.lake import layout
from chartlake.lake.journal import Edit, Journal, is_among, rows_of
from chartlake.lake.key import audit_hash, keyed_hash, link_after
from chartlake.lake.record import DECISION_COPIES, copy_of, decision_copy_number
from chartlake.records.ledger import WITHHELD_STATUSES, Change, Check, DocumentStatus, Operation, Run
from chartlake.storage.base import Store
from chartlake.tables import DOCUMENT_TABLES, Tables, schema_of, to_arrow, with_column
from chartlake.tasks.landing import audit_chain, decision_copies, duplicates
from chartlake.tasks.landing.audit_chain import local_actor
from chartlake.tasks.landing.catalog import Catalog, read_shard
from chartlake.tasks.landing.claims import claimed_contents
from chartlake.tasks.landing.pseudonyms import with_pseudonyms

# A shard is rewritten whole, so these bound the cost of replacing one document.
SHARD_DOCUMENTS = 1000
SHARD_PAGES = 2000

_UNPUBLISHED_STATUSES = (*WITHHELD_STATUSES, DocumentStatus.FAILED.value)
_FOLDERS = (layout.WITHHELD_CHUNKS, *DOCUMENT_TABLES)
CHILD_FOLDERS = _FOLDERS[:-1]
FORGOTTEN_SCHEMA = pa.schema({"document_id": pa.string(), "content_sha256": pa.string()})


class Landing:
    def __init__(self, store: Store, catalog: Catalog, last: Journal, run_id: str, key: bytes) -> None:
        self.catalog = catalog
        self.shards: set[int] = set()
        """Those that get a new version of a document."""
        self._store = store
        self._last = last
        self._run_id = run_id
        self._key = key
        self._audit_entries, self._audit_link = last.audit_entries, last.audit_link
        self._edits: list[Edit] = []
        self._changes: list[Change] = []
        self._purges: list[str] = []
        self._cleared: set[int] = set()
        self._open_shard: tuple[int, int, int] | None = None

    def stored_rows(self, document_ids: Sequence[str], tables: Sequence[str] = DOCUMENT_TABLES) -> Tables:
        """The documents' current rows, with any withheld chunks among `chunks`."""
        found: dict[str, list[pa.Table]] = {table: [schema_of(table).empty_table()] for table in tables}
        for number, ids in self._by_shard(document_ids).items():
            for table in tables:
                for folder in (table, layout.WITHHELD_CHUNKS) if table == "chunks" else (table,):
                    if rows := read_shard(self._store, folder, number):
                        found[table].append(rows_of(rows, ids))
        return {table: pa.concat_tables(parts) for table, parts in found.items()}

    def upsert(self, tables: Tables) -> None:
        """Replaces all rows of the documents in `tables`. Held and quarantined ones' chunks stay out of sight."""
        tables = with_pseudonyms(tables, self._key)
        documents = tables["documents"]
        decision_copies.require_whole_logs(self._store, self._last, documents["content_sha256"].drop_null().to_pylist())
        withheld_ids = documents.filter(is_among(documents, "status", list(WITHHELD_STATUSES)))["document_id"]
        withheld = is_among(tables["chunks"], "document_id", withheld_ids.to_pylist())
        by_folder = {
            **tables,
            "chunks": tables["chunks"].filter(pc.invert(withheld)),
            layout.WITHHELD_CHUNKS: tables["chunks"].filter(withheld),
        }
        rewritten: dict[int, list[str]] = defaultdict(list)
        renewed: dict[int, list[str]] = defaultdict(list)
        for row in documents.select(["document_id", "version", "page_count", "content_sha256", "status"]).to_pylist():
            document, entry = row["document_id"], self.catalog.entry(row["document_id"])
            number = self.catalog.shard_of(document) if entry else self._admit(row["page_count"])
            renewed[number].append(document)
            is_changed = entry is None or entry.version != row["version"]
            if is_changed or number in self._cleared:
                rewritten[number].append(document)
            if is_changed:
                self._note(document, row["version"], Operation.UPSERT)
            if entry and (entry.content_sha256 != row["content_sha256"] or row["status"] in _UNPUBLISHED_STATUSES):
                self._purges.append(f"{layout.REDACTED}/{document}")
        self.shards.update(renewed)
        for folder in _FOLDERS:
            for number, ids in (renewed if folder == "documents" else rewritten).items():
                self._edit(folder, number, "document_id", ids, rows_of(by_folder[folder], ids))

    def clear(self, number: int) -> None:
        """Empties that shard, damaged or not, of all tables but `documents`. Upsert all of its documents afterwards."""
        self._cleared.add(number)
        self._edits += [Edit.replacing(layout.shard_file(folder, number), no_rows(folder)) for folder in CHILD_FOLDERS]

    def amend(self, documents: pa.Table) -> None:
        """Replaces rows of `documents` alone, for what is no change to a consumer, such as a new etag."""
        for number, ids in self._by_shard(documents["document_id"].to_pylist()).items():
            self._edit("documents", number, "document_id", ids, rows_of(documents, ids))

    def announce(self, document_ids: Iterable[str]) -> None:
        """Has consumers load documents again whose `version` stays, or drop those that the lake does not hold."""
        noted = {change.document_id for change in self._changes}
        for document in document_ids:
            if document not in noted:
                entry = self.catalog.entry(document)
                self._note(document, entry.version if entry else None, Operation.UPSERT if entry else Operation.DELETE)

    def delete(self, document_ids: Sequence[str], other_contents: Sequence[str | None] = (), why: str = "") -> None:
        """Removes all that is the documents' own, and what is kept by content unless another document shares it."""
        landed = [document for document in document_ids if document in self.catalog]
        for folder in _FOLDERS:
            for number, ids in self._by_shard(landed).items():
                self._edit(folder, number, "document_id", ids, no_rows(folder))
        for document in landed:
            self._note(document, None, Operation.DELETE)
        if landed:
            self.audit("delete", local_actor(), landed, why)
        contents = {content for document in document_ids for content in claimed_contents(self._store, document)}
        contents.update(
            entry.content_sha256 for entry in map(self.catalog.entry, landed) if entry and entry.content_sha256
        )
        contents.update(filter(None, other_contents))
        unshared = contents - self.catalog.contents_in_use(contents, but_by=set(document_ids))
        self._purges += [f"{layout.CHECKPOINTS}/{content}" for content in sorted(unshared)]
        self.delete_decisions(unshared)
        for folder in (layout.REDACTED, layout.CLAIMS, layout.STAGED):
            self._purges += [f"{folder}/{document}" for document in document_ids]

    def delete_decisions(self, contents: Iterable[str]) -> None:
        for content in sorted(contents):
            self._purges.append(f"{layout.DECISIONS}/{content}")
            if self._last.has_recorded(decision_copies.copy_file(content)):
                nothing = decision_copies.COPY_SCHEMA.empty_table()
                self._edit(DECISION_COPIES, decision_copy_number(content), "content_sha256", [content], nothing)

    def mark_forgotten(self, document_id: str, contents: Sequence[str | None]) -> None:
        """With no contents, lifts the mark."""
        self._edit(layout.FORGOTTEN, 0, "document_id", [document_id], _marks(document_id, contents))
        if contents and document_id in self.catalog:
            self.ban_uri(document_id, self.catalog.source_uri(document_id))

    def ban_uri(self, document_id: str, uri: str) -> None:
        """Keeps a forgotten document out at a URI that its id is not the hash of."""
        hashed_uri = keyed_hash(self._key, uri)
        if document_id not in (hashed_uri, self.catalog.forgotten_at(hashed_uri)):
            self._edit(layout.FORGOTTEN, 0, "document_id", [], _marks(document_id, [hashed_uri]))

    def edit_private(self, folder: str, number: int, column: str, keys: list[Any], rows: pa.Table) -> None:
        """Replaces the rows whose `column` is in `keys`, in a shard of a folder under `_chartlake/`."""
        self._edit(folder, number, column, keys, rows)
        if content := decision_copies.content_of(layout.shard_file(folder, number)):
            decision_copies.require_whole_logs(self._store, self._last, [content])
            copied = decision_copies.as_copy(content, rows)
            self._edit(DECISION_COPIES, decision_copy_number(content), column, keys, copied)

    def audit(self, action: str, actor: str, document_ids: Iterable[str] = (), detail: str = "") -> None:
        """Adds to the audit trail, if and when this landing counts. `detail` must hold no value and no file name."""
        ids, now = list(document_ids), datetime.now(UTC)
        for start in range(0, len(ids) or 1, audit_chain.DOCUMENTS_PER_ENTRY):
            self._audit_entries += 1
            some = ids[start : start + audit_chain.DOCUMENTS_PER_ENTRY]
            entry = audit_chain.AuditEntry(self._audit_entries, now, action, actor, self._run_id, some, detail)
            entry = entry._replace(hash=audit_hash(self._key, self._audit_link, entry))
            self._audit_link = link_after(self._key, entry.hash)
            rows = pa.Table.from_pylist([entry._asdict()], audit_chain.SCHEMA)
            self._edit(
                layout.AUDIT, entry.sequence // audit_chain.ENTRIES_PER_SHARD, "sequence", [entry.sequence], rows
            )

    def record(self, run: Run, checks: Sequence[Check]) -> None:
        """Comes last in each of a run's landings."""
        upserted = [change.document_id for change in self._changes if change.operation is Operation.UPSERT]
        if upserted or run.finished_at:
            self.audit(run.command, local_actor(), upserted, f"ended: {run.outcome}" if run.finished_at else "")
        month = run.started_at.year * 100 + run.started_at.month
        if checks:
            self._edit("checks", month, "run_id", [run.run_id], to_arrow("checks", checks))
        self._edit("runs", month, "run_id", [run.run_id], to_arrow("runs", [run]))

    def journal(self) -> Journal:
        self._name_first_copies()
        by_shard: dict[int, list[Change]] = defaultdict(list)
        for change in self._changes:
            by_shard[change.sequence // layout.CHANGES_PER_SHARD].append(change)
        # After the rows: a loader that sees a change must find them.
        announcements = [
            Edit(
                layout.shard_file("changes", number), "sequence", [c.sequence for c in some], to_arrow("changes", some)
            )
            for number, some in by_shard.items()
        ]
        edits = sorted(self._edits, key=lambda edit: not edit.file.startswith(CHILD_FOLDERS)) + announcements
        return Journal(
            landing=self._last.landing + 1,
            sequence=self._last.sequence + len(self._changes),
            audit_entries=self._audit_entries,
            audit_link=self._audit_link,
            edits=edits + [replace(edit, file=copy) for edit in edits if (copy := copy_of(edit.file))],
            purges=self._purges,
            record=self._last.record,
        )

    def _name_first_copies(self) -> None:
        """Sets `duplicate_of` in all copies of the files that this landing adds, changes or removes."""
        if not (edits := self._document_edits()):
            return
        edited = [document for edit in edits for document in edit.keys]
        landed = pa.concat_tables([edit.rows.select(duplicates.COLUMNS) for edit in edits])
        contents = {entry.content_sha256 for entry in map(self.catalog.entry, edited) if entry}
        contents.update(landed["content_sha256"].to_pylist())
        before = self.catalog.copies(set(filter(None, contents)), duplicates.COLUMNS)
        untouched = before.filter(pc.invert(is_among(before, "document_id", edited)))
        firsts = duplicates.first_copies(before, pa.concat_tables([untouched, landed]))
        named = zip(before["document_id"].to_pylist(), before["duplicate_of"].to_pylist(), strict=True)
        changed = [document for document, first in named if firsts.get(document, first) != first]
        if others := sorted(set(changed).difference(edited)):
            self.amend(self.stored_rows(others, ["documents"])["documents"])
        for edit in self._document_edits():
            ids = edit.rows["document_id"].to_pylist()
            edit.rows = with_column(edit.rows, "duplicate_of", [firsts[document] for document in ids])
        self.announce(changed)

    def _document_edits(self) -> list[Edit]:
        return [edit for edit in self._edits if layout.folder_of(edit.file) == "documents"]

    def _by_shard(self, document_ids: Sequence[str]) -> dict[int, list[str]]:
        shards: dict[int, list[str]] = defaultdict(list)
        for document in document_ids:
            shards[self.catalog.shard_of(document)].append(document)
        return shards

    def _admit(self, page_count: int) -> int:
        number, documents, pages = self._open_shard or self.catalog.last_shard()
        if documents >= SHARD_DOCUMENTS or pages >= SHARD_PAGES:
            number, documents, pages = number + 1, 0, 0
        self._open_shard = number, documents + 1, pages + page_count
        return number

    def _edit(self, folder: str, number: int, column: str, keys: list[Any], rows: pa.Table) -> None:
        file = layout.shard_file(folder, number)
        # A landing writes each shard once, since its number on the shard means "done".
        if earlier := next((edit for edit in self._edits if edit.file == file), None):
            earlier.rows = Edit(file, column, keys, rows).apply(earlier.rows)
            earlier.keys = [*earlier.keys, *keys]
        else:
            self._edits.append(Edit(file, column, keys, rows))

    def _note(self, document_id: str, version: str | None, operation: Operation) -> None:
        self._changes.append(
            Change(
                sequence=self._last.sequence + len(self._changes) + 1,
                document_id=document_id,
                version=version,
                operation=operation,
                run_id=self._run_id,
                changed_at=datetime.now(UTC),
            )
        )


def no_rows(folder: str) -> pa.Table:
    """An empty shard of a table, or of the withheld chunks."""
    return schema_of("chunks" if folder == layout.WITHHELD_CHUNKS else folder).empty_table()


def _marks(document_id: str, marks: Sequence[str | None]) -> pa.Table:
    """Rows of `forgotten`. A mark is a content's hash or a URI's, which differ in length."""
    return pa.table([[document_id] * len(marks), list(marks)], schema=FORGOTTEN_SCHEMA)
