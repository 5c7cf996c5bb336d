"""Commits landings. Writers take turns by compare-and-swap on the journal, so a dead one holds no lock."""

import random
import re
import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

from chartlake.errors import ChartlakeError
from chartlake.lake import layout
from chartlake.lake.damage import fault_of, find_damage
from chartlake.lake.journal import Edit, Journal, read_journal
from chartlake.lake.key import keyed_hash, read_key
from chartlake.lake.record import LOST, ShardEntry, digest, entry_of
from chartlake.storage.base import ABSENT, Conflict, Store, Stored
from chartlake.tasks.landing.audit_chain import local_actor
from chartlake.tasks.landing.catalog import Catalog
from chartlake.tasks.landing.landing import Landing
from chartlake.tasks.landing.migration import add_missing_columns, migrate
from chartlake.tasks.landing.recording import recording_landing

T = TypeVar("T")

_TURNS = 200
_BUSY = "Other runs kept the lake busy. Run the command again; no page will be read twice."
RUN_ID = re.compile(r"\d{8}T\d{6}\.\d{3}Z-[0-9a-f]{6}")


def new_run_id() -> str:
    """Sorts by time."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3] + f"Z-{secrets.token_hex(3)}"


class LakeWriter:
    def __init__(self, store: Store) -> None:
        self._is_migrated = layout.require_lake(store) == layout.FORMAT_VERSION
        self.store = store
        self.catalog = Catalog(store)
        self.run_id = new_run_id()
        self.shards_written: set[int] = set()
        self._key = read_key(store)
        self._seen: dict[str, ShardEntry] = {}

    def keyed_hash(self, text: str) -> str:
        return keyed_hash(self._key, text)

    def require_whole(self) -> None:
        """Raises if a listing shows damage. A lake that has no record yet is read."""
        if damage := find_damage(self.store, read_all=not read_journal(self.store)[0].record, seen=self._seen):
            others = f" Other damaged files: {len(damage) - 1}." if damage[1:] else ""
            raise layout.Damaged(
                f"The lake is damaged: {damage[0]}{others} Run `chartlake check --repair`, or restore a backup."
            )

    def finish_pending(self) -> tuple[Journal, str]:
        """Finishes any landing that another run left or is busy with."""
        journal, etag = read_journal(self.store)
        while journal.is_pending:
            self._finish(journal, etag, {})
            journal, etag = read_journal(self.store)
        return journal, etag

    def catch_up(self) -> tuple[Journal, str]:
        """Finishes any pending landing, and brings the catalog up to date."""
        journal, etag = self.finish_pending()
        self.catalog.refresh(journal)
        return journal, etag

    def commit(self, plan: Callable[[Landing], T], needs_catalog: bool = True) -> T:
        """`plan` fills a landing. It is called again, on the new state, whenever another writer was quicker.

        A lake of an earlier format is migrated first, unless the landing only adds to the audit trail. A landing that
        would build on a damaged shard is refused. One that only adds to the audit trail can do without the catalog,
        which takes minutes to read in a large lake.
        """
        for turn in range(_TURNS):
            last, etag = self.catch_up() if needs_catalog else self.finish_pending()
            try:
                landing = Landing(self.store, self.catalog, last, self.run_id, self._key)
                result = plan(landing)
                journal = landing.journal()
                if not journal.is_pending:
                    return result
                if not self._is_migrated and not journal.only_audits:
                    migrate(self.store, lambda detail: self.audit("migrate", local_actor(), detail=detail))
                    self._is_migrated = True
                    continue
                if self._is_migrated and not last.record:
                    add_missing_columns(self.store)
                    self._land(recording_landing(self.store, last, self._key), etag, {})
                    continue
                shards = self._whole_shards(journal, last)
            except layout.Damaged:
                # Unless another writer has landed meanwhile, which looks the same.
                if read_journal(self.store)[1] == etag:
                    raise
            else:
                if self._land(journal, etag, shards):
                    self.shards_written |= landing.shards
                    return result
            _back_off(turn)
        raise ChartlakeError(_BUSY)

    def replace_shards(self, plan: Callable[[], list[Edit]]) -> list[str]:
        """Commits edits that replace whole shards, and returns their files. `documents` may be damaged meanwhile."""
        for turn in range(_TURNS):
            last, etag = self.finish_pending()
            edits = plan()
            if not edits or self._land(replace(last, landing=last.landing + 1, edits=edits), etag, {}):
                return [edit.file for edit in edits]
            _back_off(turn)
        raise ChartlakeError(_BUSY)

    def audit(self, action: str, actor: str, document_ids: Iterable[str] = (), detail: str = "") -> None:
        """Commits an audit entry for something that changes no table. Call it before the data is handed out."""
        ids = list(document_ids)
        self.commit(lambda landing: landing.audit(action, actor, ids, detail), needs_catalog=False)

    def _whole_shards(self, journal: Journal, last: Journal) -> dict[str, Stored | None]:
        """Reads the shards that the landing builds on, and raises if one is damaged."""
        if last.record and not journal.only_audits:
            self.catalog.require_as_recorded(last.record)
        shards = {edit.file: self.store.read(edit.file) for edit in journal.edits if not edit.replaces_all}
        for file, stored in shards.items():
            if fault_of(file, stored, last):
                raise layout.damaged(file)
        return shards

    def _land(self, journal: Journal, etag: str, shards: Mapping[str, Stored | None]) -> bool:
        """False if another writer was quicker."""
        journal.author = secrets.token_hex(8)
        if record := journal.record:
            # The etags of a restored lake, so that the next run need not read every shard again.
            same = {file: entry for file, entry in self._seen.items() if entry.digest == record.digest_of(file)}
            journal.record = record.with_shards(same)
        try:
            etag = self.store.write(layout.JOURNAL_FILE, journal.encode(), expect=etag)
        except Conflict:
            stored, etag = read_journal(self.store)
            if stored.author != journal.author:
                return False
            if not stored.is_pending:
                return True
        self._finish(journal, etag, shards)
        return True

    def _finish(self, journal: Journal, etag: str, shards: Mapping[str, Stored | None]) -> None:
        """`shards` are those that were read already."""
        written = {}
        for edit in journal.edits:
            stored = shards[edit.file] if edit.file in shards else self.store.read(edit.file)
            if entry := self._apply(edit, journal, stored):
                written[edit.file] = entry
        for folder in journal.purges:
            self.store.delete_folder(folder)
        with suppress(Conflict):
            self.store.write(layout.JOURNAL_FILE, journal.finished(written).encode(), expect=etag)

    def _apply(self, edit: Edit, journal: Journal, stored: Stored | None) -> ShardEntry | None:
        """Returns the shard's new entry in the record, if it gets one."""
        while True:
            before = layout.readable_shard(edit.file, stored)
            has_its_number = before is not None and before.landing == journal.landing
            # A damaged shard, such as one from a later backup, can have this number by chance.
            if stored and before and has_its_number and (not edit.replaces_all or before.rows.equals(edit.rows)):
                return entry_of(stored)
            if has_its_number or fault_of(edit.file, stored, journal):
                # This fences a writer that stalled: it cannot undo what landed meanwhile.
                latest = read_journal(self.store)[0]
                if latest.landing != journal.landing or not latest.is_pending:
                    return None
                # Damaged since the commit. Even its last good copy would lack this edit.
                if not edit.replaces_all:
                    return LOST
            rows = before.rows if before and not edit.replaces_all else edit.rows.slice(0, 0)
            after = edit.apply(rows)
            if not edit.replaces_all and not edit.rows.num_rows and after.num_rows == rows.num_rows:
                return None
            data = layout.encode_shard(after, journal.landing, layout.format_of(edit.file))
            try:
                return ShardEntry(digest(data), self.store.write(edit.file, data, stored.etag if stored else ABSENT))
            except Conflict:
                stored = self.store.read(edit.file)


def _back_off(turn: int) -> None:
    time.sleep(random.uniform(0, min(0.05 * turn, 1)))
