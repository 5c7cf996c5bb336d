import pytest

from chartlake.settings.clinical import ClinicalSettings
from chartlake.tasks.clinical import load_vocabulary
from chartlake.tasks.clinical.leftovers import Accounted, find_leftovers
from chartlake.tasks.clinical.page_text import lay_out
from tests.clinical.pages import columns, extract, page


def leftovers(text):
    """What the search finds when the parsers found nothing."""
    found = find_leftovers(lay_out(page(text), []), Accounted([]), load_vocabulary(ClinicalSettings()))
    return [(kind, assertion) for _, kind, assertion in found]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Sodium    139", "lab_result"),
        ("某新因子 4.2 nmol/L", "lab_result"),
        ("We talked about warfarin 5 mg.", "medication"),
        ("Zorblax 40 mg twice daily", "medication"),
        ("See N18.4 above", "diagnosis"),
        ("ICD\nN184", "diagnosis"),
        ("住院号-20031457", "identifier"),
    ],
)
def test_what_looks_clinical_is_found_without_the_parsers(text, kind):
    assert leftovers(text) == [(kind, "unexplained")]


@pytest.mark.parametrize(
    "text", ["Room B12, open 8.30-17.00", "Weight 71 kg", "Total 45.20", "Sheet 1/1", "Range 3.5-5.1 mmol/L"]
)
def test_other_numbers_are_left_alone(text):
    assert leftovers(text) == []


def test_what_became_a_row_is_no_mention():
    content = extract(
        """
        MRN: 4410276
        Diagnosis: Gout (M10.9)
        Test       Result    Unit      Reference
        Sodium     139       mmol/L    135-145
        Medications
        Allopurinol 100 mg by mouth daily
        """
    )
    assert [len(rows) for rows in (content.fields, content.diagnoses, content.lab_results, content.medications)] == [
        1
    ] * 4
    assert content.mentions == []


def test_a_number_beside_the_patient_under_an_unknown_label_is_offered_as_the_id():
    content = extract("Name: Fictional Quill    Tel no. 5550123    Blue wallet no. 77-20415")
    ids = [row for row in content.fields if row.name == "patient_id"]
    assert columns(ids, "value", "status", status=None) == [("77-20415", "review")]


def test_a_threshold_does_not_hide_a_later_value_of_its_row():
    assert leftovers("Glucose: <7.0 mmol/L, Zorbin 4.2 nmol/L, Quorbin 3.1 nmol/L") == [
        ("lab_result", "conditional"),
        ("lab_result", "unexplained"),
    ]


@pytest.mark.parametrize(
    "text", ["Her aunt had potassium 6.1 mmol/L.", "The donor had potassium 6.1 mmol/L.", "其兄查血钾 6.1mmol/L。"]
)
def test_a_relatives_result_is_not_accepted(text):
    content = extract(f"Hospital Course\n{text}")
    assert [row.status for row in content.lab_results] == ["review"]


def test_a_signature_under_a_lab_table_is_no_lost_result():
    content = extract(
        """
        TEST          RESULT    UNITS     REF RANGE
        SODIUM        141       mmol/l    133-146
        UREA          5.2       mmol/l    2.0-6.7
        ANALYST: A FICTION      CHECKED: B FICTION
        """
    )
    assert (len(content.lab_results), content.mentions) == (2, [])
