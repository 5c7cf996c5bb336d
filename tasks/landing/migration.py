"""Brings a lake of an earlier format to the present one: it gets the tables and columns that it lacks.

No row, version or landing number changes. Each step can be repeated, by a rerun or by a second writer beside it.
The lake gets its record afterwards, since a rewritten shard would not match it.
"""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from chartlake.lake import layout
from chartlake.storage.base import Conflict, Denied, Store
from chartlake.tables import ROW_TYPES
from chartlake.tasks.landing.creation import create_tables

logger = logging.getLogger(__name__)


def migrate(store: Store, commit_note: Callable[[str], None]) -> None:
    """`commit_note` commits a landing that holds only an audit entry with that detail."""
    stored = store.read(layout.FORMAT_FILE)
    if stored is None:
        raise layout.damaged(layout.FORMAT_FILE)
    if (earlier := layout.decode_format(stored.data)) == layout.FORMAT_VERSION:
        return
    logger.warning(
        "Migrating the lake from format %d to %d. Earlier releases cannot open it.", earlier, layout.FORMAT_VERSION
    )
    # A running writer of an earlier release stops at this shard before its next landing. The commit finishes the
    # landing that it may have made, and voids the one that it may have planned. So no old shard can appear later.
    _rewrite(store, _shards(store, "documents")[-1])
    commit_note(f"format {earlier} to {layout.FORMAT_VERSION}")
    add_missing_columns(store)
    create_tables(store, [table for table in ROW_TYPES if table not in layout.TABLES_OF_FORMAT_1])
    # A reviewer's keys may write shards but not this file. The next run writes it.
    with suppress(Conflict, Denied):
        store.write(layout.FORMAT_FILE, layout.encode_format(), stored.etag)


def add_missing_columns(store: Store) -> None:
    """Only for a lake without a record. A shard that has all its columns is left as it is."""
    with ThreadPoolExecutor(8) as threads:
        for folder in (*ROW_TYPES, layout.WITHHELD_CHUNKS):
            # Plain readers take their columns from the first shard, so it changes last.
            files = _shards(store, folder)
            for some in (files[1:], files[:1]):
                list(threads.map(partial(_rewrite, store), some))


def _shards(store: Store, folder: str) -> list[str]:
    return sorted(info.key for info in store.walk(folder) if layout.shard_number(info.key) is not None)


def _rewrite(store: Store, file: str) -> None:
    while stored := store.read(file):
        # A damaged shard is left for the first record to note, and for a repair.
        shard = layout.readable_shard(file, stored)
        if shard is None:
            return
        has_all_columns = pq.read_schema(pa.BufferReader(stored.data)) == shard.rows.schema
        if has_all_columns and shard.format_version == layout.FORMAT_VERSION:
            return
        with suppress(Conflict):
            store.write(file, layout.encode_shard(shard.rows, shard.landing), stored.etag)
            return
