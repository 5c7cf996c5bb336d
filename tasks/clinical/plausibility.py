"""Whether a lab value or a dose can be true, and whether a unit and a range suit a test.

The limits are wide: they catch a lost decimal point, mg for μg, or one test's name read as another's.
"""

from chartlake.tasks.clinical.labs.grammar import number_of
from chartlake.tasks.clinical.medications.grammar import read_amount, times_per_day
from chartlake.tasks.clinical.names import identify_drug, identify_test
from chartlake.tasks.clinical.text import fold
from chartlake.tasks.clinical.units import Unit, read_unit, unit_readings
from chartlake.tasks.clinical.vocabulary import Concept, UsualRange, Vocabulary

_MOST_PIECES = {"{tablet}": 20, "{capsule}": 12, "{packet}": 6, "{ampoule}": 10, "{puff}": 10, "{patch}": 4}
_MOST_OF_ANY_DRUG = {"g": 250.0, "L": 5.0}
_MOST_DOSES_A_DAY = 4
"""A day's total may be this many of the largest single doses."""
_QUANTITIES = {"g/L": "amount", "mol/L": "amount", "eq/L": "amount", "U/L": "activity", "kat/L": "activity"}
_QUANTITIES |= {"1/L": "count", "L": "volume", "s": "time", "Pa": "pressure"}
"""What a base unit measures. Rates, shares and ratios are left out, since almost any test can be reported as one."""
_NARROW, _WIDE = 1.6, 4.0
"""A range's high end over its low end."""
_SLACK = {True: (1.3, 2.5), False: (4.0, 12.0)}
"""By whether the usual span is narrow: the factor by which a printed range may lie beside it, and reach above it."""


def lab_unit(printed: str | None, test: Concept | None) -> Unit | None:
    """A result's unit. The test decides between two readings, as of `G/L`."""
    # No laboratory counts in millions of units, so `MIU/ML` is only in capitals.
    readings = [unit for unit in unit_readings(printed or "") if not unit.ucum.startswith("M")]
    if len(readings) > 1 and test:
        bases = {_base(ucum) for ucum in (*(test.limits or ()), *(usual.unit for usual in test.usual))}
        readings = [unit for unit in readings if unit.base in bases]
    return readings[0] if len(readings) == 1 else None


def suits(test: Concept | None, unit: str | None, low: float | None, high: float | None) -> bool | None:
    """Whether a printed unit and reference range are those of the test. None when that cannot be told."""
    if test is None or not test.usual:
        return None
    has_range = bool(low or high)
    if not unit:
        # The range may be in a unit that the vocabulary lacks, so it can only confirm.
        return (has_range and any(usual.span and _is_near(usual.span, low, high) for usual in test.usual)) or None
    printed = lab_unit(unit, test)
    if printed is None:
        return None
    alike = [usual for usual in test.usual if _base(usual.unit) == printed.base]
    if not alike:
        quantity, known = _QUANTITIES.get(printed.base), {_QUANTITIES.get(_base(usual.unit)) for usual in test.usual}
        return False if quantity and quantity not in known and known != {None} else None
    if not has_range:
        return any(0.099 < _factor(printed, usual) < 10.1 for usual in alike) or None
    for usual in alike:
        factor = _factor(printed, usual)
        if usual.span is None or _is_near(usual.span, low and low * factor, high and high * factor):
            return True
    # A share may be printed as a fraction under a heading that says %.
    return None if printed.base == "%" else False


def _base(ucum: str) -> str:
    unit = read_unit(ucum) if ucum else None
    return unit.base if unit else ""


def _factor(printed: Unit, usual: UsualRange) -> float:
    known = read_unit(usual.unit)
    assert known is not None
    return printed.size / known.size


def _is_near(span: tuple[float, float], low: float | None, high: float | None) -> bool:
    least, most = span
    if least < 0:
        return True
    if low and high and high < 1.15 * low and most > _WIDE * least:
        return False
    beside, above = _SLACK[most < _NARROW * least]
    return (not low or low <= most * beside) and (not high or least / beside <= high <= most * above)


def implausible_lab(name: str, value: str | None, unit: str | None, vocabulary: Vocabulary) -> str | None:
    """The reason, or None when the value is plausible or the test is not known."""
    test, number = identify_test(fold(name), vocabulary, unit), number_of(fold(value or ""))
    return implausible_value(test, number, unit) if test and number is not None else None


def implausible_value(test: Concept, number: float, unit: str | None) -> str | None:
    return "the value is not plausible for this test and unit" if _is_outside(test, number, unit) else None


def implausible_dose(name: str, dose: str | None, frequency: str | None, vocabulary: Vocabulary) -> str | None:
    """The reason, or None when the dose is plausible or nothing is known against it."""
    amount, unit = read_amount(fold(dose or ""))
    if amount is None or unit is None:
        return None
    measure = read_unit(unit)
    is_huge = measure and amount * measure.size > _MOST_OF_ANY_DRUG.get(measure.base, float("inf"))
    if amount == 0 or is_huge or amount > _MOST_PIECES.get(unit, float("inf")):
        return "the dose is not plausible for any drug"
    drug = identify_drug(fold(name), vocabulary)
    if drug and _is_outside(drug, amount, unit):
        return "the dose is not plausible for this drug"
    times = times_per_day(fold(frequency or "")) or 0
    if drug and times > _MOST_DOSES_A_DAY + 2 and _is_outside(drug, amount * times / _MOST_DOSES_A_DAY, unit):
        return "the day's total is not plausible for this drug"
    return None


def _is_outside(concept: Concept, number: float, printed_unit: str | None) -> bool:
    unit = read_unit(printed_unit or "") if concept.is_drug else lab_unit(printed_unit, concept)
    for ucum, (low, high) in (concept.limits or {}).items():
        known = read_unit(ucum) if ucum else None
        if not ucum and not printed_unit:
            return not low <= number <= high
        if unit and known and unit.base == known.base:
            return not low <= round(number * unit.size / known.size, 9) <= high
    return False
