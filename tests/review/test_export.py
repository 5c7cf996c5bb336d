import json
import stat

import openpyxl
import pytest
from typer.testing import CliRunner

from chartlake.apps.cli import app
from chartlake.apps.evaluation.labels import read_folder
from chartlake.errors import ChartlakeError, SettingsError
from chartlake.lake import layout
from chartlake.storage import open_store
from chartlake.tables import with_column
from chartlake.tasks.landing.catalog import read_shard
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.versions import with_versions
from chartlake.tasks.landing.writer import LakeWriter
from tests.review.site import FORMULA, SCRIPT, named


def export(lake, out, *flags):
    return CliRunner().invoke(app, ["export", str(lake), "--out", str(out), *flags], catch_exceptions=False).stdout


def cells_of(sheet):
    heading, *rows = sheet.iter_rows()
    return [{title.value: cell for title, cell in zip(heading, row, strict=True)} for row in rows]


def test_the_workbook_keeps_text_as_text_and_shows_doubts(site, tmp_path):
    names = [FORMULA, "{=1+1}", "<r><t>a</r>", "bell\x07", "x" * 40_000, "+1"]

    def rename(landing):
        tables = dict(landing.stored_rows([row["document_id"] for row in site.rows("documents")]))
        landing.upsert(with_versions(tables | {"lab_results": with_column(tables["lab_results"], "name", names)}))

    LakeWriter(open_store(site.lake)).commit(rename)
    out = tmp_path / "new folder" / "Tables.XLSX"
    export(site.lake, out)

    book = openpyxl.load_workbook(out)
    assert book.sheetnames == ["fields", "lab_results", "medications", "diagnoses", "mentions", "documents"]
    cells = [row["name"] for row in cells_of(book["lab_results"])]
    assert {cell.data_type for cell in cells} == {"s"}
    assert {FORMULA, "{=1+1}", "<r><t>a</r>", "+1"} <= {cell.value.strip() for cell in cells}
    order = next(row for row in cells_of(book["medications"]) if row["name"].value == "Digoxin")
    shown = [order[column].value for column in ("patient_id", "status", "reason_codes", "dose_amount")]
    assert shown == ["00412345", "review", "implausible", 125]
    assert order["dose"].fill.fgColor.rgb == "FFFFF0C2"
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    assert list(out.parent.iterdir()) == [out]
    entry = read_shard(open_store(site.lake), layout.AUDIT, 0).to_pylist()[-1]
    assert (entry["action"], len(entry["document_ids"])) == ("export", 3)


def test_a_long_table_goes_on_over_further_sheets(site, tmp_path, monkeypatch):
    monkeypatch.setattr("chartlake.apps.export.workbook.SHEET_ROWS", 5)
    export(site.lake, tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    first, second = (cells_of(book[name]) for name in ("lab_results", "lab_results 2"))
    assert len(first) == 4
    assert sorted(row["row_id"].value for row in first + second) == sorted(
        r["row_id"] for r in site.rows("lab_results")
    )


def test_documents_as_json_and_markdown(site, tmp_path):
    export(site.lake, tmp_path / "all.json")
    documents = json.loads((tmp_path / "all.json").read_text())
    assert sorted(document["status"] for document in documents) == ["landed", "landed", "quarantined"]
    assert named([row for document in documents for row in document["lab_results"]], SCRIPT)["value"] == "7"

    export(site.lake, tmp_path / "one.txt", "--format", "markdown", "--document", "labs.pdf")
    text = (tmp_path / "one.txt").read_text()
    assert "Not accepted, page 1: Potassium 54" in text
    assert "<script" not in text and "Digoxin" not in text


def test_only_finished_documents_become_labels(site, reviewer, tmp_path):
    out = tmp_path / "labels"
    reviewer.decide("Digoxin", "correct", dose="0.125mg")
    reviewer.decide("hypertension", "correct", printed_code="I10")
    with pytest.raises(ChartlakeError, match="no reviewer has finished the document: 1"):
        export(site.lake, out, "--format", "labels")
    assert not out.exists()

    reviewer.mark("summary.pdf").raise_for_status()
    export(site.lake, out, "--format", "labels")
    labels, scan, text = sorted(out.iterdir())
    assert scan.read_bytes() == (site.source / "summary.pdf").read_bytes()
    assert "hypertension (I10)" in text.read_text() and "Digoxin 0.125mg" in text.read_text()
    (labelled,) = read_folder(out).documents
    assert labelled.path == scan and labelled.text and len(labelled.values.medications) == 3
    found = json.loads(labels.read_text())
    assert found["fields"]["patient_id"] == "00412345"
    assert {"name": "Digoxin", "dose": "0.125mg"} in found["medications"]
    assert found["diagnoses"] == [{"text": "Essential hypertension", "code": "I10"}]
    assert {stat.S_IMODE(path.stat().st_mode) for path in (out, scan, text)} == {0o700, 0o600}
    with pytest.raises(SettingsError, match="new or empty folder"):
        export(site.lake, out, "--format", "labels")


def test_an_empty_lake_exports_and_a_wrong_name_is_refused(tmp_path):
    create_lake(open_store(tmp_path / "lake"))
    export(tmp_path / "lake", tmp_path / "none.json")
    assert json.loads((tmp_path / "none.json").read_text()) == []
    with pytest.raises(SettingsError, match="--format"):
        export(tmp_path / "lake", tmp_path / "out.csv")
    with pytest.raises(ChartlakeError, match="Cannot write"):
        export(tmp_path / "lake", tmp_path / "none.json" / "out.xlsx")
