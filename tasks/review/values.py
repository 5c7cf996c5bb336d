"""What a reviewer sees of a row, and may correct."""

import hashlib
import json
from typing import Any

Row = dict[str, Any]
Rows = dict[str, list[Row]]
"""One document's rows, by table."""

EDITABLE = {
    "medications": ("dose", "name", "strength", "route", "frequency"),
    "lab_results": ("value", "name", "unit", "reference", "flag"),
    "diagnoses": ("code", "text", "printed_code"),
    "fields": ("value",),
}
"""The first of each is the value whose place the row's box gives."""


def main_column(table: str) -> str:
    return EDITABLE[table][0]


def name_column(table: str) -> str:
    return "text" if table == "diagnoses" else "name"


def values_of(table: str, row: Row) -> Row:
    return {column: row[column] for column in (*EDITABLE[table], name_column(table))}


def seal_of(table: str, row: Row) -> str:
    """Changes with the values, and with any decision on them. A decision must quote it."""
    seen = [row["row_id"], values_of(table, row), row["status"], row["decision"], row["reviewer"]]
    return hashlib.sha256(json.dumps(seen).encode()).hexdigest()[:24]
