"""Whether a lab value or a dose can be true. The limits are wide: they catch a lost decimal point or mg for μg."""

from chartlake.tasks.clinical.labs.grammar import number_of
from chartlake.tasks.clinical.medications.grammar import read_amount, times_per_day
from chartlake.tasks.clinical.names import identify_drug, identify_test
from chartlake.tasks.clinical.text import fold
from chartlake.tasks.clinical.units import read_unit
from chartlake.tasks.clinical.vocabulary import Concept, Vocabulary

_MOST_PIECES = {"{tablet}": 20, "{capsule}": 12, "{packet}": 6, "{ampoule}": 10, "{puff}": 10, "{patch}": 4}
_MOST_OF_ANY_DRUG = {"g": 250.0, "L": 5.0}
_MOST_DOSES_A_DAY = 4
"""A day's total may be this many of the largest single doses."""


def implausible_lab(name: str, value: str | None, unit: str | None, vocabulary: Vocabulary) -> str | None:
    """The reason, or None when the value is plausible or the test is not known."""
    test, number = identify_test(fold(name), vocabulary), number_of(fold(value or ""))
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
    unit = read_unit(printed_unit) if printed_unit else None
    for ucum, (low, high) in (concept.limits or {}).items():
        known = read_unit(ucum) if ucum else None
        if not ucum and not printed_unit:
            return not low <= number <= high
        if unit and known and unit.base == known.base:
            return not low <= round(number * unit.size / known.size, 9) <= high
    return False
