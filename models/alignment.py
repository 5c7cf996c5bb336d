"""Lays one engine's text over the lines that another read in the same place."""

import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

from chartlake.records.page import Line


class AlignedCharacter(NamedTuple):
    """Where the other engine read a character."""

    line: Line
    position: int
    agrees: bool


@cache
def _plain(character: str) -> str:
    folded = unicodedata.normalize("NFKC", character).lower()
    return folded if len(folded) == 1 else character


def comparable(text: str) -> str:
    return "".join(_plain(character) for character in text if not character.isspace())


def align(text: str, lines: Sequence[Line]) -> list[AlignedCharacter | None]:
    """One for each character of the text. None for white space, and for what the lines have no counterpart of."""
    inked = [index for index, character in enumerate(text) if not character.isspace()]
    seen = [(line, at) for line in lines for at, character in enumerate(line.text) if not character.isspace()]
    # Longest matches first: the fewest edits would scatter a short text over a long one.
    matcher = SequenceMatcher(None, comparable(text), "".join(comparable(line.text) for line in lines), autojunk=False)
    spots: list[AlignedCharacter | None] = [None] * len(text)
    for operation, start, end, seen_start, seen_end in matcher.get_opcodes():
        if operation in ("equal", "replace"):
            for offset in range(end - start):
                line, position = seen[seen_start + offset * (seen_end - seen_start) // (end - start)]
                spots[inked[start + offset]] = AlignedCharacter(line, position, operation == "equal")
    return spots
