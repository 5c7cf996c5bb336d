"""Rows of `mentions`, made from findings that are no current facts."""

from chartlake.records.clinical import (
    Assertion,
    ClinicalRow,
    Diagnosis,
    Field,
    LabResult,
    Medication,
    Mention,
    MentionKind,
)
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.text import Text

KINDS: dict[type[ClinicalRow], MentionKind] = {
    LabResult: MentionKind.LAB_RESULT,
    Medication: MentionKind.MEDICATION,
    Diagnosis: MentionKind.DIAGNOSIS,
    Field: MentionKind.IDENTIFIER,
}


def mention_of(finding: Finding[ClinicalRow], part: int) -> Mention:
    text = finding.whole or Text.join([finding.name, finding.value], " ")
    return mention(text, KINDS[type(finding.row)], finding.assertion or Assertion.UNEXPLAINED, part)


def mention(text: Text, kind: MentionKind, assertion: Assertion, part: int) -> Mention:
    return Mention(
        part=part, page_number=text.page_number, bbox=text.box, kind=kind, assertion=assertion, text=text.printed
    )
