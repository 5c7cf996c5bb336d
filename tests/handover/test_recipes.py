"""Runs the queries of docs/recipes.md as they are written there."""

import re
from datetime import date
from pathlib import Path

import pytest

from tests.handover.chart import ORLA, revise

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text(encoding="utf-8")
QUERIES = {part.partition("\n")[0]: part.split("```sql")[1].partition("```")[0] for part in PAGE.split("\n## ")[1:]}
EXPECTED = {
    "A test over time": (["clinical_date", "value"], [(date(2025, 1, 15), "88"), (date(2025, 6, 20), "1.3")]),
    "The latest orders": (
        ["heading", "name", "dose"],
        [
            ("Discharge Medications", "Digoxin", None),
            ("Discharge Medications", "Metformin", "2 tablets"),
            ("Medications on Admission", "Amlodipine", None),
        ],
    ),
    "Allergies, and drugs that were stopped or held": (["assertion"], [("allergy",), ("stopped",)]),
    "What the answers leave out": (["in_review", "without_patient", "undated", "withheld"], [(3, 2, 3, 2)]),
}
CHECKED_ALONE = {"A cohort", "Which tests the lake holds"}


@pytest.fixture
def answer(chart):
    names = {}
    exec(re.search(r"```python(.*?)```", PAGE, re.DOTALL)[1].replace("demo/lake", str(chart.path)), names)

    def rows(heading, *columns):
        query = QUERIES[heading]
        result = names["database"].execute(query, {"patient": chart.lake.pseudonym(ORLA)} if "$" in query else {})
        places = [[each[0] for each in result.description].index(column) for column in columns]
        return [tuple(row[place] for place in places) for row in result.fetchall()]

    return rows


def test_each_query_gives_what_the_pages_print(answer):
    assert set(QUERIES) == {*EXPECTED, *CHECKED_ALONE}
    for heading, (columns, expected) in EXPECTED.items():
        assert answer(heading, *columns) == expected, heading
    assert ("Creatinine", "umol/L") in answer("Which tests the lake holds", "standard_name", "standard_unit")
    assert answer("A test over time", "standard_value")[1][0] == pytest.approx(115, abs=1)


def test_the_cohort_needs_both_a_diagnosis_and_a_published_result(chart, answer):
    assert answer("A cohort", "patient_pseudonym") == [(chart.lake.pseudonym(ORLA),)]
    revise(chart, ["january.pdf", "june.pdf", "second copy.pdf"], documents=lambda row: {"status": "held"})
    assert answer("A cohort", "patient_pseudonym") == []
