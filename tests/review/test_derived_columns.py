"""Standard names, codes and amounts after a reviewer's decision."""

from dataclasses import replace

import pytest

from chartlake import open_lake
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tables import DOCUMENT_TABLES, to_arrow
from chartlake.tasks.clinical import load_vocabulary
from chartlake.tasks.review.applying import Applier
from chartlake.tasks.review.derived_columns import derived_columns
from chartlake.tasks.review.log import read_log
from tests.clinical.pages import extract
from tests.review.site import named

HEAD = "Test          Result    Unit      Reference"


def decided(table, text, older=None, **changes):
    (before,) = to_arrow(table, getattr(extract(text), table), document_id="d", version="v").to_pylist()
    before |= older or {}
    row = before | changes
    return row | derived_columns(table, row, before, load_vocabulary(Settings()))


def test_a_correction_reaches_the_lake(site, reviewer):
    reviewer.decide("Digoxin", "correct", dose="0.125mg")
    reviewer.decide("Potassium", "correct", value="5.4")
    assert named(site.rows("medications"), "Digoxin")["drug_amount"] == 0.125
    assert named(site.rows("lab_results"), "Potassium")["standard_value"] == 5.4


def test_a_decision_that_names_no_amount_does_not_leave_the_old_one(site, reviewer):
    """Decisions of format 1 are such."""
    earlier = open_lake(site.lake).arrow(DOCUMENT_TABLES)
    reviewer.decide("Potassium", "correct", value="5.4")
    (document,) = site.rows("documents", "labs.pdf")
    (decision,) = read_log(open_store(site.lake), document["content_sha256"])
    older = replace(decision, changes={"value": "5.4", "value_number": 5.4})
    replayed = Applier(Settings()).apply(earlier, {document["content_sha256"]: [older]})
    assert named(replayed["lab_results"].to_pylist(), "Potassium")["standard_value"] == 5.4


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"strength": "40 mg"}, ("4603", 80)),
        ({"dose": "1-2 tablets"}, ("4603", None)),
        ({"name": "Torsemide"}, ("38413", 40)),
        ({"name": "Zorvex Plus"}, (None, None)),
    ],
)
def test_an_order(changes, expected):
    row = decided("medications", "Medications\nFurosemide 20 mg, take 2 tablets by mouth daily", **changes)
    assert (row["rxnorm"], row["drug_amount"]) == expected


def test_accepting_a_doubted_dose_gives_its_amount():
    assert decided("medications", "Medications\nAtorvastatin 20 mg")["drug_amount"] == 20


@pytest.mark.parametrize("order", ["Gliclazide 80 mg, 3 tablets daily in divided doses", "格列齐特片 80mg 早2片 晚1片"])
def test_an_unclear_order_gets_its_amount_from_a_corrected_dose_and_not_from_accepting(order):
    assert decided("medications", f"Medications\n{order}")["drug_amount"] is None
    assert decided("medications", f"Medications\n{order}", dose="40 mg")["drug_amount"] == 40


def test_a_correction_gives_no_amount_that_the_page_ruled_out():
    text = "出院带药：\n阿司匹林片 0.5g/瓶 每次2片 口服 qd"
    assert decided("medications", text, dose="1片")["drug_amount"] is None


def test_a_corrected_unit_changes_code_and_value():
    row = decided("lab_results", f"{HEAD}\nCreatinine    1.1       mmol/L", unit="mg/dL")
    assert (row["loinc"], row["standard_value"]) == ("2160-0", 97.24)


def test_a_corrected_result_keeps_the_specimen_of_its_page():
    text = f"Specimen: CSF\n{HEAD}\nGlucose       3.9       mmol/L"
    row = decided("lab_results", text, name="Lactate", value="1.9", value_number=1.9)
    assert (row["specimen"], row["standard_name"], row["standard_value"]) == ("cerebrospinal fluid", "CSF lactate", 1.9)


def test_a_result_of_format_1_is_not_taken_for_blood():
    older = dict.fromkeys(("specimen", "loinc", "standard_value", "standard_unit"))
    row = decided("lab_results", f"{HEAD}\nGlucose       3.9       mmol/L", older, value="3.4", value_number=3.4)
    assert (row["standard_name"], row["specimen"], row["standard_value"]) == ("Glucose", None, None)
