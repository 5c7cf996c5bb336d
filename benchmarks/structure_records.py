"""Scores document structure on generated records.

python -m benchmarks.structure_records [--count 18] [--long 16] [--seed 0] [--family development] [--quality ordinary]
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.readings import read_cached
from chartlake.records.structure import Block, BlockKind, Structure
from chartlake.tasks.quality.measures import Share, character_errors, is_similar, pair_up, table_rows_right
from chartlake.tasks.structure import build_structure
from samples import make_records
from samples.labels import Labels, TableLabel

TYPES_WITH_LONG_TABLES = ("lab_report", "admission_note", "discharge_summary")


def rows_of(block: Block) -> list[list[str]]:
    return [row.split("\t") for row in block.text.split("\n")]


def is_same_heading(truth: str, found: str) -> bool:
    return is_similar(truth.rstrip(":："), found.rstrip(":："))


def joined(table: TableLabel, found: Sequence[Block]) -> list[Block]:
    """The block that runs over the same pages, if there is one."""
    return [block for block in found if (block.page_number, block.page_end) == (table.page_number, table.page_end)]


def scores(labels: Labels, structure: Structure) -> Iterator[tuple[str, Share]]:
    for page in labels.pages:
        yield "Character error rate", character_errors(page.text, structure.page_texts[page.page_number])
    headings = [block for block in structure.blocks if block.kind == BlockKind.HEADING]
    at_depth = pair_up(labels.headings, headings, lambda t, f: t.level == f.level and is_same_heading(t.text, f.text))
    yield "Headings at the right depth", Share(len(at_depth), len(labels.headings))
    real = pair_up(labels.headings, headings, lambda truth, found: is_same_heading(truth.text, found.text))
    yield "Found headings that are headings", Share(len(real), len(headings))
    prose = [block for block in labels.blocks if block.kind in ("paragraph", "list_item")]
    for name, truths in (
        ("Paragraphs whole", prose),
        ("over a page break", [b for b in prose if b.page_end > b.page_number]),
    ):
        yield name, Share(len(pair_up(truths, structure.blocks, lambda t, f: is_similar(t.text, f.text))), len(truths))
    tables = [block for block in structure.blocks if block.kind == BlockKind.TABLE]
    true_rows = [row for table in labels.tables for row in table.rows]
    yield "Table rows right", table_rows_right(true_rows, (row for block in tables for row in rows_of(block)))
    broken = [table for table in labels.tables if table.page_end > table.page_number]
    yield "Tables over a page break joined", Share(sum(bool(joined(table, tables)) for table in broken), len(broken))
    exact = sum(any(len(rows_of(block)) == len(table.rows) for block in joined(table, tables)) for table in broken)
    yield "and with no row more or less", Share(exact, len(broken))


def agreement(digital: Structure, scanned: Structure) -> Share:
    def is_same(one: Block, other: Block) -> bool:
        return (one.kind, one.level) == (other.kind, other.level) and is_similar(one.text, other.text)

    return Share(len(pair_up(digital.blocks, scanned.blocks, is_same)), max(len(digital.blocks), len(scanned.blocks)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=18, help="records of all types")
    parser.add_argument("--long", type=int, default=16, help="more records, with a table over a page break")
    parser.add_argument("--seed", type=int, default=0, help="of the first record")
    parser.add_argument("--family", default="development")
    parser.add_argument("--quality", default="ordinary")
    options = parser.parse_args()
    records = [
        *make_records(options.count, options.seed, options.family),
        *make_records(options.long, options.seed + 1, options.family, TYPES_WITH_LONG_TABLES, long=True),
    ]
    totals: dict[str, Share] = defaultdict(Share)
    with tempfile.TemporaryDirectory() as folder:
        for record in records:
            digital, scanned = (
                build_structure(read_cached(record.save(Path(folder, "record.pdf"), quality)))
                for quality in ("digital", options.quality)
            )
            for name, share in scores(record.labels, scanned):
                totals[name] += share
            totals["Blocks the same as in the digital copy"] += agreement(digital, scanned)
    print(f"{len(records)} records, {sum(len(record.labels.pages) for record in records)} pages")
    for name, share in totals.items():
        print(f"{name:40} {share}")


if __name__ == "__main__":
    main()
