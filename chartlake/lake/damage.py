"""Compares a lake's key, journal and shards with its record. It writes nothing, and writers may work meanwhile."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple, cast

from chartlake.lake import layout
from chartlake.lake.journal import Journal, read_journal
from chartlake.lake.key import WrongKey, read_key
from chartlake.lake.record import RECORDED_FOLDERS, ShardEntry, digest, entry_of, is_recorded
from chartlake.storage.base import Denied, Store, Stored


class Fault(StrEnum):
    """What is wrong with a file of a lake. Only `chartlake check` finds the last seven."""

    MISSING = "missing"
    UNREADABLE = "unreadable"
    DIFFERENT = "different"
    NEWER = "newer"
    UNKNOWN = "unknown"
    OLD_JOURNAL = "old_journal"
    WRONG_KEY = "wrong_key"
    FOREIGN = "foreign"
    ROWS = "rows"
    ROWS_LOST = "rows_lost"
    CHECKPOINTS = "checkpoints"
    CHANGES = "changes"
    DOUBLED = "doubled"
    AUDIT = "audit"


_WORDS = {
    Fault.MISSING: "is missing",
    Fault.UNREADABLE: "cannot be read",
    Fault.DIFFERENT: "is not what the lake last wrote",
    Fault.NEWER: "is newer than the journal",
    Fault.UNKNOWN: "is no shard that the lake wrote",
    Fault.OLD_JOURNAL: "is older than the rest of the lake",
    Fault.WRONG_KEY: "is missing or is not this lake's key",
    Fault.FOREIGN: "is not the lake's, but pandas and DuckDB may read it as part of the table",
    Fault.ROWS: "has rows that do not fit `documents`",
    Fault.ROWS_LOST: "has documents whose rows a repair could not rebuild",
    Fault.CHECKPOINTS: "has documents with a missing or unreadable checkpoint",
    Fault.CHANGES: "does not lead to the present documents",
    Fault.DOUBLED: "holds files twice, under two ids",
    Fault.AUDIT: "is broken",
}
_IDS_SHOWN = 5


class Damage(NamedTuple):
    """One fault of a file or folder of a lake. It holds no patient data."""

    file: str
    fault: Fault
    document_ids: Sequence[str] = ()
    detail: str = ""

    def __str__(self) -> str:
        more = len(self.document_ids) - _IDS_SHOWN
        ids = " ".join(document[:8] for document in self.document_ids[:_IDS_SHOWN]) + f" and {more} more" * (more > 0)
        return " ".join(filter(None, [f"{self.file} {_WORDS[self.fault]}{f': {ids}' if ids else ''}.", self.detail]))


def find_damage(store: Store, read_all: bool = False, seen: dict[str, ShardEntry] | None = None) -> list[Damage]:
    """Reads only the shards whose etag is not the recorded one, unless `read_all`. It notes those in `seen`."""
    damage = []
    try:
        read_key(store)
    except WrongKey:
        damage.append(Damage(layout.KEY_FILE, Fault.WRONG_KEY))
    except Denied:
        # Such a user may still count the tables, and cannot write.
        return []
    try:
        journal = read_journal(store)[0]
    except layout.Damaged:
        fault = Fault.UNREADABLE if store.stat(layout.JOURNAL_FILE) else Fault.MISSING
        return [*damage, Damage(layout.JOURNAL_FILE, fault)]
    listed = list_shards(store, RECORDED_FOLDERS)
    if journal.record:
        etags = {file: entry.etag for file, entry in journal.record.shards.items()}
        suspects = {file for file in {*listed, *etags} if read_all or listed.get(file) != etags.get(file)}
    else:
        damage += [Damage(file, Fault.MISSING) for file in required_shards(listed) - listed.keys()]
        suspects = set(listed if read_all else ())
    # Nearly every landing adds to the audit trail, so its end shows a journal that was put back.
    suspects.update(sorted(list_shards(store, [layout.AUDIT]))[-1:])

    def inspect(file: str, journal: Journal) -> list[Damage]:
        stored = store.read(file)
        if stored and seen is not None:
            seen[file] = entry_of(stored)
        fault = fault_of(file, stored, journal)
        if fault is Fault.NEWER and not is_recorded(file):
            return [Damage(layout.JOURNAL_FILE, Fault.OLD_JOURNAL)]
        return [Damage(file, fault)] if fault else []

    with ThreadPoolExecutor(8) as threads:
        found = threads.map(lambda file: confirmed(store, journal, [file], partial(inspect, file)), sorted(suspects))
        return sorted([*damage, *(each for some in found for each in some)])


def fault_of(file: str, stored: Stored | None, journal: Journal) -> Fault | None:
    """Judges a shard that was read after `journal`. A later landing can make the verdict wrong."""
    expected = journal.record.digest_of(file) if journal.record else None
    if stored is None:
        return Fault.MISSING if expected else None
    if expected == digest(stored.data):
        return None
    if not (shard := layout.readable_shard(file, stored)):
        return Fault.UNREADABLE
    if shard.landing > journal.landing:
        return Fault.NEWER
    if not journal.record or not is_recorded(file) or (shard.landing == journal.landing and journal.will_edit(file)):
        return None
    if expected:
        return Fault.DIFFERENT
    is_new_table = not shard.rows.num_rows and layout.shard_number(file) == 0
    return None if is_new_table else Fault.UNKNOWN


def confirmed(
    store: Store, journal: Journal, files: Sequence[str], find: Callable[[Journal], list[Damage]]
) -> list[Damage]:
    """What `find` reports of these shards, once no landing has changed them while it looked."""
    while damage := find(journal):
        latest = read_journal(store)[0]
        if all(_state(journal, file) == _state(latest, file) for file in files):
            break
        journal = latest
    return damage


def list_shards(store: Store, folders: Iterable[str]) -> dict[str, str]:
    """The etag of each shard."""
    listed = (info for folder in folders for info in store.walk(folder))
    return {info.key: info.etag for info in listed if layout.shard_number(info.key) is not None}


def required_shards(listed: Iterable[str]) -> set[str]:
    """Those that any lake with these shards has."""
    numbers = [layout.shard_number(file) or 0 for file in listed if layout.folder_of(file) == "documents"]
    documents = (layout.shard_file("documents", number) for number in range(max(numbers, default=0)))
    return {*documents, *(layout.shard_file(table, 0) for table in layout.TABLES_OF_FORMAT_1)}


def without_damaged(store: Store, damage: Sequence[Damage]) -> Store:
    """A view in which the damaged shards read as absent, so that the rest of the lake can still be counted."""
    files = {each.file for each in damage if layout.shard_number(each.file) is not None}
    return cast(Store, _StoreWithout(store, files)) if files else store


class _StoreWithout:
    def __init__(self, store: Store, files: set[str]) -> None:
        self._store = store
        self._files = files

    def read(self, key: str, limit: int | None = None) -> Stored | None:
        return None if key in self._files else self._store.read(key, limit)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)


def _state(journal: Journal, file: str) -> object:
    """Changes whenever a landing changes the file."""
    if journal.record and is_recorded(file) and not journal.will_edit(file):
        return journal.record.digest_of(file)
    return journal.landing
