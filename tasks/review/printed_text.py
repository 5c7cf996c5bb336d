"""Finds a value in a document's running text. Where two places fit equally well, it finds none."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from chartlake.records.structure import Block, Cell
from chartlake.tables import Row
from chartlake.tasks.structure.tables.grid import table_html, table_text

_CONTEXT = 80
_MARK = "\0"


class Place(NamedTuple):
    block: Row
    start: int
    end: int
    cell: Row | None = None
    """In a table, `start` and `end` count in this cell."""

    @property
    def holder(self) -> Row:
        return self.cell or self.block


def occurrences(value: str, text: str) -> list[tuple[int, int]]:
    """Whatever the spacing, but never as part of a longer number or word."""
    characters = "".join(value.split())
    before = r"(?<!\d)(?<!\d[.,])" if characters[0].isdigit() else "(?<![A-Za-z])" * characters[0].isascii()
    after = r"(?!\d|[.,]\d)" if characters[-1].isdigit() else "(?![A-Za-z])" * characters[-1].isascii()
    return [match.span() for match in re.finditer(before + "[ \n]?".join(map(re.escape, characters)) + after, text)]


def blocks_on(blocks: Sequence[Row], page_number: int) -> list[Row]:
    return [block for block in blocks if block["page_number"] <= page_number <= block["page_end"]]


def blocks_at(blocks: Sequence[Row], page_number: int, box: Sequence[float] | None) -> list[Row]:
    """A block's box says nothing of its later pages, so such a block comes in only where no other does."""
    on_page = blocks_on(blocks, page_number)
    boxed = [block for block in on_page if block["page_number"] == page_number and _holds(block["bbox"], box)]
    return boxed or [block for block in on_page if block["page_number"] < page_number] or on_page


def places_of(value: str, blocks: Sequence[Row], row: Row, names: Sequence[str]) -> list[Place]:
    """`names` are that of the row, then those of its neighbours. With none, the row's box is the value's own."""
    page_number, box = row["page_number"], row["bbox"]
    around = blocks_at(blocks, page_number, box) if value.strip() else []
    return [place for block in around for place in _places_in(block, value, page_number, box, names)]


def _places_in(
    block: Row, value: str, page_number: int, box: Sequence[float] | None, names: Sequence[str]
) -> Iterator[Place]:
    cells = [cell for cell in block["cells"] if cell["page_number"] == page_number]
    own = [cell for cell in cells if cell["bbox"] and _holds(cell["bbox"], box)]
    beside = [cell for cell in cells if cell["row"] in {cell["row"] for cell in own}] if own else cells
    if not block["cells"]:
        yield from (Place(block, *span) for span in _near_name(value, block["text"], names))
    for scope in (own, beside):
        if found := [Place(block, *span, cell) for cell in scope for span in _near_name(value, cell["text"], names)]:
            yield from found
            return


def _near_name(value: str, text: str, names: Sequence[str]) -> list[tuple[int, int]]:
    """Between the row's name and the next row's, or else earlier on the name's line."""
    spans = occurrences(value, text)
    anchors = occurrences(names[0], text) if names else []
    if len(anchors) != 1:
        return spans
    start = anchors[0][0]
    first, limit = _extent(anchors[0], text, names[1:])
    after = [span for span in spans if start <= span[0] < limit]
    return after or [span for span in spans if first <= span[0] < start]


def _extent(anchor: tuple[int, int], text: str, other_names: Sequence[str]) -> tuple[int, int]:
    """From the name, or from the start of its line if no other name precedes it there, to the next name."""
    start, end = anchor
    others = [low for name in other_names for low, _ in occurrences(name, text)]
    line_start = text.rfind("\n", 0, start) + 1
    first = start if any(line_start <= low < start for low in others) else line_start
    return first, min((low for low in others if low >= end), default=len(text))


def text_of_row(blocks: Sequence[Row], row: Row, names: Sequence[str]) -> str:
    """What is printed with the row on its line. Empty where that cannot be told."""
    page_number, box = row["page_number"], row["bbox"]
    found = []
    for block in blocks_at(blocks, page_number, box) if names else ():
        cells = [cell for cell in block["cells"] if cell["page_number"] == page_number]
        own = {cell["row"] for cell in cells if cell["bbox"] and box and _holds(cell["bbox"], box)}
        text = "\t".join(cell["text"] for cell in cells if cell["row"] in own) if own else block["text"]
        for anchor in occurrences(names[0], text):
            first, limit = _extent(anchor, text, names[1:])
            found.append(text[first : anchor[1]] + text[anchor[1] : limit].partition("\n")[0])
    return found[0] if len(found) == 1 else ""


def text_under(blocks: Sequence[Row], page_number: int, box: Sequence[float]) -> str:
    """The cells, or the whole blocks, that the box touches."""

    def touches(part: Row) -> bool:
        own = part["bbox"] or (0, 0, 1, 1)
        is_near = all(min(own[high], box[high]) > max(own[low], box[low]) for low, high in ((0, 2), (1, 3)))
        return bool(part["page_number"] == page_number and is_near)

    parts = [block["cells"] or [block] for block in blocks_on(blocks, page_number)]
    return "\n".join(filter(None, ("\t".join(part["text"] for part in some if touches(part)) for some in parts)))


def _holds(outer: Sequence[float] | None, inner: Sequence[float] | None) -> bool:
    if not outer or not inner:
        return True
    return outer[0] <= (inner[0] + inner[2]) / 2 <= outer[2] and outer[1] <= (inner[1] + inner[3]) / 2 <= outer[3]


def rewrite(place: Place, new: str) -> None:
    block, start, end, cell = place
    holder = place.holder
    holder["text"] = holder["text"][:start] + new + holder["text"][end:]
    if cell:
        block["text"], block["html"] = table_text(_cells(block)), table_html(_cells(block))


def _in_text(place: Place, blocks: Sequence[Row]) -> tuple[str, tuple[int, int]]:
    """The text of the blocks, and where in it the place is."""
    block, start, end, cell = place
    offset = sum(len(other["text"]) + 1 for other in blocks if other["order"] < block["order"])
    if cell:
        marked = [Cell(**(each | {"text": _MARK} if each is cell else each)) for each in block["cells"]]
        offset += table_text(marked).index(_MARK)
    return "\n".join(each["text"] for each in blocks), (offset + start, offset + end)


def as_block(row: Row) -> Block:
    columns = {name: value for name, value in row.items() if name not in ("document_id", "version")}
    return Block(**{**columns, "cells": _cells(row)})


def _cells(block: Row) -> list[Cell]:
    return [Cell(**cell) for cell in block["cells"]]


def rewrite_copy(place: Place, blocks: Sequence[Row], rows: Sequence[Row], new: str) -> bool:
    """Changes the one of `rows` that repeats the place. Their text was made from `blocks`, not yet changed."""
    original, span = _in_text(place, blocks)
    old = original[span[0] : span[1]]
    copies = [(row, each) for row in rows for each in occurrences(old, row["text"])]
    chosen = _only_best([_likeness(original, span, row["text"], each) for row, each in copies])
    if chosen is None:
        return False
    row, (start, end) = copies[chosen]
    # The copy may lack this occurrence and hold only another one.
    own = sorted({span, *occurrences(old, original)})
    if _only_best([_likeness(original, each, row["text"], (start, end)) for each in own]) != own.index(span):
        return False
    row["text"] = row["text"][:start] + new + row["text"][end:]
    return True


def _likeness(one: str, span: tuple[int, int], other: str, other_span: tuple[int, int]) -> int:
    """How many characters around the two places agree."""
    sides = zip(_surroundings(one, span), _surroundings(other, other_span), strict=True)
    return sum(Prefix.similarity(*side) for side in sides)


def _surroundings(text: str, span: tuple[int, int]) -> tuple[str, str]:
    start, end = span
    return "".join(text[max(start - _CONTEXT, 0) : start].split())[::-1], "".join(text[end : end + _CONTEXT].split())


def _only_best(scores: list[int]) -> int | None:
    return scores.index(max(scores)) if scores and scores.count(max(scores)) == 1 else None
