"""FHIR's data types, made from a row's values."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from chartlake.tables import Row

Resource = dict[str, Any]
Coding = tuple[str, str | None]
"""A system, and a code if there is one."""

LOINC = "http://loinc.org"
HL7 = "http://terminology.hl7.org/CodeSystem"
_UCUM = "http://unitsofmeasure.org"
_SYSTEMS = {
    "who": "http://hl7.org/fhir/sid/icd-10",
    "cm": "http://hl7.org/fhir/sid/icd-10-cm",
    "loinc": LOINC,
    "rxnorm": "http://www.nlm.nih.gov/research/umls/rxnorm",
    "atc": "http://www.whocc.no/atc",
    "snomed": "http://snomed.info/sct",
}
_URI = re.compile(r"(?:https?://|urn:)[!-~]+")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def system_uri(name: str) -> str:
    """A site may name a system by its URI. A name that is not known gets a URI of chartlake's."""
    return name if _URI.fullmatch(name) else _SYSTEMS.get(name.lower(), f"urn:chartlake:system:{quote(name)}")


def site_codings(row: Row) -> Iterator[Coding]:
    return ((system_uri(each["system"]), each["code"]) for each in row["site_codes"])


def concept(text: str | None, codings: Iterable[Coding] = ()) -> Resource:
    return {"coding": [{"system": system, "code": code} for system, code in codings if code], "text": text}


def quantity(value: float | None, unit: str | None, ucum: str | None, comparator: str | None = None) -> Resource | None:
    """A unit without a UCUM code is given as text only."""
    if value is None or not math.isfinite(value):
        return None
    number = int(value) if float(value).is_integer() else value
    return {"value": number, "comparator": comparator, "unit": unit or ucum, "system": ucum and _UCUM, "code": ucum}


def without_empty(element: Any) -> Any:
    """FHIR allows no null, no empty text, list or object, and no control character."""
    if isinstance(element, dict):
        return {name: kept for name, value in element.items() if (kept := without_empty(value)) is not None} or None
    if isinstance(element, list):
        return [kept for value in element if (kept := without_empty(value)) is not None] or None
    if isinstance(element, str):
        return " ".join(_CONTROLS.sub(" ", element).split()) or None
    return element
