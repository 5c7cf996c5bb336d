"""Ids and versions that follow content, so that equal work gives equal rows."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

import pyarrow as pa

from chartlake import tasks
from chartlake.errors import SettingsError
from chartlake.records.clinical import ClinicalRow
from chartlake.settings import Settings
from chartlake.settings.chunks import ChunkSettings
from chartlake.settings.clinical import ClinicalSettings
from chartlake.settings.coding import CodingSettings
from chartlake.settings.privacy import PrivacySettings
from chartlake.settings.quality import QualitySettings
from chartlake.tables import DOCUMENT_TABLES, Tables
from chartlake.tasks.pages.reading.fingerprint import engine_fingerprint

_RULE_STAGES = ("structure", "clinical", "coding", "privacy", "chunks", "quality")
_ROW_SETTINGS = (ClinicalSettings, CodingSettings, ChunkSettings, PrivacySettings, QualitySettings)
_KEYED = {"chunk_id", "patient_pseudonym", "other_pseudonyms"}
_NOT_CONTENT = {"version", "source_uri", "source_etag", "source_modified", "run_id", "read_at", *_KEYED}


def pipeline_version(settings: Settings) -> str:
    digest = hashlib.sha256(engine_fingerprint(settings).encode())
    for stage in _RULE_STAGES:
        for file in sorted((Path(tasks.__file__).parent / stage).rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                digest.update(file.read_bytes())
    for name in sorted(name for group in _ROW_SETTINGS for name in group.model_fields):
        digest.update(_identity(name, getattr(settings, name)))
    return f"{installed_version('chartlake')}+{digest.hexdigest()[:12]}"


def _identity(name: str, value: Any) -> bytes:
    """A site's file counts by its content, wherever it lies."""
    try:
        return value.read_bytes() if isinstance(value, Path) and not value.is_dir() else repr((name, value)).encode()
    except OSError as error:
        raise SettingsError(f"Cannot read {value}: {error.strerror}. Check the setting {name}.") from None


def settings_fingerprint(settings: Settings) -> str:
    return _short_hash(settings.model_dump(mode="json", exclude={"source", "lake"}))[:12]


def assign_row_ids(content_sha256: str, table: str, rows: Sequence[ClinicalRow]) -> None:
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


def with_column(rows: pa.Table, name: str, values: Sequence[Any]) -> pa.Table:
    column = rows.schema.field(name)
    return rows.set_column(rows.schema.get_field_index(name), column, pa.array(values, column.type))


def _short_hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
