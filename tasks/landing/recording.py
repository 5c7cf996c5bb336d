"""Gives a lake its first record, from the shards as they are."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pyarrow as pa

from chartlake.lake import layout
from chartlake.lake.damage import fault_of, list_shards, required_shards
from chartlake.lake.journal import Edit, Journal
from chartlake.lake.record import (
    DECISION_COPIES,
    LOST,
    RECORDED_FOLDERS,
    Record,
    ShardEntry,
    copy_of,
    decision_copy_number,
    digest,
    entry_of,
)
from chartlake.storage.base import Store
from chartlake.tasks.landing.decision_copies import as_copy, readable_logs


def first_record(store: Store, last: Journal, key: bytes) -> Record:
    """A shard that is plainly damaged is recorded as lost."""

    def entry(file: str) -> ShardEntry:
        stored = store.read(file)
        return LOST if stored is None or fault_of(file, stored, last) else entry_of(stored)

    listed = list_shards(store, RECORDED_FOLDERS)
    originals = filter(copy_of, (file.removeprefix(f"{layout.COPIES}/") for file in listed))
    files = sorted({*listed, *originals, *required_shards(listed)})
    with ThreadPoolExecutor(8) as threads:
        entries = dict(zip(files, threads.map(entry, files), strict=True))
    # Otherwise a copy that was never written would mean that the shard was empty.
    copies = filter(None, (copy_of(file) for file in files if entries[file] == LOST))
    return Record(digest(key), dict.fromkeys(copies, LOST) | entries)


def recording_landing(store: Store, last: Journal, key: bytes) -> Journal:
    """The landing that stores the first record, and makes the copies."""
    record, edits = first_record(store, last, key), []
    for file, entry in record.shards.items():
        if entry != LOST and (copy := copy_of(file)) and (shard := layout.readable_shard(file, store.read(file))):
            edits.append(Edit.replacing(copy, shard.rows))
    logs: dict[int, dict[str, pa.Table]] = defaultdict(dict)
    for content, rows in readable_logs(store):
        logs[decision_copy_number(content)][content] = as_copy(content, rows)
    for number, some in logs.items():
        file = layout.shard_file(DECISION_COPIES, number)
        edits.append(Edit(file, "content_sha256", list(some), pa.concat_tables(some.values())))
    return replace(last, landing=last.landing + 1, record=record, edits=edits)
