import json
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest

from chartlake.apps.overview.status import lake_status, status_text
from chartlake.errors import ChartlakeError
from chartlake.records.ledger import Check, Outcome, Run, Severity
from chartlake.storage import open_store
from chartlake.storage.folder import FolderStore
from chartlake.tables import CLINICAL_TABLES, with_column
from chartlake.tasks.landing import landing as landing_module
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.report.figures import period_figures, run_figures
from chartlake.tasks.report.rendering import as_html
from chartlake.tasks.review.sampling import record_spot_check
from tests.support.bare_documents import bare_documents
from tests.support.lakes import read

NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)


def figures_of(summary):
    return json.loads(Path(summary.report.uri).with_suffix(".json").read_text(encoding="utf-8"))


def steps(figures):
    return {step["finding"]: step["count"] for step in figures["verdict"]["next_steps"]}


def new_writer(lake):
    create_lake(store := open_store(lake))
    return LakeWriter(store)


def land_run(landing, run_id, day=0, outcome=Outcome.DONE, checks=()):
    start = NEW_YEAR + timedelta(days=day)
    names = {"command": "ingest", "engine": "ppocr", "pipeline_version": "1", "settings_fingerprint": "1"}
    times = {"started_at": start, "finished_at": start + timedelta(minutes=2)}
    landing.record(Run(run_id=run_id, outcome=outcome, pages_read=60, **names, **times), checks)


def test_the_figures_are_those_of_the_tables(reported):
    lake = reported[1]
    figures = period_figures(open_store(lake), None, None)
    tables = {name: read(lake, name) for name in CLINICAL_TABLES}
    values = pd.concat(rows.assign(field=rows.name if name == "fields" else name) for name, rows in tables.items())
    values = values.merge(read(lake, "pages")[["document_id", "page_number", "doc_type"]])

    for keys in (["field"], ["doc_type"], ["doc_type", "field"]):
        shown = {
            (*(row[key] for key in keys), status): row[status]
            for row in figures["values_by_" + "_and_".join(keys)]
            for status in ("accepted", "review", "rejected")
            if row[status]
        }
        assert shown == values.groupby([*keys, "status"]).size().to_dict()
    assert {"lab_report", "prescription", "discharge_summary"} <= set(values.doc_type)
    at_least = [(values.confidence >= band["from"]).sum() for band in figures["confidence"]]
    assert [sum(band["total"] for band in figures["confidence"][n:]) for n in range(len(at_least))] == at_least

    codes = Counter(code for codes in values[values.status != "accepted"].reason_codes for code in codes)
    assert {reason["code"]: reason["count"] for reason in figures["reasons"]["values"]} == codes != {}
    assert all((values.status == "accepted") == (values.reason_codes.map(len) == 0))

    printed = tables["diagnoses"].printed_code.count()
    assert figures["icd10"]["printed_codes_valid"] == {
        "count": printed - 1,
        "total": printed,
        "rate": (printed - 1) / printed,
    }
    assert sum(figures["icd10"]["diagnoses"].values()) == len(tables["diagnoses"])
    assert [(failure["error_code"], failure["documents"]) for failure in figures["failures"]] == [
        ("empty_file", 1),
        ("mixed_patients", 1),
    ]
    assert figures["pages"]["total"] == figures["throughput"]["pages_read"] == len(read(lake, "pages"))
    assert "icd10_exists" in {check["expectation"] for check in figures["checks"]["failed"]}


def test_each_run_reports_its_own_documents_and_the_trend_so_far(reported):
    first, second = map(figures_of, reported[2:])
    whole = period_figures(open_store(reported[1]), None, None)
    assert [figures["documents"]["total"] for figures in (first, second, whole)] == [1, 4, 5]
    assert Counter(first["values"]) + Counter(second["values"]) == Counter(whole["values"])
    assert (len(first["trend"]), second["trend"]) == (1, whole["trend"])
    assert (second["verdict"]["level"], second["verdict"]["finding"]) == ("look", "quarantined")
    assert steps(second)["unread"] == 1
    assert reported[3].report.uri in reported[3].as_text()
    assert reported[3].as_json()["report"] == reported[3].report.uri


def test_a_period_takes_the_runs_that_started_in_it(reported):
    store, between = open_store(reported[1]), reported[3].run.started_at
    for period, summary in (((None, between), reported[2]), ((between, None), reported[3])):
        figures, own = period_figures(store, *period), figures_of(summary)
        assert all(figures[name] == own[name] for name in ("documents", "values", "failures", "runs", "checks"))
    before = period_figures(store, None, NEW_YEAR.replace(year=2001))
    assert steps(before) == {"quarantined": 1, "no_runs": 1, "earlier_unread": 1}


def test_an_unchanged_run_keeps_earlier_trouble_in_view(reported, copied, ingest):
    figures = figures_of(ingest(reported[0], copied))
    assert (figures["documents"]["total"], steps(figures)) == (0, {"quarantined": 1, "earlier_unread": 1})


def test_a_runs_report_reads_no_more_in_a_larger_lake(tmp_path, monkeypatch):
    monkeypatch.setattr(landing_module, "SHARD_DOCUMENTS", 5)
    files, read_file = [], FolderStore.read
    monkeypatch.setattr(FolderStore, "read", lambda store, key: files.append(key) or read_file(store, key))

    def files_read(earlier, new):
        lake = tmp_path / f"{earlier}-{new}"
        new_writer(lake).commit(lambda landing: landing.upsert(bare_documents(range(earlier))))
        writer = new_writer(lake)
        tables = bare_documents(range(-new, 0), rows_each=1, run_id=writer.run_id)
        writer.commit(lambda landing: (landing.upsert(tables), land_run(landing, writer.run_id)))
        files.clear()
        figures = run_figures(writer)
        assert (figures["lake"]["total"], figures["values"]["total"]) == (earlier + new, 4 * new)
        return len(files)

    assert files_read(5, 0) == files_read(50, 0) < files_read(5, 1) == files_read(50, 1)


def test_a_fault_in_the_report_loses_nothing_and_quotes_nothing(reported, copied, ingest, monkeypatch, caplog):
    monkeypatch.setattr("chartlake.tasks.report.figures.judge", lambda figures: {}["Quillfeather"])
    summary = ingest(reported[0], copied)
    assert (summary.exit_code, summary.report) == (0, None)
    assert read(copied, "runs").set_index("run_id").outcome[summary.run.run_id] == "done"
    assert "could not be written" in summary.as_text()
    assert ("KeyError" in caplog.text, "Quillfeather" in caplog.text) == (True, False)


def test_a_run_that_fails_leaves_a_report_that_says_so(reported, copied, ingest, monkeypatch):
    monkeypatch.setattr("chartlake.tasks.discover.task.make_plan", lambda *_, **__: 1 / 0)
    with pytest.raises(ChartlakeError, match="ZeroDivisionError"):
        ingest(reported[0], copied)
    verdict = json.loads(max(copied.glob("reports/*/report.json")).read_bytes())["verdict"]
    assert (verdict["level"], verdict["finding"]) == ("act", "last_run_failed")


@pytest.mark.parametrize(
    ("status", "outcome", "verdict"),
    [
        ("landed", Outcome.DONE, ("good", "all_landed")),
        ("landed", Outcome.STOPPED, ("look", "stopped")),
        ("landed", Outcome.UNFINISHED, ("look", "unfinished")),
        ("partial", Outcome.NEEDS_ATTENTION, ("look", "unread")),
        ("held", Outcome.DONE, ("act", "held")),
    ],
)
def test_the_gravest_finding_is_the_verdict(lake, status, outcome, verdict):
    tables = dict(bare_documents([1]))
    tables["documents"] = with_column(tables["documents"], "status", [status])
    writer = new_writer(lake)
    writer.commit(lambda landing: (landing.upsert(tables), land_run(landing, "only", outcome=outcome)))
    found = period_figures(writer.store, None, None)["verdict"]
    assert (found["level"], found["finding"]) == verdict


@pytest.mark.parametrize(
    ("wrong", "shown", "level"), [(1, "95% interval 94.5%–99.9%", "look"), (10, "95% interval 82.5%–94.5%", "act")]
)
def test_measured_precision_comes_with_its_interval(lake, wrong, shown, level):
    writer = new_writer(lake)
    writer.commit(lambda landing: [record_spot_check(landing, str(n), n >= wrong, NEW_YEAR) for n in range(100)])
    figures = period_figures(writer.store, None, None)
    assert (figures["measured_precision"]["count"], figures["verdict"]["level"]) == (100 - wrong, level)
    assert shown in as_html(figures, "en")
    assert period_figures(writer.store, None, NEW_YEAR)["measured_precision"]["interval_95"] is None


@pytest.mark.parametrize(
    ("checked", "wrong", "answer", "words"),
    [
        (0, 0, "with_care", "no one has reviewed"),
        (100, 0, "with_care", "100 of 100"),
        (400, 0, "yes", "may be used: reviewers found 400 of 400"),
        (100, 10, "no", "Do not use"),
    ],
)
def test_the_report_says_whether_the_accepted_data_may_be_used(copied, checked, wrong, answer, words):
    writer = LakeWriter(open_store(copied))
    writer.commit(lambda landing: [record_spot_check(landing, str(n), n >= wrong, NEW_YEAR) for n in range(checked)])
    figures = period_figures(writer.store, None, None)
    assert (figures["use"]["answer"], figures["use"]["documents_to_leave_out"]) == (answer, 1)
    assert words in as_html(figures, "en")


def test_status_lists_the_doubtful_pages(reported):
    doubtful = read(reported[1], "pages").query("needs_review").merge(read(reported[1], "documents"), on="document_id")
    lake = open_store(reported[1])
    text = status_text(lake_status(lake, 20))
    assert len(doubtful)
    assert all(
        f"{page.source_uri}  page {page.page_number}: {page.reasons[0]}" in text for page in doubtful.itertuples()
    )
    assert lake_status(lake, 0)["doubtful_pages"] == {"count": len(doubtful), "pages": []}


def test_a_long_trend_pools_neighbouring_runs(lake):
    def plan(landing):
        for day in range(90):
            check = {"table": "documents", "expectation": "coverage", "severity": Severity.BATCH, "success": True}
            land_run(
                landing, str(day), day, checks=[Check(run_id=str(day), rows_checked=100, rows_failed=day, **check)]
            )

    (writer := new_writer(lake)).commit(plan)
    trend = period_figures(writer.store, None, None)["trend"]
    assert [point["key_values_accepted"]["count"] for point in trend] == [297 - 9 * n for n in range(30)]
    assert {(point["runs"], point["pages_per_minute"]) for point in trend} == {(3, 30)}
