"""Finds the documents that `backfill --doubtful` takes up."""

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.lake.reader import read_snapshot
from chartlake.records.page import Method
from chartlake.storage.base import Store
from chartlake.tables import schema_of


def documents_with_doubtful_scans(lake: Store) -> set[str]:
    schema = pa.schema([schema_of("pages").field(name) for name in ("document_id", "method", "needs_review")])
    is_doubtful = pc.field("needs_review") & (pc.field("method") != Method.TEXT_LAYER.value)
    pages = read_snapshot(lake, {"pages": schema}, lambda rows: rows.filter(is_doubtful))["pages"]
    return set(pages["document_id"].to_pylist())
