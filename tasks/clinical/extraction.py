"""The order of extraction's steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from chartlake.errors import ErrorCode
from chartlake.records.clinical import ClinicalContent, ClinicalRow, Diagnosis, DocType, Field, LabResult, Medication
from chartlake.records.page import PageReading, SecondReader
from chartlake.records.structure import Block, Structure
from chartlake.tasks.clinical import diagnoses, identity, observations
from chartlake.tasks.clinical.dates import puts_day_first
from chartlake.tasks.clinical.fields import Marks, find_fields, find_introduction
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.labels import find_marks
from chartlake.tasks.clinical.labs import prose as lab_prose
from chartlake.tasks.clinical.labs.result import check_against_ranges
from chartlake.tasks.clinical.labs.table import LabTables
from chartlake.tasks.clinical.medications import prose as medication_prose
from chartlake.tasks.clinical.medications.table import find_in_tables
from chartlake.tasks.clinical.parts import assign_parts, document_type, language_of, read_clues
from chartlake.tasks.clinical.sections import find_sections
from chartlake.tasks.clinical.sheet import PageText, lay_out
from chartlake.tasks.clinical.verification import verify
from chartlake.tasks.clinical.vocabulary import Topic, Vocabulary

_TELLS_REPORTS_APART = ("patient_id", "report_date", "collection_date", "document_date", "visit_date")


@dataclass(slots=True)
class _Found:
    """What a page holds, or a part."""

    sheets: list[PageText] = field(default_factory=list)
    fields: list[Finding[Field]] = field(default_factory=list)
    lab_results: list[Finding[LabResult]] = field(default_factory=list)
    medications: list[Finding[Medication]] = field(default_factory=list)
    diagnoses: list[Finding[Diagnosis]] = field(default_factory=list)

    def add(self, other: "_Found") -> None:
        self.sheets += other.sheets
        self.fields += other.fields
        self.lab_results += other.lab_results
        self.medications += other.medications
        self.diagnoses += other.diagnoses

    def findings(self) -> list[Finding[ClinicalRow]]:
        return [*self.fields, *self.lab_results, *self.medications, *self.diagnoses]


def extract_clinical(
    readings: Sequence[PageReading], structure: Structure, second_reader: SecondReader, vocabulary: Vocabulary
) -> ClinicalContent:
    """All rows of one document, each with its status. `second_reader` is called at most three times."""
    sheets = list(_sheets(readings, structure))
    marks = {row: find_marks(row, vocabulary) for sheet in sheets for row in sheet.rows}
    lab_tables = LabTables(vocabulary)
    pages = {sheet.page_number: _read_page(sheet, marks, lab_tables, vocabulary) for sheet in sheets}
    roles = assign_parts(
        {
            number: read_clues(page.sheets[0], marks, has_lab_table=bool(page.lab_results))
            for number, page in pages.items()
        },
        {number: _identity(page) for number, page in pages.items()},
    )
    parts: dict[tuple[int, DocType], _Found] = {}
    for number, page in pages.items():
        parts.setdefault((roles[number].part, roles[number].doc_type), _Found()).add(page)
    for (number, doc_type), part in parts.items():
        _read_running_text(part, doc_type, marks, vocabulary)
        _cross_check(part)
        for finding in part.findings():
            finding.row.part = number
    verify([finding for part in parts.values() for finding in part.findings()], second_reader)

    content = ClinicalContent(doc_type=document_type(list(roles.values())), language=language_of(sheets), pages=roles)
    for part in parts.values():
        fields, is_mixed = identity.merge_repeats(part.fields)
        content.fields += fields
        content.lab_results += [finding.row for finding in part.lab_results]
        content.medications += [finding.row for finding in part.medications]
        content.diagnoses += [finding.row for finding in part.diagnoses]
        if is_mixed:
            content.quarantine = ErrorCode.MIXED_PATIENTS
    return content


def _sheets(readings: Sequence[PageReading], structure: Structure) -> Iterator[PageText]:
    blocks: dict[int, list[Block]] = {}
    for block in structure.blocks:
        for number in range(block.page_number, block.page_end + 1):
            blocks.setdefault(number, []).append(block)
    for reading in sorted(readings, key=lambda reading: reading.page_number):
        yield lay_out(reading, blocks.get(reading.page_number, []))


def _read_page(sheet: PageText, marks: Marks, lab_tables: LabTables, vocabulary: Vocabulary) -> _Found:
    """Tables go first: the rows that they take are not read again as fields or as running text."""
    page = _Found([sheet])
    page.diagnoses += diagnoses.find_in_grids(sheet, marks, vocabulary)
    page.medications += find_in_tables(sheet, marks, vocabulary)
    page.lab_results += lab_tables.read(sheet, marks)
    page.fields += find_fields(sheet, marks)
    return page


def _identity(page: _Found) -> dict[str, str]:
    rows = [finding.row for finding in reversed(page.fields) if not finding.doubts]
    return {row.name: row.value for row in rows if row.name in _TELLS_REPORTS_APART and row.value}


def _read_running_text(part: _Found, doc_type: DocType, marks: Marks, vocabulary: Vocabulary) -> None:
    sections = find_sections(part.sheets, marks, vocabulary)
    is_commentary = doc_type is DocType.LAB_REPORT and bool(part.lab_results)
    for section in sections:
        part.fields += observations.find_vital_signs(section)
        part.diagnoses += diagnoses.find_in_section(section, vocabulary)
        part.lab_results += lab_prose.find_in_prose(section, vocabulary, is_commentary=is_commentary)
        if doc_type is not DocType.LAB_REPORT or section.topic in (Topic.MEDICATIONS, Topic.PLAN):
            is_prescription = doc_type is DocType.PRESCRIPTION
            part.medications += medication_prose.find_in_prose(section, vocabulary, is_prescription=is_prescription)
    if doc_type in (DocType.RADIOLOGY_REPORT, DocType.PATHOLOGY_REPORT):
        part.fields += observations.find_report_text(sections)
    labelled = {finding.row.name for finding in part.fields}
    if doc_type is not DocType.LAB_REPORT:
        part.fields += [found for found in find_introduction(part.sheets[0].rows) if found.row.name not in labelled]
    part.medications = medication_prose.without_mentions(part.medications)
    for findings in (part.fields, part.lab_results, part.medications, part.diagnoses):
        findings.sort(key=lambda finding: finding.row.page_number)


def _cross_check(part: _Found) -> None:
    identity.settle_date_order(
        part.fields, puts_day_first(row.text.text for sheet in part.sheets for row in sheet.rows)
    )
    identity.cross_check(part.fields)
    sex = next((finding.row.value for finding in part.fields if finding.row.name == "sex" and not finding.doubts), None)
    check_against_ranges(part.lab_results, sex)
