"""The data files of specimens, standard units and codes, each read when it is first needed."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from chartlake.tasks.clinical.units import Unit, read_unit
from chartlake.tasks.clinical.vocabulary import read_data


class Certainty(StrEnum):
    """What a test's name says of its specimen."""

    ALWAYS = "always"
    USUALLY = "usually"
    NOT_BLOOD = "not_blood"
    UNKNOWN = "unknown"


class UsualSpecimen(NamedTuple):
    """The specimen that a test is done on."""

    certainty: Certainty
    specimen: str | None


class Conversion(NamedTuple):
    """How a value in `unit` becomes one in a test's standard unit."""

    unit: Unit
    factor: float
    offset: float


@dataclass(frozen=True, slots=True)
class StandardUnit:
    """The one unit of a test, with the conversions from units of other quantities."""

    ucum: str
    conversions: tuple[Conversion, ...] = ()


class LoincTerm(NamedTuple):
    """A LOINC code with its Long Common Name."""

    code: str
    name: str


@cache
def usual_specimens() -> dict[str, UsualSpecimen]:
    return {
        test: UsualSpecimen(Certainty(certainty), specimen or None)
        for certainty, specimen, tests in read_data("test_specimens")
        for test in tests.split("|")
    }


@cache
def blood_spans() -> dict[str, tuple[float, float]]:
    """For tests that go by one name in blood and elsewhere: what blood can hold, in the standard unit."""
    return {test: (float(low), float(high)) for test, low, high in read_data("blood_spans")}


@cache
def other_names() -> dict[tuple[str, str], str]:
    """By a test and a specimen or a kind of value: the test that it then is."""
    return {
        (test, value_kind(condition)): other
        for tests, conditions, other in read_data("test_variants")
        for test in tests.split("|")
        for condition in conditions.split("|")
    }


@cache
def standard_units() -> dict[str, StandardUnit]:
    return {
        test: StandardUnit(ucum, tuple(map(_conversion, conversions)))
        for tests, ucum, *conversions in read_data("standard_units")
        for test in tests.split("|")
    }


def _conversion(text: str) -> Conversion:
    ucum, factor, *offset = text.split()
    unit = read_unit(ucum)
    assert unit is not None
    return Conversion(unit, float(factor), float(offset[0]) if offset else 0.0)


@cache
def implied_units() -> dict[str, tuple[str, float, float]]:
    """By test: the unit of a value that is printed without one, and the span in which that is sure."""
    return {test: (ucum, float(low), float(high)) for test, ucum, low, high in read_data("implied_units")}


@cache
def loinc_terms() -> dict[tuple[str, str, str], LoincTerm]:
    """By test, specimen and kind of value."""
    return {
        (test, specimen, value_kind(kind)): LoincTerm(code, name)
        for test, specimen, kinds, code, name in read_data("loinc")
        for kind in kinds.split("|")
    }


@cache
def rxnorm_codes() -> dict[str, str]:
    return {row[0]: row[1] for row in read_data("rxnorm")}


@cache
def mixtures() -> frozenset[str]:
    """The drugs whose standard name does not show that they have, or may have, several ingredients."""
    return frozenset(drug for (line,) in read_data("mixtures") for drug in line.split("|"))


def value_kind(text: str) -> str:
    """A unit stands for all that convert into it. Any other word, such as `titer`, stands for itself."""
    unit = None if text == "titer" else read_unit(text)
    return unit.base if unit else text
