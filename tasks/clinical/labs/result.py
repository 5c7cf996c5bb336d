"""Makes a lab result of its printed parts, and checks the parts against each other."""

import re
from collections import Counter
from dataclasses import dataclass, field

from chartlake.records import Box
from chartlake.records.clinical import Assertion, LabResult
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.finding import Finding, unjudged
from chartlake.tasks.clinical.labs.decimal_marks import settle_decimal_marks, with_points
from chartlake.tasks.clinical.labs.grammar import RANGE, bounds_of, flag_of, number_of
from chartlake.tasks.clinical.names import identify_test, is_contradictory, is_known, is_near_miss, mended_name
from chartlake.tasks.clinical.plausibility import implausible_value, lab_unit, suits
from chartlake.tasks.clinical.text import Text, fold, squash
from chartlake.tasks.clinical.units import mended, unit_readings
from chartlake.tasks.clinical.vocabulary import Vocabulary

_NEGATIVE = re.compile(r"(?i)-|阴性(?:\(-\))?|neg(?:ative)?|nil|absent")
# A part of 阴 reads as 阳, and a second reading of the same crop sees the same part.
_POSITIVE_SIGN = re.compile("阳")
_SURE_SIGN = 0.95
_LONG_WORD = re.compile("[A-Za-z]{8,}")


@dataclass(slots=True, kw_only=True)
class ResultParts:
    """The printed parts of one lab result."""

    name: Text = field(default_factory=Text)
    value: Text = field(default_factory=Text)
    unit: Text = field(default_factory=Text)
    reference: Text = field(default_factory=Text)
    flag: str = ""
    blank: Box | None = None
    """Where the value should be, if there is none."""
    doubts: list[Reason] = field(default_factory=list)
    collected: Text = field(default_factory=Text)
    interpretation: Text = field(default_factory=Text)
    footnote: str = ""
    """The mark of a footnote that follows the value."""
    whole: Text = field(default_factory=Text)
    assertion: Assertion | None = None


def lab_finding(parts: ResultParts, vocabulary: Vocabulary) -> Finding[LabResult]:
    test = identify_test(parts.name.text, vocabulary, parts.unit.text)
    is_number = not re.search(r"[A-Za-z]{2}", parts.value.text)
    value = squash(parts.value.raw) if is_number and not parts.value.is_exact else parts.value.printed
    unit = (parts.unit.printed if parts.unit.is_exact else mended(parts.unit.printed)) or None
    parsed_unit = lab_unit(unit, test)
    low, high = bounds_of(parts.reference.text)
    comparator = re.match(r"[<>]=?|[≤≥]|", squash(parts.value.text))
    assert comparator is not None
    row = LabResult(
        name=mended_name(parts.name, vocabulary.tests),
        raw_name=parts.name.printed,
        value=value or None,
        unit=unit,
        reference=parts.reference.printed or None,
        flag=flag_of(parts.flag),
        value_number=number_of(squash(parts.value.text)[comparator.end() :]),
        comparator=comparator[0].replace("≤", "<=").replace("≥", ">=") or None,
        reference_low=low,
        reference_high=high,
        unit_ucum=parsed_unit.ucum if parsed_unit else None,
        collected=parts.collected.printed or None,
        interpretation=parts.interpretation.printed or None,
        **unjudged(parts.value or parts.name or parts.reference or parts.unit, parts.blank),
    )
    finding = Finding(
        row,
        parts.value,
        parts.name,
        list(dict.fromkeys(parts.doubts)),
        parts.assertion,
        parts.whole,
        is_key=True,
        is_name_known=is_known(parts.name.text, vocabulary.tests),
    )
    if not parts.value:
        finding.doubts.append(Reason.UNREAD)
    sign = _POSITIVE_SIGN.search(parts.value.text)
    if sign and min(parts.value.group(sign).confidences() or [1.0]) < _SURE_SIGN:
        finding.doubts.append(Reason.UNSURE_CHARACTER)
    # A misread name is often another test's: 镁 for 铁.
    ranges = (low, high), bounds_of(with_points(parts.reference.text))
    is_unsuited = all(suits(test, unit, *bounds) is False for bounds in ranges)
    is_misread = test and unit and row.value_number is not None and not (parts.unit.is_exact or unit_readings(unit))
    if is_unsuited or is_misread or is_contradictory(parts.name.text, vocabulary.tests):
        finding.doubts.append(Reason.UNSUITED_UNIT)
    if not parts.name.is_exact and _may_be_another_test(row, vocabulary):
        finding.doubts.append(Reason.UNSURE_NAME)
    if test and row.value_number is not None and implausible_value(test, row.value_number, unit):
        finding.doubts.append(Reason.IMPLAUSIBLE)
    return finding


def _may_be_another_test(row: LabResult, vocabulary: Vocabulary) -> bool:
    """Whether the name is a character from a known one, unless it is long and its unit and range are that test's."""
    name, tests = fold(row.name), vocabulary.tests
    if not is_near_miss(name, tests):
        return False
    respelt = _LONG_WORD.sub(lambda word: tests.nearest_key(word[0], shortest=5) or word[0], name)
    test = identify_test(respelt, vocabulary, row.unit)
    return not (row.reference and suits(test, row.unit, row.reference_low, row.reference_high))


def _touches_stray_digit(value: Text) -> bool:
    """Whether a lone digit stands right after the value. Text detection sometimes cuts off a number's last digit."""
    last = value.runs()[-1]
    if value.is_exact or not last.box:
        return False
    _, top, right, bottom = last.box
    reach = 0.35 * (bottom - top) / last.source.aspect
    return any(
        line is not last.source.line
        and len(line.text) == 1
        and line.text.isdigit()
        and abs(line.bbox[0] - right) < reach
        and top < (line.bbox[1] + line.bbox[3]) / 2 < bottom
        for line in last.source.page.lines
    )


def check_against_ranges(findings: list[Finding[LabResult]], sex: str | None) -> None:
    """Doubts each result that is oddly written, or whose value, range and flag disagree. `findings` are of one part."""
    has_decimal_commas = settle_decimal_marks(findings)
    flagging = _flagging_columns(findings)
    for finding in findings:
        row, has_flags = finding.row, finding.lead is None and _column(finding.row) in flagging
        if row.reference and (sex or has_decimal_commas):
            reference = with_points(fold(row.reference)) if has_decimal_commas else fold(row.reference)
            row.reference_low, row.reference_high = bounds_of(reference, sex)
        if row.value and not finding.value.is_exact and _is_oddly_written(finding, has_commas=has_decimal_commas):
            finding.doubts.append(Reason.ODD_NUMBER)
        if _disagrees(finding, has_flags=has_flags):
            finding.doubts.append(Reason.RANGE_DISAGREES)
        finding.is_vouched_for = _is_vouched_for(row)


def _column(row: LabResult) -> tuple[int, str | None]:
    return row.page_number, row.collected


def _flagging_columns(findings: list[Finding[LabResult]]) -> set[tuple[int, str | None]]:
    """The columns in which a value outside its range should have a flag. Some reports flag only the latest date."""
    rows = [finding.row for finding in findings if finding.lead is None]
    flagged = {_column(row) for row in rows if row.flag}
    pages = {page for page, _ in flagged}
    outside = Counter(_column(row) for row in rows if row.value_number is not None and _side(row.value_number, row))
    return flagged | {_column(row) for row in rows if row.page_number in pages and outside[_column(row)] < 2}


def _is_oddly_written(finding: Finding[LabResult], *, has_commas: bool) -> bool:
    """Whether a scanned number looks as if it had lost or gained a point or a digit."""
    row = finding.row
    value = with_points(row.value or "") if has_commas else fold(row.value or "")
    if row.value_number is None:
        return bool(re.fullmatch(r"\d+:\d+", value) and re.search("[/%]", row.unit or ""))
    is_padded = value.isdigit() and bool(
        re.search(r"(?<![\d.])0\d", row.reference or "") or (row.unit == "%" and not _decimals(row.reference))
    )
    has_odd_marks = not is_padded and re.match(r"0\d|[.,·]|.*[,·](?!\d{3}|\d\d,)", value)
    return bool(has_odd_marks) or _may_lack_point(row) or _touches_stray_digit(finding.value)


def _disagrees(finding: Finding[LabResult], *, has_flags: bool) -> bool:
    """Whether the value, its range and its flag cannot all be right. Some reports flag nothing."""
    row, is_exact = finding.row, finding.value.is_exact
    if row.value_number is None:
        return False
    if row.reference_low is None and row.reference_high is None:
        return not is_exact and bool(re.fullmatch(RANGE, fold(row.reference or "")))
    if row.comparator or row.value_number in (row.reference_low, row.reference_high):
        return False
    side = _side(row.value_number, row)
    # Beside a verdict, the range is a cut-off.
    if row.flag or not side or row.interpretation:
        return row.flag in ("high", "low") and row.flag != side
    if has_flags:
        return not is_exact or _is_far(row.value_number, row)
    # A last 1 may be an arrow.
    is_as_exact_as_range = 0 < _decimals(row.value) <= _decimals(row.reference)
    return not is_exact and len(finding.value) > 1 and finding.value.text.endswith("1") and not is_as_exact_as_range


def _is_vouched_for(row: LabResult) -> bool:
    """Whether a lost or added character would have shown: inside a narrow range, or negative as expected."""
    if row.value_number is None:
        return not row.flag and all(_NEGATIVE.fullmatch(fold(text or "")) for text in (row.value, row.reference))
    is_narrow = bool(row.reference_low and row.reference_high and row.reference_high < 9 * row.reference_low)
    is_inside = not row.comparator and _side(row.value_number, row) is None
    return is_narrow and is_inside and _decimals(row.value) >= _decimals(row.reference)


def _side(number: float, row: LabResult) -> str | None:
    if row.reference_high is not None and number > row.reference_high:
        return "high"
    return "low" if row.reference_low is not None and number < row.reference_low else None


def _is_far(number: float, row: LabResult) -> bool:
    low, high = row.reference_low, row.reference_high
    return (high is not None and number > 4 * high > 0) or (low is not None and 0 < 4 * number < low)


def _may_lack_point(row: LabResult) -> bool:
    number = row.value_number
    if number is None or row.comparator or re.search("[.,]", fold(row.value or "")):
        return False
    if _decimals(row.reference) and number > 5 * (row.reference_high or float("inf")):
        return True
    return not row.flag and _is_far(number, row) and _side(number / 10, row) is None


def _decimals(printed: str | None) -> int:
    return max(map(len, re.findall(r"(?:\.|,(?!\d{3}))(\d+)", fold(printed or ""))), default=0)
