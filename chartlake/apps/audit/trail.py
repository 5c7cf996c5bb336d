"""Reads the audit trail a shard at a time, and verifies its hash chain."""

from collections.abc import Iterator

from chartlake.errors import ChartlakeError
from chartlake.lake import layout
from chartlake.lake.journal import Journal, read_journal
from chartlake.lake.key import audit_hash, link_after, read_key
from chartlake.lake.reader import shard_after
from chartlake.storage.base import StorageError, Store
from chartlake.tasks.landing.audit_chain import SCHEMA, AuditEntry


class Trail:
    """A read-only view of the audit trail. `breaks` and `head` are complete once `entries` is exhausted."""

    def __init__(self, store: Store, anchor: str | None = None) -> None:
        self._store = store
        self._anchor = anchor
        self.breaks: list[str] = []
        self.head: AuditEntry | None = None

    def entries(self) -> Iterator[AuditEntry]:
        key, journal = read_key(self._store), read_journal(self._store)[0]
        link, last, furthest, is_anchored = link_after(key), 0, 0, not self._anchor
        for entry in self._stored(journal):
            furthest = max(furthest, entry.sequence)
            if entry.sequence > journal.audit_entries:
                continue
            if entry.sequence <= last:
                self.breaks.append(f"An entry was inserted after entry {last}.")
                yield entry
                continue
            if entry.sequence > last + 1:
                self._note_missing(last + 1, entry.sequence - 1)
            elif entry.hash != audit_hash(key, link, entry):
                self.breaks.append(f"Entry {entry.sequence} was altered, or does not follow the one before it.")
            link, last, self.head = link_after(key, entry.hash), entry.sequence, entry
            is_anchored |= entry.hash == self._anchor
            yield entry
        if last < journal.audit_entries:
            self._note_missing(last + 1, journal.audit_entries)
        elif link != journal.audit_link:
            self.breaks.append(f"Entry {last} is not the last that was written.")
        # Entries that landed while we read are no break.
        if furthest > (known := read_journal(self._store)[0].audit_entries):
            self.breaks.append(f"There are entries after entry {known}, which the journal gives as the last.")
        if not is_anchored:
            self.breaks.append("No entry has the anchor's hash, so the trail was rewritten or is an older copy.")

    def _stored(self, journal: Journal) -> Iterator[AuditEntry]:
        listed = {layout.shard_number(info.key) for info in self._store.walk(layout.AUDIT)}
        pending = {layout.shard_number(edit.file) for edit in journal.edits if edit.file.startswith(layout.AUDIT)}
        for number in sorted(number for number in listed | pending if number is not None):
            file = layout.shard_file(layout.AUDIT, number)
            try:
                rows = shard_after(self._store, journal, file, SCHEMA)
            except StorageError:
                raise
            except ChartlakeError:
                rows = None
            if rows is None or rows.schema != SCHEMA or any(column.null_count for column in rows.columns):
                self.breaks.append(f"The file {file} was damaged, or written by another program.")
                continue
            for row in rows.sort_by("sequence").to_pylist():
                yield AuditEntry(**row)

    def _note_missing(self, first: int, last: int) -> None:
        self.breaks.append(f"Entry {first} is missing." if first == last else f"Entries {first} to {last} are missing.")
