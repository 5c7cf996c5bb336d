"""Places one test's results on a plot. Positions are fractions of the plot's area, from its top left."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeGuard

from chartlake.tables import Row

_ROUND_STEPS = (1, 2, 5, 10)
_MOST_STEPS = 4
_LEAST_LABEL_GAP = 0.24


class Point(NamedTuple):
    """One result."""

    x: float
    y: float
    label: str
    is_flagged: bool
    is_limit: bool


@dataclass(frozen=True)
class Plot:
    """The results of one test, in one unit."""

    unit: str
    is_converted: bool
    """The reports print different units, so the plot is in the standard one."""
    points: list[Point]
    levels: list[tuple[float, str]]
    days: list[tuple[float, str]]
    band: tuple[float, float] | None
    """The top and bottom of the reference range, if all results have the same."""


def plot_of(results: Sequence[Row]) -> Plot | None:
    """None unless results of two dates can be given in one unit. `results` come oldest first."""
    rows = [row for row in results if row["clinical_date"] and row["value_number"] is not None]
    is_converted = len({row["unit_ucum"] or row["unit"] for row in rows}) > 1
    column, unit = ("standard_value", "standard_unit") if is_converted else ("value_number", "unit")
    if len({row["clinical_date"] for row in rows}) < 2 or not all(_is_number(row[column]) for row in rows):
        return None
    if is_converted and len({row[unit] for row in rows}) > 1:
        return None
    ranges = {(row["reference_low"], row["reference_high"]) for row in rows}
    low, high = ranges.pop() if len(ranges) == 1 and not is_converted else (None, None)
    levels = _round_levels([value for value in (low, high, *(row[column] for row in rows)) if _is_number(value)])
    first, last = rows[0]["clinical_date"], rows[-1]["clinical_date"]

    def height(value: float) -> float:
        return (levels[-1] - value) / (levels[-1] - levels[0])

    points = [
        Point(
            x=(row["clinical_date"] - first) / (last - first),
            y=height(row[column]),
            label=f"{row['clinical_date']}: {row['value']} {row['unit'] or ''}",
            is_flagged=bool(row["flag"]),
            is_limit=bool(row["comparator"]),
        )
        for row in rows
    ]
    days = [(0.0, str(first))]
    for point, row in zip(points, rows, strict=True):
        if days[-1][0] + _LEAST_LABEL_GAP <= point.x <= 1 - _LEAST_LABEL_GAP:
            days.append((point.x, str(row["clinical_date"])))
    band = height(high) if _is_number(high) else 0.0, height(low) if _is_number(low) else 1.0
    return Plot(
        unit=rows[-1][unit] or "",
        is_converted=is_converted,
        points=points,
        levels=[(height(level), f"{level:.10g}") for level in levels],
        days=[*days, (1.0, str(last))],
        band=band if _is_number(low) or _is_number(high) else None,
    )


def _is_number(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


def _round_levels(values: Sequence[float]) -> list[float]:
    """At least two round numbers, evenly spaced, that enclose the values."""
    low, high = min(values), max(values)
    least_step = ((high - low) or abs(high) or 1) / _MOST_STEPS
    power = 10.0 ** math.floor(math.log10(least_step))
    step = next((power * factor for factor in _ROUND_STEPS if power * factor >= least_step), least_step)
    start = math.floor(low / step)
    return [step * index for index in range(start, max(start + 1, math.ceil(high / step)) + 1)]
