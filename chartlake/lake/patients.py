"""Finds a patient's pseudonyms from an id or from one of them."""

import re
from collections import Counter, defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.errors import ChartlakeError, SettingsError
from chartlake.lake.key import read_key
from chartlake.lake.reader import read_snapshot
from chartlake.patient_ids import ID_FIELDS, comparable, pseudonym, site_identity
from chartlake.records.clinical import RowStatus
from chartlake.storage.base import Denied, Store
from chartlake.tables import partial_schema

_PSEUDONYM = re.compile(r"[0-9a-f]{32}")


class _Pseudonyms:
    """A lake's pseudonyms, and which of them share a document."""

    def __init__(self, store: Store) -> None:
        has_one = pc.field("patient_pseudonym").is_valid()
        is_sure_id = pc.field("name").isin(ID_FIELDS) & (pc.field("status") == RowStatus.ACCEPTED.value)
        columns = ("patient_pseudonym", "name", "status", "value", "linked_patient")
        ids = _read(store, "fields", *columns, wanted=is_sure_id).to_pylist()
        columns_of_documents = ("patient_pseudonym", "other_pseudonyms", "site_patient")
        documents = _read(store, "documents", *columns_of_documents, wanted=has_one).to_pylist()
        # In format 1, only the document has a pseudonym.
        by_document = {row["document_id"]: row["patient_pseudonym"] for row in documents}
        for row in ids:
            row["patient_pseudonym"] = row["patient_pseudonym"] or by_document.get(row["document_id"])
        self._ids = [row for row in ids if row["patient_pseudonym"]]
        self._of_the_site = {row["patient_pseudonym"] for row in documents if row["site_patient"]}
        self._of_the_site |= {row["patient_pseudonym"] for row in self._ids if row["linked_patient"]}
        self._documents = Counter(row["patient_pseudonym"] for row in documents)
        # One part of a bundle may have a pseudonym that no whole document has.
        self._shared: defaultdict[str, set[str]] = defaultdict(set, {r["patient_pseudonym"]: set() for r in self._ids})
        for row in documents:
            self._shared[row["patient_pseudonym"]].update(row["other_pseudonyms"])
            for other in row["other_pseudonyms"]:
                self._shared[other].add(row["patient_pseudonym"])

    def __contains__(self, name: str) -> bool:
        return name in self._shared

    def of_printed_id(self, number: str) -> set[str]:
        return {row["patient_pseudonym"] for row in self._ids if comparable(row["value"] or "") == comparable(number)}

    def linked_to(self, name: str) -> list[str]:
        """Documents that share any pseudonym are one patient's, unless the site has named two patients among them."""
        names, unseen = {name}, [name]
        while unseen:
            unseen += (more := self._shared[unseen.pop()] - names)
            names |= more
        if len(names & self._of_the_site) > 1:
            return [name]
        return sorted(names, key=lambda each: (each not in self._of_the_site, -self._documents[each], each))


def pseudonyms_of(store: Store, patient: str) -> list[str]:
    """All that the patient's rows may carry, the main one first. An id can be looked up only with the lake's key."""
    patient = patient.strip()
    known = _Pseudonyms(store)
    if _PSEUDONYM.fullmatch(patient.lower()) and patient.lower() in known:
        return known.linked_to(patient.lower())
    if (told := pseudonym(_key(store), site_identity(patient))) in known:
        return known.linked_to(told)
    patients = {tuple(known.linked_to(each)) for each in known.of_printed_id(patient)}
    if not patients:
        advice = "Give a pseudonym, the site's id of the patient, or a printed id."
        if count := unlinked_documents(store).total():
            advice += f" Documents that are linked to no patient, being unread or without a sure id: {count}."
        raise ChartlakeError(f"The lake has no such patient. {advice}")
    if len(patients) > 1:
        raise SettingsError(
            f"Several patients have that id. Give one of their pseudonyms: {', '.join(sorted(p[0] for p in patients))}."
        )
    return list(patients.pop())


def documents_of(store: Store, patient: str) -> list[str]:
    """The ids of all documents that hold anything of the patient, or that the site filed under the patient."""
    names = pseudonyms_of(store, patient)
    key, is_theirs = _key(store), pc.field("patient_pseudonym").isin(names)
    found = {
        row["document_id"]
        for row in _read(store, "documents", "patient_pseudonym", "site_patient").to_pylist()
        if row["patient_pseudonym"] in names
        or (row["site_patient"] and pseudonym(key, site_identity(row["site_patient"])) in names)
    }
    return sorted({*found, *_read(store, "fields", "patient_pseudonym", wanted=is_theirs)["document_id"].to_pylist()})


def unlinked_documents(store: Store) -> Counter[str]:
    """How many documents of each status are linked to no one patient."""
    is_unlinked = pc.field("patient_pseudonym").is_null() & pc.field("site_patient").is_null()
    rows = _read(store, "documents", "patient_pseudonym", "site_patient", "status", wanted=is_unlinked)
    return Counter(rows["status"].to_pylist())


def _key(store: Store) -> bytes:
    try:
        return read_key(store)
    except Denied:
        raise ChartlakeError("Only a user who may read the lake's key can look up an id. Give a pseudonym.") from None


def _read(store: Store, table: str, *columns: str, wanted: pc.Expression | None = None) -> pa.Table:
    schema = partial_schema(table, ["document_id", *columns])
    return read_snapshot(store, {table: schema}, lambda rows: rows if wanted is None else rows.filter(wanted))[table]
