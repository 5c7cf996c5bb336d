"""Commits landings. Writers take turns by compare-and-swap on the journal, so a dead one holds no lock."""

import hashlib
import hmac
import os
import random
import re
import secrets
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeVar

from chartlake.errors import ChartlakeError
from chartlake.lake import layout
from chartlake.lake.journal import Edit, Journal, read_journal
from chartlake.storage.base import ABSENT, Conflict, Store
from chartlake.tasks.landing.audit_chain import local_actor
from chartlake.tasks.landing.catalog import Catalog
from chartlake.tasks.landing.creation import read_key
from chartlake.tasks.landing.landing import Landing
from chartlake.tasks.landing.migration import migrate

T = TypeVar("T")

_TURNS = 200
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

    def keyed_hash(self, text: str) -> str:
        return hmac.new(self._key, os.fsencode(text), hashlib.sha256).hexdigest()[:32]

    def catch_up(self) -> tuple[Journal, str]:
        """Finishes any landing that another run left or is busy with, and brings the catalog up to date."""
        journal, etag = read_journal(self.store)
        while journal.is_pending:
            self._finish(journal, etag)
            journal, etag = read_journal(self.store)
        self.catalog.refresh(journal.sequence)
        return journal, etag

    def commit(self, plan: Callable[[Landing], T]) -> T:
        """`plan` fills a landing. It is called again, on the new state, whenever another writer was quicker.

        A lake of an earlier format is migrated first, unless the landing only adds to the audit trail.
        """
        for turn in range(_TURNS):
            last, etag = self.catch_up()
            landing = Landing(self.store, self.catalog, last, self.run_id, self._key)
            result = plan(landing)
            journal = landing.journal(author=secrets.token_hex(8))
            if not journal.is_pending:
                return result
            if not self._is_migrated and not journal.only_audits:
                migrate(self.store, lambda detail: self.audit("migrate", local_actor(), detail=detail))
                self._is_migrated = True
                continue
            try:
                etag = self.store.write(layout.JOURNAL_FILE, journal.encode(), expect=etag)
            except Conflict:
                stored, etag = read_journal(self.store)
                if stored.author != journal.author:
                    time.sleep(random.uniform(0, min(0.05 * turn, 1)))
                    continue
            self.shards_written |= landing.shards
            self._finish(journal, etag)
            return result
        raise ChartlakeError("Other runs kept the lake busy. Run the command again; no page will be read twice.")

    def audit(self, action: str, actor: str, document_ids: Iterable[str] = (), detail: str = "") -> None:
        """Commits an audit entry for something that changes no table. Call it before the data is handed out."""
        ids = list(document_ids)
        self.commit(lambda landing: landing.audit(action, actor, ids, detail))

    def _finish(self, journal: Journal, etag: str) -> None:
        for edit in journal.edits:
            self._apply(edit, journal.landing)
        for folder in journal.purges:
            self.store.delete_folder(folder)
        with suppress(Conflict):
            self.store.write(layout.JOURNAL_FILE, journal.finished().encode(), expect=etag)

    def _apply(self, edit: Edit, landing: int) -> None:
        while True:
            stored = self.store.read(edit.file)
            before = layout.decode_shard(edit.file, stored.data) if stored else layout.Shard(edit.rows.slice(0, 0), 0)
            # The number fences a writer that stalled: it cannot undo what landed meanwhile.
            if before.landing >= landing:
                return
            after = edit.apply(before.rows)
            if not edit.rows.num_rows and after.num_rows == before.rows.num_rows:
                return
            with suppress(Conflict):
                data = layout.encode_shard(after, landing, layout.format_of(edit.file))
                self.store.write(edit.file, data, stored.etag if stored else ABSENT)
                return
