"""Reads and verifies the lake's key, and computes the hashes that depend on it."""

import codecs
import hmac
import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from chartlake.errors import ChartlakeError
from chartlake.lake import layout
from chartlake.lake.journal import Journal, read_journal
from chartlake.lake.record import digest
from chartlake.storage.base import Store


class WrongKey(ChartlakeError):
    """The key file is missing, or holds another key than the lake was made with."""

    def __init__(self) -> None:
        super().__init__(f"{layout.KEY_FILE} is missing or is not this lake's key. Restore that file from a backup.")


def read_key(store: Store) -> bytes:
    """The key that the lake was made with, also if an editor or a shell has changed the white space around it."""
    stored = store.read(layout.KEY_FILE)
    if stored is None or not stored.data:
        raise WrongKey
    bare = stored.data.removeprefix(codecs.BOM_UTF8).strip()
    tests = _tests_of_the_key(store)
    if not tests:
        return stored.data
    # A site that put its own key in place before the first run may have ended it with a newline.
    spellings = (bare, stored.data, bare + b"\n")
    if key := next((key for fits in tests for key in spellings if fits(key)), None):
        return key
    raise WrongKey


def keyed_hash(key: bytes, text: str) -> str:
    return hmac.digest(key, os.fsencode(text), "sha256").hex()[:32]


def audit_hash(key: bytes, link: str, entry: tuple[Any, ...]) -> str:
    """The hash of an audit entry, whose last item is the place for it."""
    return _audit_keyed(key, ["entry", link, *entry[:-1]])


def link_after(key: bytes, entry_hash: str = "") -> str:
    """The link that an audit entry leaves. With no hash, the link that a new lake starts with."""
    return _audit_keyed(key, ["link", entry_hash])


def _audit_keyed(key: bytes, parts: list[object]) -> str:
    # With a key of its own, since `document_id` is a hash of chosen text under the lake's.
    own_key = hmac.digest(key, b"\0audit", "sha256")
    return hmac.digest(own_key, json.dumps(parts, default=str).encode(), "sha256").hex()


def _tests_of_the_key(store: Store) -> list[Callable[[bytes], bool]]:
    """The record settles it. Without one, what was first hashed with the key does. A new lake has neither."""
    journal: Journal | None = None
    with suppress(layout.Damaged):
        journal = read_journal(store)[0]
    if journal and (record := journal.record):
        return [lambda key: digest(key) == record.key_digest]
    tests: list[Callable[[bytes], bool]] = []
    if entry := _first_row(store, layout.AUDIT):
        tests.append(lambda key: audit_hash(key, link_after(key), (*entry.values(),)) == entry.get("hash"))
    if document := _first_row(store, "documents"):
        tests.append(lambda key: keyed_hash(key, document["source_uri"]) == document["document_id"])
    if journal and not journal.audit_entries:
        tests.append(lambda key: link_after(key) == journal.audit_link)
    return tests


def _first_row(store: Store, folder: str) -> dict[str, Any]:
    file = layout.shard_file(folder, 0)
    shard = layout.readable_shard(file, store.read(file))
    return dict(shard.rows.slice(0, 1).to_pylist()[0]) if shard and shard.rows.num_rows else {}
