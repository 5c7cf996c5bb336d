"""What another engine read where a line of ours stands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from chartlake.models.alignment import AlignedCharacter
from chartlake.records.page import Line

_PART_OF_A_NUMBER = re.compile(r"[\d.<>≤≥±+-]")


@dataclass(frozen=True, slots=True)
class AlignedReading:
    """Another engine's reading of one of our lines, matched to it character by character."""

    spots: Sequence[AlignedCharacter | None]
    """The other engine's character, if any, for each character of our line."""
    claimed: set[tuple[int, int]]
    """The other engine's characters that any of ours stand for, as the line's `id` and the position."""

    def spans(self, start: int, end: int) -> list[tuple[Line, int, int]]:
        """The stretches of the other engine's lines that these characters of ours stand for."""
        spots = [spot for spot in self.spots[start:end] if spot]
        groups = (list(group) for _, group in groupby(spots, key=lambda spot: id(spot.line)))
        return [(group[0].line, group[0].position, group[-1].position + 1) for group in groups]

    def reading(self, start: int, end: int) -> Line | None:
        """What the other engine read for these characters.

        It includes a neighbouring character that our line left out, or that would be part of the same number.
        """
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
        return beside if is_joined or (id(line), beside) not in self.claimed else position
