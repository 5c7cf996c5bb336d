"""Several reviewers on one lake: leases, overruling, undo and history."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from chartlake.apps.review import entries
from chartlake.storage import open_store
from chartlake.tables import DOCUMENT_TABLES
from chartlake.tasks.quality.measures import Share
from chartlake.tasks.review.sampling import measured_precision
from tests.review.mentioning import FIRST, SECOND, add_mentions
from tests.review.site import Reviewer, named, reviewing
from tests.support.lakes import by_name


def content_of(site, file=None):
    """All rows, without what follows from the way that they came about."""
    return {
        table: sorted(({**row, "version": "", "chunk_id": ""} for row in site.rows(table, file)), key=repr)
        for table in DOCUMENT_TABLES
    }


def documents_in(listing):
    return {item["document_id"] for item in listing["items"]}


def test_a_document_goes_to_one_reviewer_even_across_servers(site):
    with reviewing(site.lake) as one, reviewing(site.lake) as other:
        # They share a name, as people do who open the same link.
        one, other = Reviewer(one.client, session="a"), Reviewer(other.client, session="b")
        shown = other.queue()["items"][0]
        item = one.open("Digoxin")
        assert [each["name"] for each in one.queue()["items"]][:2] == ["Digoxin", "Essential hypertension"]
        listing = other.queue()
        assert item["document_id"] not in documents_in(listing) and listing["with_others"] == 2
        assert other.post("item", **shown).json()["held_by"] == "first"
        assert [each["held_by"] for each in other.post("documents", text="summary.pdf").json()["items"]] == ["first"]
        assert "working on this document" in other.answer(item, "reject").json()["detail"]

        one.open("Potassium")
        assert item["document_id"] in documents_in(other.queue())
        one.post("leave")
        assert other.queue()["with_others"] == 0


def test_a_lease_expires(site):
    with reviewing(site.lake, review_lease_seconds=0.05) as reviewer:
        Reviewer(reviewer.client, session="a").open("Digoxin")
        time.sleep(0.06)
        assert Reviewer(reviewer.client, "second", "b").open("Digoxin")["held_by"] is None


def test_reviewers_who_work_at_once_never_meet(site):
    def work(reviewer):
        answers = []
        while items := reviewer.queue()["items"]:
            item = reviewer.post("item", **items[0]).json()
            if not item["held_by"] and not item["decision"]:
                answers.append(reviewer.answer(item, "reject").status_code)
        return answers

    with reviewing(site.lake) as one, reviewing(site.lake) as other, ThreadPoolExecutor() as threads:
        team = [Reviewer(one.client, "first", "a"), Reviewer(other.client, "second", "b")]
        assert [status for answers in threads.map(work, team) for status in answers] == [200] * 5


def test_overruling_shows_the_decision_and_asks_first(site, reviewer):
    second = Reviewer(reviewer.client, "second")
    reviewer.decide("Digoxin", "reject")
    item = second.open("Digoxin", "decided")
    for refusal in (second.answer(item, "correct", dose="0.125mg").json(), second.undo(item).json()):
        assert refusal["can_confirm"] and "decision of first: Rejected, 125mg" in refusal["detail"]
        assert "first 的决定：已拒绝" in refusal["chinese"]
    second.answer(item, "correct", confirmed=True, dose="0.125mg").raise_for_status()
    item = second.open("Digoxin", "decided")
    assert "what first decided" in second.undo(item).json()["detail"]
    second.undo(item, confirmed=True).raise_for_status()
    history = [(each["action"], each["reviewer"], each["changes"]) for each in second.open("Digoxin")["history"]]
    assert history == [
        ("reject", "first", []),
        ("correct", "second", [["dose", "125mg", "0.125mg"]]),
        ("undo", "second", []),
    ]
    assert second.open("Potassium")["history"] == []


def test_undo_leaves_the_lake_as_it_was_also_for_a_later_run(site):
    before = content_of(site)
    with reviewing(site.lake) as reviewer:
        reviewer.decide("Digoxin", "correct", dose="0.25mg", frequency="twice daily")
        reviewer.decide("Digoxin", "correct", pile="decided", dose="0.125mg", name="Lanoxin")
        reviewer.decide("Potassium", "reject")
        reviewer.decide("hypertension", "correct", code="I10")
    with reviewing(site.lake) as restarted:
        for text in ("Lanoxin", "Potassium", "hypertension"):
            restarted.undo(restarted.open(text, "decided")).raise_for_status()
        assert "no decision" in restarted.undo(restarted.open("Potassium")).json()["detail"]
    assert content_of(site) == before
    site.backfill()
    assert not any(row["decision"] for table in ("medications", "lab_results", "diagnoses") for row in site.rows(table))


def test_undo_opens_a_mention_and_takes_back_a_spot_check(site):
    add_mentions(site)
    before = content_of(site)
    with reviewing(site.lake, review_sample=1) as reviewer:
        for text in (FIRST, SECOND):
            reviewer.decide(text, "dismiss")
        reviewer.decide("Aspirin", "reject", pile="spot_check")
        for text in (FIRST, SECOND, "Aspirin"):
            reviewer.undo(reviewer.open(text, "decided")).raise_for_status()
    assert content_of(site) == before and measured_precision(open_store(site.lake)) == Share(0, 0)


@pytest.mark.parametrize("is_of_format_1", [False, True])
def test_undoing_the_correction_that_freed_a_document_withholds_it_again(site, reviewer, monkeypatch, is_of_format_1):
    decision = entries.Entries._decision

    def as_in_format_1(*arguments):
        made, doubts = decision(*arguments)
        return replace(made, others={}, verdict={}, document_status={}, pipeline_version="", replacements=None), doubts

    if is_of_format_1:
        monkeypatch.setattr(entries.Entries, "_decision", as_in_format_1)
    assert reviewer.decide("70007111", "correct", value="70001111")["freed"]
    reviewer.undo(reviewer.open("70001111", "decided")).raise_for_status()
    assert by_name(site.lake)["mixed.pdf"] == "quarantined" and not site.rows("chunks", "mixed.pdf")
    row = named(site.rows("fields"), "70007111")
    assert (row["status"], row["reason_codes"]) == ("review", ["decision_undone" if is_of_format_1 else "conflict"])
    assert "70007111" in site.rows("pages", "mixed.pdf")[1]["text"]
