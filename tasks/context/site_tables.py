"""Reads a site's table that has a heading row, such as the manifest."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from chartlake.errors import SettingsError
from chartlake.patient_ids import bare
from chartlake.tasks.coding.sheets import read_sheets

PATIENT = "patient|patientid|患者|患者编号|患者id|病人|病人编号|病人id|主索引|empi|mpi"
_WHOLE_NUMBER = re.compile(r"\d+\.0")
_GROUPED = re.compile(r"\d{1,3}([,. ])\d{3}(?:\1\d{3})+")
_FORMULA_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_PLACEHOLDERS = {"na", "nan", "inf", "null", "none", "nil", "unknown", "tbd", "无", "未知", "不详", "空"}
_ROUNDED = re.compile(r"\d(?:\.\d+)?[eE]\+\d+")


class SiteTable:
    """`columns` gives each known column's spellings, between bars. Errors name rows, never what is in them."""

    def __init__(
        self, path: Path, what: str, columns: Mapping[str, str], required: Sequence[str], encoding: str | None
    ) -> None:
        self._name = f"The {what} {path}"
        known = {spelling: name for name, spellings in columns.items() for spelling in spellings.split("|")}

        def is_heading(row: list[str]) -> bool:
            return set(required) <= {known.get(bare(cell)) for cell in row}

        self._sheets = []
        for rows in read_sheets(path, what, is_heading, encoding).values():
            if (top := next((number for number, row in enumerate(rows) if is_heading(row)), None)) is not None:
                names = [known.get(bare(cell), cell) for cell in rows[top]]
                if len(set(filter(None, names))) < len(list(filter(None, names))):
                    raise self.error(top + 1, "gives a column twice. Remove or rename one")
                self._sheets.append((names, top, rows))
        if not self._sheets:
            raise SettingsError(f"{self._name} needs a heading row with the columns {' and '.join(required)}.")
        self.columns = {name for names, _, _ in self._sheets for name in names}

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's number and its filled cells by column."""
        for names, top, rows in self._sheets:
            for number, row in enumerate(rows[top + 1 :], top + 2):
                if any(row[len(names) :]):
                    raise self.error(number, "has more cells than the heading. Put quotes around text with commas")
                if cells := {name: _as_typed(cell) for name, cell in zip(names, row, strict=False) if name and cell}:
                    yield number, cells

    def checked_id(self, number: int, text: str) -> str:
        if _ROUNDED.fullmatch(text):
            raise self.error(number, "has an id that a spreadsheet has rounded. Format that column as text")
        # Every file with such a cell would become one patient's.
        if not bare(text).strip("0") or bare(text) in _PLACEHOLDERS or _FORMULA_ERROR.fullmatch(text):
            raise self.error(number, "has a placeholder for an id. Leave the cell empty")
        return bare(text) if _GROUPED.fullmatch(text) else text

    def error(self, number: int, problem: str) -> SettingsError:
        return SettingsError(f"{self._name}, row {number}, {problem}.")


def _as_typed(cell: str) -> str:
    """A program such as pandas writes a whole number as `123.0`."""
    return cell.removesuffix(".0") if _WHOLE_NUMBER.fullmatch(cell) else cell
