"""Parts a row that gives one test in several units: SI beside conventional, or a share beside a count."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from chartlake.tasks.clinical.labs.cells import Kind, read_value
from chartlake.tasks.clinical.labs.columns import AssignedCell
from chartlake.tasks.clinical.labs.entry import LabRow, printed_lines
from chartlake.tasks.clinical.labs.grammar import FLAG, HAS_BOUND, IS_UNIT, NUMBER
from chartlake.tasks.clinical.labs.header import MOMENT, unit_of
from chartlake.tasks.clinical.lazy_pattern import lazy
from chartlake.tasks.clinical.text import Text
from chartlake.tasks.clinical.units import UNIT, mended, unit_readings

_MEASURE = rf"{NUMBER} ?{UNIT}(?: ?{FLAG})?"
_TWO_IN_A_CELL = lazy(
    lambda: re.compile(
        rf"(?P<first>{_MEASURE})(?: ?[(\[] ?(?:= ?)?| [/=] |[,;]? )"
        rf"(?P<second>{_MEASURE})(?: ?[)\]])?(?P<flag> ?{FLAG})?"
    )
)
_LONGEST_CELL = 60
_MOST_MEASURES = 3


def measures_of(row: LabRow) -> list[LabRow]:
    """A row for each of its values, if each has a unit of its own. Otherwise the row itself."""
    pieces = [part for piece in row.pieces for part in _parted(piece)]
    values = [p for p in pieces if p.role in ("value", "dated") and not MOMENT.search(p.column.heading.text)]
    values = [value for value in values if re.search(r"\d", value.text.text) and read_value(value.text)]
    if not 1 < len(values) <= _MOST_MEASURES:
        return [row]
    # In a scan, a value on another line or in a headless column may be that of a test whose name was not read.
    is_one_cell = len(pieces) > len(row.pieces)
    if not values[0].text.is_exact and not is_one_cell and (not row.is_headed or len(printed_lines(values)) > 1):
        return [row]
    groups = [[value.as_role("value")] for value in values]
    shared = [piece for piece in pieces if piece not in values and piece.role not in ("unit", "reference", "flag")]
    for role in ("unit", "reference", "flag"):
        own = [piece for piece in pieces if piece.role == role]
        for piece, index in zip(own, _owners(own, values), strict=True):
            groups[index].append(piece)
    units = list(map(_unit, groups))
    distinct = dict(zip(reversed(units), reversed(groups), strict=True))
    # A test that has one unit in both systems is printed twice.
    is_repeated = len({value.text.text for value in values}) == 1 and row.is_headed
    if None in distinct or (len(distinct) < len(groups) and not is_repeated):
        return [row]
    others = [piece for piece in shared if piece.role not in ("value", "dated", "previous")]
    return [
        replace(row, pieces=[*(others if index else shared), *group])
        for index, group in enumerate(groups)
        if group in distinct.values()
    ]


def _parted(piece: AssignedCell) -> Iterator[AssignedCell]:
    """The piece, or its two values. A bound after a value is its range."""
    text = piece.text
    match = _TWO_IN_A_CELL.fullmatch(text.text) if piece.role == "value" and len(text) < _LONGEST_CELL else None
    if not match or (HAS_BOUND.match(match["second"]) and not HAS_BOUND.match(match["first"])):
        yield piece
        return
    first = Text.join(
        [text.group(match, "first"), *([text.group(match, "flag").strip()] if match["flag"] else [])], " "
    )
    yield from (replace(piece, cell=piece.cell.part(each)) for each in (first, text.group(match, "second")))


def _owners(pieces: Sequence[AssignedCell], values: Sequence[AssignedCell]) -> list[int]:
    """Whose each of the pieces is: in their order where there are as many as values, or else the value's before it."""
    if len(pieces) == len(values):
        return list(range(len(pieces)))
    if values[0].column == values[-1].column:
        return [min(range(len(values)), key=lambda index: abs(values[index].cell.y - p.cell.y)) for p in pieces]
    return [max(sum(value.cell.left < piece.cell.left for value in values) - 1, 0) for piece in pieces]


def _unit(group: Sequence[AssignedCell]) -> str | None:
    """The UCUM code of the group's unit, from its value's cell, its own cell or the heading."""
    value, *others = group
    printed = [part.text.text for part in read_value(value.text) if part.kind is Kind.UNIT]
    printed += [
        m["unit"] for piece in others if piece.role == "unit" and (m := IS_UNIT.fullmatch(mended(piece.text.text)))
    ]
    printed.append(unit_of(value.column.heading).text)
    return next((unit.ucum for unit in unit_readings(mended(printed[0]))), None)
