"""Finds the document that a person names."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.errors import ChartlakeError, SettingsError
from chartlake.lake.reader import Lake
from chartlake.settings.storage import StorageSettings
from chartlake.tasks.discover.source import Source

_SHORTEST_ID = 8


def full_uri(name: str) -> str:
    with suppress(SettingsError):
        return Source(name, StorageSettings()).uri
    return name


def document_names(lake: Lake) -> pa.Table:
    """The columns that `find_document` searches."""
    return lake.arrow(["documents"], columns=["document_id", "source_uri"])["documents"]


def find_document(documents: pa.Table, name: str) -> str:
    """`name` is an id or its start, a source URI or path, or the end of one from a slash on."""
    identity, source = pc.field("document_id"), pc.field("source_uri")
    name = name.strip()
    ways = [
        (identity == name.lower()) | (source == name) | (source == full_uri(name)),
        pc.ends_with(source, f"/{name}"),
    ]
    if len(name) >= _SHORTEST_ID:
        ways.append(pc.starts_with(identity, name.lower()))
    for way in ways:
        found = documents.filter(way)["document_id"].to_pylist()
        if len(found) > 1:
            raise SettingsError(
                f"{len(found)} documents match. Give the whole source URI, or an id such as {found[0]}."
            )
        if found:
            return str(found[0])
    raise ChartlakeError("The lake has no such document. Give its document_id, source URI or file name.")
