"""A block that came without lines, placed on the page by the lines that another engine read there."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from statistics import median

from chartlake.records.page import Line
from models.alignment import Spot, align

_PART_OF_A_NUMBER = re.compile(r"[\d.<>≤≥±+-]")


class Witness:
    """What the other engine read where one line or cell of the block stands."""

    def __init__(self, spots: Sequence[Spot | None], claimed: set[tuple[int, int]]) -> None:
        self.spots = spots
        self._claimed = claimed

    def spans(self, start: int, end: int) -> list[tuple[Line, int, int]]:
        """Of the other engine's lines, for these characters of ours."""
        spots = [spot for spot in self.spots[start:end] if spot]
        groups = (list(group) for _, group in groupby(spots, key=lambda spot: id(spot.line)))
        return [(group[0].line, group[0].position, group[-1].position + 1) for group in groups]

    def reading(self, start: int, end: int) -> Line | None:
        """With whatever stands beside it that the block left out, or that would be part of the same number."""
        text: list[str] = []
        confidences: list[float] = []
        for line, first, last in self.spans(start, end):
            first, last = self._reach(line, first, -1), self._reach(line, last - 1, 1) + 1
            text.append(line.text[first:last])
            confidences += line.char_confidences[first:last] or [0.0] * (last - first)
        return Line(text="".join(text), bbox=(0, 0, 1, 1), char_confidences=confidences) if text else None

    def _reach(self, line: Line, position: int, step: int) -> int:
        beside = position + step
        while 0 <= beside < len(line.text) and line.text[beside].isspace():
            beside += step
        if not 0 <= beside < len(line.text):
            return position
        is_joined = beside == position + step and _PART_OF_A_NUMBER.match(line.text[beside])
        return beside if is_joined or (id(line), beside) not in self._claimed else position


def witnesses_of(pieces: Sequence[tuple[str, int | None]], lines: Sequence[Line]) -> list[Witness]:
    """For a block's lines or cells in order. A cell that spans one column comes with that column's number."""
    spots = iter(align("".join(text for text, _ in pieces), lines))
    own = [[next(spots) for _ in text] for text, _ in pieces]
    claimed = {(id(spot.line), spot.position) for each in own for spot in each if spot}
    witnesses = [Witness(each, claimed) for each in own]
    for index in _in_another_column(witnesses, [column for _, column in pieces]):
        witnesses[index].spots = ()
    return witnesses


def _in_another_column(witnesses: Sequence[Witness], columns: Sequence[int | None]) -> list[int]:
    """A model can move a value into an empty cell beside it, and the text then still agrees."""
    extents = {}
    by_column: dict[int | None, list[int]] = defaultdict(list)
    for index, (witness, column) in enumerate(zip(witnesses, columns, strict=True)):
        boxes = [line.span_box(first, last) for line, first, last in witness.spans(0, len(witness.spots))]
        if boxes and column is not None:
            extents[index] = min(box[0] for box in boxes), max(box[2] for box in boxes)
            by_column[column].append(index)

    def distance(index: int, column: int | None) -> float:
        left, right = extents[index]
        gaps = [
            max(left - extents[other][1], extents[other][0] - right, 0) for other in by_column[column] if other != index
        ]
        return median(gaps) if gaps else 1.0

    return [
        index
        for index in extents
        if len(by_column[columns[index]]) > 1
        and (own := distance(index, columns[index]))
        and any(distance(index, column) < own for column in by_column)
    ]
