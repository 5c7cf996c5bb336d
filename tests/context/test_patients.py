"""What a site says of its files, through whole runs. Every person here is fictional."""

import json
import shutil
from datetime import date

import pytest
from typer.testing import CliRunner

from chartlake import ChartlakeError, open_lake
from chartlake.apps.cli import app
from chartlake.errors import SettingsError
from chartlake.tasks.discover.selection import backfill_selection
from samples import write_lines
from tests.review.site import reviewing
from tests.support.lakes import assert_changes_lead_to_documents, by_name, checkpoints, read
from tests.support.runs import run_pipeline

PATTERN = r"^(?P<patient>\d+)/"
_TABLE = ["Test\tResult\tUnit\tRange", "Creatinine\t92\tumol/L\t57-111"]
FILES = {
    "40000123/first.pdf": ["Outpatient No: 51000001", "Collected: 2025-01-10"],
    "40000123/second.pdf": ["Outpatient No: 51000777", "Collected: 2025-06-20"],
    "40000123/misfiled.pdf": ["MRN: 40000999", "Collected: 2025-06-21"],
    "40000999/other.pdf": ["MRN: 40000999", "Collected: 2025-07-01"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The tests' site files keep one path, so that the runs share their worker."""
    folder = tmp_path_factory.mktemp("patients")
    for name, lines in FILES.items():
        write_lines(folder / "pristine" / name, ["Laboratory Report", *reversed(lines), *_TABLE])
    return folder


@pytest.fixture
def site(folder, lake):
    shutil.copytree(folder / "pristine", source := lake.parent / "source")
    manifest, links = folder / "manifest.csv", folder / "links.csv"
    manifest.write_text("key,patient\n")
    links.write_text("patient,id\n")

    def run(**options):
        return run_pipeline(
            source, lake, patient_pattern=PATTERN, manifest=manifest, patient_links=links, **options
        ).run

    run.manifest, run.links, run.source = manifest, links, source
    run()
    return run


def test_the_folder_links_visits_and_another_patients_page_is_quarantined(site, lake):
    pseudonyms = by_name(lake, "patient_pseudonym")
    mine = open_lake(lake).pseudonym("40000123")
    assert pseudonyms["first.pdf"] == pseudonyms["second.pdf"] == mine != pseudonyms["other.pdf"]
    assert open_lake(lake).pseudonym("51000777") == mine
    assert by_name(lake, "error_code")["misfiled.pdf"] == "patient_mismatch"
    for table in ("lab_results", "chunks"):
        rows = read(lake, table).query("patient_pseudonym == @mine")
        assert set(zip(rows.clinical_date, rows.clinical_date_kind, rows.doc_type, strict=True)) == {
            (date(2025, 1, 10), "collection", "lab_report"),
            (date(2025, 6, 20), "collection", "lab_report"),
        }
    with pytest.raises(ChartlakeError, match="no such patient"):
        open_lake(lake).pseudonym("40000555")


def test_a_changed_manifest_updates_rows_without_reading_a_page(site, lake):
    before = checkpoints(lake)
    site.manifest.write_text(
        "Key,Patient,Date,Type,Ward\n40000123\\misfiled.pdf,40000999,,,\n40000123/first.pdf,,2025/1/9,处方,B2\n"
    )
    (site.source / "40000123/first.pdf").unlink()
    run = site()
    assert (run.documents_landed, run.pages_read, checkpoints(lake)) == (2, 0, before)
    pseudonyms = by_name(lake, "patient_pseudonym")
    assert (pseudonyms["misfiled.pdf"], pseudonyms["first.pdf"]) == (pseudonyms["other.pdf"], pseudonyms["second.pdf"])
    [row] = read(lake, "lab_results").query("clinical_date_kind == 'site'").itertuples()
    assert (row.clinical_date, row.doc_type) == (date(2025, 1, 9), "prescription")
    [text] = read(lake, "chunks").query("clinical_date_kind == 'site'").embedding_text
    assert text.startswith("Prescription | 2025-01-09")
    assert json.loads(by_name(lake, "site_columns")["first.pdf"]) == {"Ward": "B2"}
    assert site().documents_unchanged == 3
    assert_changes_lead_to_documents(lake)


def test_a_new_link_changes_only_the_documents_that_it_concerns(site, lake):
    site.links.write_text("patient,门诊号\n40000999,51000777\n")
    run = site()
    assert (run.documents_quarantined, run.documents_unchanged, run.pages_read) == (1, 3, 0)
    assert by_name(lake, "error_code")["second.pdf"] == "patient_mismatch"
    assert site().documents_unchanged == 4


def test_a_run_without_the_settings_keeps_what_was_said_and_selects_by_clinical_date(site, lake):
    before = by_name(lake, "patient_pseudonym")
    selection = backfill_selection(None, None, None, False, True, "2025-06-01", "2025-06-20")
    run = run_pipeline(site.source, lake, selection=selection, patient_id_kind="none").run
    assert run.documents_landed == 1
    assert by_name(lake, "run_id")["second.pdf"] == run.run_id
    assert by_name(lake, "patient_pseudonym")["second.pdf"] == before["second.pdf"]


def test_a_released_file_gets_its_patient_and_forget_takes_them_all(site, lake):
    commands = CliRunner()
    assert commands.invoke(app, ["release", str(lake)]).exit_code == 0
    mine = commands.invoke(app, ["pseudonym", str(lake), "40000123"]).stdout.split()[0]
    assert by_name(lake, "patient_pseudonym")["misfiled.pdf"] == mine
    assert commands.invoke(app, ["forget", str(lake), "--patient", mine]).exit_code == 0
    assert site().documents_forgotten == 3
    assert list(by_name(lake)) == ["other.pdf"]


def test_a_wrong_manifest_stops_the_run_before_a_lake_is_made(folder, lake, tmp_path):
    (manifest := tmp_path / "manifest.csv").write_text("file,who\na.pdf,1\n")
    with pytest.raises(SettingsError, match="columns key and patient"):
        run_pipeline(folder / "pristine", lake, manifest=manifest)
    assert not (lake / "documents").exists()


def test_correcting_the_contradicting_id_frees_the_file_and_rejecting_it_does_not(site, lake):
    mine = open_lake(lake).pseudonym("40000123")
    misfiled = by_name(lake, "document_id")["misfiled.pdf"]
    with reviewing(lake, review_sample=1) as reviewer:
        [row] = read(lake, "fields").query("document_id == @misfiled and name == 'patient_id'").itertuples()

        def decide(action, **values):
            item = reviewer.post("item", document_id=misfiled, table="fields", row_id=row.row_id).json()
            assert reviewer.answer(item, action, **values).status_code == 200
            return by_name(lake, "error_code")["misfiled.pdf"], by_name(lake, "patient_pseudonym")["misfiled.pdf"]

        assert decide("reject")[0] == "patient_mismatch"
        assert decide("correct", value="40000123")[1] == mine
        reviewer.undo(reviewer.open("40000123", "decided")).raise_for_status()
        assert by_name(lake, "error_code")["misfiled.pdf"] == "patient_mismatch"
        assert decide("correct", value="40000123")[1] == mine
    assert by_name(lake)["misfiled.pdf"] == "landed"
