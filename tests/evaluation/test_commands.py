import json
import shutil

import pytest
from typer.testing import CliRunner

from chartlake.apps.cli import app
from chartlake.errors import ChartlakeError, SettingsError
from samples import write_lines
from tests.support import commands
from tests.support.lakes import by_name, put, record
from tests.support.runs import run_pipeline

TRUTH = "Laboratory Report\nMRN: 40000123\nTest\tResult\tUnit\tRange\nGlucose\t5.4\tmmol/L\t3.9-6.1"


def chartlake(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def labels(doc_type, value):
    row = {"name": "Glucose", "value": value, "unit": "mmol/l", "reference": "3.9 - 6.1"}
    return json.dumps({"doc_type": doc_type, "fields": {"patient_id": "40000123"}, "lab_results": [row]}).encode()


@pytest.mark.slow
def test_evaluate_scores_by_type_and_counts_what_cannot_be_read_as_missed(source, tmp_path):
    report = write_lines(tmp_path / "report.pdf", TRUTH.splitlines()).read_bytes()
    for name, data in {
        "right.pdf": report,
        "right.labels.json": labels("lab_report", "5.4"),
        "right.txt": TRUTH.encode(),
        "wrong.pdf": report + b"\n",
        "wrong.labels.json": labels("other", "5.9"),
        "empty.pdf": b"",
        "empty.labels.json": labels("other", "5.4"),
        "bare.pdf": record("c"),
    }.items():
        put(source, name, data)
    (tmp_path / "scratch").mkdir()
    (tmp_path / "site.toml").write_text('scratch_folder = "scratch"\nworkers = 1')
    # Forked workers are no children of the command, so their CPU time would not count.
    done = commands.run_anew("evaluate", source, "--engine", "ppocr", "--config", tmp_path / "site.toml", "--json")
    assert (done.returncode, "bare.pdf" in done.stderr) == (3, True)
    (result,) = json.loads(done.stdout)["engines"]
    right, other = result["by_doc_type"]["lab_report"], result["by_doc_type"]["other"]
    assert (right["text_distance"], right["character_error_rate"]["count"]) == (0, 0)
    assert [right[name]["rate"] for name in ("table_rows_right", "lab_rows_whole", "coverage")] == [1, 1, 1]
    assert [other[name]["rate"] for name in ("lab_rows_right", "accepted_precision", "coverage")] == [0, 0.5, 0.25]
    assert result["unread"] == {"empty.pdf": "empty_file"}
    assert [(each["document"], each["value"]) for each in result["accepted_but_wrong"]] == [("wrong.pdf", "5.4")]
    assert all(result[name] > 0 for name in ("pages_per_minute", "cpu_seconds_per_page", "peak_worker_memory_mb"))
    assert list((tmp_path / "scratch").iterdir()) == []

    text = " ".join(chartlake("evaluate", source, "--workers", 1).stdout.split())
    assert "all documents ppocr documents 3 pages 2 text distance 0.0" in text
    assert "accepted precision 75.00% (3/4) coverage 50.00% (3/6)" in text


def test_every_engine_is_checked_before_any_runs(source):
    with pytest.raises(SettingsError, match="no engine 'tesseract'"):
        chartlake("evaluate", source, "--engine", "ppocr", "--engine", "tesseract")


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    for name in ("same", "moved", "edited", "absent"):
        put(folder / "source", f"{name}.pdf", record(name, "second") if name == "same" else record(name))
    run_pipeline(folder / "source", folder / "live")
    return folder / "live"


@pytest.mark.slow
def test_compare_matches_by_uri_and_content(live, lake):
    source = live.with_name("source")
    shutil.move(source / "moved.pdf", source / "renamed.pdf")
    (source / "absent.pdf").unlink()
    put(source, "edited.pdf", record("anew"))
    put(source, "added.pdf", record("added"))
    run_pipeline(source, lake)
    for column, is_equal in (("version", True), ("document_id", False), ("patient_pseudonym", False)):
        assert (by_name(live, column)["same.pdf"] == by_name(lake, column)["same.pdf"]) == is_equal
    done = chartlake("compare", live, lake, "--json")
    found = json.loads(done.stdout)
    assert (done.exit_code, found["differences"], found["regressions"]) == (0, [], [])
    counts = [found[name] for name in ("documents_compared", "only_in_live", "only_in_shadow", "source_changed")]
    assert counts == [2, 1, 1, 1]


@pytest.mark.slow
def test_a_setting_that_loses_a_document_is_a_regression(live, lake):
    run_pipeline(live.with_name("source") / "same.pdf", lake, max_pages=1)
    done = commands.run("compare", live, lake)
    assert (done.returncode, done.stdout.splitlines()[0]) == (3, "Regression. Status changed: 1.")
    assert "same.pdf\n  - landed\n  + failed" in done.stdout
    assert chartlake("compare", lake, live).exit_code == 0


@pytest.mark.slow
def test_lakes_with_nothing_in_common_do_not_pass(live, source, lake):
    source.mkdir()
    run_pipeline(source, lake)
    with pytest.raises(ChartlakeError, match="no document in common"):
        chartlake("compare", live, lake)
