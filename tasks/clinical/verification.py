"""Decides each row's confidence and status from its characters, a second reading, and the doubts of extraction."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from chartlake.records.clinical import ClinicalRow, Diagnosis, Field, RowStatus
from chartlake.records.page import SecondReader
from tasks.clinical.finding import Finding
from tasks.clinical.second_reading import Opinion, ask
from tasks.clinical.text import Text

_SURE = 0.99
"""A value whose weakest character is this sure needs no second reading, if something else vouches for it."""
_SURE_ENOUGH_FOR_A_DETAIL = 0.9
"""The same for what is not a key field."""
_SURE_WITH_AGREEMENT = 0.8
_HOPELESS = 0.4
_READABLE_NAME = 0.75
_LONG_TEXT = 16
_MOST_WITH_A_DOUBT = 0.6
_LOOK_ALIKE_IN_ID = re.compile(r"(?<=\d)[OoIl]|[OoIl](?=\d)")

_DIFFERS = "a second reading differs"
_UNSURE = "a character is not sure"


@dataclass(slots=True)
class _Case:
    finding: Finding[ClinicalRow]
    weakest: float | None
    """None when the engine gives no confidences."""
    opinions: list[Opinion] = field(default_factory=list)

    @property
    def agreeing(self) -> list[float]:
        return [opinion.confidence for opinion in self.opinions if opinion.agrees]

    @property
    def is_contradicted(self) -> bool:
        return any(not opinion.agrees and opinion.confidence > _HOPELESS for opinion in self.opinions)

    @property
    def is_sure(self) -> bool:
        finding = self.finding
        if finding.value.is_exact:
            return True
        if self.is_contradicted:
            return False
        if self.weakest is None:
            return max(self.agreeing, default=0) >= _SURE_WITH_AGREEMENT
        if not finding.is_key:
            return self.weakest >= _SURE_ENOUGH_FOR_A_DETAIL or bool(self.agreeing)
        if finding.is_vouched_for and self.weakest >= _SURE:
            return True
        readings = sorted([self.weakest, *self.agreeing], reverse=True)
        return len(readings) > 1 and readings[1] >= _SURE_WITH_AGREEMENT and readings[0] >= 0.95


def verify(findings: Sequence[Finding[ClinicalRow]], second_reader: SecondReader) -> None:
    """Sets confidence, status and reasons of each finding's row."""
    cases = [_Case(finding, _weakest(finding)) for finding in findings]
    for variant in (0, 1):
        open_cases = [case for case in cases if _is_worth_reading(case)]
        values = [(case.finding.value, Text.join(case.finding.context)) for case in open_cases]
        for case, opinion in zip(open_cases, ask(values, second_reader, variant), strict=True):
            case.opinions.append(opinion)
    for case in cases:
        _decide(case)


def _weakest(finding: Finding[ClinicalRow]) -> float | None:
    confidences = finding.value.confidences()
    if not confidences:
        return None
    # One faint comma should not condemn a paragraph, so a long text is judged by its weakest twentieth.
    return sorted(confidences)[0 if finding.is_key else len(confidences) // 20]


def _is_worth_reading(case: _Case) -> bool:
    finding = case.finding
    if not finding.value or finding.doubts or case.is_sure or case.is_contradicted:
        return False
    if case.weakest is None:
        return not (case.opinions and finding.value.runs()[0].source.is_laid_out)
    return case.weakest >= _HOPELESS and (finding.is_key or (len(finding.value) <= _LONG_TEXT and not case.opinions))


def _decide(case: _Case) -> None:
    finding, row = case.finding, case.finding.row
    reasons = list(finding.doubts)
    for text in finding.context:
        confidences = text.confidences()
        if confidences and sum(confidences) / len(confidences) < _READABLE_NAME:
            reasons.append("the name beside the value is hard to read")
    is_id = isinstance(row, Field) and finding.is_key
    if is_id and not finding.value.is_exact and _LOOK_ALIKE_IN_ID.search(finding.value.text):
        reasons.append("a letter of the id could be a digit")
    has_doubts = bool(reasons)
    if finding.value and not case.is_sure and (case.opinions or not finding.doubts):
        reasons.append(_why_unsure(case))
    if isinstance(row, Diagnosis) and row.printed_code and reasons and not has_doubts:
        row.ambiguous_code_only = _hinges_on_look_alikes(case)
    row.reasons = list(dict.fromkeys(reasons))
    row.status = RowStatus.REVIEW if reasons else RowStatus.ACCEPTED
    confidence = _confidence(case) if finding.value else 0.0
    row.confidence = round(min(confidence, _MOST_WITH_A_DOUBT) if has_doubts else confidence, 4)


def _why_unsure(case: _Case) -> str:
    if case.is_contradicted:
        return _DIFFERS
    if case.weakest is None:
        return "the engine gives no confidences, and no second reading confirms the value"
    return _UNSURE if case.agreeing or not case.opinions else "no second reading confirms the value"


def _hinges_on_look_alikes(case: _Case) -> bool:
    value = case.finding.value
    characters = [character for character in value.text if not character.isspace()]
    confidences = value.confidences() or [0.0] * len(characters)
    others = [sure for character, sure in zip(characters, confidences, strict=False) if character not in "1Il0O"]
    is_alike = bool(case.opinions) and all(opinion.agrees_but_for_look_alikes for opinion in case.opinions)
    return is_alike and min(others, default=1.0) >= _SURE_WITH_AGREEMENT


def _confidence(case: _Case) -> float:
    if case.finding.value.is_exact:
        return 1.0
    doubt = math.prod(1 - sure for sure in (case.weakest or 0.5, *case.agreeing))
    return 0.5 * (case.weakest or 0.5) if case.is_contradicted else 1 - doubt
