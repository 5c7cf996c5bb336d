"""The Patient resource, made from what all of a patient's documents say."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chartlake.apps.export.fhir.elements import Resource, without_empty
from chartlake.patient_ids import LIFELONG_KINDS
from chartlake.records.clinical import RowStatus
from chartlake.tables import Row, Rows

_PSEUDONYM, _SITE_ID = "pseudonym", "site_patient"
_SYSTEMS = {_PSEUDONYM: "urn:chartlake:patient-pseudonym", _SITE_ID: "urn:chartlake:site-patient"}
_DESCRIPTIONS = ("patient_name", "sex", "birth_date")


class Trait(NamedTuple):
    """One thing that a document says of its patient: a field's name or a kind of id, and the value."""

    name: str
    value: str


def patient_id(pseudonym: str | None, document_id: str, part: int) -> str:
    """A part of a document that is linked to no patient gets a Patient of its own, so that its rows are not lost."""
    return pseudonym or f"unlinked-{document_id}-{part}"


def traits_of(rows: Rows) -> Iterator[tuple[str, Trait]]:
    """Yields patient ids and their traits, from one document and its accepted fields."""
    document: Row = rows["documents"][0]
    if pseudonym := document["patient_pseudonym"]:
        yield from ((pseudonym, Trait(_PSEUDONYM, each)) for each in (pseudonym, *document["other_pseudonyms"]))
        if document["site_patient"]:
            yield pseudonym, Trait(_SITE_ID, document["site_patient"])
    for row in rows["fields"]:
        name = row["id_kind"] or row["name"]
        patient = patient_id(row["patient_pseudonym"], row["document_id"], row["part"])
        if row["patient_pseudonym"]:
            yield patient, Trait(_PSEUDONYM, patient)
        if row["status"] == RowStatus.ACCEPTED and row["value"] and name in (*LIFELONG_KINDS, *_DESCRIPTIONS):
            yield patient, Trait(name, row["value"])


def patient_resource(identity: str, traits: Sequence[Trait]) -> Resource:
    """Sex and date of birth are given only if all documents agree."""
    names, sexes, births = ([value for name, value in traits if name == wanted] for wanted in _DESCRIPTIONS)
    identifiers = [
        {"system": _SYSTEMS[name], "value": value} if name in _SYSTEMS else {"type": {"text": name}, "value": value}
        for name, value in traits
        if name not in _DESCRIPTIONS
    ]
    resource = {
        "resourceType": "Patient",
        "id": identity,
        "identifier": identifiers,
        "name": [{"text": name} for name in names],
        "gender": sexes[0] if sexes in (["male"], ["female"]) else None,
        "birthDate": births[0] if len(births) == 1 else None,
    }
    return dict(without_empty(resource))
