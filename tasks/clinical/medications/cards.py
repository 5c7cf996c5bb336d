"""Orders that are printed side by side, each with its directions under its name."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

from chartlake.tasks.clinical.medications.drug_names import find_names
from chartlake.tasks.clinical.medications.lines import FAR, Line
from chartlake.tasks.clinical.medications.tokens import PUNCTUATION, Kind, kinds_of, tokenise
from chartlake.tasks.clinical.text import Text

_CELL_END = re.compile("\t")
_MOST_LINES = 8
_MOST_CELLS = 12
_SLACK = 2
"""In text heights, by which directions may stand left of their drug's name."""


def card_by_card(lines: Sequence[Line]) -> Iterator[Line]:
    """The lines in the order of reading: all of one card, then all of the card beside it."""
    at = 0
    while at < len(lines):
        edges = _edges(lines[at])
        block = [lines[at]]
        for line in lines[at + 1 : at + _MOST_LINES] if edges else ():
            if not _lies_in_cards(line, edges):
                break
            block.append(line)
        cards = [list(_card(block, edges, index)) for index in range(len(edges) + 1)] if len(block) > 1 else []
        if any(len(card) > 1 for card in cards[1:]):
            yield from (line for card in cards for line in card)
            at += len(block)
        else:
            yield lines[at]
            at += 1


def _cells(line: Line) -> list[Text]:
    return [cell for cell in line.text.split(_CELL_END) if cell.strip()]


def _opens_with_drug(cell: Text, line: Line) -> bool:
    tokens = tokenise(cell.text, line.vocabulary)
    name = next(find_names(tokens), None)
    if not name or not kinds_of(tokens[: name.start]) <= {*PUNCTUATION, Kind.NUMBER}:
        return False
    return name.is_known or (name.looks_like_drug and (name.start > 0 or tokens[0].is_chinese))


def _edges(line: Line) -> list[float]:
    """Where each card but the first begins, if the line names several drugs side by side."""
    if not 0 < line.text.text.count("\t") < _MOST_CELLS:
        return []
    hits = list(line.vocabulary.drugs.find(line.text.text))
    if not hits or any(hit.entry.is_herb for hit in hits):
        return []
    lefts = [cell.left for cell in _cells(line) if _opens_with_drug(cell, line)]
    return [left - _SLACK * line.first_row.height for left in lefts[1:]]


def _lies_in_cards(line: Line, edges: Sequence[float]) -> bool:
    cells = _cells(line)
    is_across = any(bisect_right(edges, cell.left) != bisect_right(edges, cell.right) for cell in cells)
    return line.gap < FAR and not is_across and not any(_opens_with_drug(cell, line) for cell in cells)


def _card(block: Sequence[Line], edges: Sequence[float], index: int) -> Iterator[Line]:
    for line in block:
        if own := [cell for cell in _cells(line) if bisect_right(edges, cell.left) == index]:
            yield replace(line, text=Text.join(own, "\t"), opens_section=line.opens_section and not index)
