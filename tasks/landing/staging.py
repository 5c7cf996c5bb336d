"""Rows between extraction and the gate. They wait in a store, so that tasks pass only ids."""

from typing import NamedTuple

import pyarrow as pa

from chartlake.lake.layout import FORMAT_VERSION, STAGED
from chartlake.storage.base import Store
from chartlake.tables import DOCUMENT_TABLES, Tables, schema_of, with_all_columns

# Format 1 did not name its streams.
_FORMAT_1_TABLES = ("pages", "blocks", "fields", "lab_results", "medications", "diagnoses", "chunks", "documents")


class Staging(NamedTuple):
    """Where a run's rows wait: in a scratch folder, or in the lake if a cluster writes them."""

    uri: str
    run_id: str

    def key(self, document_id: str) -> str:
        return f"{STAGED}/{document_id}/{self.run_id}"


def save_rows(store: Store, key: str, tables: Tables) -> None:
    sink = pa.BufferOutputStream()
    for name in DOCUMENT_TABLES:
        rows = tables[name].replace_schema_metadata({"table": name, "format": str(FORMAT_VERSION)})
        with pa.ipc.new_stream(sink, rows.schema) as stream:
            stream.write_table(rows)
    store.write(key, bytes(sink.getvalue()))


def load_rows(store: Store, key: str) -> Tables | None:
    """None if the document has been erased since."""
    if not (stored := store.read(key)):
        return None
    streams = pa.BufferReader(stored.data)
    found: dict[str, pa.Table] = {}
    while streams.tell() < len(stored.data):
        rows = pa.ipc.open_stream(streams).read_all()
        stamp = rows.schema.metadata or {b"table": _FORMAT_1_TABLES[len(found)].encode(), b"format": b"1"}
        name, rows = stamp[b"table"].decode(), rows.replace_schema_metadata(None)
        found[name] = rows if int(stamp[b"format"]) == FORMAT_VERSION else _in_present_format(name, rows)
    return {name: found[name] if name in found else schema_of(name).empty_table() for name in DOCUMENT_TABLES}


def _in_present_format(name: str, rows: pa.Table) -> pa.Table:
    for_the_gate = [column for column in rows.schema if column.name not in schema_of(name).names]
    return with_all_columns(rows, pa.schema([*schema_of(name), *for_the_gate]))
