"""Each built-in expectation on rows, failed by bad data. One batch holds all the cases, a document each."""

import pyarrow as pa
import pytest

from chartlake.errors import ErrorCode
from chartlake.records.clinical import DocType, RowStatus
from chartlake.records.ledger import DocumentStatus, Severity
from chartlake.records.page import PageStatus
from chartlake.records.reasons import Reason
from chartlake.tables import CLINICAL_TABLES, DOCUMENT_TABLES, EXTRACTED_TABLES, schema_of
from tests.quality.batches import NO_CHECKS, Record, batch_of, column, failures


def diagnosed(text, code):
    return Record().set("diagnoses", text=text, code=code, printed_code=code)


def of_type(doc_type):
    return Record().with_all("pages", doc_type=doc_type)


# The expectation, a record that fails it, the positions of the rows sent to review, and words of their reason.
WARNINGS = [
    ("fields.patient_id_format", Record().set("fields", "patient_id", value="内科"), [0], "expected form"),
    (
        "fields.resident_id_checksum",
        Record().set("fields", name="resident_id", value="110105194912310021"),
        [0],
        "check digit",
    ),
    ("fields.sex_and_age", Record().set("fields", "sex", value="f"), [2], "possible sex"),
    ("fields.sex_and_age", Record().set("fields", "age", value="610"), [3], "or age"),
    ("fields.possible_date", Record().set("fields", "discharge_date", value="2025-04-31"), [6], "does not exist"),
    ("fields.possible_date", Record().set("fields", "discharge_date", value="2052-04-25"), [6], "future"),
    ("fields.date_order", Record().set("fields", "discharge_date", value="2025-04-16"), [5, 6], "before the admission"),
    ("fields.date_order", Record().set("fields", "birth_date", value="2025-04-20"), [4, 5], "before the birth"),
    ("fields.accepted_has_value", Record().set("fields", "age", value=None), [3], "could not be read"),
    ("lab_results.accepted_has_value", Record().set("lab_results", 1, value=None), [1], "could not be read"),
    ("lab_results.reference_in_order", Record().set("lab_results", reference_low=35, reference_high=5.3), [0], "range"),
    ("lab_results.plausible_value", Record().set("lab_results", value="41"), [0], "not plausible"),
    ("medications.plausible_dose", Record().set("medications", dose="125mg"), [0], "not plausible"),
    ("diagnoses.icd10_exists", diagnosed("Essential hypertension", "I19.9"), [0], "not in its ICD-10 edition"),
    ("diagnoses.icd10_exists", Record().set("diagnoses", printed_code="I19.9", method="matched"), [0], "edition"),
    ("diagnoses.icd10_fits_text", diagnosed("Essential hypertension", "K35.8"), [0], "as written"),
    ("diagnoses.icd10_fits_sex", diagnosed("Hyperplasia of prostate", "N40"), [0], "sex"),
    (
        "diagnoses.icd10_fits_age",
        diagnosed("Pre-eclampsia, unspecified", "O14.9").set("fields", "age", value="88"),
        [0],
        "age",
    ),
]
MISSING_CONTENT = [
    Record().without("diagnoses"),
    of_type(DocType.LAB_REPORT).without("lab_results"),
    of_type(DocType.PRESCRIPTION).without("medications"),
]
CRITICAL = [
    ("documents.every_page_accounted_for", Record().set("documents", page_count=3)),
    ("documents.every_page_accounted_for", Record().failed(None).set("documents", status=DocumentStatus.LANDED)),
    ("pages.unique_key", Record().set("pages", 1, page_number=1)),
    ("pages.known_status", Record().set("pages", 1, status=PageStatus.FAILED)),
    ("blocks.unique_key", Record().set("blocks", 1, order=0)),
    ("blocks.on_known_pages", Record().set("blocks", 1, page_end=3)),
    ("chunks.unique_key", Record().set("chunks", 1, chunk_id="chunk0")),
    ("chunks.on_known_pages", Record().set("chunks", 2, page_end=1)),
    ("chunks.no_patient_id", Record().set("chunks", text="住院号ZY20250417。")),
    ("chunks.no_patient_id", Record().set("chunks", heading_path=["ZY20250417"])),
    *((f"{table}.unique_key", Record().with_all(table, row_id="same")) for table in EXTRACTED_TABLES),
    ("mentions.well_formed", Record().set("mentions", page_number=7)),
    ("mentions.well_formed", Record().set("mentions", assertion="perhaps")),
    ("fields.well_formed", Record().set("fields", page_number=7)),
    ("lab_results.well_formed", Record().set("lab_results", confidence=1.5)),
    ("medications.well_formed", Record().set("medications", status="maybe")),
    ("diagnoses.well_formed", Record().set("diagnoses", confidence=None)),
]
SOUND = Record()
ANONYMOUS = of_type(DocType.LAB_REPORT).without("fields")
NOT_MEDICAL = of_type(DocType.OTHER).without(*CLINICAL_TABLES)
UNOPENED = Record().failed(ErrorCode.CORRUPT_FILE)
MIXED = Record().set("documents", status=DocumentStatus.QUARANTINED, error_code=ErrorCode.MIXED_PATIENTS, page_count=3)
REJECTED = Record().set("lab_results", value="41", status=RowStatus.REJECTED, reasons=["a reviewer rejected it"])
DOUBTFUL_PAGE = Record().set("pages", 1, needs_review=True, reasons=["it is faint"])
UNPLACED = Record().set("medications", status=RowStatus.REVIEW, bbox=None, reasons=["unclear"])
RECORDS = [
    *(SOUND, ANONYMOUS, NOT_MEDICAL, UNOPENED, MIXED, REJECTED, DOUBTFUL_PAGE, UNPLACED, *MISSING_CONTENT),
    *(case[1] for case in (*WARNINGS, *CRITICAL)),
]


@pytest.fixture(scope="module")
def verdict(gate_with):
    return gate_with().check(batch_of(*RECORDS), NO_CHECKS, "run")


@pytest.fixture
def landed(verdict):
    return lambda record, table, name: column(verdict, table, name, RECORDS.index(record))


@pytest.mark.parametrize(("name", "record", "rows", "words"), WARNINGS, ids=[case[0] for case in WARNINGS])
def test_a_warning_sends_the_row_to_review(verdict, landed, name, record, rows, words):
    table = name.partition(".")[0]
    statuses, reasons = landed(record, table, "status"), landed(record, table, "reasons")
    assert name in failures(verdict)
    assert statuses == ["review" if row in rows else "accepted" for row in range(len(statuses))]
    assert [[words in reason for reason in reasons[row]] for row in rows] == [[True]] * len(rows)
    codes = landed(record, table, "reason_codes")
    assert [len(some) for some in codes] == [row in rows for row in range(len(codes))]
    assert all(Reason(codes[row][0]) is not Reason.FAILED_CHECK for row in rows)
    assert landed(record, "documents", "status") == ["landed"]
    assert landed(record, "chunks", "needs_review") == [table == "fields", table != "fields", False]


@pytest.mark.parametrize(("name", "record"), CRITICAL, ids=[case[0] for case in CRITICAL])
def test_a_critical_failure_quarantines_the_document(verdict, landed, name, record):
    assert name in failures(verdict)
    assert landed(record, "documents", "status") == ["quarantined"]
    assert landed(record, "documents", "error_code") == ["failed_check"]
    assert name in landed(record, "documents", "remedy")[0]
    assert len(landed(record, "fields", "row_id")) == len(record.fields)


@pytest.mark.parametrize("record", MISSING_CONTENT)
def test_a_document_without_the_content_of_its_type_has_its_first_page_reviewed(landed, record):
    assert landed(record, "pages", "needs_review") == [True, False]
    assert landed(record, "pages", "reason_codes") == [["failed_check"], []]
    assert "was found" in landed(record, "pages", "reasons")[0][0]
    assert landed(record, "chunks", "needs_review") == [True, True, False]
    assert landed(record, "documents", "status") == ["landed"]


def test_a_missing_field_is_remarked_without_review(verdict, landed):
    assert "pages.required_fields" in failures(verdict)
    assert landed(ANONYMOUS, "pages", "reasons") == [["not found in this document: patient_id"], []]
    assert landed(ANONYMOUS, "pages", "reason_codes") == [[], []]
    assert not any(landed(ANONYMOUS, "pages", "needs_review") + landed(ANONYMOUS, "chunks", "needs_review"))
    assert landed(ANONYMOUS, "documents", "status") == ["landed"]


@pytest.mark.parametrize("record", [SOUND, NOT_MEDICAL, UNOPENED])
def test_ordinary_documents_pass_unchanged_among_bad_ones(landed, record):
    for table, given in batch_of(record).items():
        for name in schema_of(table).names[1:]:
            assert landed(record, table, name) == given[name].to_pylist()


def test_a_status_is_never_raised_nor_its_cause_overwritten(landed):
    assert landed(MIXED, "documents", "error_code") == ["mixed_patients"]
    assert landed(REJECTED, "lab_results", "status") == ["rejected", "accepted"]
    assert landed(REJECTED, "lab_results", "reasons") == [["a reviewer rejected it"], []]


def test_chunks_take_doubt_from_their_page_and_from_values_without_a_box(landed):
    assert landed(DOUBTFUL_PAGE, "chunks", "needs_review") == [False, False, True]
    assert landed(UNPLACED, "chunks", "needs_review") == [True, True, False]
    assert landed(REJECTED, "chunks", "needs_review") == [False, True, False]


def test_every_expectation_on_rows_is_failed_here_or_below(verdict):
    passing = {f"{c.table}.{c.expectation}" for c in verdict.checks if c.success and c.severity is not Severity.BATCH}
    assert passing == {"documents.unique_key", *(f"{table}.schema" for table in DOCUMENT_TABLES)}
    assert not verdict.held


def test_a_repeated_document_id_is_quarantined(gate_with):
    tables = batch_of(Record(), Record())
    tables["documents"] = tables["documents"].take([0, 0, 1])
    verdict = gate_with().check(tables, NO_CHECKS, "run")
    assert failures(verdict) == {"documents.unique_key"}
    assert column(verdict, "documents", "status") == ["quarantined", "quarantined", "landed"]


def test_a_missing_or_mistyped_column_quarantines_and_still_lands_in_the_lakes_schema(gate_with):
    tables = {name: table.drop_columns("version") for name, table in batch_of(Record()).items()}
    tables["pages"] = tables["pages"].append_column("version", pa.array([1, 2]))
    verdict = gate_with().check(tables, NO_CHECKS, "run")
    assert failures(verdict) == {f"{table}.schema" for table in DOCUMENT_TABLES}
    assert column(verdict, "documents", "status") == ["quarantined"]
    assert all(verdict.tables[table].schema == schema_of(table) for table in DOCUMENT_TABLES)


def test_every_failing_row_is_marked_however_many(gate_with):
    record = Record()
    record.lab_results = [Record().set("lab_results", value=None, row_id=str(n)).lab_results[0] for n in range(250)]
    verdict = gate_with().check(batch_of(record), NO_CHECKS, "run")
    assert column(verdict, "lab_results", "status") == ["review"] * 250


def test_an_id_may_stay_in_chunks_when_deidentification_is_off(gate_with):
    verdict = gate_with(deidentify=False).check(batch_of(Record().set("chunks", text="ZY20250417")), NO_CHECKS, "run")
    assert column(verdict, "documents", "status") == ["landed"]
