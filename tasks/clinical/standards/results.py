"""A lab result's specimen, standard name, LOINC code and standard value."""

import re

from chartlake.records.clinical import LabResult
from chartlake.tasks.clinical.labs.grammar import QUALITATIVE
from chartlake.tasks.clinical.names import identify_test
from chartlake.tasks.clinical.plausibility import lab_unit
from chartlake.tasks.clinical.standards.conversions import in_standard_unit, rescaled
from chartlake.tasks.clinical.standards.data_files import (
    Certainty,
    implied_units,
    loinc_terms,
    other_names,
    standard_units,
    usual_specimens,
)
from chartlake.tasks.clinical.standards.specimens import BLOOD, KINDS_OF_BLOOD, Cue, named_specimen, specimen_of
from chartlake.tasks.clinical.text import fold
from chartlake.tasks.clinical.units import Unit, read_unit
from chartlake.tasks.clinical.vocabulary import Concept, Vocabulary, read_data

_IS_WORDS = re.compile(rf"{QUALITATIVE}|\D+")
_IS_TITER = re.compile(r"[<>≤≥]?=? ?1 ?: ?\d+")
_SAYS_SHARE = re.compile(r"(?i)%|percent|百分|比[率例]")
_EQUIVALENTS = re.compile(r"(?<![A-Za-z])(?:FEU|DDU)(?![A-Za-z])|(?<=[Ll])(?:FEU|DDU)")
_SAYS_NITROGEN = re.compile(r"\bBUN\b")
_BODY_SURFACE = "1.73"
_ABOVE_NORMAL_UREA_NITROGEN = 0.3
"""In g/L. The ranges of urea end higher."""
_NOT_OF_WHOLE_BLOOD = re.compile(r"Serum|[Pp]lasma")
_LOINC_WORDINGS = {
    test: (re.compile(pattern, re.IGNORECASE), other) for test, pattern, other in read_data("loinc_wordings")
}
_LARGEST_FRACTION, _SMALLEST_USUAL_PERCENT = 1.0, 5.0


def standardise_result(row: LabResult, vocabulary: Vocabulary, cue: Cue | None = None) -> None:
    """Sets the columns that follow from the row's name, value, unit and range. `cue` is what its page says."""
    test = identify_test(fold(row.name), vocabulary, row.unit and fold(row.unit))
    unit = lab_unit(row.unit, test)
    row.specimen = specimen_of(row, test.name if test else None, unit, cue)
    unit = unit or _implied_unit(row, test)
    usual = standard_units().get(test.name) if test else None
    if unit and usual and (_BODY_SURFACE in f"{unit.ucum} {row.name}") != (_BODY_SURFACE in usual.ucum):
        unit = None  # A rate for a standard body is not the patient's own.
    kind = _kind_of_value(row, test, unit)
    row.standard_name = name = _standard_name(test.name, row.specimen, kind) if test else None
    row.site_codes = vocabulary.codes_of(row.name, name, is_drug=False)
    row.loinc = next((code.code for code in row.site_codes if code.system.lower() == "loinc"), None)
    row.standard_value = row.standard_unit = None
    if test is None or name is None or _mixes_urea_and_its_nitrogen(row, test, unit):
        return
    row.loinc = _loinc(_name_in_loinc(name, row.name), row.specimen, kind) or row.loinc
    if row.value_number is None or _is_fraction(row, test, unit) or (row.unit and unit is None):
        return
    if standard := standard_units().get(name):
        # One D-dimer unit is about two fibrinogen equivalent units, and a report may use either.
        is_sure = name != "D-dimer" or kind == "FEU"
        value, ucum = in_standard_unit(name, row.value_number, unit) if is_sure else None, standard.ucum
    elif test.site_unit and name == test.name and unit and (target := read_unit(test.site_unit)):
        value, ucum = rescaled(row.value_number, unit, target), target.ucum
    else:
        return
    if value is not None:
        row.standard_value, row.standard_unit = value, ucum


def name_for_site_term(term: str, test: Concept) -> str:
    """The `standard_name` that results get if they are printed as the term, as `Urine pH` or `尿蛋白`."""
    specimen = named_specimen(term)
    return (_standard_name(test.name, specimen, "") if specimen else None) or test.name


def _implied_unit(row: LabResult, test: Concept | None) -> Unit | None:
    """The unit of `A1c 7.8` or `K 4.1` in a note."""
    if row.unit or row.value_number is None or row.specimen not in KINDS_OF_BLOOD or test is None:
        return None
    ucum, low, high = implied_units().get(test.name, ("", 0.0, 0.0))
    return read_unit(ucum) if ucum and low <= row.value_number <= high else None


def _kind_of_value(row: LabResult, test: Concept | None, unit: Unit | None) -> str:
    """The base of its unit; or `titer`, `words`, `FEU`, `DDU`, `unknown`, or `number` where there is no unit."""
    value = fold(row.value or "")
    if _IS_TITER.fullmatch(value):
        return "titer"
    if row.value_number is None and _IS_WORDS.fullmatch(value):
        return "words"
    if unit is None:
        if row.unit:
            return "unknown"
        can_be_share = test is not None and any(usual.unit == "%" for usual in test.usual)
        return "%" if can_be_share and _SAYS_SHARE.search(fold(row.name)) else "number"
    if test and test.name == "D-dimer" and (equivalents := _EQUIVALENTS.search(fold(f"{row.unit} {row.name}").upper())):
        return equivalents[0]
    return unit.base


def _standard_name(test: str, specimen: str | None, kind: str) -> str | None:
    """The test's name in that specimen. None where the vocabulary's name would claim blood without cause."""
    certainty, usual = usual_specimens().get(test, (None, None))
    specimen = BLOOD if specimen in KINDS_OF_BLOOD else specimen
    if specimen is None:
        return None if usual else test
    if other := other_names().get((test, specimen)):
        test = other
    elif certainty and specimen not in (usual, BLOOD) and (certainty is not Certainty.ALWAYS or usual == BLOOD):
        # `Colour` becomes `Urine colour`, but `CA 125` keeps its capitals.
        own = test[0].lower() + test[1:] if test[1:3].isalpha() and test[1:3].islower() else test
        test = f"{specimen[0].upper()}{specimen[1:]} {own}"
    return other_names().get((test, kind), test)


def _name_in_loinc(name: str, printed: str) -> str:
    if name not in _LOINC_WORDINGS:
        return name
    pattern, other = _LOINC_WORDINGS[name]
    return other if pattern.search(fold(printed)) else name


def _loinc(name: str, specimen: str | None, kind: str) -> str | None:
    terms = loinc_terms()
    term = terms.get((name, specimen or "", kind))
    if term is None and specimen in KINDS_OF_BLOOD:
        term = terms.get((name, BLOOD, kind))
        term = None if term and _NOT_OF_WHOLE_BLOOD.search(term.name) else term
    return term.code if term else None


def _mixes_urea_and_its_nitrogen(row: LabResult, test: Concept, unit: Unit | None) -> bool:
    """Whether a mass has the name of one and the name or range of the other. Urea weighs 2.14 times its nitrogen."""
    if test.name not in ("Urea", "Urea nitrogen") or unit is None or unit.base != "g/L":
        return False
    if row.reference_high:
        return (row.reference_high * unit.size < _ABOVE_NORMAL_UREA_NITROGEN) == (test.name == "Urea")
    return test.name == "Urea" and _SAYS_NITROGEN.search(fold(row.name)) is not None


def _is_fraction(row: LabResult, test: Concept, unit: Unit | None) -> bool:
    """Whether a share is printed as 0.65 beside a percent sign."""
    spans = [usual.span for usual in test.usual if usual.unit == "%" and usual.span]
    if not spans or unit is None or unit.base != "%":
        return False
    if row.reference_high is not None:
        return row.reference_high <= _LARGEST_FRACTION and spans[0][1] > _SMALLEST_USUAL_PERCENT
    return (row.value_number or 0) < _LARGEST_FRACTION and spans[0][0] > _SMALLEST_USUAL_PERCENT
