"""Corrects each key value of generated records, and sees where it lands: python -m benchmarks.review_corrections"""

import copy
import sys
import tempfile
from collections import Counter
from pathlib import Path

from chartlake import open_lake
from chartlake.lake.journal import rows_of
from chartlake.settings import Settings
from chartlake.tables import DOCUMENT_TABLES
from chartlake.tasks.review.log import Action, Decision
from chartlake.tasks.review.passages import Passages
from chartlake.tasks.review.values import name_column, values_of
from samples import make_records
from tests.support.runs import run_pipeline

CORRECTIONS = {
    "medications": ("dose", "7.77mg"),
    "lab_results": ("value", "7.777"),
    "diagnoses": ("printed_code", "Q77.7"),
}


def outcome(original, table, index):
    rows = copy.deepcopy(original)
    row, (column, new) = rows[table][index], CORRECTIONS[table]
    place = {name: row[name] for name in ("row_id", "page_number", "bbox")}
    decision = Decision(
        action=Action.CORRECT,
        reviewer="benchmark",
        table=table,
        seen=values_of(table, row),
        changes={column: new},
        is_spot_check=False,
        **place,
    )
    row[column] = new
    Passages(rows, Settings()).correct(decision, row)
    lines = [line for chunk in rows["chunks"] for line in chunk["text"].split("\n") if new in line]
    if not lines:
        return "in no chunk"
    if "by a reviewer" in lines[0]:
        return "as a note"
    is_beside = "".join(row[name_column(table)].split()) in "".join(lines[0].split())
    return "in place, on the line of its name" if is_beside and len(lines) == 1 else "in place, on another line"


def main():
    counts = Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "source").mkdir()
        for number, record in enumerate(make_records(int(sys.argv[1]) if sys.argv[1:] else 48)):
            record.save(folder / "source" / f"{number}.pdf")
        run_pipeline(folder / "source", folder / "lake")
        tables = open_lake(folder / "lake").arrow(DOCUMENT_TABLES)
    for document_id in tables["documents"]["document_id"].to_pylist():
        rows = {name: rows_of(table, [document_id]).to_pylist() for name, table in tables.items()}
        for table, (column, _) in CORRECTIONS.items():
            counts.update((table, outcome(rows, table, n)) for n, row in enumerate(rows[table]) if row[column])
    for (table, where), count in sorted(counts.items()):
        print(f"{table}: {count} {where}")


if __name__ == "__main__":
    main()
