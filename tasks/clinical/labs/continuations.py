"""Gives a test the rows that go on with it: the rest of its name, its method, its range, or a value set apart."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from chartlake.tasks.clinical.labs.cells import CAUTION, cell_pattern, is_method, read_value
from chartlake.tasks.clinical.labs.entry import GROUP, LabRow
from chartlake.tasks.clinical.labs.grammar import HAS_BOUND
from chartlake.tasks.clinical.labs.header import RESULT_ROLES
from chartlake.tasks.clinical.labs.unit_systems import measures_of
from chartlake.tasks.clinical.names import identify_test
from chartlake.tasks.clinical.vocabulary import Vocabulary

# In text heights, from one line's middle to the next one's.
_LEVEL = 0.95
_NEXT_LINE = 2.3
_WITHIN_A_CARD = 3.6
_MOST_ROWS = 12
_OWN_RESULT = re.compile(rf"{cell_pattern('value_label')}|(?i:test|patient(?:'s)?(?: value| time)?)")


def gathered(rows: Sequence[LabRow], vocabulary: Vocabulary) -> Iterator[LabRow]:
    """The rows of one panel, each with those that go on with it."""
    current: LabRow | None = None
    for index, row in enumerate(rows):
        following = rows[index + 1] if index + 1 < len(rows) else None
        if following and len(row.rows) < _MOST_ROWS and _leads_into(row, following, current, vocabulary):
            following.take(row)
        elif not (current and len(current.rows) < _MOST_ROWS and _take(current, row, following, vocabulary)):
            yield from [current] if current else []
            current = row
    yield from [current] if current else []


def _step(upper: LabRow, lower: LabRow) -> float:
    step = (lower.top - upper.bottom) / max(upper.height, lower.height)
    return step if lower.bottom > upper.top - upper.height else float("inf")


def _leads_into(row: LabRow, following: LabRow, above: LabRow | None, vocabulary: Vocabulary) -> bool:
    """Whether the row holds the first lines of cells that belong to the next."""
    step = _step(row, following)
    if row.has_value or not following.has("name") or step > 1.8 or row.has("labelled"):
        return False
    if not row.has("name"):
        return following.has_value and (above is None or step < 0.8 * _step(above, row))
    if above and _step(above, row) < _NEXT_LINE and _goes_on(above.name, row.name, vocabulary):
        return False
    if (
        _is_heading(row, following, vocabulary)
        or is_method(row.name)
        or GROUP.search(row.name)
        or row.has("reference", "unit")
    ):
        return False
    is_tail = following.name.startswith("(") and following.has_value
    return is_tail or _goes_on(row.name, following.name, vocabulary)


def _is_heading(row: LabRow, test: LabRow, vocabulary: Vocabulary) -> bool:
    """Whether the row is words in capitals beside a test whose name is whole and is not in capitals."""
    words = row.of_role("name")[0].text.text
    is_in_capitals = re.search("[A-Z]{5}", words) and not re.search(r"[a-z]{2}|^\(", words)
    return bool(is_in_capitals and re.search("[a-z]", test.name) and identify_test(test.name, vocabulary))


def _goes_on(name: str, rest: str, vocabulary: Vocabulary) -> bool:
    if not name or not rest:
        return False
    return name.count("(") > name.count(")") or name[-1] in ",/" or vocabulary.tests.has_prefix(name + rest)


def _take(current: LabRow, row: LabRow, following: LabRow | None, vocabulary: Vocabulary) -> bool:
    """Adds the row to the test above it, if it belongs there."""
    step = _step(current, row)
    if row.has("name") and current.has("name"):
        is_close = following is not None and step < 0.75 * min(_step(row, following), _WITHIN_A_CARD)
        role = _role_under_name(current, row, vocabulary, is_close=is_close) if step < _NEXT_LINE else None
        if role:
            current.take(row, role)
        return role is not None
    if row.has("name"):
        belongs = step < _LEVEL and not row.has_value
    elif row.has_value and current.has_value:
        is_scale = current.has("labelled") and len(row.of_role("value")) == len(row.pieces) == 2
        is_tier = current.has("labelled") and all(HAS_BOUND.match(piece.text.text) for piece in row.pieces)
        if is_tier:
            row.pieces = [piece.as_role("reference") for piece in row.pieces]
        is_worded = not any(re.search(r"\d", piece.text.text) for piece in (*row.pieces, *current.of_role("value")))
        belongs = step < _NEXT_LINE and (
            is_tier or is_scale or _is_in_another_unit(current, row) or (is_worded and len(row.pieces) == 1)
        )
    elif row.has_value:
        is_read = any(read_value(piece.text) for piece in row.of_role(*RESULT_ROLES))
        is_repeated = any(row.has(role) and current.has(role) for role in ("unit", "reference"))
        belongs = not is_repeated and (step < _LEVEL or (is_read and step < _WITHIN_A_CARD))
    else:
        belongs = step < (_WITHIN_A_CARD if row.has("labelled") and not current.has("labelled") else _NEXT_LINE)
    if belongs:
        current.take(row)
    return belongs


def _is_in_another_unit(current: LabRow, row: LabRow) -> bool:
    both = replace(current, pieces=[*current.pieces, *row.pieces])
    return not row.has("number", "code") and len(measures_of(both)) > len(measures_of(current))


def _role_under_name(current: LabRow, row: LabRow, vocabulary: Vocabulary, *, is_close: bool) -> str | None:
    """What the words under a test's name are to it. None where they start something else."""
    name, rest = current.name, row.name
    if row.has_value and not current.has_value and _OWN_RESULT.fullmatch(rest) and identify_test(name, vocabulary):
        return "other"
    if row.has_value or row.has("number"):
        # A card's value is level with the middle of its lines, and so with the last line of a long name.
        is_tail = not current.has_value and not current.has("labelled", "reference", "unit") and len(rest) < 4
        return "name" if is_tail and len(name) > 10 and not name.isascii() and not vocabulary.tests.get(rest) else None
    if all(each.has("unit") and each.has("reference") for each in (current, row)) and vocabulary.tests.get(rest):
        return None
    if _goes_on(name, rest, vocabulary):
        return "name"
    if (vocabulary.tests.get(rest) and not rest.startswith("(")) or (
        _is_heading(row, current, vocabulary) and not is_method(rest) and not CAUTION.search(rest)
    ):
        return None
    if is_method(rest) or (CAUTION.search(rest) and current.has_value) or rest.count(")") > rest.count("("):
        return "other"
    first, own = current.of_role("name")[0].cell, row.of_role("name")[0].cell
    if HAS_BOUND.search(rest) and current.has("labelled"):
        return "reference"
    if GROUP.search(rest) or not rest or own.left < first.left - first.height or row.has("unit"):
        return None
    if rest.startswith("("):
        is_abbreviation = len(rest) < 12 and not re.search("[a-z]{4}", rest)
        return "name" if is_abbreviation or vocabulary.tests.get(rest[1:-1]) or not rest.isascii() else "other"
    is_fragment = (
        (is_close and current.has_value and len(row.pieces) == 1 and _step(current, row) < 1.8)
        or re.match(r"[a-z]+\b", rest)
        or (len(rest) < 3 and not rest.isascii() and len(name) > 7)
    )
    return "name" if is_fragment and own.left < first.left + 1.2 * first.height and len(rest) < 30 else None
