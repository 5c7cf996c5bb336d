"""Reads a spreadsheet or a text table into rows of text, whatever its name says it is."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from chartlake.errors import SettingsError
from chartlake.tasks.coding.syntax import parse_code
from chartlake.text_files import read_user_text

Row = list[str]

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DELIMITERS = "\t,;|，"
_SAMPLED_LINES = 200
_PADDING = " '\"\ufeff\u200b\x00\x1a"


def _has_code(row: Row) -> bool:
    return any(map(parse_code, row))


def read_sheets(
    path: Path, what: str = "ICD-10 table", is_telling: Callable[[Row], bool] = _has_code, encoding: str | None = None
) -> dict[str, list[Row]]:
    """The visible sheets by name. A text file is one sheet, split by the delimiter that gives most telling rows."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise SettingsError(f"Cannot read the {what} {path}: {error.strerror}. Check the path.") from None
    try:
        if data.startswith(_WORKBOOK_SIGNATURES):
            return _read_workbook(data)
        return {"": _read_text(read_user_text(path, encoding), is_telling)}
    except (CalamineError, csv.Error):
        raise SettingsError(
            f"The {what} {path} is damaged, locked with a password, or no table. Save it again as xlsx or CSV."
        ) from None


def _read_workbook(data: bytes) -> dict[str, list[Row]]:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    return {
        sheet.name: [[_cell_text(cell) for cell in row] for row in workbook.get_sheet_by_name(sheet.name).to_python()]
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible
    }


def _cell_text(cell: object) -> str:
    # A workbook stores the code 1191 as the number 1191.0.
    return _clean(str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell))


def _read_text(text: str, is_telling: Callable[[Row], bool]) -> list[Row]:
    sample = "\n".join(text.split("\n", _SAMPLED_LINES)[:_SAMPLED_LINES])

    def telling_rows(delimiter: str) -> int:
        return sum(len(row) > 1 and is_telling(row) for row in _split(sample, delimiter))

    return _split(text, max(_DELIMITERS + " ", key=telling_rows))


def _split(text: str, delimiter: str) -> list[Row]:
    if delimiter == " ":
        return [[_clean(cell) for cell in re.sub(r"^\s*\d+\s+", "", line).split(None, 1)] for line in text.split("\n")]
    rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
    if 2 * sum(len(row) == 2 for row in rows) > sum(len(row) > 1 for row in rows):
        # In a table of code and title, a further delimiter is part of a title that nobody quoted.
        rows = [_rejoin(row, delimiter) for row in rows]
    return [[_clean(cell) for cell in row] for row in rows]


def _rejoin(row: Row, delimiter: str) -> Row:
    if len(row) <= 2 or not parse_code(row[0]):
        return row
    return [row[0], f"{delimiter} ".join(filter(None, row[1:]))]


def _clean(cell: str) -> str:
    return " ".join(cell.split()).removeprefix('="').strip(_PADDING)
