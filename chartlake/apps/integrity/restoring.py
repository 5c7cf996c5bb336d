"""Gives back the files that no checkpoint can rebuild: the journal from the shards, and shards from their copies."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.lake import layout
from chartlake.lake.damage import Damage, Fault, fault_of, list_shards
from chartlake.lake.journal import Edit, Journal, read_journal
from chartlake.lake.key import link_after, read_key
from chartlake.lake.record import DECISION_COPIES, RECORDED_FOLDERS, copy_of
from chartlake.storage.base import ABSENT, Store
from chartlake.tables import ROW_TYPES, schema_of
from chartlake.tasks.landing import audit_chain
from chartlake.tasks.landing.decision_copies import (
    COPY_SCHEMA,
    LOG_SCHEMA,
    as_copy,
    content_of,
    copy_file,
    readable_logs,
)
from chartlake.tasks.landing.landing import FORGOTTEN_SCHEMA
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.review.sampling import SPOT_CHECK_SCHEMA

_OF_A_WHOLE_FILE = (Fault.MISSING, Fault.UNREADABLE, Fault.DIFFERENT, Fault.NEWER)
_SCHEMAS = {
    **{table: schema_of(table) for table in ROW_TYPES},
    layout.FORGOTTEN: FORGOTTEN_SCHEMA,
    layout.SPOT_CHECKS: SPOT_CHECK_SCHEMA,
    layout.AUDIT: audit_chain.SCHEMA,
}


def rebuild_journal(store: Store) -> None:
    """Takes the counters from the shards. The new journal has no record, so the next landing makes one."""
    key, old = read_key(store), store.stat(layout.JOURNAL_FILE)
    journal = Journal(landing=0, sequence=0, audit_link=link_after(key))
    for file in sorted(list_shards(store, (*RECORDED_FOLDERS, layout.AUDIT, layout.DECISIONS))):
        if not (shard := layout.readable_shard(file, store.read(file))):
            continue
        journal.landing = max(journal.landing, shard.landing)
        if layout.folder_of(file).removeprefix(f"{layout.COPIES}/") == "changes":
            journal.sequence = max(journal.sequence, pc.max(shard.rows["sequence"]).as_py() or 0)
        elif layout.folder_of(file) == layout.AUDIT and shard.rows.num_rows:
            last = shard.rows.sort_by("sequence").to_pylist()[-1]
            journal.audit_entries, journal.audit_link = last["sequence"], link_after(key, last["hash"])
    store.write(layout.JOURNAL_FILE, journal.encode(), old.etag if old else ABSENT)


def restore_from_copies(writer: LakeWriter, damage: Sequence[Damage], accept_loss: bool) -> tuple[list[str], list[str]]:
    """Returns the files that were restored, and those that were given up, which takes `accept_loss`."""
    store = writer.store
    files = [each.file for each in damage if each.fault in _OF_A_WHOLE_FILE]

    def from_copies() -> list[Edit]:
        journal = read_journal(store)[0]
        found = ((file, _rows_of_the_twin(store, journal, file)) for file in files)
        return [Edit.replacing(file, rows) for file, rows in found if rows is not None]

    def from_remains() -> list[Edit]:
        found = ((file, _remains(store, file)) for file in files if file not in (*restored, *unknown))
        return [Edit.replacing(file, rows) for file, rows in found if rows is not None]

    journal = read_journal(store)[0]
    unknown = [each.file for each in damage if each.fault is Fault.UNKNOWN or _is_of_a_later_landing(each, journal)]
    files = [file for file in files if file not in unknown]
    restored = writer.replace_shards(from_copies)
    if not accept_loss:
        return restored, []
    store.delete(unknown)
    return restored, [*unknown, *writer.replace_shards(from_remains)]


def _is_of_a_later_landing(damage: Damage, journal: Journal) -> bool:
    return damage.fault is Fault.NEWER and journal.record is not None and not journal.has_recorded(damage.file)


def _twin(file: str) -> str | None:
    """A shard's copy, or the shard that a copy repeats."""
    original = file.removeprefix(f"{layout.COPIES}/")
    return original if copy_of(original) == file else copy_of(file)


def _rows_of_the_twin(store: Store, journal: Journal, file: str) -> pa.Table | None:
    """What the file should hold. None if its twin is damaged too, or if it has none."""
    if layout.folder_of(file) == DECISION_COPIES:
        # Without any log, they have most likely gone with it.
        return _copy_of_logs(store, file) or None
    content = content_of(file)
    twin = copy_file(content) if content else _twin(file)
    if not twin or not journal.record or fault_of(twin, stored := store.read(twin), journal):
        return None
    shard = layout.readable_shard(twin, stored)
    if content:
        own = shard.rows.filter(pc.field("content_sha256") == content) if shard else None
        return own.select(LOG_SCHEMA.names) if own else None
    # The empty shards of a new lake have no copy.
    return shard.rows if shard else _no_rows(file)


def _copy_of_logs(store: Store, file: str) -> pa.Table:
    logs = (as_copy(content, rows) for content, rows in readable_logs(store) if copy_file(content) == file)
    return pa.concat_tables([COPY_SCHEMA.empty_table(), *logs])


def _remains(store: Store, file: str) -> pa.Table | None:
    """The latest of the file and its twin that can be read, or else no rows. None for rows that can be rebuilt."""
    if content_of(file):
        return LOG_SCHEMA.empty_table()
    if layout.folder_of(file) == DECISION_COPIES:
        return COPY_SCHEMA.empty_table()
    if not (twin := _twin(file)):
        return _no_rows(file) if layout.folder_of(file) == layout.AUDIT else None
    shards = filter(None, (layout.readable_shard(each, store.read(each)) for each in sorted([file, twin])))
    latest = max(shards, key=lambda shard: shard.landing, default=None)
    return latest.rows if latest else _no_rows(file)


def _no_rows(file: str) -> pa.Table:
    return _SCHEMAS[layout.folder_of(file).removeprefix(f"{layout.COPIES}/")].empty_table()
