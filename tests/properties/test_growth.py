"""The work on a digital page grows no faster than its rows. Work is counted in lines of our own code that run."""

import sys
from itertools import cycle, islice

import pytest

from chartlake.settings import Settings
from chartlake.tasks.pages.reading.reader import PageReader
from chartlake.tasks.structure import build_structure
from samples import write_lines
from tests.clinical.pages import extract
from tests.structure import typesetting

FEW, MANY = 30, 150
LAB_RESULTS = [
    ("Test", "Result", "Unit", "Reference Range"),
    ("Alanine aminotransferase in", "31", "U/L", "7-56"),
    ("serum sample", "", "", ""),
    ("Sodium", "140", "mmol/L", "135-145"),
]
MEDICATIONS = [
    ("Medication", "Dose", "Route", "Frequency"),
    ("Metformin hydrochloride extended", "500 mg", "PO", "twice daily"),
    ("release", "", "", "with food"),
    ("Lisinopril", "10 mg", "PO", "daily"),
]
EDGES = (40, 230, 320, 420, 560)


def lines_run(work):
    count = 0

    def trace(frame, event, _):
        nonlocal count
        count += 1
        return trace if event != "call" or frame.f_globals.get("__name__", "").startswith("chartlake.") else None

    tracer = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(tracer)
    return count


def growth(prepare):
    """The work for each of many rows, over that for each of a few. `prepare` gives the work for a number of rows."""
    prepare(FEW)()  # Fills the caches.
    return (lines_run(prepare(MANY)) / MANY) / (lines_run(prepare(FEW)) / FEW)


def rows_of(table, count):
    return [table[0], *islice(cycle(table[1:]), count)]


def extraction_of(reading):
    for line in reading.lines:
        line.from_text_layer = True
    return lambda: extract(reading, structure=build_structure([reading]))


@pytest.mark.parametrize("is_ruled", [False, True])
@pytest.mark.parametrize("table", [LAB_RESULTS, MEDICATIONS], ids=["lab results", "medications"])
def test_extracting_a_table(table, is_ruled):
    def prepare(count):
        lines = typesetting.table(rows_of(table, count), EDGES[:-1], 100)
        rules = typesetting.lattice(EDGES, [97 + typesetting.PITCH * row for row in range(count + 2)])
        return extraction_of(typesetting.page(lines, rules=rules if is_ruled else []))

    assert growth(prepare) < 1.1


@pytest.mark.parametrize(
    ("heading", "item"), [("Medications:", "Metformin 500 mg by mouth daily"), ("处方：", "黄芪 10g")]
)
def test_extracting_a_list(heading, item):
    def prepare(count):
        return extraction_of(typesetting.page(typesetting.column([heading, *[item] * count], 40, 100)))

    assert growth(prepare) < 1.1


def test_reading_a_text_layer(tmp_path):
    reader = PageReader(Settings())

    def prepare(count):
        path = write_lines(tmp_path / f"{count}.pdf", ["\t".join(row) for row in rows_of(LAB_RESULTS, count)])
        return lambda: reader.read_pages([(path, 1)])

    assert growth(prepare) < 1.1
