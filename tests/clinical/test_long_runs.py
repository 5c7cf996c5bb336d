"""Lines to sign on, leaders and long runs of digits leave the values around them as they are."""

import pytest

from chartlake.tasks.structure import build_structure
from tests.clinical.pages import columns, extract, page

TABLE = """
Test             Result    Unit      Reference Range
Calcium          2.31      mmol/L    2.10-2.60
Ferritin         88        ng/mL     30-400
"""
RESULTS = [("Calcium", "2.31"), ("Ferritin", "88")]


@pytest.mark.parametrize("mark", ["_", ".", "=", "_ ", ". ", " -"])
@pytest.mark.parametrize(("before", "after"), [("Reviewed ", " on"), ("检验者", "日期")])
def test_a_line_to_sign_on_under_a_table(before, mark, after):
    content = extract(f"{TABLE}{before}{mark * 45}{after}")
    assert columns(content.lab_results, "name", "value") == RESULTS


@pytest.mark.parametrize("leader", [":", " ......", " . . . :", "____ ↑", " --"])
def test_a_leader_is_no_part_of_a_name(leader):
    content = extract(TABLE.replace("Ferritin" + " " * len(leader), "Ferritin" + leader))
    assert [row.name for row in content.lab_results] == ["Calcium", "Ferritin"]


def test_a_long_run_of_digits_after_an_order_is_not_its_dose():
    content = extract(f"Discharge Medications\n1. Atenolol 50 mg by mouth daily {'9081726354' * 300}")
    assert columns(content.medications, "name", "dose", status=None) == [("Atenolol", "50 mg")]


@pytest.mark.parametrize("number", ["1" + "0" * 30 + "50", "1" + ",000" * 12 + ",050", "1-" * 20 + "50"])
def test_the_end_of_a_long_number_is_not_taken_for_the_dose(number):
    content = extract(f"Discharge Medications\n1. Atenolol {number} mg by mouth daily")
    [order] = content.medications
    assert order.dose_amount != 50
    assert order.status == "review" or order.dose == f"{number} mg"


def test_a_chapter_number_too_long_for_an_integer():
    text = f"Chapter {'7' * 5000} Results"
    assert [block.text for block in build_structure([page(text)]).blocks] == [text]
