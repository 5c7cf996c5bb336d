import json
import re
from pathlib import Path

import pytest

from chartlake.errors import ErrorCode
from chartlake.records.clinical import Assertion, DocType, RowStatus
from chartlake.records.ledger import DocumentStatus, Outcome, Severity
from chartlake.records.page import PageStatus
from chartlake.storage import open_store
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.report.figures import period_figures
from chartlake.tasks.report.rendering import as_html
from chartlake.tasks.report.words import Messages, percent
from tests.report.conftest import FORMULA, HOSTILE
from tests.support import commands
from tests.support.browser import browser, page  # noqa: F401
from tests.support.lakes import page_text, read


def test_no_text_or_name_of_a_document_reaches_any_report(reported):
    _, lake, *summaries = reported
    assert all(text in page_text(lake) for text in (HOSTILE, FORMULA, "Quillfeather"))
    files = [file for file in lake.glob("reports/**/*") if file.is_file()]
    assert {file.name for file in files if "suites" not in file.parts} == {"report.html", "report.json", "index.html"}
    told = "".join(file.read_text(encoding="utf-8") for file in files) + "".join(s.report.markdown for s in summaries)
    identities = read(lake, "fields").query("name in ('patient_name', 'patient_id', 'doctor_name')").value.dropna()
    secrets = ["<script", "alert(", "cmd|", "Quillfeather", ".pdf", *identities, *read(lake, "documents").document_id]
    assert [secret for secret in secrets if secret in told] == []


def test_a_browser_shows_the_verdict_first_in_either_language_with_no_other_request(reported, page):  # noqa: F811
    page.set_viewport_size({"width": 1366, "height": 650})
    page.goto(url := Path(reported[3].report.uri).as_uri())
    shown = page.locator("main:visible")
    assert shown.locator("h2").all_inner_texts()[0] == "1 document is in quarantine."
    assert shown.locator("section").first.inner_text().startswith("The accepted data may be used with care")
    assert "Leave out the held and quarantined documents (1)" in shown.locator(".use").inner_text()
    assert shown.locator(".work").bounding_box()["y"] < 550
    assert "The ICD-10 code does not exist" in shown.locator(".checks").inner_text()
    assert not re.search(r"[a-z]_[a-z]", " ".join(shown.locator(".checks, .reasons").all_inner_texts()))
    assert "chartlake release LAKE DOC" in shown.locator(".verdict code").all_inner_texts()
    assert {"ICD-10 validity", "Failures by cause", "Throughput"} <= set(shown.locator("h2").all_inner_texts())

    figures = json.loads(Path(reported[3].report.uri).with_suffix(".json").read_bytes())
    diagnoses = next(row for row in figures["values_by_field"] if row["field"] == "diagnoses")
    bar = shown.locator(".fields tr", has_text="Diagnosis")
    whole, accepted = (bar.locator(f"rect.{kind}").bounding_box()["width"] for kind in ("track", "accepted"))
    assert 0 < accepted / whole == pytest.approx(diagnoses["accepted"] / diagnoses["total"], abs=0.01)

    page.get_by_text("中文").click()
    assert shown.locator("h2").all_inner_texts()[0] == "1 份文档处于隔离状态。"
    assert shown.locator("section").first.inner_text().startswith("已采纳的数据可谨慎使用")
    assert "ICD-10 编码不存在" in shown.locator(".checks").inner_text()
    assert "文件为空" in shown.inner_text()
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert (page.requested, page.faults) == ([url], [])


def test_a_sites_own_names_stay_text(reported, page):  # noqa: F811
    figures = period_figures(open_store(reported[1]), None, None)
    figures["values_by_field"][0]["field"] = figures["runs"]["engines"][0] = HOSTILE
    figures["checks"]["failed"][0]["expectation"] = FORMULA
    figures["workload"]["by_prefix"][0]["prefix"] = HOSTILE
    page.set_content(as_html(figures, "zh"))
    text = page.locator("main:visible").inner_text()
    assert (text.count(HOSTILE), FORMULA in text, "质量报告" in text) == (3, True, True)
    assert (page.locator("script").count(), page.faults) == (0, [])


def test_the_command_writes_the_page_and_its_figures(reported, tmp_path):
    out = tmp_path / "new folder" / "报告.html"
    flags = ("--since", "2001/1/1", "--until", "2999年1月1日", "--language", "ZH", "--json")
    done = commands.run("report", reported[1], "--out", out, *flags, PYTHONPROFILEIMPORTTIME=1)
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout)
    assert figures == json.loads(out.with_suffix(".json").read_bytes())
    assert (figures["documents"]["total"], figures["scope"]["until"][:16]) == (5, "2999-01-02T00:00")
    assert 'id="zh" checked' in out.read_text(encoding="utf-8")
    assert not any(f" {library}\n" in done.stderr for library in ("prefect", "onnxruntime", "great_expectations"))


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        (["--since", "2026-02-01", "--until", "2026-01-01"], 2, "Swap them"),
        (["--out", "{lake}/_chartlake/key/report.html"], 1, "Cannot write"),
    ],
)
def test_bad_flags_get_one_line(reported, flags, code, cause):
    done = commands.run("report", reported[1], *(flag.format(lake=reported[1]) for flag in flags))
    (line,) = done.stderr.splitlines()
    assert (done.returncode, cause in line) == (code, True)


def test_an_empty_lake_has_a_report(lake):
    create_lake(store := open_store(lake))
    html = as_html(period_figures(store, None, None), "en")
    assert "No run started in this period." in html
    assert not re.search(r"\b(nan|None)\b|https?:", html)


def test_all_that_the_report_can_say_is_there_in_chinese(reported):
    english, chinese = Messages("en").groups, Messages("zh").groups
    for group in ("page", "levels", "findings", "codes", "use", "advice", "periods", "tables", "checks"):
        assert chinese[group].keys() == english[group].keys()
    for name, text in english["page"].items():
        assert set(re.findall(r"{\w+}", text)) == set(re.findall(r"{\w+}", chinese["page"][name]))
    assert set(chinese["checks"]) == set(read(reported[1], "checks").expectation)
    assert set(chinese["field"]) >= set(read(reported[1], "fields").name)
    assert set(chinese["statuses"]) >= {*DocumentStatus, *PageStatus, *RowStatus}
    for group, names in (
        ("remedies", ErrorCode),
        ("doc_type", DocType),
        ("assertions", Assertion),
        ("outcomes", Outcome),
        ("severities", Severity),
    ):
        assert set(chinese[group]) == set(names), "add it to tasks/report/data/zh.toml"


def test_percentages_never_flatter():
    assert [percent(rate) for rate in (0.9996, 0.29, 1, 0, None)] == ["99.9%", "29%", "100%", "0%", "–"]
