"""The order of extraction's steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from chartlake.errors import ErrorCode
from chartlake.records.clinical import (
    ClinicalContent,
    ClinicalRow,
    Diagnosis,
    DocType,
    Field,
    LabResult,
    Medication,
    Mention,
)
from chartlake.records.page import PageReading, SecondReader
from chartlake.records.structure import Structure
from chartlake.settings.clinical import DEFAULT_THRESHOLD
from chartlake.tasks.clinical import diagnoses, identity, observations
from chartlake.tasks.clinical.dates import puts_day_first
from chartlake.tasks.clinical.fields import Marks, find_fields, find_introduction
from chartlake.tasks.clinical.finding import Finding, RowType
from chartlake.tasks.clinical.labels import find_marks
from chartlake.tasks.clinical.labs import prose as lab_prose
from chartlake.tasks.clinical.labs.result import check_against_ranges
from chartlake.tasks.clinical.labs.table import LabTables
from chartlake.tasks.clinical.leftovers import Accounted, find_leftovers
from chartlake.tasks.clinical.marked import doubt_marked, marked_mentions
from chartlake.tasks.clinical.medications import prose as medication_prose
from chartlake.tasks.clinical.medications.repeats import reconcile
from chartlake.tasks.clinical.medications.table import find_in_tables
from chartlake.tasks.clinical.mentions import mention, mention_of
from chartlake.tasks.clinical.page_text import PageText, lay_out
from chartlake.tasks.clinical.parts import assign_parts, document_type, language_of, read_signals
from chartlake.tasks.clinical.sections import find_sections
from chartlake.tasks.clinical.standards import standardise_results
from chartlake.tasks.clinical.unlabelled_id import find_unlabelled_id
from chartlake.tasks.clinical.verification import verify
from chartlake.tasks.clinical.vocabulary import Vocabulary

_TELLS_REPORTS_APART = ("patient_id", "report_date", "collection_date", "document_date", "visit_date")


@dataclass(slots=True)
class _Found:
    """The findings of one page, or of one part of a bundle."""

    pages: list[PageText] = field(default_factory=list)
    fields: list[Finding[Field]] = field(default_factory=list)
    lab_results: list[Finding[LabResult]] = field(default_factory=list)
    medications: list[Finding[Medication]] = field(default_factory=list)
    diagnoses: list[Finding[Diagnosis]] = field(default_factory=list)

    def add(self, other: "_Found") -> None:
        self.pages += other.pages
        self.fields += other.fields
        self.lab_results += other.lab_results
        self.medications += other.medications
        self.diagnoses += other.diagnoses

    def findings(self) -> list[Finding[ClinicalRow]]:
        return [*self.fields, *self.lab_results, *self.medications, *self.diagnoses]


def extract_clinical(
    readings: Sequence[PageReading],
    structure: Structure,
    second_reader: SecondReader,
    vocabulary: Vocabulary,
    threshold: float = DEFAULT_THRESHOLD,
) -> ClinicalContent:
    """All rows of one document, each with its status. `second_reader` is called at most three times."""
    pages = list(_page_texts(readings, structure))
    marks = {row: find_marks(row, vocabulary) for page in pages for row in page.rows}
    lab_tables = LabTables(vocabulary)
    by_page = {page.page_number: _read_page(page, marks, lab_tables, vocabulary) for page in pages}
    roles = assign_parts(
        {
            number: read_signals(found.pages[0], marks, vocabulary, has_lab_table=_has_lab_table(found))
            for number, found in by_page.items()
        },
        {number: _identity(found) for number, found in by_page.items()},
    )
    parts: dict[tuple[int, str], _Found] = {}
    for number, found in by_page.items():
        parts.setdefault((roles[number].part, roles[number].doc_type), _Found()).add(found)
    mentions: list[Mention] = []
    for (number, doc_type), part in parts.items():
        _read_running_text(part, doc_type, marks, vocabulary)
        doubt_marked(part.findings(), structure.marks)
        mentions += marked_mentions(part.pages, part.findings(), structure.marks, vocabulary, number)
        mentions += _take_mentions(part, number, vocabulary)
        _cross_check(part)
        standardise_results(part.lab_results, part.pages, marks, vocabulary)
        for finding in part.findings():
            finding.row.part = number
    verify([finding for part in parts.values() for finding in part.findings()], second_reader, threshold)

    content = ClinicalContent(
        doc_type=document_type(list(roles.values())), language=language_of(pages), pages=roles, mentions=mentions
    )
    for part in parts.values():
        fields, is_mixed = identity.merge_repeats(part.fields)
        content.fields += fields
        content.lab_results += [finding.row for finding in part.lab_results]
        content.medications += [finding.row for finding in part.medications]
        content.diagnoses += [finding.row for finding in part.diagnoses]
        if is_mixed:
            content.quarantine = ErrorCode.MIXED_PATIENTS
    return content


def _page_texts(readings: Sequence[PageReading], structure: Structure) -> Iterator[PageText]:
    for reading in sorted(readings, key=lambda reading: reading.page_number):
        marks = structure.marks.get(reading.page_number)
        yield lay_out(marks.standing if marks else reading, structure.page_blocks.get(reading.page_number, []))


def _read_page(page: PageText, marks: Marks, lab_tables: LabTables, vocabulary: Vocabulary) -> _Found:
    """Finds what a page's tables and form fields hold.

    Tables go first: the rows that they take are not read again as fields or as running text.
    """
    found = _Found([page])
    found.medications += find_in_tables(page, marks, vocabulary)
    found.diagnoses += diagnoses.find_in_grids(page, marks, vocabulary)
    found.lab_results += lab_tables.read(page, marks)
    found.fields += find_fields(page, marks)
    return found


def _has_lab_table(found: _Found) -> bool:
    """A log of one test over several dates belongs to a clinic's notes."""
    rows = [finding.row for finding in found.lab_results]
    return len({row.name for row in rows}) > 1 or len(rows) == 1 or any(not row.collected for row in rows)


def _identity(found: _Found) -> dict[str, str]:
    rows = [finding.row for finding in reversed(found.fields) if not finding.doubts]
    return {row.name: row.value for row in rows if row.name in _TELLS_REPORTS_APART and row.value}


def _read_running_text(part: _Found, doc_type: str, marks: Marks, vocabulary: Vocabulary) -> None:
    sections = find_sections(part.pages, marks, vocabulary)
    is_commentary = doc_type is DocType.LAB_REPORT and bool(part.lab_results)
    for section in sections:
        part.fields += observations.find_vital_signs(section)
        part.diagnoses += diagnoses.find_in_section(section, vocabulary)
        part.lab_results += lab_prose.find_in_prose(section, vocabulary, is_commentary=is_commentary)
    part.diagnoses = diagnoses.find_other_codes(part.pages, sections, part.diagnoses, vocabulary)
    part.medications += medication_prose.find_in_prose(sections, part.pages, vocabulary, doc_type)
    if doc_type in (DocType.RADIOLOGY_REPORT, DocType.PATHOLOGY_REPORT):
        part.fields += observations.find_report_text(sections)
    labelled = {finding.row.name for finding in part.fields}
    if "patient_id" not in labelled:
        part.fields += find_unlabelled_id(part.pages[0], part.fields, marks)
    if doc_type is not DocType.LAB_REPORT:
        part.fields += [found for found in find_introduction(part.pages[0].rows) if found.row.name not in labelled]
    part.medications = reconcile(part.medications)
    for findings in (part.fields, part.lab_results, part.medications, part.diagnoses):
        findings.sort(key=lambda finding: finding.row.page_number)


def _take_mentions(part: _Found, number: int, vocabulary: Vocabulary) -> list[Mention]:
    """Takes the findings that are no current facts out of the part, and adds what no finding accounts for."""
    mentions = [
        mention_of(finding, number) for finding in part.findings() if finding.assertion or finding.is_partly_read
    ]
    accounted = Accounted(part.findings())
    for page in part.pages:
        mentions += [mention(*leftover, number) for leftover in find_leftovers(page, accounted, vocabulary)]
    part.fields, part.lab_results = _current(part.fields), _current(part.lab_results)
    part.medications, part.diagnoses = _current(part.medications), _current(part.diagnoses)
    return mentions


def _current(findings: list[Finding[RowType]]) -> list[Finding[RowType]]:
    return [finding for finding in findings if not finding.assertion]


def _cross_check(part: _Found) -> None:
    identity.settle_date_order(part.fields, puts_day_first(row.text.text for page in part.pages for row in page.rows))
    identity.cross_check(part.fields)
    sex = next((finding.row.value for finding in part.fields if finding.row.name == "sex" and not finding.doubts), None)
    check_against_ranges(part.lab_results, sex)
