"""A correction replaces a misreading in the running text, and drops nothing else."""

import copy
from dataclasses import replace

import pytest

from chartlake.settings import Settings
from chartlake.tables import DOCUMENT_TABLES
from chartlake.tasks.review.edits import replacements_made
from chartlake.tasks.review.log import Action, Decision
from chartlake.tasks.review.passages import Passages
from chartlake.tasks.review.restoring import empty_row
from chartlake.tasks.review.values import values_of

AMLODIPINE = "苯磺酸氨氯地平片"
ALL_FOUR = {"name": AMLODIPINE, "dose": "5mg", "route": "po", "frequency": "qd"}
NOTE = "\n[Corrected by a reviewer: {}]"


def document_of(line, table, values):
    place = {"document_id": "d", "page_number": 1, "bbox": [0, 0, 1, 1]}
    rows = {name: [] for name in DOCUMENT_TABLES}
    rows[table] = [empty_row(table) | place | {"status": "review", "row_id": "r"} | values]
    rows["pages"] = [empty_row("pages") | place | {"text": line}]
    rows["blocks"] = [empty_row("blocks") | place | {"text": line, "order": 0, "page_end": 1}]
    rows["chunks"] = [empty_row("chunks") | {"text": line, "page_start": 1, "page_end": 1, "block_orders": [0]}]
    return rows


@pytest.mark.parametrize(
    ("line", "read", "typed", "expected"),
    [
        (f"1. {AMLODIPINE}5mgpoqd", {"name": f"{AMLODIPINE}5mgpoqd"}, ALL_FOUR, f"1. {AMLODIPINE} 5mg po qd"),
        ("苯磺酸氨氣地平片5mgpoqd", {"name": "苯磺酸氨氣地平片5mgpoqd"}, ALL_FOUR, f"{AMLODIPINE} 5mg po qd"),
        (f"{AMLODIPINE}5mgpoqd", {"name": f"{AMLODIPINE}5mgpoqd"}, {"name": AMLODIPINE}, None),
        (f"{AMLODIPINE}5mgpoqd", {"name": AMLODIPINE, "dose": "5"}, ALL_FOUR, None),
        (
            "Amlodipne5mgpoqd",
            {"name": "Amlodipne5mgpoqd"},
            {"name": "Amlodipine", "dose": "5mg"},
            "Amlodipine 5mg poqd",
        ),
        ("维生素B110mg", {"name": "维生素B110mg"}, {"name": "维生素B1", "dose": "10mg"}, "维生素B1 10mg"),
        (
            f"{AMLODIPINE}50mgpoqd",
            {"name": f"{AMLODIPINE}50mgpoqd"},
            ALL_FOUR,
            f"{AMLODIPINE} 50mg po qd" + NOTE.format(f"{AMLODIPINE}, dose 5mg"),
        ),
        ("Aspirin 100 mg daily", {"name": "Aspirin 100", "dose": "mg"}, {"name": "Aspirin", "dose": "100mg"}, None),
        ("Aspirin 100mg with food", {"name": "Aspirin", "route": "with food"}, {"route": None}, None),
        ("Digoxinn 5mg", {"name": "Digoxinn"}, {"name": "Digoxin"}, "Digoxin 5mg"),
        ("Digoxin l25mg", {"name": "Digoxin", "dose": "l25mg"}, {"dose": "25mg"}, "Digoxin 25mg"),
        ("Digoxin 0.125mg", {"name": "Digoxin", "dose": "0.125mg"}, {"dose": "5mg"}, "Digoxin 5mg"),
        ("Heparin 500 units", {"name": "Heparin", "dose": "500 units"}, {"dose": "500mg"}, "Heparin 500mg"),
        (
            "Gentamicin 5 mg/kg",
            {"name": "Gentamicin", "dose": "5 mg/kg"},
            {"dose": "5 mg"},
            "Gentamicin 5 mg/kg" + NOTE.format("Gentamicin, dose 5 mg"),
        ),
        ("阿莫西林 0.25g 每次2片", {"name": "阿莫西林", "dose": "0.25g"}, {"dose": "2片", "strength": "0.25g"}, None),
        (
            "Digoxin 125mg, was 0.125mg",
            {"name": "Digoxin", "dose": "125mg"},
            {"dose": "0.125mg"},
            "Digoxin 125mg, was 0.125mg" + NOTE.format("Digoxin, dose 0.125mg"),
        ),
        (
            "Give as the surgeon directs 5mg",
            {"name": "Give as the surgeon directs"},
            {"name": "Morphine"},
            "Give as the surgeon directs 5mg" + NOTE.format("Morphine, name Morphine"),
        ),
        ("K 54 3.5-5.4", {"name": "K", "value": "54", "reference": "3.5-5.4"}, {"value": "5.4"}, "K 5.4 3.5-5.4"),
        ("K 5.9H", {"name": "K", "value": "5.9H"}, {"value": "5.9", "flag": "high"}, None),
        ("K 4 mmol/L", {"name": "K", "value": "4", "unit": "mmol/L"}, {"unit": "mol/L"}, "K 4 mol/L"),
        (
            "入院：2024年3月1日 10:30",
            {"name": "admission_date", "value": "2024-03-01", "raw_text": "2024年3月1日 10:30"},
            {"value": "2024-03-07"},
            "入院：2024-03-07 10:30",
        ),
    ],
)
def test_a_correction_keeps_the_rest_of_its_line_and_can_be_taken_back(line, read, typed, expected):
    table = "fields" if "raw_text" in read else "lab_results" if "value" in read else "medications"
    rows = document_of(line, table, read)
    (row,), before = rows[table], copy.deepcopy(rows)
    about = {key: row[key] for key in ("row_id", "page_number", "bbox")} | {"reviewer": "", "is_spot_check": False}
    decision = Decision(action=Action.CORRECT, table=table, seen=values_of(table, row), changes=typed, **about)
    decision = replace(decision, replacements=replacements_made(decision, row, rows))
    row.update(typed)
    passages = Passages(rows, Settings(deidentify=False))

    passages.correct(decision, row)
    assert rows["chunks"][0]["text"] == (expected or line)
    assert rows["pages"][0]["text"] == rows["blocks"][0]["text"] == (expected or line).partition("\n")[0]
    passages.revert(decision, row)
    assert rows | {table: before[table]} == before
