"""Finds the documents whose pages name another patient than the site does."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import pyarrow.compute as pc

from chartlake.errors import ErrorCode
from chartlake.patient_ids import ID_FIELDS, LIFELONG_KINDS, bare, comparable, site_identity
from chartlake.records.clinical import RowStatus
from chartlake.records.ledger import DocumentStatus
from chartlake.tables import Row, Tables, with_column

_LETTER, _DIGIT = re.compile(r"[^\W\d]"), re.compile(r"\d")
_PREFIX = re.compile(r"[^\W\d]*")
_SHORTEST_ID = 5


def with_contradictions(tables: Tables, id_kind: str | None) -> Tables:
    """Quarantines each such document, unless it has failed or is quarantined already."""
    ids: defaultdict[str, list[Row]] = defaultdict(list)
    for row in tables["fields"].filter(pc.field("name").isin(ID_FIELDS)).to_pylist():
        ids[row["document_id"]].append(row)
    documents = tables["documents"]
    rows = documents.to_pylist()
    code = ErrorCode.PATIENT_MISMATCH
    for row in rows:
        is_open = row["status"] not in (DocumentStatus.FAILED, DocumentStatus.QUARANTINED)
        if is_open and is_contradicted(row, ids[row["document_id"]], id_kind):
            row.update(status=DocumentStatus.QUARANTINED.value, error_code=code.value, remedy=code.remedy)
    for name in ("status", "error_code", "remedy"):
        documents = with_column(documents, name, [row[name] for row in rows])
    return {**tables, "documents": documents}


def is_contradicted(document: Row, fields: Iterable[Row], id_kind: str | None) -> bool:
    """Each part is judged alone. `id_kind` is the setting `patient_id_kind`."""
    parts: defaultdict[int, list[Row]] = defaultdict(list)
    for row in fields:
        if row["name"] in ID_FIELDS and row["value"] and row["status"] == RowStatus.ACCEPTED:
            parts[row["part"]].append(row)
    return any(_is_part_contradicted(document, ids, id_kind) for ids in parts.values())


def _is_part_contradicted(document: Row, ids: Sequence[Row], id_kind: str | None) -> bool:
    told, linked = document["site_patient"], [row["linked_patient"] for row in ids if row["linked_patient"]]
    if len({site_identity(patient) for patient in (told, *linked) if patient}) > 1:
        return True
    if not told or linked:
        return False
    agreeing = [row for row in ids if _is_same(row["value"], told) or _is_same(row["value"], document["encounter"])]
    if id_kind:
        return any(_kind(row) == id_kind and row not in agreeing for row in ids)
    return not agreeing and any(_is_of_one_series(row, told) for row in ids)


def _kind(row: Row) -> str:
    return str(row["id_kind"] or row["name"])


def _is_same(printed: str, told: str | None) -> bool:
    """Either may leave out the other's letters, as `MR-4471902` and `4471902` do."""
    one, other = comparable(printed), comparable(told or "")
    return one == other or _digits(one) == other or one == _digits(other)


def _digits(number: str) -> str:
    return _LETTER.sub("", number).lstrip("0") or number


def _is_of_one_series(row: Row, told: str) -> bool:
    """Whether the printed id is the sort of number that the site named. Those of visits and stays change."""
    printed, told = bare(row["value"]), bare(told)
    if len(printed) < _SHORTEST_ID or _shape(told) not in (_shape(printed), _shape(printed.lstrip("0"))):
        return False
    prefix = _prefix(told)
    return _kind(row) in LIFELONG_KINDS or (
        _kind(row) == "inpatient" and len(prefix) > 1 and prefix == _prefix(printed)
    )


def _prefix(number: str) -> str:
    return found[0] if (found := _PREFIX.match(number)) else ""


def _shape(number: str) -> str:
    return _DIGIT.sub("0", _LETTER.sub("a", number))
