"""Entries for the site's vocabulary that follow from decisions."""

import csv

import pytest
from typer.testing import CliRunner

from chartlake.apps.cli import app
from chartlake.apps.review.proposals import propose
from chartlake.errors import SettingsError
from chartlake.records.clinical import ClinicalContent, Diagnosis, RowStatus
from chartlake.settings import Settings
from chartlake.tasks.clinical import load_vocabulary
from chartlake.tasks.coding import Coder
from chartlake.tasks.coding.site_codes import SiteCodes
from chartlake.tasks.coding.syntax import parse_code
from chartlake.tasks.discover.selection import Selection
from samples import write_lines
from tests.review.site import reviewing, site_at

ACCEPTED = {"status": "accepted", "decision": "accept", "standard_name": None}
REJECTED = {"status": "rejected", "decision": "reject"}


def diagnosis(text="Pump failure", code="I50.9", **more):
    return "diagnoses", ACCEPTED | {"text": text, "code": code, "edition": code and "who"} | more


def proposed(*decided, contents="abc"):
    empty = {"diagnoses": [], "lab_results": [], "medications": []}
    documents = [
        empty | {"documents": [{"content_sha256": content}], table: [row]}
        for content, (table, row) in zip(contents, decided, strict=False)
    ]
    return [tuple(filter(None, proposal.term)) for proposal in propose(documents, Settings(), 2)]


def test_a_diagnosis_is_proposed_if_people_coded_it_alike_and_never_otherwise():
    assert proposed(diagnosis(), diagnosis("pump  FAILURE")) == [("diagnosis", "Pump failure", "who", "I50.9")]
    assert not proposed(diagnosis()) and not proposed(diagnosis(), diagnosis(), contents="aa")
    for other in (diagnosis(code="T82.5"), diagnosis(**REJECTED), diagnosis(code=None)):
        assert not proposed(diagnosis(), diagnosis(), other)
    for needless in (diagnosis(printed_code="I50.9"), diagnosis("Heart failure"), diagnosis(decision=None)):
        assert not proposed(needless, needless)


@pytest.mark.parametrize(
    ("table", "row", "expected"),
    [
        ("lab_results", {"name": "Stellar factor", "value": "7"}, [("test", "Stellar factor")]),
        ("medications", {"name": "平压一号片", "dose": "5mg"}, [("drug", "平压一号片")]),
        ("lab_results", {"name": "Creatinime", "standard_name": "Creatinine"}, [("test", "Creatinime", "Creatinine")]),
        ("lab_results", {"name": "Potassium"}, []),
        ("lab_results", {"name": "Stellar factor 7", "value": "7"}, []),
        ("lab_results", {"name": "=Stellar factor"}, []),
        ("medications", {"name": "Zorvex 5mg"}, []),
        (*diagnosis("Liver cyst 2.5 cm", "K76.8"), []),
    ],
)
def test_a_new_name_is_proposed_and_a_value_never_is(table, row, expected):
    assert proposed(*[(table, ACCEPTED | row)] * 2) == expected


def test_an_approved_wording_gets_its_code_and_no_other_wording_does(tmp_path):
    path = tmp_path / "terms.csv"
    path.write_text("kind,term,system,code\ndiagnosis,Pump failure I-II,WHO,i50.9\n")
    coder = Coder(Settings(), site_codes=load_vocabulary(Settings(vocabulary=path)).diagnoses)
    assert [(each.code, each.status) for each in coder.code_phrase("PUMP FAILURE I-II")] == [("I50.9", "accepted")]
    assert not coder.accepts("Pump failure III", "I50.9", "who")


@pytest.mark.parametrize(("printed", "status"), [("E78.5", "accepted"), ("E11.9", "review")])
def test_an_approved_wording_confirms_only_its_own_printed_code(printed, status):
    codes = SiteCodes({("who", "raisedlipids"): parse_code("E78.5")})
    row = Diagnosis(text="Raised lipids", printed_code=printed, page_number=1, confidence=1, status=RowStatus.ACCEPTED)
    Coder(Settings(), site_codes=codes).code_diagnoses(
        ClinicalContent(doc_type="other", language="en", pages={}, diagnoses=[row])
    )
    assert (row.code, row.status) == (printed, status)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [(["x,icd,I10"], "system is"), (["x,who,ten"], "no ICD-10 code"), (["x,who,I10", "X,who,I15"], "another code")],
)
def test_a_wrong_row_for_a_diagnosis_is_named(tmp_path, rows, cause):
    path = tmp_path / "terms.csv"
    path.write_text("\n".join(["kind,term,system,code", *(f"diagnosis,{row}" for row in rows)]))
    with pytest.raises(SettingsError, match=f"row {len(rows) + 1}.*{cause}"):
        load_vocabulary(Settings(vocabulary=path))


@pytest.mark.slow
def test_approved_proposals_apply_without_reading_a_page(source, lake, tmp_path):
    source.mkdir()
    for number in range(3):
        lines = ["Discharge Summary", f"MRN: 0055500{number}", "Discharge Diagnoses", "1. Pump failure"]
        write_lines(source / f"{number}.pdf", lines)
    site, own, out = site_at(source, lake), tmp_path / "own.csv", tmp_path / "proposed.csv"
    site.ingest()
    with reviewing(lake) as reviewer:
        for _ in range(2):
            reviewer.decide("Pump failure", "correct", code="I50.9", confirmed=True)
    own.write_text("类型;词条\ndrug;强心素\n", encoding="gbk")
    arguments, variables = ["propose", str(lake), "--out", str(out)], {"CHARTLAKE_VOCABULARY": str(own)}
    assert "Proposals: 1" in CliRunner().invoke(app, arguments, env=variables).stdout
    assert "exists" in str(CliRunner().invoke(app, arguments).exception)
    rows = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    assert [row["term"] for row in rows] == ["强心素", "Pump failure"] and "Heart failure" in rows[1]["note"]

    run = site.ingest(vocabulary=out, selection=Selection(backfill=True, outdated=True)).run
    assert (run.pages_read, run.documents_landed) == (0, 3)
    (undecided,) = [row for row in site.rows("diagnoses") if not row["decision"]]
    assert (undecided["code"], undecided["status"]) == ("I50.9", "accepted")
