"""Fictional documents as the tables that the gate receives."""

import dataclasses
from datetime import UTC, datetime

import pyarrow as pa

from chartlake.records.clinical import (
    Assertion,
    Diagnosis,
    DocType,
    Field,
    LabResult,
    Medication,
    Mention,
    MentionKind,
    RowStatus,
)
from chartlake.records.ledger import Document, DocumentStatus, Page
from chartlake.records.page import PageStatus
from chartlake.records.structure import Block, BlockKind, Chunk
from chartlake.tables import DOCUMENT_TABLES, EXTRACTED_TABLES, to_arrow

NOW = datetime(2025, 6, 1, tzinfo=UTC)
TOP, BOTTOM = (0.1, 0.1, 0.9, 0.4), (0.1, 0.6, 0.9, 0.9)
NO_CHECKS = to_arrow("checks", [])
_PLACES = pa.list_(pa.struct([("page_number", pa.int64()), ("bbox", pa.list_(pa.float64()))]))
_SURE = {"page_number": 1, "confidence": 0.99, "status": RowStatus.ACCEPTED}
_FIELDS = {
    "patient_id": "ZY20250417",
    "patient_name": "Marta Fictional",
    "sex": "female",
    "age": "61",
    "birth_date": "1964-02-03",
    "admission_date": "2025-04-17",
    "discharge_date": "2025-04-25",
}


class Record:
    """A sound two-page discharge summary, which a test then spoils. Fields are at the top, the rest below."""

    def __init__(self):
        self.documents = [
            Document(
                source_uri="s3://scans/fictional.pdf",
                status=DocumentStatus.LANDED,
                doc_type=DocType.DISCHARGE_SUMMARY,
                page_count=2,
                pipeline_version="1",
                engine_fingerprint="1",
                run_id="run",
                source_etag="1",
                source_size=1,
                source_modified=NOW,
                read_at=NOW,
            )
        ]
        page = {"status": PageStatus.OK, "part": 1, "doc_type": DocType.DISCHARGE_SUMMARY, "needs_review": False}
        self.pages = [Page(page_number=number, reasons=[], text="Text", **page) for number in (1, 2)]
        self.blocks = [
            Block(page_number=number, page_end=number, order=number - 1, kind=BlockKind.PARAGRAPH, text="Text")
            for number in (1, 2)
        ]
        self.fields = [Field(name=k, value=v, raw_text=v, bbox=TOP, **_SURE) for k, v in _FIELDS.items()]
        below = {"bbox": BOTTOM, **_SURE}
        self.lab_results = [
            LabResult(name="Potassium", value="4.1", unit="mmol/L", value_number=4.1, reference="3.5-5.3", **below),
            LabResult(name="Sodium", value="140", unit="mmol/L", value_number=140, **below),
        ]
        self.medications = [
            Medication(name="Digoxin", dose="0.125mg", frequency="qd", dose_amount=0.125, dose_unit="mg", **below),
            Medication(name="Aspirin", dose="100mg", frequency="qd", dose_amount=100, dose_unit="mg", **below),
        ]
        self.diagnoses = [
            Diagnosis(text=text, printed_code=code, code=code, title=text, edition="who", method="printed", **below)
            for text, code in (("Essential hypertension", "I10"), ("Asthma, unspecified", "J45.9"))
        ]
        self.mentions = [
            Mention(page_number=1, bbox=BOTTOM, kind=MentionKind.MEDICATION, assertion=assertion, text=text)
            for assertion, text in ((Assertion.HELD, "Warfarin 5mg"), (Assertion.ALLERGY, "Penicillin"))
        ]
        self.chunks = [
            Chunk(
                chunk_id=f"chunk{index}",
                text="Patient: [NAME]",
                heading_path=[],
                page_start=number,
                page_end=number,
                block_orders=[number - 1],
                places=[(number, box)],
            )
            for index, (number, box) in enumerate([(1, TOP), (1, BOTTOM), (2, TOP)])
        ]
        for table in EXTRACTED_TABLES:
            for index, row in enumerate(getattr(self, table)):
                row.row_id = f"{table}{index}"

    def set(self, table, row=0, **values):
        """`row` is an index, or a field's name."""
        record = getattr(self, table)[list(_FIELDS).index(row) if isinstance(row, str) else row]
        for name, value in values.items():
            setattr(record, name, value)
        return self

    def without(self, *tables):
        for table in tables:
            setattr(self, table, [])
        return self

    def keeping(self, table, count):
        setattr(self, table, getattr(self, table)[:count])
        return self

    def failed(self, code):
        """As a file that could not be opened."""
        self.without(*(table for table in DOCUMENT_TABLES if table != "documents"))
        return self.set("documents", status=DocumentStatus.FAILED, error_code=code, page_count=0)

    def with_all(self, table, **values):
        for row in range(len(getattr(self, table))):
            self.set(table, row, **values)
        return self


def batch_of(*records):
    """The documents' ids are d0, d1 and so on."""
    tables = {
        table: pa.concat_tables(
            to_arrow(table, getattr(record, table), document_id=f"d{index}", version="")
            for index, record in enumerate(records)
        )
        for table in DOCUMENT_TABLES
    }
    places = [chunk.places for record in records for chunk in record.chunks]
    return tables | {"chunks": tables["chunks"].append_column("places", pa.array(places, _PLACES))}


def column(verdict, table, name, document=None):
    rows = verdict.tables[table].to_pylist()
    return [row[name] for row in rows if document is None or row["document_id"] == f"d{document}"]


def failures(verdict):
    return {f"{check.table}.{check.expectation}" for check in verdict.checks if not check.success}


def as_earlier(verdict, run_id="earlier"):
    return to_arrow("checks", [dataclasses.replace(check, run_id=run_id) for check in verdict.checks])
