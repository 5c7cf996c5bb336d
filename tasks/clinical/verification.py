"""Has values read again, and decides each row's confidence and status."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from chartlake.records.clinical import ClinicalRow, Diagnosis, Field, LabResult, Medication, RowStatus
from chartlake.records.page import Crop, PageReading, SecondReader
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical import acceptance
from chartlake.tasks.clinical.evidence import Evidence
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.labs.grammar import IS_VALUE, number_of
from chartlake.tasks.clinical.second_reading import ask
from chartlake.tasks.clinical.text import Text, fold, squash

_SURE_IF_VOUCHED_FOR = 0.99
_SURE_FOR_A_DETAIL = 0.9
_SURE_FOR_A_KNOWN_NAME = 0.6
_NEVER_SURE_ALONE = 2.0
_DIGIT_OR_SIGN = re.compile(r"[\d+±-]")
_LOOK_ALIKE_IN_ID = re.compile(r"(?<=\d)[OoIl]|[OoIl](?=\d)|(?<!\d)[01](?=[A-Za-z])")


@dataclass(frozen=True, slots=True)
class _Case:
    """A finding, with the evidence for its value and for its name."""

    finding: Finding[ClinicalRow]
    value: Evidence
    name: Evidence

    def is_vetoed(self, reasons: Sequence[Reason]) -> bool:
        return acceptance.is_vetoed(self.finding.row, reasons)


def verify(findings: Sequence[Finding[ClinicalRow]], second_reader: SecondReader, threshold: float) -> None:
    """Sets confidence, status and reasons of each finding's row."""
    cases = [_open(finding) for finding in findings]
    # A row that goes to review anyway is not worth the time of a second reading.
    hopeful = [case for case in cases if not case.is_vetoed(case.finding.doubts)]
    for variant in (0, 1):
        unsure = [
            evidence for case in hopeful for evidence in (case.value, case.name) if evidence.is_worth_reading_again
        ]
        rereadings = ask([(evidence.text, evidence.name) for evidence in unsure], second_reader, variant)
        for evidence, rereading in zip(unsure, rereadings, strict=True):
            evidence.rereadings.append(rereading)
    pages = {page.page_number: page for case in cases for page in _pages_of(case.finding.value)}
    poorness = {number: _poorness(page) for number, page in pages.items()}
    for case in cases:
        _decide(case, poorness.get(case.finding.row.page_number, 0.0), threshold)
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
    is_scanned_id = isinstance(row, Field) and finding.is_key and not finding.value.is_exact
    if is_scanned_id and _LOOK_ALIKE_IN_ID.search(finding.value.text):
        finding.doubts.append(Reason.LOOK_ALIKE)
    # A lone dash is told by its shape, and cannot be read again.
    vouched = _SURE_FOR_A_DETAIL if finding.value.text == "-" else _SURE_IF_VOUCHED_FOR
    sure_alone = _SURE_FOR_A_DETAIL if not finding.is_key else vouched if finding.is_vouched_for else _NEVER_SURE_ALONE
    if _is_restored_number(finding.value):
        sure_alone = _NEVER_SURE_ALONE
    # A code's words are checked against its title later, and a name that was mended no longer matches its crop.
    is_checked = isinstance(row, LabResult | Medication) and row.name == row.raw_name
    name = Evidence(
        finding.name if is_checked else Text(), _SURE_FOR_A_KNOWN_NAME if finding.is_name_known else _SURE_FOR_A_DETAIL
    )
    return _Case(finding, Evidence(finding.value, sure_alone, finding.is_key, finding.name), name)


def _is_restored_number(value: Text) -> bool:
    """Restoring can erase a point or a sign, or make one of a speck. A second reading sees the file's own pixels."""
    return any(page.is_restored for page in _pages_of(value)) and bool(_DIGIT_OR_SIGN.search(value.text))


def _decide(case: _Case, poorness: float, threshold: float) -> None:
    finding, row, weights = case.finding, case.finding.row, acceptance.shipped_weights()
    doubts = list(dict.fromkeys(finding.doubts))
    reasons = doubts if case.is_vetoed(doubts) else list(dict.fromkeys([*doubts, *_reading_doubts(case)]))
    row.features = dict.fromkeys(reasons, 1.0) | (_evidence(case, poorness) if finding.is_key else {})
    confidence = acceptance.confidence_of(row.features, weights) if finding.value else 0.0
    if is_vetoed := case.is_vetoed(reasons):
        confidence = min(confidence, acceptance.MOST_WITH_A_VETO)
    row.confidence = round(confidence, 4)
    if row.confidence >= threshold and not is_vetoed:
        row.status, row.reason_codes, row.reasons = RowStatus.ACCEPTED, [], []
        return
    reasons = reasons or [acceptance.weightiest_reason(row.features, weights)]
    row.status, row.reason_codes, row.reasons = RowStatus.REVIEW, list(reasons), [reason.english for reason in reasons]
    if isinstance(row, Diagnosis) and row.printed_code and not doubts:
        row.ambiguous_code_only = _hinges_on_look_alikes(case.value)


def _reading_doubts(case: _Case) -> list[Reason]:
    doubts = [] if case.name.is_sure else [Reason.UNSURE_NAME]
    if not case.value.is_sure:
        doubts.insert(0, Reason.SECOND_READING_DIFFERS if case.value.is_contradicted else Reason.UNSURE_CHARACTER)
    return doubts


def _evidence(case: _Case, poorness: float) -> dict[str, float]:
    """A key field's values of `acceptance.EVIDENCE`."""
    is_scanned = not case.finding.value.is_exact
    is_unknown = isinstance(case.finding.row, LabResult | Medication) and not case.finding.is_name_known
    features = {
        "scanned": float(is_scanned),
        "weak_character": _weakness(case.value.score),
        "poor_page": poorness * is_scanned,
        "weak_character_in_name": _weakness(case.name.score) if case.name.text else 0.0,
        "name_not_in_vocabulary": float(is_unknown),
        "scanned_name_not_in_vocabulary": float(is_unknown and is_scanned),
    }
    return {name: round(value, 3) for name, value in features.items() if value}


def _weakness(score: float) -> float:
    """0 for a score of 0.9999 or more, and a quarter more for each nine fewer."""
    return 1 + math.log10(max(1 - score, 1e-4)) / 4


def _pages_of(text: Text) -> list[PageReading]:
    return [origin.source.page for origin in text.origins]


def _poorness(page: PageReading) -> float:
    """1 where a tenth of the page's characters, or more, are unsure."""
    confidences = [sure for line in page.lines for sure in line.char_confidences]
    return min(10 * sum(sure < _SURE_FOR_A_DETAIL for sure in confidences) / max(len(confidences), 1), 1.0)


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
