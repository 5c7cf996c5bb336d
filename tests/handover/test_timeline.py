import json
import stat
import subprocess
import sys
from datetime import date

import pytest
from typer.testing import CliRunner

from chartlake.apps.cli import app
from chartlake.apps.patient.plots import plot_of
from chartlake.errors import ChartlakeError, SettingsError
from tests.handover.chart import ORLA, SCRIPT, WANG, command, last_audit_entry, revise
from tests.support.browser import browser, page  # noqa: F401


def test_results_come_by_test_and_date_once_each_with_their_source(chart):
    results = chart.lake.timeline(ORLA).results
    creatinine = results[results.standard_name == "Creatinine"]
    assert list(zip(creatinine.clinical_date, creatinine.value, strict=True)) == [
        (date(2025, 1, 15), "88"),
        (date(2025, 6, 20), "1.3"),
    ]
    assert creatinine.source_uri.iloc[0].endswith("/january.pdf") and creatinine.page_number.iloc[0] == 1
    assert set(results.name) == {"Creatinine", "HbA1c", "CRP", "Sodium"}


def test_the_latest_list_is_that_at_discharge_and_says_that_it_is_incomplete(chart):
    timeline = chart.lake.timeline(chart.lake.pseudonym(ORLA))
    columns = ["clinical_date", "heading", "name", "dose"]
    assert timeline.orders[columns].values.tolist() == [
        [date(2025, 3, 18), "Discharge Medications", "Metformin", "2 tablets"]
    ]
    assert list(timeline.earlier_orders.dose) == ["500 mg"]
    assert [text.split()[0] for text in timeline.review.query("in_latest_list").read_as] == ["Digoxin"]
    assert timeline.gaps["latest_orders_in_review"] == 1
    assert "Ibuprofen" in timeline.stopped.text.item() and "Penicillin" in timeline.allergies.text.item()
    assert list(timeline.diagnoses.code) == ["E11.9"]


def test_an_older_list_never_passes_for_the_latest(chart):
    revise(chart, ["discharge.pdf"], medications=lambda row: {"status": "review"})
    timeline = chart.lake.timeline(ORLA)
    assert timeline.orders.empty and timeline.gaps["latest_orders_in_review"] == 2
    assert "so that it is incomplete: 2." in repr(timeline)


def test_a_later_stop_and_an_undated_order_are_noted(chart):
    revise(chart, ["discharge.pdf"], medications=lambda row: {"clinical_date": None})
    timeline = chart.lake.timeline(ORLA)
    assert list(timeline.orders.clinical_date) == [date(2025, 1, 16)]
    assert (timeline.gaps["stopped_since"], timeline.gaps["undated_orders"]) == (1, 3)


def test_what_is_left_out_is_counted(chart):
    revise(chart, ["january.pdf"], documents=lambda row: {"status": "held"})
    timeline = chart.lake.timeline(ORLA)
    assert "88" not in set(timeline.results.value)
    counted = [timeline.gaps[gap] for gap in ("withheld_documents", "withheld_rows", "in_review", "undated")]
    assert counted == [1, 3, 3, 1]
    assert timeline.gaps["unlinked_documents"] == 1
    with pytest.raises(ChartlakeError, match="no such patient"):
        chart.lake.timeline("99999991")


def test_the_command_prints_text_or_json_and_is_audited(chart):
    text = command("patient", chart.path, ORLA)
    sure, doubtful = text.partition("\nResults\n")[2].split("\nNot accepted")
    assert "Orla Fictional, female, born 1961-04-23" in text
    assert "1.3 mg/dL" in sure and "june.pdf p. 1" in sure
    assert "Potassium" not in sure and "Potassium 54" in doubtful
    entry = last_audit_entry(chart)
    assert (entry["action"], entry["detail"], len(entry["document_ids"])) == ("view", "patient", 5)

    denying = command("patient", chart.path, WANG, "--language", "zh")
    assert "青霉素" not in denying and "这不代表没有过敏" in denying
    found = json.loads(command("patient", chart.path, WANG, "--json"))
    assert [(row["dose"], row["clinical_date"]) for row in found["orders"]] == [("2粒", "2025-02-11")]


def test_the_page_plots_in_both_languages_and_keeps_text_as_text(chart, tmp_path, page):  # noqa: F811
    revise(chart, ["discharge.pdf"], diagnoses=lambda row: {"text": SCRIPT})
    command("patient", chart.path, ORLA, "--out", out := tmp_path / "orla.html")
    assert stat.S_IMODE(out.stat().st_mode) == 0o600 and last_audit_entry(chart)["action"] == "export"
    page.goto(out.as_uri())
    shown = page.locator("main:visible")
    assert SCRIPT in shown.inner_text()
    # 1.3 mg/dL is more than 88 umol/L, and 7.4% less than 8.2%.
    for test, rises in (("Creatinine", True), ("Hemoglobin A1c", False)):
        first, last = (each.bounding_box() for each in shown.get_by_label(test).locator("circle").all())
        assert first["x"] < last["x"] and (last["y"] < first["y"]) == rises
    page.get_by_text("中文").click()
    assert "最近一次用药清单" in shown.locator("h2").all_inner_texts()
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert (page.requested, page.faults) == ([out.as_uri()], [])
    with pytest.raises(SettingsError, match=r"\.html"):
        command("patient", chart.path, ORLA, "--out", tmp_path / "export.json")


def test_units_that_cannot_be_converted_share_no_plot(chart):
    results = [row for row in chart.lake.timeline(ORLA).rows["results"] if row["name"] == "Creatinine"]
    assert plot_of(results).is_converted
    assert plot_of([results[0], results[1] | {"standard_value": None}]) is None
    level = plot_of([results[0], results[0] | {"clinical_date": date(2026, 1, 1)}])
    assert level.points[0].y == level.points[1].y and level.band[0] < level.points[0].y < level.band[1]


def test_a_timeline_loads_no_pipeline_library(chart):
    script = f"import sys, chartlake; chartlake.open_lake(sys.argv[1]).timeline({ORLA!r}).results; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, chart.path], capture_output=True, text=True, check=True)
    assert not {"prefect", "pypdfium2", "cv2", "onnxruntime", "chartlake.tasks"} & set(loaded.stdout.split())


def test_a_lost_shard_does_not_pass_for_a_patient_without_results(chart):
    (chart.path / "lab_results/part-000000.parquet").unlink()
    for arguments in (("patient", chart.path, ORLA), ("forget", chart.path, "--patient", ORLA)):
        with pytest.raises(ChartlakeError, match="check --repair"):
            command(*arguments)
    shown = CliRunner().invoke(app, ["show", str(chart.path), "june.pdf"])
    assert ("Potassium" in shown.stdout, "the lake is damaged" in shown.stderr) == (True, True)
