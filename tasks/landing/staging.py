"""Rows between extraction and the gate. They wait in a store, so that tasks pass only ids."""

from typing import NamedTuple

import pyarrow as pa

from chartlake.lake.layout import STAGED
from chartlake.storage.base import Store
from chartlake.tables import DOCUMENT_TABLES, Tables


class Staging(NamedTuple):
    """Where a run's rows wait: in a scratch folder, or in the lake if a cluster writes them."""

    uri: str
    run_id: str

    def key(self, document_id: str) -> str:
        return f"{STAGED}/{document_id}/{self.run_id}"


def save_rows(store: Store, key: str, tables: Tables) -> None:
    sink = pa.BufferOutputStream()
    for name in DOCUMENT_TABLES:
        with pa.ipc.new_stream(sink, tables[name].schema) as stream:
            stream.write_table(tables[name])
    store.write(key, bytes(sink.getvalue()))


def load_rows(store: Store, key: str) -> Tables | None:
    """None if the document has been erased since."""
    if stored := store.read(key):
        streams = pa.BufferReader(stored.data)
        return {name: pa.ipc.open_stream(streams).read_all() for name in DOCUMENT_TABLES}
    return None
