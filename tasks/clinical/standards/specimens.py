"""Decides a result's specimen from its name, its unit and range, and what the page says around it."""

import re
from enum import StrEnum
from typing import NamedTuple

from chartlake.records.clinical import LabResult
from chartlake.tasks.clinical.labs.grammar import QUALITATIVE, RANGE
from chartlake.tasks.clinical.standards.conversions import in_standard_unit
from chartlake.tasks.clinical.standards.data_files import Certainty, blood_spans, usual_specimens
from chartlake.tasks.clinical.text import fold
from chartlake.tasks.clinical.units import Unit
from chartlake.tasks.clinical.vocabulary import read_data

BLOOD = "blood"
KINDS_OF_BLOOD = (BLOOD, "arterial blood", "capillary blood")

_WORDS = list(read_data("specimen_words"))
_CUE = re.compile("|".join(f"({pattern})" for _, _, pattern in _WORDS), re.IGNORECASE)
_IS_SIGN = re.compile(rf"(?!(?i:normal)|正常){QUALITATIVE}")
_IS_RANGE = re.compile(RANGE)
_CELL_COUNTS = ("White blood cell count", "Red blood cell count")
_IN_ROUTINE_PANELS = (*_CELL_COUNTS, "Glucose", "Bilirubin")
"""Blood tests whose names a urinalysis or a stool examination also has."""
_ELECTROLYTES = ("Sodium", "Potassium", "Chloride", "Osmolality")
"""Their values in urine can be those of blood."""
_CELLS_A_LITRE_OF_BLOOD = 1e9
"""The cells of urine and stool are never counted in a unit this large."""


class CueKind(StrEnum):
    """How the page speaks of a specimen. `data/specimen_words.tsv` uses these names."""

    SPECIMEN = "specimen"
    PANEL = "panel"
    ROUTINE = "routine"
    """A panel with a fixed set of tests, which says little of another test that follows."""
    NEARBY = "nearby"
    """The specimen of an earlier result of the sentence, or of a neighbour in the table."""


class Cue(NamedTuple):
    """What the page says of a specimen."""

    specimen: str | None
    """None for a panel that is done on several specimens."""
    kind: CueKind = CueKind.SPECIMEN


def find_cues(text: str) -> list[tuple[Cue, int]]:
    """The words for specimens and panels in folded text, each with its end."""
    found = ((_WORDS[(match.lastindex or 1) - 1], match.end()) for match in _CUE.finditer(text))
    return [(Cue(specimen or None, CueKind(kind)), end) for (kind, specimen, _), end in found if kind != "none"]


def sole_cue(cues: list[Cue]) -> Cue | None:
    """The cue that all agree on. `Arterial` beside `blood` is no contradiction."""
    by_specimen = {cue.specimen: cue for cue in cues if cue.specimen}
    if len(by_specimen) == 2 and by_specimen.keys() <= set(KINDS_OF_BLOOD):
        by_specimen.pop(BLOOD, None)
    return next(iter(by_specimen.values())) if len(by_specimen) == 1 else None


def named_specimen(name: str) -> str | None:
    """The specimen that a test's printed name gives. In `urine blood`, blood is what is sought."""
    cues = [cue for cue, _ in find_cues(fold(name)) if cue.specimen]
    cue = sole_cue([cue for cue in cues if cue.specimen not in KINDS_OF_BLOOD] or cues)
    return cue.specimen if cue else None


def specimen_of(row: LabResult, test: str | None, unit: Unit | None, cue: Cue | None) -> str | None:
    """`test` is the vocabulary's name for it, whatever the specimen."""
    certainty, usual = usual_specimens().get(test or "", (None, None))
    named, said = named_specimen(row.name), cue.specimen if cue else None
    if named == BLOOD and said in KINDS_OF_BLOOD:
        named = said
    if certainty is Certainty.ALWAYS:
        return (named or (said if said in KINDS_OF_BLOOD else BLOOD)) if usual == BLOOD else usual
    is_blood = False if certainty is Certainty.NOT_BLOOD else _looks_like_blood(row, test, unit)
    if is_blood is False or usual not in (None, BLOOD):
        # A number that blood cannot hold may only be misread, so alone it does not overrule the page.
        is_only_odd = test in blood_spans() and row.value_number is not None and row.reference is None
        if not is_only_odd or _is_never_of_blood(unit):
            named, said = (None if each in KINDS_OF_BLOOD else each for each in (named, said))
    if named:
        return named
    if cue and said and said not in KINDS_OF_BLOOD and is_blood is not False:
        is_weak = cue.kind in (CueKind.ROUTINE, CueKind.NEARBY)
        if cue.kind is CueKind.NEARBY and test in _ELECTROLYTES and not is_blood:
            return None
        if is_weak and (is_blood or (usual == BLOOD and said in ("urine", "stool") and test not in _IN_ROUTINE_PANELS)):
            return BLOOD
        if (is_blood and said == "urine") or (cue.kind is CueKind.NEARBY and usual == BLOOD):
            return None
    if said:
        return said
    return BLOOD if is_blood else None if usual == BLOOD and is_blood is False else usual


def _is_never_of_blood(unit: Unit | None) -> bool:
    """Whether it counts by the microscope's field, or gives an amount in a day."""
    return unit is not None and unit.base.endswith(("/hpf", "/lpf", "g/s", "mol/s", "eq/s"))


def _looks_like_blood(row: LabResult, test: str | None, unit: Unit | None) -> bool | None:
    """What the unit, the range and the value say, for a test that has one name in several specimens."""
    if _is_never_of_blood(unit):
        return False
    if test is None or test not in blood_spans():
        return None
    value = fold(row.value or "")
    if _IS_SIGN.fullmatch(value) or _IS_SIGN.fullmatch(fold(row.reference or "")):
        return False
    if unit and unit.base == "1/L" and unit.size >= _CELLS_A_LITRE_OF_BLOOD:
        return True
    if test in _CELL_COUNTS and _IS_RANGE.fullmatch(value):
        return False
    low, high = blood_spans()[test]
    ends = [end for end in (row.reference_low, row.reference_high) if end]
    numbers = ends or ([] if row.value_number is None else [row.value_number])
    standard = [found for number in numbers if (found := in_standard_unit(test, number, unit)) is not None]
    if not all(low <= number <= high for number in standard):
        return False
    return True if len(standard) == 2 else None
