"""Exports clinical rows and mentions to Excel. Text is written as text, so none of it is run or reinterpreted."""

from datetime import date
from math import isfinite
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from chartlake.apps.export.selection import ExportSelection
from chartlake.records.clinical import RowStatus
from chartlake.scratch import scratch_folder
from chartlake.settings import Settings
from chartlake.tables import EXTRACTED_TABLES, Row, schema_of
from chartlake.tasks.review.values import is_open_mention

SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
_CUT = " [cut: too long for Excel]"
_LEADING = {
    "fields": ("name", "value"),
    "lab_results": ("name", "value", "unit", "reference", "flag"),
    "medications": ("name", "dose", "strength", "route", "frequency"),
    "diagnoses": ("text", "code", "title"),
    "mentions": ("text", "assertion", "kind", "decision"),
}
_STANDARD = {
    "lab_results": ("standard_name", "specimen", "loinc", "standard_value", "standard_unit"),
    "medications": ("standard_name", "rxnorm", "drug_amount", "drug_amount_unit", "duration", "quantity"),
}
_CONTEXT = ("patient_pseudonym", "doc_type", "clinical_date", "clinical_date_kind")
_DOCUMENT_COLUMNS = ("source_uri", "status", "error_code", "remedy", *_CONTEXT, "page_count", "document_id", "version")
_FIRST_EXCEL_DATE = date(1900, 3, 1)
_WIDTHS = {"name": 26, "text": 32, "title": 36, "reasons": 48, "source_uri": 48, "remedy": 48, "document_status": 18}
_TINTS = {RowStatus.REVIEW.value: "#FFF0C2", RowStatus.REJECTED.value: "#FAD4D0"}


def write_workbook(selection: ExportSelection, path: Path, settings: Settings) -> list[str]:
    exported = []
    with scratch_folder(settings.scratch_folder) as scratch:
        book = Workbook(path, {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True})
        sheets = {table: _Sheets(book, table, _columns(table)) for table in EXTRACTED_TABLES}
        documents = _Sheets(book, "documents", _document_columns())
        for rows in selection.documents(*EXTRACTED_TABLES):
            document = rows["documents"][0]
            exported.append(document["document_id"])
            documents.add(document)
            about = {"document_status": document["status"], "source_uri": document["source_uri"]}
            patients = _patient_ids(rows["fields"])
            for table, sheet in sheets.items():
                for row in rows[table]:
                    sheet.add(row | about | {"patient_id": patients.get(row["part"])})
        for sheet in (*sheets.values(), documents):
            sheet.finish()
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
    return exported


def _columns(table: str) -> list[str]:
    verdict = () if table == "mentions" else ("status", "reasons")
    leading = ["patient_id", "clinical_date", *_LEADING[table], *verdict, "document_status", *_STANDARD.get(table, ())]
    return list(dict.fromkeys([*leading, *_CONTEXT, "source_uri", "page_number", *schema_of(table).names]))


def _document_columns() -> list[str]:
    return list(dict.fromkeys([*_DOCUMENT_COLUMNS, *schema_of("documents").names]))


def _patient_ids(fields: list[Row]) -> dict[int, list[str]]:
    """Returns the patient ids of each part of a bundle. Only accepted ids count, as the column shows no status."""
    ids: dict[int, list[str]] = {}
    for row in fields:
        is_sure = row["name"] == "patient_id" and row["status"] == RowStatus.ACCEPTED
        if is_sure and row["value"] not in ids.setdefault(row["part"], []):
            ids[row["part"]].append(row["value"])
    return ids


class _Sheets:
    """Writes one table to as many worksheets as it needs."""

    def __init__(self, book: Workbook, name: str, columns: list[str]) -> None:
        self._book, self._name, self._columns = book, name, columns
        self._count = 0
        self._heading = book.add_format({"bold": True, "bg_color": "#E4EAF0", "bottom": 1})
        # The text format keeps an id's zeros even after the cell is edited.
        self._plain = book.add_format({"num_format": "@"})
        self._tinted = {status: book.add_format({"num_format": "@", "bg_color": c}) for status, c in _TINTS.items()}
        self._day = book.add_format({"num_format": "yyyy-mm-dd"})
        self._begin()

    def add(self, row: Row) -> None:
        if self._row + 1 == SHEET_ROWS:
            self.finish()
            self._begin()
        self._row += 1
        status = RowStatus.REVIEW if self._name == "mentions" and is_open_mention(row) else row.get("status", "")
        style = self._tinted.get(status, self._plain)
        for number, column in enumerate(self._columns):
            value = row[column]
            if isinstance(value, int | float) and isfinite(value):
                self._sheet.write_number(self._row, number, value)
            elif type(value) is date and value >= _FIRST_EXCEL_DATE:
                self._sheet.write_datetime(self._row, number, value, self._day)
            elif text := _as_text(value):
                self._sheet.write_string(self._row, number, text, style)

    def finish(self) -> None:
        self._sheet.autofilter(0, 0, self._row, len(self._columns) - 1)

    def _begin(self) -> None:
        self._count += 1
        self._row = 0
        self._sheet = self._book.add_worksheet(self._name if self._count == 1 else f"{self._name} {self._count}")
        self._sheet.freeze_panes(1, 0)
        for number, column in enumerate(self._columns):
            self._sheet.set_column(number, number, _WIDTHS.get(column, 15))
            self._sheet.write_string(0, number, column, self._heading)


def _part_as_text(part: Any) -> str:
    if isinstance(part, dict):
        return " ".join(map(str, part.values()))
    return f"{part:.4f}" if isinstance(part, float) else str(part)


def _as_text(value: Any) -> str:
    parts = value if isinstance(value, list) else [] if value is None else [value]
    text = "; ".join(map(_part_as_text, parts))
    # XlsxWriter takes text between <r> and </r> for its own markup.
    text += " " * (text.startswith("<r>") and text.endswith("</r>"))
    return text if len(text) <= _CELL_CHARACTERS else text[: _CELL_CHARACTERS - len(_CUT)] + _CUT
