import json
from datetime import datetime

import openpyxl
import pytest

from chartlake.errors import SettingsError
from tests.handover.chart import ORLA, command, revise
from tests.review.test_export import cells_of
from tests.support.lakes import put


def test_the_workbook_and_json_carry_patient_date_codes_and_amounts(chart, tmp_path):
    coded = {"rxnorm": "6809", "drug_amount": 1000, "site_codes": [{"system": "ATC", "code": "A10BA02"}]}
    revise(chart, ["discharge.pdf"], medications=lambda row: coded)
    context = {
        "patient_pseudonym": chart.lake.pseudonym(ORLA),
        "doc_type": "discharge_summary",
        "clinical_date_kind": "discharge",
    }
    for name in ("one.xlsx", "one.json"):
        command("export", chart.path, "--out", tmp_path / name, "--document", "discharge.pdf")

    book = openpyxl.load_workbook(tmp_path / "one.xlsx")
    sheets = {
        sheet.title: [{name: cell.value for name, cell in row.items()} for row in cells_of(sheet)] for sheet in book
    }
    dated = context | {"clinical_date": datetime.fromisoformat("2025-03-18")}
    assert all(dated.items() <= row.items() for rows in sheets.values() for row in rows) and sheets["documents"]
    [order] = [row for row in sheets["medications"] if row["name"] == "Metformin"]
    assert (order["rxnorm"], order["drug_amount"], order["site_codes"]) == ("6809", 1000, "ATC A10BA02")

    [document] = json.loads((tmp_path / "one.json").read_text())
    dated = context | {"clinical_date": "2025-03-18"}
    assert all(dated.items() <= row.items() for row in (document, *document["medications"]))
    assert document["medications"][0]["site_codes"] == [{"system": "ATC", "code": "A10BA02"}]


def test_a_report_replaces_its_own_figures_but_no_export(chart, tmp_path):
    command("export", chart.path, "--out", tmp_path / "e1.json")
    exported = (tmp_path / "e1.json").read_bytes()
    with pytest.raises(SettingsError, match=r"e1\.json"):
        command("report", chart.path, "--out", tmp_path / "e1.html")
    assert (tmp_path / "e1.json").read_bytes() == exported and not (tmp_path / "e1.html").exists()
    for _ in range(2):
        assert "Wrote" in command("report", chart.path, "--out", tmp_path / "e2.html")


def test_a_dated_record_is_converted_to_json(chart, tmp_path):
    command("convert", chart.source / "january.pdf", "--out", out := tmp_path / "新 a.json", "--workers", 1)
    assert json.loads(out.read_bytes())["lab_results"][0]["clinical_date"] == "2025-01-15"


def test_a_run_says_that_values_await_review(chart, ingest):
    put(chart.source, "again.pdf", (chart.source / "june.pdf").read_bytes() + b"\n")
    command("release", chart.path)
    assert "review. Decide in `chartlake review`." in ingest(chart.source, chart.path).as_text()
