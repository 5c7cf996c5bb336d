"""Work on a whole document: any row, added rows, pages, tables and finishing."""

import copy
import json
import zipfile

import pytest

from chartlake.storage import open_store
from tests.releases.make import SOURCE_BUCKET
from tests.releases.test_earlier_releases import FOLDER
from tests.review.mentioning import FIRST, SECOND, add_mentions, change_rows, doubt_last_page
from tests.review.site import WARD, named, reviewing, site_at
from tests.review.test_export import export
from tests.review.test_mentions import replayed, summary_of
from tests.review.test_team import content_of
from tests.support.lakes import assert_changes_lead_to_documents, by_name, put

BOX = [0.1, 0.94, 0.5, 0.98]
HEPARIN = {"name": "Heparin", "dose": "5000 units", "frequency": "twice daily"}


def test_documents_are_found_by_file_name_and_by_patient(ward):
    with reviewing(ward.lake) as reviewer:

        def files(**query):
            return [item["file"] for item in reviewer.post("documents", **query).json()["items"]]

        assert files(text="CHEM") == files(text="bram fict") == files(text="００７７７００２") == ["chemistry.pdf"]
        assert files(text="虚构甲") == files(doc_type="discharge_summary") == ["出院小结.pdf"]
        assert len(files(state="open")) == 3 and not files(state="finished") and not files(text="nobody")
        shown = reviewer.document("出院小结.pdf")
    assert all(row["bbox"] for row in shown["rows"]) and shown["open"] == 4
    assert {"fields", "medications", "diagnoses"} <= {row["table"] for row in shown["rows"]}


def test_an_accepted_row_can_be_corrected(site, reviewer):
    item = reviewer.row("summary.pdf", "Aspirin")
    assert not item["is_spot_check"]
    reviewer.answer(item, "correct", dose="81mg").raise_for_status()
    assert named(site.rows("medications"), "Aspirin")["dose_amount"] == 81


def test_an_added_row_is_checked_lands_and_can_be_undone(site, reviewer):
    before = content_of(site)
    for table, box, values, cause in (
        ("medications", BOX, HEPARIN | {"dose": "5000"}, "with its unit"),
        ("medications", BOX, {"dose": "5mg"}, "Type the name"),
        ("medications", [0.5, 0.5, 0.4, 0.6], HEPARIN, "Draw a box"),
        ("medications", [0, 0, 1, 1], {"name": "aspirin", "dose": "100 mg"}, "there already"),
        ("fields", BOX, {"name": "no_such_field", "value": "1"}, "which field"),
        ("fields", BOX, {"name": "birth_date", "value": "2999-01-01"}, "future"),
    ):
        assert cause in reviewer.add("summary.pdf", table, box, values, confirmed=True).json()["detail"]
    assert reviewer.add("summary.pdf", "medications", BOX, HEPARIN, page_number=2).status_code == 409

    reviewer.add("summary.pdf", "medications", BOX, HEPARIN).raise_for_status()
    reviewer.add("summary.pdf", "diagnoses", BOX, {"text": "Asthma", "code": "j45.9"}).raise_for_status()
    reviewer.add("summary.pdf", "fields", BOX, {"name": "discharge_date", "value": "2024/3/1"}).raise_for_status()
    order = named(site.rows("medications"), "Heparin")
    assert (order["status"], order["decision"], order["bbox"], order["times_per_day"]) == ("accepted", "add", BOX, 2)
    assert order["rxnorm"] and order["patient_pseudonym"] and str(order["clinical_date"]) == "2024-03-01"
    assert "Asthma" in named(site.rows("diagnoses"), "Asthma")["title"]
    text = "\n".join(chunk["text"] for chunk in site.rows("chunks"))
    assert "[Added by a reviewer: Heparin, dose 5000 units, frequency twice daily]" in text

    reviewer.decide("Heparin", "correct", pile="decided", dose="2500 units")
    assert "\n".join(chunk["text"] for chunk in site.rows("chunks")) == text.replace("5000", "2500")
    for text in ("Heparin", "Asthma", "discharge_date"):
        reviewer.undo(reviewer.open(text, "decided")).raise_for_status()
    assert content_of(site)["chunks"] == before["chunks"]
    assert content_of(site) == before


def test_an_added_row_meets_what_another_engine_reads_there(site, reviewer):
    built = summary_of(site)
    reviewer.add("summary.pdf", "medications", BOX, HEPARIN).raise_for_status()
    added = summary_of(site)
    assert replayed(site, built) == added

    def with_reading(dose):
        rows = copy.deepcopy(built)
        found = {"row_id": "new", "name": "Heparin", "dose": dose, "bbox": [0.3, 0.945, 0.4, 0.975]}
        rows["medications"].append(named(rows["medications"], "Aspirin") | found)
        orders = replayed(site, rows)["medications"]
        return {row["dose"]: (row["status"], row["decision"]) for row in orders if row["name"] == "Heparin"}

    assert with_reading("500 units") == {"5000 units": ("accepted", "add"), "500 units": ("review", None)}
    assert with_reading("5000units") == {"5000 units": ("accepted", "add")}
    reviewer.undo(reviewer.open("Heparin", "decided")).raise_for_status()
    assert named(site.rows("medications"), "Heparin")["status"] == "review"


def test_a_row_made_of_a_mention_settles_it(site, reviewer):
    add_mentions(site)
    shown = reviewer.document("summary.pdf")
    assert named(shown["rows"], "Warfarin 5mg")["assertion"] == "held"
    mention = named(shown["rows"], FIRST)
    place = {"document_id": mention["document_id"], "page_number": 1, "bbox": mention["bbox"]}
    assert FIRST in reviewer.post("text", **place).json()["text"]
    reviewer.add("summary.pdf", "medications", mention["bbox"], HEPARIN, mention=mention).raise_for_status()
    assert [named(site.rows("mentions"), text)["decision"] for text in (FIRST, SECOND)] == ["confirm", None]


def test_a_table_is_accepted_together_but_for_rows_that_need_a_look(ward):
    def doubt_all(rows):
        for row in rows["lab_results"][1:]:
            row.update(status="review", flag=None)

    change_rows(ward, "chemistry.pdf", doubt_all)
    with reviewing(ward.lake) as reviewer:
        rows = [row for row in reviewer.document("chemistry.pdf")["rows"] if row["table"] == "lab_results"]
        request = {"document_id": rows[0]["document_id"], "rows": rows}
        assert len(reviewer.post("acceptances", **request).json()["row_ids"]) == 3
        assert reviewer.post("acceptances", **request).status_code == 409
    left = [row["name"] for row in ward.rows("lab_results", "chemistry.pdf") if not row["decision"]]
    assert left == ["Potassium", "Albumin"]


def test_a_page_is_checked_for_one_reading(site, reviewer):
    built = change_rows(site, "summary.pdf", doubt_last_page)
    before = content_of(site)
    reviewer.mark("summary.pdf", page_number=1).raise_for_status()
    checked = summary_of(site)
    assert (checked["pages"][0]["needs_review"], checked["pages"][0]["reviewer"]) == (False, "first")
    assert all(
        chunk["needs_review"] == ("Digoxin" in chunk["text"] or "E11.9" in chunk["text"]) for chunk in checked["chunks"]
    )
    reread = built | {"documents": [built["documents"][0] | {"engine_fingerprint": "another"}]}
    assert replayed(site, reread)["pages"][0]["needs_review"]
    assert replayed(site, built) == checked
    reviewer.mark("summary.pdf", page_number=1, undo=True).raise_for_status()
    assert content_of(site) == before


def test_a_document_is_finished_while_its_values_stand(site, reviewer, tmp_path):
    def finished_by():
        return by_name(site.lake, "finished_by")["summary.pdf"]

    built = summary_of(site)
    assert "still open: 2" in reviewer.mark("summary.pdf").json()["detail"]
    for text in ("Digoxin", "hypertension"):
        reviewer.decide(text, "reject")
    reviewer.add("summary.pdf", "medications", BOX, HEPARIN).raise_for_status()
    reviewer.mark("summary.pdf").raise_for_status()
    export(site.lake, tmp_path / "labels", "--format", "labels")
    (labels,) = (tmp_path / "labels").glob("*.json")
    assert [row["name"] for row in json.loads(labels.read_text())["medications"]] == [
        "Metoprolol",
        "Aspirin",
        "Heparin",
    ]

    assert replayed(site, built | {"medications": built["medications"][:2]})["documents"][0]["finished_by"] is None
    assert replayed(site, built)["documents"][0]["finished_by"] == "first"
    reviewer.answer(reviewer.row("summary.pdf", "Aspirin"), "correct", dose="81mg").raise_for_status()
    assert finished_by() != "first"
    reviewer.mark("summary.pdf").raise_for_status()
    assert finished_by() == "first"
    reviewer.mark("summary.pdf", undo=True).raise_for_status()
    assert finished_by() != "first"


def decide_and_add(site, **options):
    with reviewing(site.lake, **options) as reviewer:
        reviewer.decide("Potassium", "correct", value="4.5", confirmed=True)
        file = reviewer.open("Potassium", "decided")["document"]["file"]
        reviewer.add(file, "lab_results", BOX, {"name": "Urea", "value": "6.1", "unit": "mmol/L"}).raise_for_status()
        assert reviewer.decide("70007111", "correct", value="70001111")["freed"]


def assert_decisions_stand(site):
    results = site.rows("lab_results")
    found = [(named(results, name)["value"], named(results, name)["status"]) for name in ("Potassium", "Urea")]
    assert found == [("4.5", "accepted"), ("6.1", "accepted")]
    assert by_name(site.lake)["mixed.pdf"] == "landed"
    assert_changes_lead_to_documents(site.lake)


@pytest.mark.slow
def test_added_rows_and_corrections_survive_a_new_ingest_and_another_engine(ward, place):
    site = site_at(place(), place())
    for name in WARD:
        put(site.source, name, (ward.source / name).read_bytes())
    site.ingest()
    decide_and_add(site)
    put(site.source, "renamed.pdf", (ward.source / "chemistry.pdf").read_bytes())
    open_store(site.source).delete(["chemistry.pdf"])
    site.ingest(delete=True, allow_mass_delete=True)
    assert_decisions_stand(site)
    engines = set(by_name(site.lake, "engine_fingerprint").values())
    # The pages have a text layer, so the large model's server is never asked.
    site.backfill(engine="granite-docling")
    assert engines.isdisjoint(by_name(site.lake, "engine_fingerprint").values())
    assert_decisions_stand(site)


@pytest.mark.slow
def test_added_rows_and_corrections_survive_the_migration_of_a_released_lake(tmp_path, place, minio):
    with zipfile.ZipFile(FOLDER / "format-1.zip") as archive:
        archive.extractall(tmp_path / "released")
    site = site_at(minio.new_bucket(SOURCE_BUCKET), place())
    open_store(site.source).delete_folder("")
    for name, target in (("source", site.source), ("lake", site.lake)):
        for file in filter(lambda path: path.is_file(), (tmp_path / "released" / name).rglob("*")):
            put(target, str(file.relative_to(tmp_path / "released" / name)), file.read_bytes())
    decide_and_add(site)
    assert_decisions_stand(site)
    site.backfill()
    assert_decisions_stand(site)
    with reviewing(site.lake) as reviewer:
        assert [event["action"] for event in reviewer.open("Digoxin", "decided")["history"]] == ["correct"]
        reviewer.undo(reviewer.open("Digoxin", "decided")).raise_for_status()
    order = named(site.rows("medications"), "Digoxin")
    assert (order["dose"], order["status"]) == ("125mg", "review")
