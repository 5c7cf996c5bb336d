"""Finds what a page says of each result's specimen: in its row or sentence, in a heading, or in the specimen field."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from chartlake.records.clinical import LabResult
from chartlake.tasks.clinical.fields import Marks
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.page_text import PageText, TextRow
from chartlake.tasks.clinical.standards.results import standardise_result
from chartlake.tasks.clinical.standards.specimens import (
    BLOOD,
    KINDS_OF_BLOOD,
    Cue,
    CueKind,
    find_cues,
    named_specimen,
    sole_cue,
)
from chartlake.tasks.clinical.text import Text
from chartlake.tasks.clinical.vocabulary import Topic, Vocabulary, pattern_of

Result = Finding[LabResult]

_FIELD = re.compile(rf"{pattern_of('specimen_label')}(?P<value>[^\t:]{{1,32}})", re.IGNORECASE)
_EXAMINED = re.compile(pattern_of("specimen_examined"), re.IGNORECASE)
_COLLECTION = re.compile(pattern_of("specimen_collection"), re.IGNORECASE)
_DISMISSED = re.compile(pattern_of("specimen_dismissed"), re.IGNORECASE)
_LONGEST_HEADING = 64
_REACH = 3
"""How many results away a neighbour in a table may be."""


def standardise_results(
    findings: Sequence[Result], pages: Sequence[PageText], marks: Marks, vocabulary: Vocabulary
) -> None:
    """Sets the derived columns of the results of one part of a document."""
    above = _cues_above(findings, pages, marks)
    named: tuple[str, str] | None = None
    for finding in findings:
        if finding.lead is None:
            own = sole_cue([cue for cue, _ in find_cues(finding.whole.text.replace(finding.name.text, " ", 1))])
        else:
            own = _cue_in_sentence(finding.lead, named)
            if (specimen := named_specimen(finding.row.name)) is not None:
                named = finding.name.text, specimen
        standardise_result(finding.row, vocabulary, own or above.get(id(finding)))
    in_tables = (finding.row for finding in findings if finding.lead is None)
    for _, rows in groupby(in_tables, lambda row: row.page_number):
        for row, cue in list(_cues_of_neighbours(list(rows))):
            standardise_result(row, vocabulary, cue)


def _cue_in_sentence(lead: str, named: tuple[str, str] | None) -> Cue | None:
    """`named` is the last result whose name gave a specimen, as in `CSF protein 80 mg/dL, glucose 40 mg/dL`."""
    cues = [
        (cue, end) for cue, end in find_cues(lead) if cue.kind is not CueKind.SPECIMEN or _EXAMINED.match(lead, end)
    ]
    if not cues:
        return Cue(named[1], CueKind.NEARBY) if named and named[0] in lead and named[1] not in KINDS_OF_BLOOD else None
    cue, end = cues[-1]
    if _DISMISSED.match(lead, end):
        return None
    if ";" not in lead[end:] or cue.kind is CueKind.ROUTINE:
        return cue
    return Cue(BLOOD) if cue.specimen in KINDS_OF_BLOOD else cue._replace(kind=CueKind.NEARBY)


def _cues_above(findings: Sequence[Result], pages: Sequence[PageText], marks: Marks) -> dict[int, Cue | None]:
    """By the finding's `id`: the cue of the last heading or specimen field above it."""
    if not findings:
        return {}
    by_line: dict[int, list[Result]] = {}
    for finding in findings:
        for line in _lines(finding.value or finding.name)[:1]:
            by_line.setdefault(line, []).append(finding)
    taken = {line for finding in findings for text in (finding.whole, finding.name) for line in _lines(text)}
    cues: dict[int, Cue | None] = {}
    heading: Cue | None = None
    field: Cue | None = None
    for page in pages:
        free = [row for row in page.rows if taken.isdisjoint(_lines(row.text))]
        fields = {row: named for row in free if (named := _field_in(row))}
        if fields or not _goes_on(page, by_line):
            # A page's one specimen may be printed at its foot.
            heading, field = None, sole_cue([cue for named in fields.values() for cue in named])
        headings = {row: named for row in free if (named := _heading_in(row))}
        for row in page.rows:
            if row in fields:
                field = sole_cue(fields[row])
                is_narrower = heading is not None and heading.specimen in KINDS_OF_BLOOD and field == Cue(BLOOD)
                heading = heading if is_narrower else None
            elif row in headings:
                heading = sole_cue(headings[row])
                field = field if heading or not any(cue.specimen for cue in headings[row]) else None
            elif any(mark.label.topic not in (None, Topic.TESTS) for mark in marks[row]):
                heading = None
            is_repeat = (
                heading and field and heading.specimen in (field.specimen, BLOOD) and field.specimen in KINDS_OF_BLOOD
            )
            for line in _lines(row.text):
                cues.update(dict.fromkeys(map(id, by_line.get(line, ())), field if is_repeat else heading or field))
    return cues


def _lines(text: Text) -> list[int]:
    return list(dict.fromkeys(id(origin.source.line) for origin in text.origins))


def _goes_on(page: PageText, by_line: dict[int, list[Result]]) -> bool:
    """Whether the page's first result is in a table, which may have begun on the page before."""
    results = (finding for row in page.rows for line in _lines(row.text) for finding in by_line.get(line, ()))
    return next((finding.lead is None for finding in results), False)


def _field_in(row: TextRow) -> list[Cue]:
    values = (match["value"] for match in _FIELD.finditer(row.text.text))
    return [Cue(cue.specimen) for value in values for cue, _ in find_cues(value.strip()) if cue.specimen]


def _heading_in(row: TextRow) -> list[Cue]:
    """The panels that the row's short cells name. A specimen counts if it stands alone or is said to be examined."""
    cues = []
    for text in (cell.text.text for cell in row.cells if len(cell.text) <= _LONGEST_HEADING):
        found, is_short = find_cues(text), len(_COLLECTION.sub(" ", text).split()) < 3
        is_heading = any(
            cue.kind is not CueKind.SPECIMEN
            or _EXAMINED.match(text, end)
            or (is_short and not _COLLECTION.sub("", text[end:]).strip())
            for cue, end in found
        )
        # In `Electrolytes, urine` and `CSF lipid profile`, the specimen's own word decides.
        specimens = [cue for cue, _ in found if cue.kind is CueKind.SPECIMEN and cue.specimen != BLOOD]
        cues += (specimens or [cue for cue, _ in found]) if is_heading else []
    return cues


def _cues_of_neighbours(rows: Sequence[LabResult]) -> Iterator[tuple[LabResult, Cue]]:
    """For each result without a specimen: the one that most results around it have."""
    for index, row in enumerate(rows):
        if row.specimen is None:
            near = [other.specimen for other in rows[max(index - _REACH, 0) : index + _REACH + 1] if other.specimen]
            others = {specimen for specimen in near if specimen not in KINDS_OF_BLOOD}
            if len(others) == 1 and (row.value_number is None or not any(each in KINDS_OF_BLOOD for each in near)):
                yield row, Cue(others.pop(), CueKind.NEARBY)
            elif near and not others and row.standard_name:
                yield row, Cue(BLOOD, CueKind.NEARBY)
