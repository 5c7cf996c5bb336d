"""`chartlake ingest` for `kills`. It notes what it does, and can get SIGKILL at one of its writes and deletes."""

import itertools
import json
import os
import signal
import sys
import threading
from pathlib import Path
from typing import NamedTuple

from chartlake.apps import cli
from chartlake.lake import layout
from chartlake.lake.journal import read_journal
from chartlake.records.ledger import Operation
from chartlake.storage import open_store
from chartlake.storage.folder import FolderStore
from chartlake.storage.s3 import S3Store
from chartlake.tasks.landing import landing
from chartlake.tasks.workers.process import Worker

UPSERT, DELETION, RUN_END, MIGRATION = "upsert", "deletion", "run's end", "migration"
_SHARD_DOCUMENTS = 3


class Aim(NamedTuple):
    work: str
    operation: int
    """Counts the writes and deletes of that kind of work."""
    delay: float
    """The kill comes so many seconds after the operation's start, or at its end."""


def unfinished_work(store):
    """What the lake itself shows to be under way, or None."""
    if not layout.is_lake(store):
        return None
    journal = read_journal(store)[0]
    # A migration ends with the landing that stores the first record and makes the copies.
    if not journal.record or (journal.edits and all(edit.file.startswith(layout.COPIES) for edit in journal.edits)):
        return MIGRATION
    if changes := pending_changes(journal):
        return DELETION if Operation.DELETE in changes["operation"].to_pylist() else UPSERT
    return RUN_END if journal.is_pending else None


def pending_changes(journal):
    return next((edit.rows for edit in journal.edits if layout.folder_of(edit.file) == "changes"), None)


def _kill():
    os.kill(os.getpid(), signal.SIGKILL)


def _watch_storage(lake, note, aim):
    work, operations = unfinished_work(open_store(lake)), itertools.count()

    def operate(store, key, action):
        nonlocal work
        if store.uri != lake:
            return action()
        if work:
            note("operation", work)
        is_target = aim and work == aim.work and next(operations) == aim.operation
        if is_target and not aim.delay:
            _kill()
        if is_target:
            threading.Timer(aim.delay, _kill).start()
        result = action()
        if is_target:
            _kill()
        if key in (layout.JOURNAL_FILE, layout.FORMAT_FILE):
            work = unfinished_work(store)
        return result

    def watch(kind):
        write, delete = kind.write, kind.delete

        def watched_write(store, key, *arguments, **keywords):
            return operate(store, key, lambda: write(store, key, *arguments, **keywords))

        def watched_delete(store, keys):
            for key in keys:
                operate(store, key, lambda key=key: delete(store, [key]))

        kind.write, kind.delete = watched_write, watched_delete

    watch(FolderStore)
    watch(S3Store)


def _watch_workers(note):
    call = Worker.call

    def watched(worker, request, *arguments, **keywords):
        note("call", request.action)
        try:
            return call(worker, request, *arguments, **keywords)
        finally:
            note("call", None)

    Worker.call = watched


def main():
    source, lake, notes, aim = sys.argv[1:]
    aim = json.loads(aim)
    with Path(notes).open("wb", buffering=0) as file:

        def note(kind, what):
            file.write(f"{json.dumps([kind, what])}\n".encode())

        _watch_storage(lake, note, aim and Aim(*aim))
        _watch_workers(note)
        # So that a few documents fill several shards.
        landing.SHARD_DOCUMENTS = _SHARD_DOCUMENTS
        sys.argv[1:] = ["ingest", source, lake, "--delete", "--allow-mass-delete"]
        cli.main()


if __name__ == "__main__":
    main()
