"""Rules on what a record says. A breach sends the row, or the page, to review."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from typing import Any

from chartlake.records.clinical import DocType, RowStatus
from chartlake.records.ledger import Severity
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.identity import EARLIER_AND_LATER, is_resident_id
from chartlake.tasks.clinical.plausibility import implausible_dose, implausible_lab
from chartlake.tasks.quality.facts import OLDEST_AGE, Facts, Part, years_of
from chartlake.tasks.quality.rule import PRESENT, Derivation, Rule, all_true, is_among, is_null, warning
from chartlake.tasks.quality.site_file import SiteRules

_DATES = tuple(dict.fromkeys(name for pair in EARLIER_AND_LATER for name in pair))
_EARLIEST_DATE = date(1880, 1, 1)
_ACCEPTED = {"status": (RowStatus.ACCEPTED.value,)}
_REQUIRED_ROWS = {
    DocType.LAB_REPORT: ("lab_results", "test result"),
    DocType.PRESCRIPTION: ("medications", "medication"),
    DocType.DISCHARGE_SUMMARY: ("diagnoses", "diagnosis"),
    DocType.FRONT_SHEET: ("diagnoses", "diagnosis"),
}


def content_rules(site: SiteRules) -> Iterator[Rule]:
    yield from _page_rules(site.required_fields)
    yield from _field_rules(site.thresholds.patient_id_pattern)
    yield from _value_rules()


def _page_rules(required: Mapping[str, Sequence[str]]) -> Iterator[Rule]:
    def missing_fields(row: Any, facts: Facts) -> str | None:
        part = facts.parts[row.part]
        missing = [name for name in required.get(row.doc_type, ()) if name not in part.field_names]
        return f"not found in this document: {', '.join(missing)}" if missing and _opens(row, part) else None

    def missing_rows(row: Any, facts: Facts) -> str | None:
        part = facts.parts[row.part]
        if row.doc_type not in _REQUIRED_ROWS or not _opens(row, part):
            return None
        table, noun = _REQUIRED_ROWS[row.doc_type]
        return None if part.row_counts[table] else f"no {noun} was found, though this type of document has one"

    columns = ("part", "page_number", "doc_type")
    yield Rule(
        table="pages",
        name="required_fields",
        severity=Severity.NOTICE,
        description="A document has the form fields that its type requires. Its first page stands for it.",
        columns=columns,
        **_no_complaint(missing_fields=missing_fields),
    )
    yield warning(
        "pages",
        "required_content",
        "A lab report has a result, a prescription an order, and a discharge summary or front sheet a diagnosis.",
        "",
        columns=columns,
        **_no_complaint(missing_content=missing_rows),
    )


def _opens(page: Any, part: Part) -> bool:
    return bool(page.page_number == part.first_page)


def _no_complaint(**derived: Derivation) -> dict[str, Any]:
    """Returns the parts of a rule whose derived column holds the reason for a bad row, and null for a good one."""
    [complaint] = derived.values()
    return is_null(**derived) | {"detail": complaint}


def _matching_whole(pattern: str) -> str:
    """Returns a pattern that is found only in a text that `pattern` matches whole."""
    rest = re.sub(r"\A(?:\(\?[aimsux]+\))+", "", pattern)
    flags = pattern.removesuffix(rest)
    end_of_comment = "\n" if "x" in flags else ""
    # A lookahead makes pandas use Python's engine. In Arrow's, \w and \d match ASCII alone.
    return rf"{flags}\A(?=(?:{rest}{end_of_comment})\Z)"


def _field_rules(patient_id_pattern: str) -> Iterator[Rule]:
    yield warning(
        "fields",
        "patient_id_format",
        "A patient id has the expected form.",
        "the patient id does not have the expected form",
        code=Reason.UNUSUAL_VALUE,
        where={"name": ("patient_id",), "value": PRESENT},
        columns=("value",),
        expectation="expect_column_values_to_match_regex",
        arguments={"column": "value", "regex": _matching_whole(patient_id_pattern)},
    )
    yield warning(
        "fields",
        "resident_id_checksum",
        "An 18-character resident id has the right check digit.",
        "the check digit of the resident id is wrong",
        code=Reason.FAILED_CHECKSUM,
        where={"name": ("resident_id",), "value": PRESENT},
        columns=("value",),
        **is_among([True], has_right_check_digit=lambda row, _: len(row.value) != 18 or is_resident_id(row.value)),
        repeats_a_stage=True,
    )
    yield warning(
        "fields",
        "sex_and_age",
        f"Sex is male or female, and age is from 0 to {OLDEST_AGE} years.",
        "this is not a possible sex or age",
        code=Reason.IMPLAUSIBLE,
        where={"name": ("sex", "age"), "value": PRESENT},
        columns=("name", "value"),
        **all_true(
            is_known_sex=lambda row, _: row.name != "sex" or row.value in ("male", "female"),
            is_possible_age=lambda row, _: row.name != "age" or years_of(row.value) is not None,
        ),
    )
    dates = {"where": {"name": _DATES, "value": PRESENT}, "columns": ("part", "name", "value"), "repeats_a_stage": True}
    yield warning(
        "fields",
        "possible_date",
        f"A date exists, and lies between {_EARLIEST_DATE.year} and a year after the reading.",
        "the date does not exist, or is far in the past or the future",
        code=Reason.IMPLAUSIBLE,
        **all_true(
            is_real_day=lambda row, _: _day(row.value) is not None,
            is_not_too_early=lambda row, _: (_day(row.value) or date.max) >= _EARLIEST_DATE,
            is_not_too_late=lambda row, facts: (_day(row.value) or date.min) <= _latest_day(facts),
        ),
        **dates,
    )
    yield warning(
        "fields",
        "date_order",
        "Birth comes before care, admission before discharge, and a sample or examination before its report.",
        "",
        code=Reason.CONFLICT,
        **_no_complaint(date_conflict=_out_of_order),
        **dates,
    )


def _day(value: str) -> date | None:
    try:
        return date.fromisoformat(value[:10])
    except ValueError:
        return None


def _latest_day(facts: Facts) -> date:
    return facts.read_at.date() + timedelta(days=366) if facts.read_at else date.max


def _out_of_order(row: Any, facts: Facts) -> str | None:
    """A report can list several samples, so two fields clash only when no choice of their dates is in order."""
    part = facts.parts[row.part]

    def days(name: str) -> list[date]:
        values = [*part.accepted[name], row.value] if name == row.name else part.accepted[name]
        return [day for value in values if (day := _day(value))]

    for earlier, later in EARLIER_AND_LATER:
        if row.name in (earlier, later) and days(earlier) and days(later) and max(days(later)) < min(days(earlier)):
            return f"the {later} is before the {earlier}".replace("_", " ")
    return None


def _value_rules() -> Iterator[Rule]:
    for table in ("fields", "lab_results"):
        yield warning(
            table,
            "accepted_has_value",
            "An accepted row has a value.",
            "the value could not be read",
            code=Reason.UNREAD,
            where=_ACCEPTED,
            columns=("value",),
            expectation="expect_column_values_to_not_be_null",
            arguments={"column": "value"},
        )
    yield warning(
        "lab_results",
        "reference_in_order",
        "A reference range does not end below its start.",
        "the reference range ends below its start",
        code=Reason.RANGE_DISAGREES,
        where={"reference_low": PRESENT, "reference_high": PRESENT},
        columns=("reference_low", "reference_high"),
        expectation="expect_column_pair_values_a_to_be_greater_than_b",
        arguments={"column_A": "reference_high", "column_B": "reference_low", "or_equal": True},
    )
    yield warning(
        "lab_results",
        "plausible_value",
        "A value is possible for its test and unit.",
        "",
        code=Reason.IMPLAUSIBLE,
        columns=("name", "value", "unit"),
        repeats_a_stage=True,
        **_no_complaint(
            implausibility=lambda row, facts: implausible_lab(row.name, row.value, row.unit, facts.vocabulary)
        ),
    )
    yield warning(
        "medications",
        "plausible_dose",
        "A dose, and the day's total, are possible for the drug.",
        "",
        code=Reason.IMPLAUSIBLE,
        columns=("name", "dose", "frequency"),
        repeats_a_stage=True,
        **_no_complaint(
            implausibility=lambda row, facts: implausible_dose(row.name, row.dose, row.frequency, facts.vocabulary)
        ),
    )
