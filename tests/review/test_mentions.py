"""Unexplained mentions in the queue, and decisions whose row has become a mention, moved or gone."""

import copy
import json

import openpyxl
import pytest

from chartlake import open_lake
from chartlake.apps.audit.trail import Trail
from chartlake.apps.decisions import forget
from chartlake.apps.overview.document import document_markdown
from chartlake.errors import ChartlakeError
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tables import DOCUMENT_TABLES
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.report.figures import period_figures
from chartlake.tasks.report.rendering import as_html
from chartlake.tasks.review.applying import Applier
from chartlake.tasks.review.log import read_log
from tests.review.mentioning import FIRST, HELD, SECOND, add_mentions, as_tables, mention_at
from tests.review.site import named
from tests.review.test_export import cells_of, export
from tests.support.lakes import assert_changes_lead_to_documents


def summary_of(site):
    return {table: site.rows(table, "summary.pdf") for table in DOCUMENT_TABLES}


def replayed(site, rows):
    """What a run lands when it has built `rows`."""
    content = rows["documents"][0]["content_sha256"]
    tables = Applier(Settings()).apply(as_tables(rows), {content: read_log(open_store(site.lake), content)})
    LakeWriter(open_store(site.lake)).commit(lambda landing: landing.upsert(tables))
    return summary_of(site)


def flagged(rows, text):
    return [chunk["needs_review"] for chunk in rows["chunks"] if text in chunk["text"]]


def verdict(row):
    return row["status"], row["decision"], row["reason_codes"]


def test_the_flag_is_lifted_when_no_mention_is_left_open(site, reviewer):
    built = add_mentions(site)
    queued = reviewer.queue(table="mentions", text="unexplained_mention")["items"]
    assert {FIRST, SECOND} <= {item["name"] for item in queued} and not reviewer.queue(text=HELD)["items"]

    reviewer.decide(FIRST, "dismiss")
    assert summary_of(site)["pages"][0]["needs_review"] and flagged(summary_of(site), "recovered") == [True]
    reviewer.decide(SECOND, "confirm")
    rows = summary_of(site)
    decisions = {row["text"]: (row["decision"], row["reviewer"]) for row in rows["mentions"]}
    assert decisions == {FIRST: ("dismiss", "first"), SECOND: ("confirm", "first"), HELD: (None, None)}
    (page,) = rows["pages"]
    assert (page["needs_review"], page["reasons"], page["reason_codes"]) == (False, ["a remark"], [])
    assert (flagged(rows, "recovered"), flagged(rows, "Digoxin")) == ([False], [True])
    assert reviewer.queue(pile="decided")["total"] == 2
    assert_changes_lead_to_documents(site.lake)
    details = [entry.detail for entry in Trail(open_store(site.lake)).entries() if entry.action == "decision"]
    assert [detail.split()[:2] for detail in details] == [["dismiss", "mentions"], ["confirm", "mentions"]]

    assert replayed(site, built) == rows


def test_a_page_that_has_another_doubt_stays_flagged(site, reviewer):
    add_mentions(site, other_codes=["doubtful_page"])
    for text in (FIRST, SECOND):
        reviewer.decide(text, "dismiss")
    rows = summary_of(site)
    assert (rows["pages"][0]["needs_review"], rows["pages"][0]["reason_codes"]) == (True, ["doubtful_page"])
    assert flagged(rows, "recovered") == [True]


def test_mentions_and_values_each_take_their_own_decisions(site, reviewer):
    held = named(add_mentions(site)["mentions"], HELD)
    assert reviewer.answer(reviewer.open(FIRST), "accept").status_code == 422
    assert reviewer.answer(reviewer.open(FIRST), "confirm", text="other").status_code == 422
    assert reviewer.answer(reviewer.open("Digoxin"), "dismiss").status_code == 422
    assert reviewer.answer(held | {"table": "mentions", "seal": ""}, "dismiss").status_code == 409
    shown = reviewer.open(FIRST)
    assert [reviewer.answer(shown, action).status_code for action in ("dismiss", "confirm")] == [200, 409]


def test_a_mention_that_reads_otherwise_is_open_again_and_a_confirmed_one_never_vanishes(site, reviewer):
    built = add_mentions(site)
    reviewer.decide(FIRST, "dismiss")
    reviewer.decide(SECOND, "confirm")
    reread = copy.deepcopy(built)
    named(reread["mentions"], FIRST)["text"] = "Heparin 5000 units"
    rows = replayed(site, reread)
    assert named(rows["mentions"], "Heparin 5000 units")["decision"] is None and rows["pages"][0]["needs_review"]
    rows = replayed(site, built | {"mentions": []})
    assert [(row["text"], row["decision"]) for row in rows["mentions"]] == [(SECOND, "confirm")]


def test_a_value_accepted_where_a_mention_was_dismissed_goes_to_review(site, reviewer):
    built = add_mentions(site)
    reviewer.decide(FIRST, "dismiss")
    named(built["medications"], "Aspirin")["bbox"] = named(built["mentions"], FIRST)["bbox"]
    rows = replayed(site, built | {"mentions": []})
    assert verdict(named(rows["medications"], "Aspirin")) == ("review", None, ["other_reading"])


def as_mention(rows, name, assertion="stopped"):
    rows = copy.deepcopy(rows)
    order = named(rows["medications"], name)
    rows["medications"].remove(order)
    rows["mentions"].append(mention_at(order, f"{name} {order['dose']}", assertion))
    return rows


def test_a_corrected_row_that_became_a_mention_is_put_to_a_reviewer_again(site, reviewer, monkeypatch):
    built = as_mention(summary_of(site), "Digoxin")
    # As in format 1, the decisions keep only the values that were shown.
    monkeypatch.setattr("chartlake.apps.review.entries.other_values", lambda table, row: {})
    reviewer.decide("Digoxin", "correct", dose="0.125mg")
    reviewer.decide("Digoxin", "accept", pile="decided")
    rows = replayed(site, built)
    order = named(rows["medications"], "Digoxin")
    assert (order["dose"], *verdict(order)) == (
        "0.125mg",
        "review",
        None,
        ["no_longer_extracted", "may_not_be_current"],
    )
    assert "it is now a mention: stopped" in order["reasons"] and flagged(rows, "Digoxin 0.125mg") == [True]

    reviewer.decide("no_longer_extracted", "accept")
    decided = summary_of(site)
    order = named(decided["medications"], "Digoxin")
    assert (*verdict(order), order["dose_amount"], order["times_per_day"]) == ("accepted", "accept", [], 0.125, 1)
    assert replayed(site, built) == decided


def test_an_earlier_change_of_mind_does_not_accept_a_row_that_became_a_mention(site, reviewer):
    built = as_mention(summary_of(site), "Digoxin")
    for action, pile in (("accept", "doubtful"), ("reject", "decided"), ("accept", "decided")):
        reviewer.decide("Digoxin", action, pile=pile, confirmed=True)
    assert verdict(named(replayed(site, built)["medications"], "Digoxin")) == ("review", None, ["no_longer_extracted"])


@pytest.mark.parametrize(
    ("text", "table"), [("Potassium", "lab_results"), ("hypertension", "diagnoses"), ("7000", "fields")]
)
def test_an_accepted_row_that_has_gone_comes_back_for_review(site, reviewer, text, table):
    item = reviewer.open(text)
    built = {
        name: [row for row in site.rows(name) if row["document_id"] == item["document_id"]] for name in DOCUMENT_TABLES
    }
    reviewer.answer(item, "accept", confirmed=True).raise_for_status()
    (accepted,) = [row for row in site.rows(table) if row["decision"]]
    replayed(site, built | {table: []})
    reviewer.decide("no_longer_extracted", "accept", confirmed=True)
    (restored,) = [row for row in site.rows(table) if row["decision"]]
    kept = {
        "row_id",
        "bbox",
        "status",
        "value_number",
        "reference_high",
        "title",
        "heading",
        "id_kind",
        *item["values"],
    } & accepted.keys()
    assert {column: restored[column] for column in kept} == {column: accepted[column] for column in kept}


def test_a_rejected_row_may_become_a_mention_but_is_not_accepted_by_moving(site, reviewer):
    built = summary_of(site)
    reviewer.decide("Digoxin", "reject")
    assert verdict(named(site.rows("medications"), "Digoxin")) == ("rejected", "reject", ["rejected"])
    assert "Digoxin" not in [row["name"] for row in replayed(site, as_mention(built, "Digoxin"))["medications"]]
    moved = {"row_id": "new", "bbox": [0.3, 0.1, 0.4, 0.15], "status": "accepted", "reasons": [], "reason_codes": []}
    named(built["medications"], "Digoxin").update(moved)
    assert verdict(named(replayed(site, built)["medications"], "Digoxin")) == ("review", None, ["other_reading"])


@pytest.mark.parametrize("box", [None, [0.1, 0.1, 0.9, 0.9]])
def test_a_decision_does_not_pass_to_the_row_that_inherits_its_id(site, reviewer, box):
    built = summary_of(site)
    for order in built["medications"]:
        order["bbox"] = box
    replayed(site, built)
    reviewer.decide("Digoxin", "accept", confirmed=True)
    later = as_mention(built, "Digoxin")
    named(later["medications"], "Aspirin")["row_id"] = named(built["medications"], "Digoxin")["row_id"]
    orders = replayed(site, later)["medications"]
    assert verdict(named(orders, "Aspirin")) == ("accepted", None, [])
    assert named(orders, "Digoxin")["status"] == "review" and len({order["row_id"] for order in orders}) == 3


def test_mentions_are_shown_exported_counted_and_erased(site, reviewer, tmp_path):
    document_id = add_mentions(site)["documents"][0]["document_id"]
    reviewer.decide(FIRST, "dismiss")
    shown = document_markdown(open_lake(site.lake), document_id)
    assert f"Not understood, page 1: {SECOND}" in shown and f"Not understood, page 1: {FIRST}" not in shown
    assert f"No current fact (held), page 1: {HELD}" in shown

    export(site.lake, tmp_path / "out.json", "--document", "summary.pdf")
    assert named(json.loads((tmp_path / "out.json").read_text())[0]["mentions"], HELD)["assertion"] == "held"
    export(site.lake, tmp_path / "out.xlsx", "--document", "summary.pdf")
    sheet = cells_of(openpyxl.load_workbook(tmp_path / "out.xlsx")["mentions"])
    tinted = {row["text"].value: row["text"].fill.fgColor.rgb == "FFFFF0C2" for row in sheet}
    assert tinted == {FIRST: False, SECOND: True, HELD: False}

    figures = period_figures(open_store(site.lake), None, None)
    assert (figures["mentions"]["held"], figures["unexplained_mentions"]["dismiss"]) == (1, 1)
    assert figures["mentions"]["total"] == len(site.rows("mentions"))
    assert "unexplained_mention" in [reason["code"] for reason in figures["reasons"]["pages"]]
    html = as_html(figures, "en")
    assert all(words in html for words in ("The value is not plausible", "数值不合理", "暂停")) and HELD not in html

    forget(LakeWriter(open_store(site.lake)), document_id)
    assert document_id not in [row["document_id"] for row in site.rows("mentions")]


def test_a_document_with_an_open_or_confirmed_mention_gives_no_labels(site, reviewer, tmp_path):
    add_mentions(site)
    for text in ("Digoxin", "hypertension"):
        reviewer.decide(text, "reject")
    reviewer.decide(FIRST, "dismiss")
    assert "still open: 1" in reviewer.mark("summary.pdf").json()["detail"]
    reviewer.decide(SECOND, "confirm")
    assert "has no row" in reviewer.mark("summary.pdf").json()["detail"]
    reviewer.mark("summary.pdf", confirmed=True).raise_for_status()
    with pytest.raises(ChartlakeError, match="has no row: 1"):
        export(site.lake, tmp_path / "labels", "--format", "labels")
    reviewer.decide(SECOND, "dismiss", pile="decided")
    export(site.lake, tmp_path / "labels", "--format", "labels")
    assert len(list((tmp_path / "labels").iterdir())) == 3
