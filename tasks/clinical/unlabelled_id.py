"""The patient's number, where it stands under a label that no vocabulary has."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from chartlake.records.clinical import Field
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.field_values import read_value
from chartlake.tasks.clinical.fields import Marks, field_finding
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.page_text import PageText
from chartlake.tasks.clinical.text import HAN
from chartlake.tasks.clinical.vocabulary import pattern_of

_SAYS_ITSELF = re.compile(r"\b(?=(?:MRN|UHID)-?\d{4})")
_OF_A_RECORD = r"(?i:file|folder|docket|chart|record|card|account|acct|patient)"
_SOME_NUMBER = re.compile(
    rf"(?:(?<![A-Za-z])(?:(?i:no|number|id|ref)|{_OF_A_RECORD})\b\.? ?#?|#|(?<=[{HAN}])号码?)"
    r"[ :\t]{0,4}(?=[A-Za-z/.-]{0,8} ?\d)(?!(?i:no|number|id|ref)\b)"
    rf"|(?:(?<=[A-Za-z{HAN}]):|\b[A-Z]{{3,4}}\b)[ \t]{{0,4}}(?=[A-Z]{{0,3}}(?:\d{{6}}|\d{{3,4}} \d{{3}} \d{{3}}))"
)
_SAYS_RECORD = re.compile(rf"{_OF_A_RECORD}|MRN|UHID|病|患|档案")
_ANOTHERS = re.compile(pattern_of("another_number"), re.IGNORECASE)
_OF_THE_PATIENT = ("patient_name", "birth_date", "sex", "age")
_NEAR = 0.05
"""In page heights, from a field of the patient."""
_SHORTEST = 5


def find_unlabelled_id(page: PageText, fields: Sequence[Finding[Field]], marks: Marks) -> list[Finding[Field]]:
    """At most one, and for review: a wrong id would file the record under another patient."""
    numbers = list(_numbers(page, fields, marks))
    accounts = (
        Finding(replace(finding.row, name="patient_id"), finding.value, is_key=True)
        for finding in fields
        if finding.row.name == "encounter_id"
    )
    candidates = [
        *(finding for label, finding in numbers if _SAYS_RECORD.search(label)),
        *accounts,
        *(finding for _, finding in numbers),
    ]
    for finding in candidates[:1]:
        finding.row.id_kind = "other"
        finding.doubts.append(Reason.UNCLEAR_PLACE)
    return candidates[:1]


def _numbers(page: PageText, fields: Sequence[Finding[Field]], marks: Marks) -> Iterator[tuple[str, Finding[Field]]]:
    """The numbers near the patient's fields, each with its label."""
    own = [finding.row for finding in fields if finding.row.page_number == page.page_number]
    heights = [row.bbox[1] for row in own if row.bbox and row.name in _OF_THE_PATIENT][:8]
    taken = {row.value for row in own}
    for row in page.rows:
        text = row.text.text
        is_near = any(abs(row.y - y) < _NEAR for y in heights) or (not heights and row.y < 0.3)
        matches = [*_SAYS_ITSELF.finditer(text), *(_SOME_NUMBER.finditer(text) if is_near else ())]
        for match in matches if row not in page.taken else ():
            is_labelled = any(mark.start <= match.start() < mark.end for mark in marks[row]) and match[0]
            label = text[max(match.start() - 24, 0) : match.start()].split("\t")[-1]
            value = read_value("patient_id", row.text[match.end() : match.end() + 40])
            is_free = not is_labelled and not (match[0] and _ANOTHERS.search(label))
            if value and is_free and len(value.value) >= _SHORTEST and value.value not in taken:
                yield label[-12:] + (match[0] or value.value), field_finding("patient_id", value)
