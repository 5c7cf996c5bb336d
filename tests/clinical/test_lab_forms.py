"""The ways in which laboratories print one result, and what must not be taken for it."""

import pytest

from tests.clinical.pages import columns, extract, page

HEAD = """
Test                Result               Units      Reference
Sodium              140                  mmol/L     135-145
"""


def results(text, *names, scanned=False, status="accepted"):
    rows = extract(page(text, scanned=scanned)).lab_results
    return columns([row for row in rows if row.name != "Sodium"], *names or ("name", "value"), status=status)


@pytest.mark.parametrize("printed", ["> ALT", "» ALT", "+ ALT", "(b) ALT", "ALT*", "ALT †"])
def test_a_marker_is_no_part_of_the_name(printed):
    assert results(f"{HEAD}{printed:20}31                   U/L        0-36") == [("ALT", "31")]


@pytest.mark.parametrize("heading", ["50 g GLUCOSE CHALLENGE", "URINE"])
def test_a_heading_joins_neither_the_name_above_nor_the_name_below(heading):
    text = f"{HEAD}Rh (D)              Negative\n{heading}\nProtein             Trace"
    assert results(text) == [("Rh (D)", "Negative"), ("Protein", "Trace")]


def test_a_name_that_only_qualifies_another_goes_to_review():
    text = f"{HEAD}  Direct            3                    umol/L     0-7"
    assert results(text, "name", "reason_codes", status="review") == [("Direct", ["incomplete_name"])]


@pytest.mark.parametrize(
    "text",
    [
        """
        Test      Result   Unit     Range     Result   Unit    Range
        Glucose   5.0      mmol/L   3.9-5.8   90       mg/dL   70-105
        """,
        """
        Test      Result       Reference   SI Units     Reference
        Glucose   90 mg/dL     70-105      5.0 mmol/L   3.9-5.8
        """,
        """
        Test      mmol/L   Ref mmol/L   mg/dL    Ref mg/dL
        Glucose   5.0      3.9-5.8      90       70-105
        """,
        """
        Test      Result   Unit     Range
        Glucose   5.0      mmol/L   3.9-5.8
                  90       mg/dL    70-105
        """,
    ],
)
def test_a_test_in_two_units_gives_two_results(text):
    assert sorted(results(text, "value", "unit", "reference")) == [
        ("5.0", "mmol/L", "3.9-5.8"),
        ("90", "mg/dL", "70-105"),
    ]


def test_two_units_in_one_cell():
    text = f"{HEAD}HbA1c               6.1 % (43 mmol/mol)"
    assert results(text, "value", "unit") == [("6.1", "%"), ("43", "mmol/mol")]


def test_two_values_in_one_unit_go_to_review():
    text = """
        Test      Result   Unit     Result   Unit
        Glucose   5.0      mmol/L   7.9      mmol/L
        """
    assert results(text, "value", status="review") == [("5.0",), ("7.9",)]


def test_a_scanned_value_without_a_name_is_not_given_to_the_test_above():
    text = f"{HEAD}Albumin             41                   g/L        35-50\n{'':20}4.4{'':18}mg/dL      2.5-4.5"
    assert results(text, scanned=True) == [("Albumin", "41")]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Blood Group", "AB Rh D Negative"),
        ("Blood type", "A+"),
        ("Hb Genotype", "SS"),
        ("ANA", "Positive 1:160"),
        ("Organism", "Staph. aureus"),
        ("Protein", "++ (100 mg/dL)"),
        ("HBsAg", "-ve"),
        ("血型", "B型Rh阳性"),
    ],
)
def test_results_in_words(name, value):
    assert results(f"{HEAD}{name:20}{value}") == [(name, value)]


def test_the_range_is_not_taken_for_a_result_that_is_not_understood():
    text = """
        Test          Result               Reference
        Sodium        140                  135-145
        Protein       ++ (or so) foam      Negative
        """
    assert results(text, "name", "status", status=None) == [("Protein", "review")]


@pytest.mark.parametrize(
    "text",
    [
        "Cefepime      R    >=32\nAmikacin      S    2",
        "Cefepime      >=32 R       Amikacin     2 S",
        "Antibiotic    Result   MIC\nCefepime      R        >=32\nAmikacin      S        2",
        "ANTIMICROBIAL    MIC (mg/L)   INTERP\nCefepime........ >=32         R\nAmikacin........ 2            S",
    ],
)
def test_the_mic_is_the_value_wherever_the_verdict_stands(text):
    assert results(text, "name", "value", "interpretation") == [("Cefepime", ">=32", "R"), ("Amikacin", "2", "S")]


def test_a_bound_is_a_value_or_a_range_by_its_column():
    text = """
        Sodium        135-145       140     mmol/L
        eGFR          >60           >90     mL/min
        Urea          2.5-7.8       5.5     mmol/L
        """
    assert results(text, "value", "reference") == [(">90", ">60"), ("5.5", "2.5-7.8")]


@pytest.mark.parametrize(
    "text",
    [
        f"{HEAD}Urea                1 6.2                mmol/L     2.5-6.4",
        """
        Analyte   Potassium   Urea        Creatinine
        Result    4.0         1   6.2     90
        Unit      mmol/L      mmol/L      umol/L
        """,
    ],
)
def test_a_number_that_was_read_in_two_pieces_is_not_accepted(text):
    assert [
        status for name, status in results(text, "name", "status", scanned=True, status=None) if name == "Urea"
    ] == ["review"]


def test_an_earlier_result_with_its_month():
    text = """
        Test      Result   Previous (03/2021)   Units
        Urea      5.0      4.2                  mmol/L
        """
    assert results(text, "value", "collected") == [("5.0", None), ("4.2", "03/2021")]


def test_a_row_that_is_not_understood_in_a_table_without_headings_is_a_mention():
    text = """
        Sodium        140        mmol/L   135-145
        Urea          5.5        mmol/L   2.5-7.8
        Ferritin      as before
        """
    assert [(found.assertion, found.text) for found in extract(text).mentions] == [
        ("unexplained", "Ferritin as before")
    ]


@pytest.mark.parametrize(("unit", "status"), [("umol/L     60-110", "accepted"), ("U/L        30-200", "review")])
def test_a_long_misspelt_name_needs_the_unit_and_range_of_its_test(unit, status):
    text = f"{HEAD}Creatinlne          88                   {unit}"
    assert results(text, "status", scanned=True, status=None) == [(status,)]


@pytest.mark.parametrize("line", ["***    RENAL    ***", "Verified: 02/03/21  by A. Example"])
def test_ornaments_and_signatures_are_no_lost_rows(line):
    assert extract(f"{HEAD}{line}\nUrea                5.0                  mmol/L     2.5-6.4").mentions == []
