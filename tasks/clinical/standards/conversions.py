"""A result's value in the standard unit of its test."""

from chartlake.tasks.clinical.standards.data_files import standard_units
from chartlake.tasks.clinical.units import Unit, read_unit

_EXACT_DIGITS = 9
"""Significant digits after a change of prefix. Rounding only removes the noise of floating point."""
_CONVERTED_DIGITS = 4
"""Significant digits after a factor such as a molar mass, which has no more."""
_WITHOUT_DIMENSION = ("1", "{ratio}", "{INR}", "[pH]")


def in_standard_unit(test: str, number: float, unit: Unit | None) -> float | None:
    """None where the test has no standard unit, or no sure conversion from this one."""
    standard = standard_units().get(test)
    if standard is None:
        return None
    target = read_unit(standard.ucum)
    if standard.ucum in _WITHOUT_DIMENSION:
        return number if unit is None or unit.base == "ratio" else None
    if unit is None:
        return None
    if target and (scaled := rescaled(number, unit, target)) is not None:
        return scaled
    for known, factor, offset in standard.conversions:
        if (scaled := rescaled(number, unit, known)) is not None:
            return _rounded(scaled * factor + offset, _CONVERTED_DIGITS)
    return None


def rescaled(number: float, unit: Unit, target: Unit) -> float | None:
    """The number in another unit of the same quantity."""
    return _rounded(number * unit.size / target.size, _EXACT_DIGITS) if unit.base == target.base else None


def _rounded(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")
