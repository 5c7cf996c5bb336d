"""Decides for a whole document whether `7,250` is a little over seven, or over seven thousand."""

import re
from collections.abc import Sequence

from chartlake.records.clinical import LabResult
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.labs.grammar import number_of
from chartlake.tasks.clinical.text import fold

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*+")
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_COMMA = re.compile(r"\d+,\d+|\d{1,3}(?:\.\d{3})+,\d+")
_DECIMAL_POINT = re.compile(r"[\d,]+\.\d+|\d{1,3}(?:,\d{2,3})+,\d{3}")
_CLEAR_MAJORITY = 4
"""How many times more often one mark must be seen than the other. OCR confuses the two now and then."""


def settle_decimal_marks(findings: Sequence[Finding[LabResult]]) -> bool:
    """Reads each value by the mark that the other results and their ranges use. Returns whether that is the comma."""
    commas = points = 0
    for finding in findings:
        printed = _NUMBER.findall(fold(f"{finding.row.value or ''} {finding.row.reference or ''}"))
        telling = [number for number in printed if not _EITHER.fullmatch(number)]
        commas += sum(bool(_DECIMAL_COMMA.fullmatch(number)) for number in telling)
        points += sum(bool(_DECIMAL_POINT.fullmatch(number)) for number in telling)
    is_exact = all(finding.value.is_exact for finding in findings)
    has_commas = commas > _CLEAR_MAJORITY * points and (is_exact or commas > 1)
    is_mixed = commas > 0 and not has_commas and points <= _CLEAR_MAJORITY * commas
    for finding in findings:
        value = fold(finding.row.value or "").lstrip("<>=≤≥ ")
        is_either = bool(_EITHER.fullmatch(value))
        if has_commas and finding.row.value_number is not None:
            finding.row.value_number = number_of(with_points(value))
        # A point where commas are the rule may group thousands, or be a misread comma.
        if is_either and ("." in value if has_commas else is_mixed and "," in value):
            finding.doubts.append(Reason.SEVERAL_VALUES)
    return has_commas


def with_points(text: str) -> str:
    """A text with decimal commas as it would be written with decimal points."""
    return re.sub(r"(?<=\d),(?=\d)", ".", re.sub(r"(?<=\d)\.(?=\d{3},\d)", "", fold(text)))
