"""What a release stored opens, whole, in every later one, and what was written against it still works.

Each `format-N.zip` holds a source of fictional patients, its lake and an unfinished job. Never write one again.
"""

import inspect
import json
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from typer.main import get_command

import chartlake
from chartlake.apps.audit.trail import Trail
from chartlake.apps.cli import app
from chartlake.apps.service.answers import Answer
from chartlake.flows.backfill import backfill
from chartlake.flows.ingest import ingest as ingest_flow
from chartlake.flows.report import report
from chartlake.flows.retention import retention
from chartlake.lake.journal import rows_of
from chartlake.lake.layout import FORMAT_VERSION
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tables import DOCUMENT_TABLES, ROW_TYPES, schema_of
from chartlake.tasks.discover.selection import Selection
from tests.releases.make import SOURCE_BUCKET
from tests.review.site import named, rows_in
from tests.support.lakes import assert_changes_lead_to_documents, by_name, put, record
from tests.support.service import RunningService

FOLDER = Path(__file__).parent
STATUSES = {"summary.pdf": "landed", "labs.pdf": "landed", "处方 #1+.png": "landed"}
STATUSES |= {"mixed.pdf": "quarantined", "cut.pdf": "failed"}


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    with zipfile.ZipFile(FOLDER / f"format-{request.param}.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def test_a_lake_opens_whole(stored):
    as_stored = {
        table: pd.read_parquet(stored / "lake" / table) for table in ROW_TYPES if (stored / "lake" / table).exists()
    }
    assert len(as_stored) >= 11
    lake = chartlake.open_lake(stored / "lake")
    for table, rows in as_stored.items():
        assert len(rows)
        pd.testing.assert_frame_equal(lake.table(table)[rows.columns], rows)


@pytest.fixture(scope="module")
def source(minio):
    """The lake names it."""
    return minio.new_bucket(SOURCE_BUCKET)


def test_a_lake_is_continued(stored, source, ingest):
    lake = stored / "lake"
    open_store(source).delete_folder("")
    for file in (stored / "source").iterdir():
        put(source, file.name, file.read_bytes())
    put(source, "new.pdf", record("new"))
    ids = by_name(lake, "document_id")

    before = chartlake.open_lake(lake).arrow(list(ROW_TYPES))

    run = ingest(source, lake).run
    assert (run.documents_landed, run.documents_unchanged, run.documents_forgotten, run.pages_read) == (1, 5, 1, 1)
    assert len(rows_in(lake, "changes")) == before["changes"].num_rows + 1
    for table in DOCUMENT_TABLES:
        plain = pq.read_table(lake / table)
        assert plain.schema == schema_of(table)
        assert rows_of(plain, list(ids.values())).to_pylist() == before[table].to_pylist()
    ingest(source, lake, selection=Selection(backfill=True), chunk_tokens=399)
    assert "implausible" in named(rows_in(lake, "lab_results"), "Potassium")["reason_codes"]

    assert by_name(lake) == STATUSES | {"new.pdf": "landed"}
    assert ids.items() <= by_name(lake, "document_id").items()
    digoxin = named(rows_in(lake, "medications"), "Digoxin")
    assert (digoxin["dose"], digoxin["status"], digoxin["reviewer"]) == ("0.125mg", "accepted", "first")
    assert_changes_lead_to_documents(lake)
    trail = Trail(open_store(lake))
    assert {"ingest", "delete", "decision", "backfill"} <= {entry.action for entry in trail.entries()}
    assert trail.breaks == []


def test_a_job_is_finished(stored):
    [job] = (stored / "service/jobs/open").iterdir()
    with RunningService(stored / "service") as service:
        assert "Note waiting" in service.job_when({"url": f"/v1/ocr/jobs/{job.name}"})["result"]["markdown"]


def test_a_result_that_lacks_newer_tables_and_columns_opens():
    row = {"page_number": 1, "confidence": 1, "status": "accepted", "name": "Sodium", "value": "140"}
    about = dict.fromkeys(["engine", "fingerprint", "document_id", "pipeline_version", "markdown"], "")
    about |= {"status": "landed", "doc_type": "other", "page_count": 1, "needs_review": False}
    about |= dict.fromkeys(["error_code", "remedy", "language"])
    rows = {"pages": [], "fields": [], "lab_results": [row], "medications": [], "diagnoses": []}
    answer = Answer.model_validate_json(json.dumps(about | rows))
    assert (answer.mentions, answer.lab_results[0].reason_codes) == ([], [])


def public_names():
    top = get_command(app).commands
    commands = {f"chartlake {name}": command.params for name, command in top.items()}
    commands |= {f"chartlake tune {name}": command.params for name, command in top["tune"].commands.items()}
    methods = {f"Lake.{name}": each for name, each in vars(chartlake.Lake).items() if not name.startswith("_")}
    functions = {name: getattr(chartlake, name) for name in ("open_lake", "convert", "run_summary", "stored_suites")}
    functions |= methods
    functions |= {flow.name: flow.fn for flow in (ingest_flow, backfill, report, retention)}
    return {
        "chartlake": chartlake.__all__,
        "settings": sorted(Settings.model_fields),
        **{name: [spelling for each in parameters for spelling in each.opts] for name, parameters in commands.items()},
        **{name: list(inspect.signature(each).parameters) for name, each in functions.items() if callable(each)},
    }


def test_no_public_name_has_gone():
    """Add new names to `interface.json` when they are released."""
    now = public_names()
    for owner, names in json.loads((FOLDER / "interface.json").read_text()).items():
        assert set(names) <= set(now.get(owner, ())), owner
