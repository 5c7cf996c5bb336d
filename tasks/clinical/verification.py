"""Decides each row's confidence and status from its characters, second readings, and the doubts of extraction."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from chartlake.records.clinical import ClinicalRow, Diagnosis, Field, LabResult, Medication, RowStatus
from chartlake.records.page import Crop, SecondReader
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.evidence import Evidence, calibrated
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.labs.grammar import IS_VALUE, number_of
from chartlake.tasks.clinical.second_reading import ask
from chartlake.tasks.clinical.text import Text, fold, squash

_SURE_IF_VOUCHED_FOR = 0.99
_SURE_FOR_A_DETAIL = 0.9
_SURE_FOR_A_KNOWN_NAME = 0.6
_NEVER_SURE_ALONE = 2.0
_MOST_WITH_A_DOUBT = 0.5
_LOOK_ALIKE_IN_ID = re.compile(r"(?<=\d)[OoIl]|[OoIl](?=\d)|(?<!\d)[01](?=[A-Za-z])")


@dataclass(frozen=True, slots=True)
class _Case:
    """A finding, with the evidence for its value and for its name."""

    finding: Finding[ClinicalRow]
    value: Evidence
    name: Evidence


def verify(findings: Sequence[Finding[ClinicalRow]], second_reader: SecondReader) -> None:
    """Sets confidence, status and reasons of each finding's row."""
    cases = [_open(finding) for finding in findings]
    # A row that goes to review anyway is not worth the time of a second reading.
    hopeful = [case for case in cases if not case.finding.doubts]
    for variant in (0, 1):
        unsure = [
            evidence for case in hopeful for evidence in (case.value, case.name) if evidence.is_worth_reading_again
        ]
        rereadings = ask([(evidence.text, evidence.name) for evidence in unsure], second_reader, variant)
        for evidence, rereading in zip(unsure, rereadings, strict=True):
            evidence.rereadings.append(rereading)
    for case in cases:
        _decide(case)
    _offer_values(
        [
            finding.row
            for finding in findings
            if not finding.value and finding.name and finding.row.bbox != finding.name.box
        ],
        second_reader,
    )


def _open(finding: Finding[ClinicalRow]) -> _Case:
    row = finding.row
    if (
        isinstance(row, Field)
        and finding.is_key
        and not finding.value.is_exact
        and _LOOK_ALIKE_IN_ID.search(finding.value.text)
    ):
        finding.doubts.append(Reason.LOOK_ALIKE)
    # A lone dash is told by its shape, and cannot be read again.
    vouched = _SURE_FOR_A_DETAIL if finding.value.text == "-" else _SURE_IF_VOUCHED_FOR
    sure_alone = _SURE_FOR_A_DETAIL if not finding.is_key else vouched if finding.is_vouched_for else _NEVER_SURE_ALONE
    # A code's words are checked against its title later, and a name that was mended no longer matches its crop.
    is_checked = isinstance(row, LabResult | Medication) and row.name == row.raw_name
    name = Evidence(
        finding.name if is_checked else Text(), _SURE_FOR_A_KNOWN_NAME if finding.is_name_known else _SURE_FOR_A_DETAIL
    )
    return _Case(finding, Evidence(finding.value, sure_alone, finding.is_key, finding.name), name)


def _decide(case: _Case) -> None:
    finding, row = case.finding, case.finding.row
    doubts = list(dict.fromkeys(finding.doubts))
    if not doubts and not case.name.is_sure and case.value.is_sure:
        doubts.append(Reason.UNSURE_NAME)
    reasons = doubts or ([] if case.value.is_sure else [_why_unsure(case.value)])
    row.reason_codes, row.reasons = list(reasons), [reason.english for reason in reasons]
    row.status = RowStatus.REVIEW if row.reasons else RowStatus.ACCEPTED
    if isinstance(row, Diagnosis) and row.printed_code and row.reasons and not doubts:
        row.ambiguous_code_only = _hinges_on_look_alikes(case.value)
    confidence = 0.0 if not finding.value else 1.0 if finding.value.is_exact else calibrated(case.value.score)
    row.confidence = round(min(confidence, _MOST_WITH_A_DOUBT) if doubts else confidence, 4)


def _why_unsure(evidence: Evidence) -> Reason:
    return Reason.SECOND_READING_DIFFERS if evidence.is_contradicted else Reason.UNSURE_CHARACTER


def _hinges_on_look_alikes(evidence: Evidence) -> bool:
    characters = squash(evidence.text.text)
    confidences = evidence.text.confidences() or [1.0] * len(characters)
    others = [sure for character, sure in zip(characters, confidences, strict=False) if character not in "1Il0O"]
    is_alike = bool(evidence.rereadings) and all(
        rereading.agrees_but_for_look_alikes for rereading in evidence.rereadings
    )
    return is_alike and min(others, default=1.0) >= _SURE_FOR_A_DETAIL


def _offer_values(rows: Sequence[ClinicalRow], second_reader: SecondReader) -> None:
    """Reads the place where a result should be. What only one reader saw stays in review."""
    results = [(row, row.bbox) for row in rows if isinstance(row, LabResult) and row.bbox]
    lines = second_reader([Crop(page_number=row.page_number, bbox=box) for row, box in results]) if results else []
    for (row, _), line in zip(results, lines, strict=True):
        match = (
            IS_VALUE.fullmatch(fold(line.text).strip())
            if line and min(line.char_confidences, default=1) > 0.7
            else None
        )
        if match:
            row.value, row.value_number = squash(match["value"]), number_of(match["value"])
