"""Tells a model that is going round in circles from a page that truly repeats itself."""

import math
import re
import zlib
from collections.abc import Sequence

CHECK_EVERY_TOKENS = 64
"""How often a generating backend should ask."""

_NUMBER = re.compile(r"\d{1,9}")
_BOX = re.compile(r"""<loc_\d{1,4}>|[\[("']\d{1,4}(?:[, ]{1,2}\d{1,4}){3}""")
_ROW_END = re.compile(r"</tr>|<nl>|\|\n")
_TAIL, _LONGEST_PERIOD, _LEAST_LOOP, _COMPRESSED_TAIL = 32000, 1000, 2000, 8000
"""In characters."""
_LEAST_ROUNDS = 8
_MOST_ROWS = 100
"""No page holds more rows of a table. Fewer may all be blank, or alike but for their numbering."""
_UNFINISHED_NUMBERS = 4
"""The output may break off within a number or a box."""
_LEAST_NEWS = 0.04
"""The share of its size to which a page's text can be compressed, at the very least."""


def is_looping(text: str) -> bool:
    """Whether the output so far, with its special tokens, ends in a loop. The cost does not grow with its length.

    The boxes and counters of a loop change with each round. Other changing numbers are content.
    """
    tail = _BOX.sub(lambda box: _NUMBER.sub("0", box[0]), text[-_TAIL:])
    return _is_periodic(tail) or _is_monotonous(tail[-_COMPRESSED_TAIL:])


def _is_periodic(text: str) -> bool:
    shape, numbers = _NUMBER.sub("0", text), [int(number) for number in _NUMBER.findall(text)]
    for period in range(1, min(_LONGEST_PERIOD, len(shape) // _LEAST_ROUNDS) + 1):
        if not shape.endswith(unit := shape[-period:], 0, -period):
            continue
        # A row's end may lie across two rounds.
        rows = len(_ROW_END.findall(unit * 3)) - len(_ROW_END.findall(unit * 2))
        rounds = max(_LEAST_ROUNDS, _LEAST_LOOP // period, math.ceil(_MOST_ROWS / rows) if rows else 0)
        if shape.endswith(unit * rounds) and _only_count(numbers, unit.count("0"), rounds):
            return True
    return False


def _only_count(numbers: Sequence[int], per_round: int, rounds: int) -> bool:
    """Whether each number of a round stays, or changes by the same step in every round."""
    places = range(len(numbers) - per_round * (rounds - 3), len(numbers) - _UNFINISHED_NUMBERS)
    return all(numbers[at] + numbers[at - 2 * per_round] == 2 * numbers[at - per_round] for at in places)


def _is_monotonous(text: str) -> bool:
    """A few lines that take turns in no order have no period."""
    is_long_prose = len(text) > _COMPRESSED_TAIL / 2 and not _ROW_END.search(text)
    return is_long_prose and len(zlib.compress(text.encode(errors="replace"))) < _LEAST_NEWS * len(text)
