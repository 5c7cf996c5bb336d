"""Decisions, made over HTTP on a real lake."""

import logging

import pytest

from chartlake.apps.decisions import forget, release
from chartlake.lake import layout
from chartlake.storage import open_store
from chartlake.tasks.landing.catalog import read_shard
from chartlake.tasks.landing.run_writer import RunWriter
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.quality.measures import Share
from chartlake.tasks.review.sampling import measured_precision
from samples import write_lines
from tests.review.site import DOCUMENTS, Reviewer, named, reviewing
from tests.support.lakes import assert_changes_lead_to_documents, by_name


def chunk_with(site, text, file=None):
    (chunk,) = [chunk for chunk in site.rows("chunks", file) if text in chunk["text"]]
    return chunk


def test_doses_come_first_and_filters_narrow(reviewer):
    def names(**query):
        return [item["name"] for item in reviewer.queue(**query)["items"]]

    assert names() == ["Digoxin", "patient_id", "patient_id", "Potassium", "Essential hypertension"]
    assert names(table="lab_results") == ["Potassium"]
    assert names(doc_type="discharge_summary", text="PLAUSIBLE") == ["Digoxin"]
    assert names(offset=4, limit=2) == names(offset=40, limit=2) == ["Essential hypertension"]
    assert reviewer.post("queue", limit=0).status_code == 400


def test_a_correction_reaches_the_tables_and_only_its_own_place_in_the_text(site, reviewer):
    before, versions = chunk_with(site, "Digoxin"), by_name(site.lake, "version")
    reviewer.decide("Digoxin", "correct", dose="0.125mg", frequency="twice daily")
    reviewer.decide("Potassium", "correct", value="5.4")

    order = named(site.rows("medications"), "Digoxin")
    assert (order["dose"], order["dose_amount"], order["dose_unit"], order["times_per_day"]) == (
        "0.125mg",
        0.125,
        "mg",
        2,
    )
    assert (order["status"], order["decision"], order["reviewer"]) == ("accepted", "correct", "first")
    assert named(site.rows("lab_results"), "Potassium")["value_number"] == 5.4
    after = chunk_with(site, "Metoprolol 125mg by mouth daily\n2. Digoxin 0.125mg by mouth twice daily\n3. Aspirin")
    assert before["needs_review"] and not after["needs_review"] and before["chunk_id"] != after["chunk_id"]
    assert chunk_with(site, "E11.9")["needs_review"]
    assert "MRN: [ID]" in chunk_with(site, "ALT\t54\tU/L\t9-60\nPotassium\t5.4\t")["text"]
    assert "Digoxin 0.125mg" in site.rows("pages", "summary.pdf")[0]["text"]
    assert any("<td>Potassium</td><td>5.4</td>" in (block["html"] or "") for block in site.rows("blocks"))
    changed = {name for name, version in by_name(site.lake, "version").items() if version != versions[name]}
    assert changed == {"summary.pdf", "labs.pdf"}
    assert_changes_lead_to_documents(site.lake)


def test_a_rejected_value_keeps_its_chunk_flagged_until_the_decision_is_revised(site, reviewer):
    reviewer.decide("Potassium", "reject")
    assert named(site.rows("lab_results"), "Potassium")["status"] == "rejected"
    assert chunk_with(site, "Potassium")["needs_review"]
    assert reviewer.queue()["piles"] == {"doubtful": 4, "spot_check": 0, "decided": 1}
    reviewer.decide("Potassium", "accept", pile="decided", confirmed=True)
    assert not chunk_with(site, "Potassium")["needs_review"]


def test_a_candidate_code_brings_its_title(site, reviewer):
    item = reviewer.open("hypertension")
    assert "hypertension" in next(each["title"] for each in item["candidates"] if each["code"] == "I10")
    assert reviewer.answer(item, "correct", code="I99.99").status_code == 422
    reviewer.decide("hypertension", "correct", code="i10")
    (row,) = site.rows("diagnoses")
    assert (row["code"], row["printed_code"], row["method"]) == ("I10", "E11.9", "matched")
    assert "hypertension" in row["title"]
    assert not chunk_with(site, "Essential hypertension, code I10]")["needs_review"]


@pytest.mark.slow
def test_decisions_survive_a_backfill_and_a_rename_and_lapse_with_the_content(site, reviewer):
    reviewer.decide("Digoxin", "correct", dose="0.25mg")
    reviewer.decide("Digoxin", "correct", pile="decided", dose="0.125mg")
    reviewer.decide("Potassium", "correct", value="5.4")
    reviewer.decide("70007111", "correct", value="70001111")
    decided = site.rows("chunks", "summary.pdf")
    (site.source / "summary.pdf").rename(site.source / "renamed.pdf")
    write_lines(site.source / "labs.pdf", [*DOCUMENTS["labs.pdf"][0], "Amended"])
    site.ingest(delete=True, allow_mass_delete=True)
    site.backfill()

    assert named(site.rows("medications"), "Digoxin")["dose"] == "0.125mg"
    renamed = site.rows("chunks", "renamed.pdf")
    assert [(c["text"], c["needs_review"]) for c in renamed] == [(c["text"], c["needs_review"]) for c in decided]
    assert by_name(site.lake)["mixed.pdf"] == "landed"
    potassium = named(site.rows("lab_results"), "Potassium")
    assert (potassium["value"], potassium["status"], potassium["decision"]) == ("54", "review", None)


def test_a_run_that_overlaps_a_decision_keeps_it(site, reviewer, monkeypatch):
    land = RunWriter.land

    def decide_meanwhile(*arguments):
        reviewer.decide("Digoxin", "correct", dose="0.125mg")
        return land(*arguments)

    monkeypatch.setattr(RunWriter, "land", decide_meanwhile)
    site.backfill()
    assert named(site.rows("medications"), "Digoxin")["dose"] == "0.125mg"
    assert chunk_with(site, "Digoxin 0.125mg")
    assert_changes_lead_to_documents(site.lake)


def test_a_value_that_changed_since_it_was_shown_is_not_decided(site, reviewer):
    second = Reviewer(reviewer.client, "second")
    shown = second.open("Digoxin")
    reviewer.decide("Digoxin", "correct", dose="0.125mg")
    assert second.answer(shown, "reject").status_code == 409
    assert named(site.rows("medications"), "Digoxin")["reviewer"] == "first"


def test_a_wrong_correction_is_refused_and_an_unusual_one_needs_confirming(site, reviewer):
    item = reviewer.open("Digoxin")
    assert not reviewer.answer(item, "correct", confirmed=True, dose="0.125").json()["can_confirm"]
    assert reviewer.answer(item, "correct", status="accepted").status_code == 422
    assert reviewer.answer(item, "correct", dose="12.5mg").json()["can_confirm"]
    assert named(site.rows("medications"), "Digoxin")["decision"] is None
    assert reviewer.answer(item, "correct", confirmed=True, dose="12.5mg").status_code == 200


def test_only_a_correction_that_removes_the_cause_frees_a_quarantined_document(site, reviewer):
    assert not reviewer.decide("70007111", "reject")["freed"]
    assert not reviewer.decide("70007111", "correct", pile="decided", value="70002222")["freed"]
    assert not site.rows("chunks", "mixed.pdf")
    assert reviewer.decide("70002222", "correct", pile="decided", value="70001111")["freed"]
    assert "7000" not in chunk_with(site, "Sodium", "mixed.pdf")["text"]


@pytest.mark.slow
def test_a_sites_critical_rule_is_run_again_before_it_frees(site, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text('[severities]\nplausible_dose = "critical"\n')
    site.backfill(quality_rules=rules)
    with reviewing(site.lake) as without_the_rules:
        assert not without_the_rules.decide("Digoxin", "correct", dose="0.25mg")["freed"]
    with reviewing(site.lake, quality_rules=rules) as reviewer:
        assert not reviewer.decide("Digoxin", "correct", pile="decided", dose="25mg", confirmed=True)["freed"]
        assert reviewer.decide("Digoxin", "correct", pile="decided", dose="0.125mg")["freed"]


def test_a_release_survives_a_backfill(site):
    (mixed,) = site.rows("documents", "mixed.pdf")
    release(LakeWriter(open_store(site.lake)), {mixed["document_id"]: mixed["version"]})
    site.backfill()
    assert by_name(site.lake)["mixed.pdf"] == "landed"


def test_forgetting_a_document_erases_its_decisions(site, reviewer):
    item = reviewer.open("Digoxin")
    reviewer.answer(item, "accept", confirmed=True)
    store = open_store(site.lake)
    assert list(store.walk(layout.DECISIONS))
    forget(LakeWriter(store), item["document_id"])
    assert not list(store.walk(layout.DECISIONS))
    assert reviewer.image(item).status_code == 409


def test_spot_checks_measure_precision_and_doubtful_values_do_not(site):
    with reviewing(site.lake, review_sample=1) as reviewer:
        reviewer.decide("Digoxin", "accept", confirmed=True)
        reviewer.decide("Aspirin", "accept", pile="spot_check")
        reviewer.decide("Metoprolol", "reject", pile="spot_check")
        reviewer.decide("Orla", "correct", pile="spot_check", value="Orla Fictitious")
        assert measured_precision(open_store(site.lake)) == Share(1, 3)
        assert chunk_with(site, "Metoprolol")["needs_review"]
        assert not any("Fictitious" in chunk["text"] for chunk in site.rows("chunks"))
        reviewer.decide("Metoprolol", "accept", pile="decided")
    assert measured_precision(open_store(site.lake)) == Share(2, 3)
    assert measured_precision(open_store(site.lake), until=site.rows("runs")[0]["started_at"]) == Share(0, 0)


def test_a_scan_is_shown_only_from_the_content_that_was_read(site, reviewer):
    dose, result, number = map(reviewer.open, ("Digoxin", "Potassium", "70007111"))
    (site.source / "summary.pdf").unlink()
    labs = site.source / "labs.pdf"
    labs.write_bytes(labs.read_bytes().replace(b"%PDF-1.", b"%PDF-2."))
    assert "is gone" in reviewer.image(dose).json()["detail"]
    assert "has changed" in reviewer.image(result).json()["detail"]
    assert reviewer.image(number).content.startswith(b"\xff\xd8")


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer "}, {"Authorization": "Bearer wrong"}])
def test_nothing_is_given_without_a_token(reviewer, headers):
    item = reviewer.open("Digoxin")
    reviewer.headers = headers
    answers = reviewer.post("queue"), reviewer.post("item"), reviewer.image(item), reviewer.answer(item, "accept")
    assert {answer.status_code for answer in answers} == {401}


def test_views_and_decisions_are_audited_without_their_values(site, reviewer):
    item = reviewer.open("Digoxin")
    Reviewer(reviewer.client, "second").answer(item, "correct", dose="0.125mg")
    trail = read_shard(open_store(site.lake), layout.AUDIT, 0).to_pylist()[-3:]
    assert [(e["action"], e["actor"]) for e in trail] == [("view", "first"), ("view", "first"), ("decision", "second")]
    assert all(item["document_id"] in str(entry) and "125mg" not in str(entry) for entry in trail)


def test_a_fault_is_logged_without_its_message(reviewer, monkeypatch, caplog):
    monkeypatch.setattr("chartlake.apps.review.queue.Queue.select", lambda *_: int("Orla Fictional"))
    monkeypatch.setattr(logging.getLogger("chartlake"), "propagate", True)
    response = reviewer.post("queue")
    assert response.status_code == 500
    assert "ValueError" in caplog.text
    assert "Orla" not in caplog.text + response.text
