"""Ids and versions that follow content, so that equal work gives equal rows."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from chartlake.records.clinical import ClinicalRow, Mention
from chartlake.settings import Settings
from chartlake.tables import DOCUMENT_TABLES, Tables, with_column

_KEYED = {"chunk_id", "duplicate_of", "patient_pseudonym", "other_pseudonyms"}
_NOT_CONTENT = {"version", "source_uri", "source_etag", "source_modified", "run_id", "read_at", *_KEYED}


def settings_fingerprint(settings: Settings) -> str:
    return _short_hash(settings.model_dump(mode="json", exclude={"source", "lake"}))[:12]


def assign_row_ids(content_sha256: str, table: str, rows: Sequence[ClinicalRow | Mention]) -> None:
    taken: Counter[Any] = Counter()
    for row in rows:
        box = tuple(round(edge, 2) for edge in row.bbox or ())
        place = (row.page_number, box, getattr(row, "name", "") if table == "fields" else "")
        taken[place] += 1
        row.row_id = _short_hash([content_sha256, table, place, taken[place]])


def with_versions(tables: Tables) -> Tables:
    """Fills `version` with a hash of each document's rows."""
    digests: dict[str, Any] = defaultdict(hashlib.sha256)
    for table in DOCUMENT_TABLES:
        content = tables[table].select([name for name in tables[table].column_names if name not in _NOT_CONTENT])
        for batch in content.to_batches(max_chunksize=200):
            for row in batch.to_pylist():
                digests[row.pop("document_id")].update(repr((table, row)).encode())
    versions = {document: digest.hexdigest()[:16] for document, digest in digests.items()}
    return {
        table: with_column(rows, "version", [versions[document] for document in rows["document_id"].to_pylist()])
        for table, rows in tables.items()
    }


def _short_hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
