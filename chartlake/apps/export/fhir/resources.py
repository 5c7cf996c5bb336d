"""The resources that one document gives: a DocumentReference for each of its parts, and one for each accepted row."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from urllib.parse import quote

from chartlake.apps.export.fhir.elements import (
    HL7,
    LOINC,
    Resource,
    concept,
    quantity,
    site_codings,
    system_uri,
    without_empty,
)
from chartlake.apps.export.fhir.patients import patient_id
from chartlake.records.clinical import Assertion, DateKind, DocType, RowStatus
from chartlake.tables import EXTRACTED_TABLES, Row, Rows
from chartlake.tasks.clinical.medications.grammar import slots_of
from chartlake.tasks.clinical.text import fold

RESOURCE_TYPES = (
    "Patient",
    "DocumentReference",
    "Observation",
    "MedicationStatement",
    "Condition",
    "AllergyIntolerance",
)
"""In the order in which they can be loaded."""

_DOCUMENT_CODES: dict[str, str] = {
    DocType.LAB_REPORT: "11502-2",
    DocType.DISCHARGE_SUMMARY: "18842-5",
    DocType.ADMISSION_NOTE: "67851-6",
    DocType.OUTPATIENT_NOTE: "34108-1",
    DocType.PRESCRIPTION: "57833-6",
    DocType.RADIOLOGY_REPORT: "18748-4",
    DocType.PATHOLOGY_REPORT: "11526-1",
}
_FLAGS = {"high": "H", "low": "L", "abnormal": "A"}
# 无 also opens the names of allergens, such as 无水乙醇.
_NO_ALLERGY = re.compile(
    r"(?:NK[DF]?A|no|none|nil|not|denie[sd])\b|否[认認]|未[发發见見]|[无無](?:$|[药藥食过過]|已知|明[确確显顯]|特殊)",
    re.IGNORECASE,
)
_NEW_CLAUSE = re.compile(r"\b(?:except|but|other than|apart|besides)\b|[除但,;.，；。]", re.IGNORECASE)


@dataclass(frozen=True)
class _Part:
    """One document of a bundle, as its rows refer to it."""

    id: str
    subject: Resource

    def source(self, row: Row) -> Resource:
        return {"reference": f"DocumentReference/{self.id}", "display": f"Page {row['page_number']}"}


def resources_of(rows: Rows) -> Iterator[Resource]:
    """`rows` are those of a published document."""
    document = rows["documents"][0]
    by_part: dict[int, list[Row]] = {}
    for row in (row for table in EXTRACTED_TABLES for row in rows[table]):
        by_part.setdefault(row["part"], []).append(row)
    pages = sorted(rows["pages"], key=lambda page: (page["part"], page["page_number"]))
    is_bundle, parts = pages[0]["part"] != pages[-1]["part"], {}
    for number, own_pages in groupby(pages, lambda page: page["part"]):
        own = by_part.get(number, [])
        pseudonym = (own[0] if own else document)["patient_pseudonym"]
        subject = {"reference": f"Patient/{patient_id(pseudonym, document['document_id'], number)}"}
        parts[number] = _Part(f"{document['document_id']}-{number}", subject)
        dates = (row["clinical_date"] for row in own if row["clinical_date_kind"] not in (None, DateKind.RESULT))
        day = next(dates, None) if is_bundle else document["clinical_date"]
        yield without_empty(_document_reference(document, parts[number], list(own_pages), day))
    for kind, make, own in (
        ("Observation", _observation, _accepted(rows["lab_results"])),
        ("MedicationStatement", _medication_statement, _accepted(rows["medications"])),
        ("Condition", _condition, _accepted(rows["diagnoses"])),
        ("AllergyIntolerance", _allergy, list(filter(_is_allergy, rows["mentions"]))),
    ):
        for row in own:
            head = {"resourceType": kind, "id": f"{row['document_id']}-{row['row_id']}"}
            yield without_empty(head | make(row, parts[row["part"]]))


def _accepted(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row["status"] == RowStatus.ACCEPTED]


def _is_allergy(mention: Row) -> bool:
    """A mention counts unless each of its clauses is a denial."""
    clauses = filter(None, map(str.strip, _NEW_CLAUSE.split(mention["text"])))
    return mention["assertion"] == Assertion.ALLERGY and not all(map(_NO_ALLERGY.match, clauses))


def _document_reference(document: Row, part: _Part, pages: list[Row], day: date | None) -> Resource:
    uri, doc_type = document["source_uri"], pages[0]["doc_type"]
    attachment = {
        "url": quote(f"file://{uri}" if uri.startswith("/") else uri, safe=":/"),
        "title": uri.rpartition("/")[2],
    }
    return {
        "resourceType": "DocumentReference",
        "id": part.id,
        "identifier": [{"system": "urn:chartlake:document-id", "value": document["document_id"]}],
        "status": "current",
        "type": concept(doc_type, [(LOINC, _DOCUMENT_CODES.get(doc_type))]),
        "subject": part.subject,
        "description": f"Pages {pages[0]['page_number']} to {pages[-1]['page_number']}",
        "content": [{"attachment": attachment}],
        "context": {"period": {"start": _iso(day), "end": _iso(day)}},
    }


def _observation(row: Row, part: _Part) -> Resource:
    unit = row["unit"], row["unit_ucum"]
    value = quantity(row["value_number"], *unit, row["comparator"])
    own_time = row["collected"] if row["clinical_date_kind"] != DateKind.RESULT else None
    low, high = quantity(row["reference_low"], *unit), quantity(row["reference_high"], *unit)
    flag = f"{HL7}/v3-ObservationInterpretation", _FLAGS.get(row["flag"])
    return {
        "status": "final",
        "category": [concept(None, [(f"{HL7}/observation-category", "laboratory")])],
        "code": concept(row["name"], [(LOINC, row["loinc"]), *site_codings(row)]),
        "subject": part.subject,
        "effectiveDateTime": _iso(row["clinical_date"]),
        "valueQuantity": value,
        "valueString": None if value else " ".join(filter(None, [row["value"], row["unit"]])),
        "interpretation": [concept(None, [flag]), concept(row["interpretation"])],
        "note": [{"text": own_time and f"Collected: {own_time}"}],
        "specimen": {"display": row["specimen"]},
        "referenceRange": [{"low": low, "high": high, "text": row["reference"]}],
        "derivedFrom": [part.source(row)],
    }


def _medication_statement(row: Row, part: _Part) -> Resource:
    times = row["times_per_day"]
    repeat = {"frequency": int(times), "period": 1, "periodUnit": "d"} if times and times.is_integer() else None
    dose = quantity(row["drug_amount"], None, row["drug_amount_unit"]) if row["drug_amount_unit"] else None
    # In `500 mg 2-0-2`, the printed amount is that of one tablet.
    if not dose and row["dose_unit"] and set(slots_of(fold(row["frequency"] or ""))) <= {1}:
        dose = quantity(row["dose_amount"], None, row["dose_unit"])
    name = " ".join(filter(None, [row["name"], row["strength"]]))
    dosage = {
        "text": " ".join(filter(None, (row[column] for column in ("dose", "route", "frequency", "duration")))),
        "timing": {"repeat": repeat, "code": concept(row["frequency"])},
        "route": concept(row["route"]),
        "doseAndRate": [{"doseQuantity": dose}],
    }
    return {
        # A page shows that a drug was listed on its date, and not whether it is taken now.
        "status": "unknown",
        "medicationCodeableConcept": concept(name, [(system_uri("rxnorm"), row["rxnorm"]), *site_codings(row)]),
        "subject": part.subject,
        "dateAsserted": _iso(row["clinical_date"]),
        "derivedFrom": [part.source(row)],
        "note": [_listed_under(row)],
        "dosage": [dosage],
    }


def _condition(row: Row, part: _Part) -> Resource:
    return {
        "category": [concept(None, [(f"{HL7}/condition-category", "encounter-diagnosis")])],
        "code": concept(row["text"], [(system_uri(row["edition"] or "icd-10"), row["code"])]),
        "subject": part.subject,
        "recordedDate": _iso(row["clinical_date"]),
        "evidence": [{"detail": [part.source(row)]}],
        "note": [_listed_under(row)],
    }


def _allergy(mention: Row, part: _Part) -> Resource:
    return {
        "extension": [{"url": "urn:chartlake:source", "valueReference": part.source(mention)}],
        "clinicalStatus": concept(None, [(f"{HL7}/allergyintolerance-clinical", "active")]),
        # A mention gets no second reading and no review.
        "verificationStatus": concept(None, [(f"{HL7}/allergyintolerance-verification", "unconfirmed")]),
        "code": concept(mention["text"]),
        "patient": part.subject,
        "recordedDate": _iso(mention["clinical_date"]),
    }


def _listed_under(row: Row) -> Resource:
    return {"text": row["heading"] and f"Listed under: {row['heading']}"}


def _iso(day: date | None) -> str | None:
    return day.isoformat() if day else None
