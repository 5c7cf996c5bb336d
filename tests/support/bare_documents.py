"""Rows for landing, made without reading anything."""

from datetime import UTC, datetime

import pyarrow as pa

from chartlake.tables import DOCUMENT_TABLES, schema_of
from chartlake.tasks.landing.versions import with_versions

_MOMENT = datetime(2026, 1, 1, tzinfo=UTC)


def bare_documents(numbers, text="first", rows_each=0, run_id=None):
    """One-page documents, with `rows_each` rows in each of the other tables."""
    shared = {"status": "landed", "page_count": 1, "text": text, "source_modified": _MOMENT, "read_at": _MOMENT}
    shared["run_id"] = run_id
    documents = [{"document_id": f"document-{n}", "source_uri": f"/scans/{n}.pdf", **shared} for n in numbers]
    copies = dict.fromkeys(DOCUMENT_TABLES, rows_each) | {"documents": 1, "pages": 1}
    return with_versions({name: pa.Table.from_pylist(documents * n, schema_of(name)) for name, n in copies.items()})
