"""The rows of the four clinical tables and of `mentions`."""

from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

from chartlake.errors import ErrorCode
from chartlake.records import NOT_A_COLUMN, Box


class DocType(StrEnum):
    """The built-in kinds of medical document. A site's vocabulary adds others, so a `doc_type` is any string."""

    LAB_REPORT = "lab_report"
    DISCHARGE_SUMMARY = "discharge_summary"
    ADMISSION_NOTE = "admission_note"
    OUTPATIENT_NOTE = "outpatient_note"
    PRESCRIPTION = "prescription"
    RADIOLOGY_REPORT = "radiology_report"
    PATHOLOGY_REPORT = "pathology_report"
    FRONT_SHEET = "front_sheet"
    OTHER = "other"


class RowStatus(StrEnum):
    """Whether an extracted value can be used, needs review or is rejected."""

    ACCEPTED = "accepted"
    REVIEW = "review"
    REJECTED = "rejected"


class DateKind(StrEnum):
    """Which date a `clinical_date` is."""

    RESULT = "result"
    SITE = "site"
    COLLECTION = "collection"
    EXAM = "exam"
    VISIT = "visit"
    DISCHARGE = "discharge"
    ADMISSION = "admission"
    REPORT = "report"
    DOCUMENT = "document"


@dataclass(slots=True, kw_only=True)
class SiteCode:
    """A code that the site's vocabulary gives a test or a drug."""

    system: str
    code: str


@dataclass(slots=True, kw_only=True)
class ClinicalRow:
    """The columns that all four clinical tables share."""

    row_id: str = field(default="", init=False)
    """An id that stays the same while the file's content and the value's place do."""
    part: int = 1
    """The number of the document within a bundle, from 1."""
    page_number: int
    bbox: Box | None = None
    """Where the value is printed."""
    confidence: float
    """From 0 to 1."""
    status: RowStatus
    reasons: list[str] = field(default_factory=list)
    """Why it is not accepted, and any remark, in plain words."""
    decision: str | None = None
    """`accept`, `correct`, `reject` or `add`, where a person has decided."""
    reviewer: str | None = None
    """Who decided."""
    reason_codes: list[str] = field(default_factory=list)
    """Why it is not accepted, as stable codes."""
    patient_pseudonym: str | None = None
    """Equal for one patient's documents in this lake. Null unless the site names the patient or an id is sure."""
    doc_type: str | None = None
    """The type of its part of the document."""
    clinical_date: date | None = None
    """A result's own date, or else that of its part of the document. Null unless it is sure."""
    clinical_date_kind: DateKind | None = None
    """`result` (its own), `site` (from the manifest or the key), `collection`, `exam`, `visit`, `discharge`,
    `admission`, `report` or `document`."""
    lowered_by_gate: bool | None = None
    """True where extraction accepted it and the quality gate sent it to review. Otherwise null."""
    features: dict[str, float] = field(default_factory=dict, metadata=NOT_A_COLUMN)
    """What the acceptance model made its confidence from."""


@dataclass(slots=True, kw_only=True)
class Field(ClinicalRow):
    """A form field, such as the patient's name or the admission date."""

    name: str
    """`patient_id`, `patient_name`, `sex`, `age`, `birth_date`, `admission_date`, `discharge_date` and others."""
    value: str | None
    """`male` or `female`; age in years; ISO dates. Null when it was seen but could not be read."""
    raw_text: str
    """As read."""
    id_kind: str | None = None
    """For `patient_id`: which of a patient's numbers it is, such as `inpatient`, `outpatient` or `record`."""
    linked_patient: str | None = None
    """For an accepted id: the patient that `patient_links` gives it to."""


@dataclass(slots=True, kw_only=True)
class LabResult(ClinicalRow):
    """The result of one laboratory test."""

    name: str
    """As printed."""
    value: str | None
    """As printed. Null when it was seen but could not be read."""
    unit: str | None = None
    """As printed."""
    reference: str | None = None
    """As printed."""
    flag: str | None = None
    """`high`, `low` or `abnormal`, where the report marks the row."""
    value_number: float | None = None
    """The value as a number. For `<0.5` it is 0.5, and `comparator` is `<`."""
    comparator: str | None = None
    """`<`, `<=`, `>` or `>=`, where the value is a limit."""
    reference_low: float | None = None
    """Null unless the reference gives one range, or one for the patient's sex."""
    reference_high: float | None = None
    """Null unless the reference gives one range, or one for the patient's sex."""
    unit_ucum: str | None = None
    """The unit as a UCUM code."""
    raw_name: str | None = None
    """The name as read, before the vocabulary mended a misread character."""
    standard_name: str | None = None
    """The vocabulary's name for the test."""
    collected: str | None = None
    """When it was measured, as its own column or row prints it: a date, or words such as `Admission`. Null where the
    document's date applies."""
    interpretation: str | None = None
    """The verdict that is printed beside the number, such as `R` beside an antibiotic's MIC."""
    specimen: str | None = None
    """What was tested, such as `blood` or `urine`. Null where neither the page nor the test says."""
    loinc: str | None = None
    """Null unless test, specimen and unit leave one code."""
    standard_value: float | None = None
    """`value_number` in `standard_unit`. Null where the printed unit cannot be converted."""
    standard_unit: str | None = None
    """A UCUM code, the same for all results of a test."""
    site_codes: list[SiteCode] = field(default_factory=list)
    """From the site's vocabulary."""


@dataclass(slots=True, kw_only=True)
class Medication(ClinicalRow):
    """A medication order."""

    name: str
    """As printed."""
    dose: str | None
    """Per administration, as the directions print it; for "take 1 tablet", its strength."""
    strength: str | None = None
    """As printed, without the pack size."""
    route: str | None = None
    """As printed."""
    frequency: str | None = None
    """As printed."""
    dose_amount: float | None = None
    """The dose's number. Null for a range or a combination."""
    dose_unit: str | None = None
    """A UCUM code, such as `mg` or `{tablet}`."""
    times_per_day: float | None = None
    """Null for a single dose, or one taken only as needed."""
    raw_name: str | None = None
    """The name as read, before the vocabulary mended a misread character."""
    standard_name: str | None = None
    """The vocabulary's name for the drug."""
    heading: str | None = None
    """The heading that it is listed under, which tells home medications from those at discharge."""
    rxnorm: str | None = None
    """The RxCUI of the ingredient."""
    drug_amount: float | None = None
    """The amount of drug in one administration: 500 for `2片` of `0.25g`. Null where it cannot be worked out."""
    drug_amount_unit: str | None = None
    """A UCUM code. A mass is in `mg`."""
    duration: str | None = None
    """As printed."""
    duration_days: float | None = None
    quantity: str | None = None
    """How much is dispensed, as printed."""
    site_codes: list[SiteCode] = field(default_factory=list)
    """From the site's vocabulary."""


@dataclass(slots=True, kw_only=True)
class Diagnosis(ClinicalRow):
    """A diagnosis, with its ICD-10 code if one was printed or matched."""

    text: str
    role: str | None = None
    """`principal` or `other`, where the document says."""
    heading: str | None = None
    """The heading that it is listed under, which tells admission diagnoses from those at discharge."""
    printed_code: str | None = None
    """The code on the page, after any misread character was mended."""
    code: str | None = None
    title: str | None = None
    edition: str | None = None
    """The ICD-10 edition in which `code` has that title."""
    method: str | None = None
    """`printed` or `matched`."""
    candidates: list[str] = field(default_factory=list)
    """Other likely codes, surest first."""
    ambiguous_code_only: bool = field(default=False, metadata=NOT_A_COLUMN)
    """Its only doubt is between look-alikes in the code (`I` and `1`), which table and text may settle."""


class MentionKind(StrEnum):
    """What a mention looks like."""

    LAB_RESULT = "lab_result"
    MEDICATION = "medication"
    DIAGNOSIS = "diagnosis"
    IDENTIFIER = "identifier"


class Assertion(StrEnum):
    """Why something that is printed is no current fact about the patient."""

    DENIED = "denied"
    SUSPECTED = "suspected"
    FAMILY = "family"
    PAST = "past"
    HELD = "held"
    STOPPED = "stopped"
    ALLERGY = "allergy"
    CONDITIONAL = "conditional"
    UNTICKED = "unticked"
    STRUCK = "struck"
    UNEXPLAINED = "unexplained"


@dataclass(slots=True, kw_only=True)
class Mention:
    """Something clinical that is printed but is no current fact, or was not understood."""

    row_id: str = field(default="", init=False)
    """An id that stays the same while the file's content and the mention's place do."""
    part: int = 1
    """The number of the document within a bundle, from 1."""
    page_number: int
    bbox: Box | None = None
    """Where it is printed."""
    kind: MentionKind
    assertion: Assertion
    """`denied`, `suspected`, `family`, `past`, `held`, `stopped`, `allergy`, `conditional` (a target, or a threshold
    for calling the doctor), `unticked`, `struck` or `unexplained`. The last flags the page until it is decided."""
    text: str
    """As printed."""
    decision: str | None = None
    """For an `unexplained` one, where a person has decided: `confirm` (it is real) or `dismiss` (it is not)."""
    reviewer: str | None = None
    """Who decided."""
    patient_pseudonym: str | None = None
    """As in the clinical tables, like the next three."""
    doc_type: str | None = None
    clinical_date: date | None = None
    clinical_date_kind: DateKind | None = None


@dataclass(slots=True, kw_only=True)
class PageRole:
    """The document of a bundle that a page belongs to, and that document's type."""

    part: int
    doc_type: str


@dataclass(slots=True, kw_only=True)
class ClinicalContent:
    """All that extraction finds in one document."""

    doc_type: str
    language: str | None
    """`zh`, `en` or `mixed`; None without text."""
    pages: dict[int, PageRole]
    """The role of every page, by page number."""
    fields: list[Field] = field(default_factory=list)
    lab_results: list[LabResult] = field(default_factory=list)
    medications: list[Medication] = field(default_factory=list)
    diagnoses: list[Diagnosis] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    quarantine: ErrorCode | None = None
