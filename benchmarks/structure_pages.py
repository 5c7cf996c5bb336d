"""Scores page structure on public pages with known text, tables and facts.

    python -m benchmarks.structure_pages FOLDER

FOLDER holds omni_*, unlv_* and tab_* pages with their text in NAME.txt, and olm_* pages with facts in NAME.json.
"""

import json
import re
import sys
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from rapidfuzz import fuzz

from benchmarks.readings import documents_in, read_cached
from chartlake.records.structure import Block, BlockKind, Cell
from chartlake.tasks.quality.measures import Share, character_errors, table_rows_right, text_distance
from chartlake.tasks.structure import build_structure

MARGINS = (BlockKind.HEADER, BlockKind.FOOTER)
PLAIN_PUNCTUATION = str.maketrans("‘’“”–—‑−", "''\"\"----")


def body_text(blocks: Sequence[Block], left_out: Sequence[BlockKind]) -> str:
    return "\n".join(block.text for block in blocks if block.kind not in left_out)


def plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(PLAIN_PUNCTUATION).split())


def place_of(needle: str, text: str, fact: dict[str, Any]) -> int | None:
    """Where the text holds it, with no more differences than the fact allows."""
    needle = plain(needle)
    if not fact.get("case_sensitive", True):
        needle, text = needle.lower(), text.lower()
    match = fuzz.partial_ratio_alignment(needle, text)
    is_there = match and len(text) >= len(needle) and match.score >= 100 * (1 - fact.get("max_diffs", 0) / len(needle))
    return match.dest_start if match and is_there else None


def has_neighbours(cell: Cell, cells: Sequence[Cell], fact: dict[str, Any]) -> bool:
    in_row = [c for c in cells if c.row <= cell.row < c.row + c.row_span]
    in_column = [c for c in cells if c.column <= cell.column < c.column + c.column_span]
    candidates = {
        "left": [c for c in in_row if c.column + c.column_span == cell.column],
        "right": [c for c in in_row if c.column == cell.column + cell.column_span],
        "up": [c for c in in_column if c.row + c.row_span == cell.row],
        "down": [c for c in in_column if c.row == cell.row + cell.row_span],
        "left_heading": [c for c in in_row if c.column == 0],
        "top_heading": [c for c in in_column if c.is_header or c.row == 0],
    }
    return all(
        plain(fact[side]) in (plain(c.text) for c in found) for side, found in candidates.items() if fact.get(side)
    )


def passes(fact: dict[str, Any], blocks: Sequence[Block]) -> bool:
    text = plain(body_text(blocks, MARGINS))
    if fact.get("first_n") or fact.get("last_n"):
        text = text[: fact.get("first_n") or 0] + text[len(text) - (fact.get("last_n") or 0) :]
    kind: str = fact["type"]
    match kind:
        case "present" | "absent":
            return (place_of(fact["text"], text, fact) is not None) == (kind == "present")
        case "order":
            before, after = (place_of(fact[side], text, fact) for side in ("before", "after"))
            return before is not None and after is not None and before < after
        case "table":
            return any(
                plain(cell.text) == plain(fact["cell"]) and has_neighbours(cell, block.cells, fact)
                for block in blocks
                for cell in block.cells
            )
        case "baseline":
            return len(re.sub(r"\W", "", text)) <= int(fact["max_length"])
    raise ValueError(f"Unknown kind of fact: {kind}")


def report(folder: Path) -> None:
    distances, rows, facts = [], Share(), Share()
    for path in documents_in(folder):
        family = path.name.split("_")[0]
        if family not in ("omni", "unlv", "tab", "olm"):
            continue
        readings = read_cached(path)
        structure = build_structure(readings)
        blocks = structure.blocks
        if family == "olm":
            listed = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
            listed = listed if isinstance(listed, list) else listed["tests"]
            passed = Share(sum(passes(fact, blocks) for fact in listed), len(listed))
            facts += passed
            print(f"{path.name:30} facts {passed}")
            continue
        truth = path.with_suffix(".txt").read_text(encoding="utf-8")
        if family == "tab":
            found = [row.split("\t") for b in blocks if b.kind == BlockKind.TABLE for row in b.text.split("\n")]
            right = table_rows_right((row.split("\t") for row in truth.splitlines()), found)
            rows += right
            print(f"{path.name:30} rows right {right}")
            continue
        left_out = (*MARGINS, BlockKind.FOOTNOTE) if family == "omni" else ()
        distances.append(text_distance(truth, body_text(blocks, left_out)))
        print(f"{path.name:30} text distance {distances[-1]:.3f}")
        if "handwritten" in path.name:
            errors = character_errors(truth, structure.page_texts[1])
            print(f"{'':30} character errors {errors}, marked for review: {bool(readings[0].review_reasons)}")
    print(f"\nText distance {mean(distances):.3f} over {len(distances)} pages\nTable rows right {rows}\nFacts {facts}")


if __name__ == "__main__":
    report(Path(sys.argv[1]))
