"""How the processor time for one digital page grows when it holds ten times as much. Linear is a ratio of 10.

python -m benchmarks.growth [WORD...]    only the inputs whose names have one of the words
"""

import gc
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from itertools import cycle, islice, pairwise
from pathlib import Path

from chartlake.records import Box
from chartlake.records.ledger import Document, DocumentStatus
from chartlake.settings import Settings
from chartlake.tasks.extraction.stages import Extraction
from chartlake.tasks.pages.reading.reader import PageReader
from chartlake.tasks.quality.gate import Gate
from samples import write_lines
from samples.drawing.files import save_pages
from samples.drawing.fonts import Typeface
from samples.drawing.page import Page, Text

ROWS, CHARACTERS = (300, 3000), (1000, 10_000)
RUNS = {"digits": "7", "underscores": "_", "dots": ".", "dashes": "-", "spaces": " ", "letters": "a", "Han": "血"}
LAB_RESULTS = [
    ("Test", "Result", "Unit", "Reference Range"),
    ("Sodium", "140", "mmol/L", "135-145"),
    ("Potassium", "4.2", "mmol/L", "3.5-5.1"),
    ("Hemoglobin", "13.8", "g/dL", "12.0-16.0"),
]
MEDICATIONS = [
    ("Medication", "Dose", "Route", "Frequency"),
    ("Metformin", "500 mg", "PO", "twice daily"),
    ("Lisinopril", "10 mg", "PO", "daily"),
    ("Atorvastatin", "20 mg", "PO", "nightly"),
]
NOW = datetime.now(UTC)
DOCUMENT = Document(
    source_uri="growth.pdf",
    status=DocumentStatus.LANDED,
    pipeline_version="",
    engine_fingerprint="",
    run_id="",
    source_etag="",
    source_size=0,
    source_modified=NOW,
    read_at=NOW,
)


def write_run(character: str, path: Path, length: int) -> list[Box]:
    """The run stands under a lab table, in an order and in a diagnosis."""
    run = character * length
    table = ["\t".join(row) for row in LAB_RESULTS]
    orders = ["Medications:", f"1. Metformin {run} x"]
    write_lines(path, ["MRN: 1002003", *table, f"Signed {run} Date", *orders, f"Diagnosis: Asthma {run} x"])
    return []


def write_table(table: list[tuple[str, ...]], is_ruled: bool, path: Path, count: int) -> list[Box]:
    """In type small enough that the longest table stays within the 200 inches that a PDF's page may have."""
    size, pitch, edges = 2.5, 4.5, range(10, 200, 40)
    rows = [table[0], *islice(cycle(table[1:]), count)]
    tops = [10 + pitch * number for number in range(len(rows) + 1)]
    page = Page(edges[-1] + 10, tops[-1] + 10, Typeface("noto-serif", "helvetica"))
    for top, row in zip(tops, rows, strict=False):
        page.texts += [Text(left + 2, top + 1, cell, size) for left, cell in zip(edges, row, strict=False)]
    if is_ruled:
        for top in tops:
            page.rule(edges[0], top, edges[-1], top, weight=0.2)
        for left in edges:
            page.rule(left, tops[0], left, tops[-1], weight=0.2)
    save_pages([page], path, None, "table")
    return [
        (x / page.width, top / page.height, (x + width) / page.width, (top + height) / page.height)
        for x, top, width, height, _ in page.patches
    ]


def inputs() -> dict[str, tuple[Callable[[Path, int], list[Box]], tuple[int, int]]]:
    """By name: a function that writes a PDF of a size and returns its rules, and the two sizes."""
    runs = {f"run of {name}": (partial(write_run, character), CHARACTERS) for name, character in RUNS.items()}
    return runs | {
        f"{name}, {'ruled' if is_ruled else 'unruled'}": (partial(write_table, table, is_ruled), ROWS)
        for name, table in (("lab results", LAB_RESULTS), ("medications", MEDICATIONS))
        for is_ruled in (False, True)
    }


class Stages:
    def __init__(self) -> None:
        settings = Settings()
        self.reader, self.extraction = PageReader(settings), Extraction(settings)
        self.gate = Gate(settings, self.extraction.coder)

    def measure(self, path: Path, rules: list[Box]) -> tuple[list[float], int]:
        """The seconds to read, to extract and to check, and the number of results and orders."""
        gc.collect()
        clock = [time.process_time()]
        readings = self.reader.read_pages([(path, 1)])
        clock.append(time.process_time())
        # The reader draws a very long page too small to find its rules.
        readings[0].rules = rules or readings[0].rules
        tables = self.extraction.rows("growth", DOCUMENT, readings, lambda crops: [None] * len(crops))
        clock.append(time.process_time())
        self.gate.check_document(tables)
        clock.append(time.process_time())
        seconds = [after - before for before, after in pairwise(clock)]
        return seconds, tables["lab_results"].num_rows + tables["medications"].num_rows


def main(words: list[str]) -> None:
    stages = Stages()
    print(f"{'':22}{'size':>12}{'rows':>12}" + "".join(f"{name:>25}" for name in ("read", "extract", "check", "all")))
    with tempfile.TemporaryDirectory() as folder:
        for name, (write, sizes) in inputs().items():
            if words and not any(word in name for word in words):
                continue
            pages = [(path := Path(folder, f"{name} {size}.pdf"), write(path, size)) for size in sizes]
            stages.measure(*pages[0])  # Loads what this input needs.
            (small, few), (large, many) = (stages.measure(*page) for page in pages)
            pairs = zip([*small, sum(small)], [*large, sum(large)], strict=True)
            cells = "".join(f"{one:9.2f} s {other:6.2f} s {f'x{other / one:.1f}':>5}" for one, other in pairs)
            print(f"{name:22}{'{} {}'.format(*sizes):>12}{f'{few} {many}':>12}{cells}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
