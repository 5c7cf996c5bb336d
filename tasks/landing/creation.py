"""Makes an empty lake. Each step can be repeated, by a rerun or by a second run that starts at the same moment."""

import secrets
from collections.abc import Iterable
from contextlib import suppress

from chartlake.errors import ChartlakeError, SettingsError
from chartlake.lake import layout
from chartlake.lake.journal import Journal
from chartlake.lake.key import link_after, read_key
from chartlake.storage.base import ABSENT, Conflict, Store
from chartlake.tables import ROW_TYPES, schema_of
from chartlake.tasks.landing.recording import first_record


def create_lake(store: Store) -> None:
    if layout.is_lake(store):
        return
    # The key is written first, so tables without it cannot be a half-made lake.
    if any(next(store.walk(table), None) for table in ROW_TYPES) and not store.stat(layout.KEY_FILE):
        raise SettingsError(
            f"{store.uri} holds tables but is no lake, as {layout.PRIVATE}/ is missing. Use a new place."
        )
    _write_once(store, layout.KEY_FILE, secrets.token_hex(32).encode())
    _require_conditional_writes(store)
    create_tables(store, ROW_TYPES)
    key = read_key(store)
    journal = Journal(landing=0, sequence=0, audit_link=link_after(key))
    journal.record = first_record(store, journal, key)
    _write_once(store, layout.JOURNAL_FILE, journal.encode())
    _write_once(store, layout.FORMAT_FILE, layout.encode_format())


def create_tables(store: Store, tables: Iterable[str]) -> None:
    """Gives each table that has none its first shard, since DuckDB cannot read a folder without files."""
    for table in tables:
        _write_once(store, layout.shard_file(table, 0), layout.encode_shard(schema_of(table).empty_table(), 0))


def _write_once(store: Store, file: str, data: bytes) -> None:
    with suppress(Conflict):
        store.write(file, data, expect=ABSENT)


def _require_conditional_writes(store: Store) -> None:
    key = read_key(store)
    # The right etag comes first, so that the wrong one is sent in the spelling that the server takes.
    stored = store.stat(layout.KEY_FILE)
    try:
        store.write(layout.KEY_FILE, key, expect=stored.etag if stored else None)
    except Conflict:
        if store.stat(layout.KEY_FILE) == stored:
            raise ChartlakeError(
                f"{store.uri} refuses a write whose If-Match is right, so no run could land. "
                "Upgrade the S3 server, or keep the lake in a folder."
            ) from None
    for wrong_expectation in (ABSENT, "0" * 32):
        with suppress(Conflict):
            store.write(layout.KEY_FILE, key, expect=wrong_expectation)
            raise ChartlakeError(
                f"{store.uri} ignores If-Match and If-None-Match, so overlapping runs could lose rows. "
                "Upgrade the S3 server, or keep the lake in a folder."
            )
