"""What a reviewer sees of a row, and may correct."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from chartlake.records.clinical import Assertion, ClinicalRow, RowStatus
from chartlake.records.reasons import Reason
from chartlake.tables import Row

EDITABLE = {
    "medications": ("dose", "name", "strength", "route", "frequency"),
    "lab_results": ("value", "name", "unit", "reference", "flag"),
    "diagnoses": ("code", "text", "printed_code"),
    "fields": ("value",),
}
"""The first of each is the value whose place the row's box gives."""
DOUBTED_CONFIDENCE = 0.5
"""The most that a row has when a decision sends it to review."""


def main_column(table: str) -> str:
    return EDITABLE[table][0]


def name_column(table: str) -> str:
    return "text" if table in ("diagnoses", "mentions") else "name"


def values_of(table: str, row: Row) -> Row:
    columns = ("kind", "assertion") if table == "mentions" else EDITABLE[table]
    return {column: row[column] for column in (*columns, name_column(table))}


def other_values(table: str, row: Row) -> Row:
    """What a row says beside `values_of`, without its keys, its place and its verdict."""
    left_out = {"document_id", "version", *(column.name for column in fields(ClinicalRow)), *values_of(table, row)}
    return {column: value for column, value in row.items() if column not in left_out and value is not None}


def as_record(kind: type[Any], row: Mapping[str, Any]) -> Any:
    return kind(**{column.name: row[column.name] for column in fields(kind) if column.init and column.name in row})


def is_open_mention(mention: Row) -> bool:
    return mention["assertion"] == Assertion.UNEXPLAINED and not mention["decision"]


def add_reason(row: Row, reason: Reason) -> None:
    for column, item in (("reasons", reason.english), ("reason_codes", reason.value)):
        row[column] = [*(each for each in row[column] or () if each != item), item]


def send_back(row: Row) -> None:
    """Sends a row to review because a reviewer saw something else."""
    if row["decision"]:
        row.update(reasons=[], reason_codes=[], decision=None, reviewer=None)
    row.update(status=RowStatus.REVIEW.value, confidence=min(row["confidence"], DOUBTED_CONFIDENCE))
    add_reason(row, Reason.OTHER_READING)


def seal_of(table: str, row: Row) -> str:
    """Changes with the values, and with any decision on them. A decision must quote it."""
    seen = [row["row_id"], values_of(table, row), row.get("status"), row["decision"], row["reviewer"]]
    return hashlib.sha256(json.dumps(seen).encode()).hexdigest()[:24]
