"""Parts a table's serial numbers from the names that are set close beside them."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import median

from chartlake.tasks.structure.fragments import Fragment
from chartlake.tasks.structure.rows import Row, row_of
from chartlake.tasks.structure.wording import is_column_name, starts_in_lower_case

_SERIAL = re.compile(r"\s*(\d{1,3})\s*(?=[^\W\d])")
_FIRST_WORD = re.compile(r"\s*(\S+)\s+(?=\S)")


def with_serials_parted(rows: Sequence[Row]) -> list[Row]:
    """The rows with each serial number as a fragment of its own.

    That is done only where the numbers count up and the names differ, as "1 tablet" over "2 tablets" is a dose.
    """
    firsts = [row.fragments[0] for row in rows]
    found = {first: match for first in firsts if (match := _opening(_SERIAL.match, first))}
    names = [first.line.text[match.end() : first.end] for first, match in found.items()]
    steps = [int(lower[1]) - int(upper[1]) for upper, lower in pairwise(found.values())]
    is_count = steps.count(1) >= max(2, 0.6 * len(steps))
    if not is_count or len({name[:3] for name in names}) < 3 or 2 * sum(map(starts_in_lower_case, names)) > len(names):
        return list(rows)
    left = median(first.part(match.end(), first.end).x0 for first, match in found.items())
    if (word := _opening(_FIRST_WORD.match, firsts[0])) and (is_column_name(word[1]) or len(word[1]) <= 2):
        found[firsts[0]] = word
    parted = []
    for row, first in zip(rows, firsts, strict=True):
        match = found.get(first)
        name = first.part(match.end(), first.end) if match else None
        if match and name and abs(name.x0 - left) < 0.6 * first.height:
            parted.append(row_of([first.part(match.start(1), match.end(1)), name, *row.fragments[1:]]))
        else:
            parted.append(row)
    return parted


def _opening(match: Callable[[str, int, int], re.Match[str] | None], fragment: Fragment) -> re.Match[str] | None:
    line = fragment.line
    return match(line.text, fragment.start, fragment.end) if line.char_starts and not line.vertical else None
