"""Hands out a lake's stored suites with the rows to run them on."""

import json
import logging
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from chartlake.errors import ChartlakeError
from chartlake.lake.journal import rows_of
from chartlake.lake.layout import SUITES, WITHHELD_CHUNKS, require_lake
from chartlake.lake.reader import Lake, read_snapshot
from chartlake.records.clinical import RowStatus
from chartlake.settings.loading import load_settings
from chartlake.storage import open_store
from chartlake.storage.base import Store
from chartlake.tables import CLINICAL_TABLES, DOCUMENT_TABLES, Tables, schema_of
from chartlake.tasks.extraction.stages import Extraction
from chartlake.tasks.pipeline_version import pipeline_version
from chartlake.tasks.quality import icd10_expectations  # noqa: F401
from chartlake.tasks.quality.gate import Gate

logger = logging.getLogger(__name__)


class StoredSuite(NamedTuple):
    """A table's suite, as the arguments of `ExpectationSuite`, and its rows with the derived columns."""

    suite: dict[str, Any]
    rows: pd.DataFrame


def stored_suites(
    lake: str | Path, run_id: str | None = None, config: str | Path | None = None, **settings: Any
) -> dict[str, StoredSuite]:
    """Returns, by table, a run's suites and documents. Without a run: the latest suites, and all documents.

    Columns are derived with the settings given here, which should be the run's.
    """
    loaded = load_settings(config, **settings)
    store = open_store(lake, loaded)
    require_lake(store)
    version, suites = _read_suites(store, run_id)
    if version != pipeline_version(loaded):
        logger.warning("The suites are from other settings or another release, so counts may differ from the gate's.")
    frames = Gate(loaded, Extraction(loaded).coder).with_derived_columns(_as_the_gate_saw(store, run_id))
    return {table: StoredSuite(suite, frames[table]) for table, suite in suites.items()}


def _read_suites(store: Store, run_id: str | None) -> tuple[str, dict[str, Any]]:
    runs = Lake(store).arrow(["runs"])["runs"].sort_by([("started_at", "descending")])
    if run_id and not (runs := runs.filter(pc.field("run_id") == run_id)).num_rows:
        raise ChartlakeError(f"The lake has no run {run_id}. `chartlake status` lists the latest.")
    for version in dict.fromkeys(runs["pipeline_version"].to_pylist()):
        files = {table: store.read(f"{SUITES}/{version}/{table}.json") for table in DOCUMENT_TABLES}
        if all(files.values()):
            return version, {table: json.loads(stored.data) for table, stored in files.items() if stored}
    raise ChartlakeError("No suites are stored for that. A run stores them when it has checked a document.")


def _as_the_gate_saw(store: Store, run_id: str | None) -> Tables:
    """Returns the tables with their withheld chunks, and with the statuses that the gate lowered put back."""
    schemas = {table: schema_of(table) for table in DOCUMENT_TABLES} | {WITHHELD_CHUNKS: schema_of("chunks")}
    if run_id:
        documents = read_snapshot(store, {"documents": schemas["documents"]})["documents"]
        ids = documents.filter(pc.field("run_id") == run_id)["document_id"].to_pylist()
    tables = read_snapshot(store, schemas, lambda rows: rows_of(rows, ids) if run_id else rows)
    tables["chunks"] = pa.concat_tables([tables["chunks"], tables.pop(WITHHELD_CHUNKS)])
    for name in CLINICAL_TABLES:
        rows = tables[name]
        is_lowered = pc.and_(rows["lowered_by_gate"].fill_null(False), rows["decision"].is_null())
        status = pc.if_else(is_lowered, RowStatus.ACCEPTED.value, rows["status"])
        tables[name] = rows.set_column(rows.column_names.index("status"), "status", status)
    return tables
