"""The pieces of one result, and how its name, value, unit, range and flag are taken from them."""

import re
from dataclasses import dataclass, replace
from statistics import median
from typing import Self

from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.labs.columns import HAS_WORD, AssignedCell
from chartlake.tasks.clinical.labs.grammar import (
    FLAG,
    HAS_BOUND,
    IS_FLAG,
    IS_REFERENCE,
    IS_UNIT,
    IS_VALUE,
    METHOD,
    VALUE,
)
from chartlake.tasks.clinical.labs.result import ResultParts
from chartlake.tasks.clinical.text import HAN, HAS_HAN, Text, start_of_last_run, unwrap
from chartlake.tasks.clinical.units import UNIT

_NAME_START = re.compile(
    rf"(?:[*★☆#△▲※•·●]\s*|\d{{1,2}}(?:[.、)](?!\d)\s*|\s+(?=[{HAN}*★A-Za-zα-ω]|2[45])(?!(?i:OH|hydroxy|h(?:ou)?rs?\b)|羟|小时)))+"
)
_NAME_END = re.compile(r"(?<!\s)(?:\s*+[:.…_=↑↓]|\s++-+)+")
_LEADER = re.compile(r"[:.…_=]+|-{3,}")
_LEADER_OR_DASH = re.compile(r"[-:.…_=]+")
_ROW_NUMBER = re.compile(rf"\d{{1,2}}(?=[{HAN}*★α-ω]|[A-Z][{HAN}-])(?!羟|小时|分钟|型|项)")
_CODE = r"(?!HIV|HBV|HCV|ABO|PSA|RH|CD\d)[A-Z][A-Z\d%#/+-]{1,8}"
_CODE_BESIDE_NAME = re.compile(
    rf"^{_CODE} +\*?(?=[{HAN}]{{3}})|(?<=[{HAN}]{{3}})(?<!抗原)(?<!维生素)(?<!宽度) +(?=[A-Z]{{3}}){_CODE}$"
)
_MISREAD_ARROW = re.compile(r"[^\d+±<>≤≥阴阳无%sSgU-]|1")
_MISREAD_ARROW_BEFORE = re.compile(r"^(?:[个中小十t†丨]|1 (?![-~.]))\s*(?=[<>]?\d)")
_UNIT_AFTER = re.compile(rf"(?<=[\d)\]性])\s*(?P<unit>{UNIT})\.?(?=[)\]]?$)")
_UNIT_BEFORE = re.compile(rf"(?P<unit>{UNIT})\s*(?=[\d<>(≤≥])")
_FLAG_BEFORE = re.compile(rf"{FLAG}\s*(?=[\d<>(≤≥]|{UNIT}$)")
_ARROWS = re.compile("[↑↓⬆⬇▲▼]+")
_VALUE_THEN_RANGE = re.compile(
    rf"(?P<value>{VALUE}(?:\s*+{FLAG})?(?:\s*+{UNIT})?)(?:\s++|(?<=[↑↓])|(?=\())(?P<rest>.+)"
)


def clean_name(name: Text) -> Text:
    start = _NAME_START.match(name.text)
    name = name[start.end() if start else 0 :]
    return name[: start_of_last_run(_NAME_END, name.text)].strip()


@dataclass(slots=True, eq=False)
class LabRow:
    """The cells of one result, which may come from several printed rows."""

    pieces: list[AssignedCell]
    y: float
    height: float
    own_roles: set[str]
    """The roles of the printed row that it began with."""
    has_loose_name: bool = False
    """Whether words stand close above or below its name that were not taken for a part of it."""

    @classmethod
    def of(cls, pieces: list[AssignedCell]) -> Self:
        # A dash or a colon between name and value is only a leader.
        values = [piece for piece in pieces if piece.column.role == "value"]
        is_led = any(
            re.search(r"\w", piece.cell.text.text) and IS_VALUE.fullmatch(piece.cell.text.text) for piece in values
        )
        is_marks = _LEADER_OR_DASH.fullmatch if is_led else _LEADER.fullmatch
        kept = [p for p in pieces if not (p.column.role in ("name", "value") and is_marks(p.cell.text.text))] or pieces
        # Words before a number in the result column are the end of a long name.
        if (
            is_led
            and len(values) > 1
            and values[0] in kept
            and re.fullmatch(r"\W*[^\W\d]\D*", first := values[0].cell.text.text)
        ):
            name = next((piece.column for piece in pieces if piece.column.role == "name"), None)
            if name and not IS_VALUE.fullmatch(first) and not IS_FLAG.fullmatch(first):
                kept = [replace(piece, column=name) if piece is values[0] else piece for piece in kept]
        kept = _with_unheaded_column(kept)
        anchors = [piece for piece in kept if piece.column.role == "value"] or kept
        entry = cls(kept, anchors[0].cell.y, median(piece.cell.height for piece in kept), set())
        entry.own_roles = entry.roles
        return entry

    @property
    def roles(self) -> set[str]:
        return {piece.column.role for piece in self.pieces}

    def has(self, role: str) -> bool:
        return any(piece.column.role == role for piece in self.pieces)

    def of_role(self, *roles: str) -> list[AssignedCell]:
        return sorted((p for p in self.pieces if p.column.role in roles), key=lambda p: (p.row.y, p.cell.left))

    def texts(self, *roles: str) -> list[str]:
        return [piece.cell.text.text for piece in self.of_role(*roles)]

    def top(self, role: str) -> float:
        return min((piece.cell.y for piece in self.of_role(role)), default=self.y)

    def bottom(self, role: str) -> float:
        return max((piece.cell.y for piece in self.of_role(role)), default=self.y)

    @property
    def name(self) -> str:
        """The name with braces as brackets, since OCR confuses them and brackets tell a method line from a name."""
        return clean_name(self._joined(self.of_role("name"))).text.replace("{", "(").replace("}", ")")

    @property
    def is_prose(self) -> bool:
        """Whether it is a sentence that happens to run across the columns."""
        sources = [piece.cell.text.runs()[0].source for piece in self.pieces]
        whole = " ".join(piece.cell.text.text for piece in self.pieces)
        is_one_cell = self.roles != {"reference"} and len(self.pieces[0].row.cells) == 1 and len(set(sources)) == 1
        words = len(re.findall("[a-z]{2,}", whole)) + len(HAS_HAN.findall(whole)) / 3
        is_result = (
            any(IS_VALUE.fullmatch(text) or IS_REFERENCE.fullmatch(text) for text in self.texts("value")) and words < 7
        )
        is_broad = len(self.pieces) > 1 or words > 9 or self.has("value")
        return is_one_cell and is_broad and not (is_result and not re.search("[,。;]", whole[-len(whole) // 2 :]))

    def parts(self) -> ResultParts:
        parts = ResultParts(name=self._name())
        units, references = [], []
        for piece in self.of_role("value", "unit", "reference", "flag"):
            text, role = piece.cell.text, piece.column.role
            if IS_FLAG.fullmatch(text.text) and (role != "value" or self._has_other_than_flag()):
                parts.flag += f" {text.text}"
            elif _MISREAD_ARROW.fullmatch(text.text) and self._is_beside_value(piece, parts):
                continue
            elif role == "flag" and not IS_UNIT.fullmatch(text.text):
                parts.flag += "".join(_ARROWS.findall(text.text))
            elif (
                IS_UNIT.fullmatch(text.text) and not (role == "value" and IS_VALUE.fullmatch(text.text))
            ) or role == "unit":
                units.append(piece)
            elif role == "reference" or (
                parts.value and IS_REFERENCE.fullmatch(text.text) and not self.has("reference")
            ):
                references.append(piece)
            else:
                self._take_value(piece, parts)
        self._take_reference(references, parts)
        if units:
            unit = _without_flag(
                self._joined([p for p in units if p.cell.left < units[0].cell.right + p.cell.height]), parts
            )
            match = IS_UNIT.fullmatch(unit.text)
            parts.unit = unit.group(match, "unit") if match else unit if re.search(r"\w|%", unit.text) else parts.unit
        parts.flag += "".join(_ARROWS.findall("".join(self.texts("name", "other", "unknown"))))
        return parts

    def _has_other_than_flag(self) -> bool:
        """Whether the result column holds more than a flag's word. "High" or "A" alone there is the result."""
        return not all(IS_FLAG.fullmatch(text) and text.isalpha() for text in self.texts("value"))

    def _is_beside_value(self, piece: AssignedCell, parts: ResultParts) -> bool:
        is_sole = len(self.of_role(piece.column.role)) == 1 and piece.column.role != "flag"
        is_reference = is_sole and piece.column.role == "reference" and piece.cell.text.text == "1"
        return not piece.cell.text.is_exact and bool(parts.value) and not is_reference

    def _name(self) -> Text:
        pieces = self.of_role("name")
        worded = [piece for index, piece in enumerate(pieces) if index or HAS_WORD.search(piece.cell.text.text)]
        worded = worded or self.of_role("code")
        # A code beside a Chinese name, with no heading of its own, is not part of the name.
        if (
            len(worded) == 2
            and worded[0].row is worded[1].row
            and worded[1].cell.left - worded[0].cell.right > 0.8 * self.height
        ):
            chinese = [piece for piece in worded if HAS_HAN.search(piece.cell.text.text)]
            worded = chinese if len(chinese) == 1 else worded
        name = clean_name(self._joined(worded))
        number = None if self.has("number") or len(worded) < len(pieces) else _ROW_NUMBER.match(name.text)
        return clean_name(name[number.end() :] if number else name).without(_CODE_BESIDE_NAME)

    def _take_value(self, piece: AssignedCell, parts: ResultParts) -> None:
        text = piece.cell.text
        if parts.value and re.fullmatch(r"(?i)normal|正常", text.text):
            return
        if parts.value:
            stands_apart = piece.cell.gap_to(parts.value.left, parts.value.right) > 3 * piece.cell.height
            if stands_apart or re.search(r"\d", parts.value.text + text.text):
                parts.doubts.append(Reason.SEVERAL_VALUES)
            else:
                parts.value = unwrap([parts.value, text])
            return
        match = IS_VALUE.fullmatch(text.text)
        joined = None if match or self.has("reference") else _VALUE_THEN_RANGE.fullmatch(text.text)
        if joined and IS_REFERENCE.fullmatch(joined["rest"]):
            parts.reference, text = text.group(joined, "rest"), text.group(joined, "value").strip()
            match = IS_VALUE.fullmatch(text.text)
        if not match:
            parts.flag += "".join(_ARROWS.findall(text.text))
            parts.value = text.without(_ARROWS)
            parts.doubts.append(Reason.UNUSUAL_VALUE)
            return
        parts.value, parts.unit = text.group(match, "value"), text.group(match, "unit")
        parts.flag += " ".join(match[name] or "" for name in ("before", "flag", "after"))
        following = next((p for p in self.pieces if p.row is piece.row and p.cell.left > piece.cell.left), None)
        runs_on = following is not None and following.is_cut and following.cell.text.text[0].isdigit()
        # In a scan, "L2" may be 1.2.
        is_glued = (
            not text.is_exact and (match["before"] or "").isalpha() and match.end("before") == match.start("value")
        )
        if (
            piece.is_cut
            or runs_on
            or is_glued
            or (parts.unit.text[:1].isdigit() and match.end("value") == match.start("unit"))
        ):
            parts.doubts.append(Reason.UNCLEAR_EDGES)

    def _take_reference(self, pieces: list[AssignedCell], parts: ResultParts) -> None:
        # A column of methods may stand beside the ranges without a heading.
        first = pieces[0].cell if pieces else None
        pieces = [
            p
            for p in pieces
            if first and (p.cell.left < first.right + 2 * p.cell.height or HAS_BOUND.search(p.cell.text.text))
        ]
        reference = _without_flag(self._joined(pieces, " "), parts) or parts.reference
        if not parts.unit or not self.has("unit"):
            match = _UNIT_AFTER.search(reference.text) or _UNIT_BEFORE.match(reference.text)
            if match and not re.search(r"\d\s*(?i:(?!to)[a-z]|10\^)", reference.text[: match.start()]):
                parts.unit = parts.unit or reference.group(match, "unit")
                reference = Text.join([reference[: match.start()], reference[match.end() :]]).strip()
        parts.reference = reference if re.search(r"\w|[-+]", reference.text) else Text()

    @staticmethod
    def _joined(pieces: list[AssignedCell], separator: str | None = None) -> Text:
        rows: dict[int, list[Text]] = {}
        for piece in pieces:
            rows.setdefault(id(piece.row), []).append(piece.cell.text)
        lines = [Text.join(texts, " ") for texts in rows.values()]
        return unwrap(lines) if separator is None else Text.join(lines, separator)


def _with_unheaded_column(pieces: list[AssignedCell]) -> list[AssignedCell]:
    """Moves a flag or a method that stands apart after the name into a column of its own, whose heading is missing."""
    names = [piece for piece in pieces if piece.column.role == "name" and HAS_WORD.search(piece.cell.text.text)]
    if len(names) < 2 or names[-1].cell.left - names[-2].cell.right < 0.8 * names[-1].cell.height:
        return pieces
    last, text = names[-1], names[-1].cell.text.text
    # A lone letter may end a name, and brackets may hold the specimen.
    if len(text) < 3 or text.startswith("("):
        return pieces
    role = "flag" if IS_FLAG.fullmatch(text) else "other" if METHOD.match(text) else "name"
    return [replace(last, column=replace(last.column, role=role)) if piece is last else piece for piece in pieces]


def _without_flag(text: Text, parts: ResultParts) -> Text:
    parts.flag += "".join(_ARROWS.findall(text.text))
    text = text.without(_ARROWS)
    if not text.is_exact:
        text = text.without(_MISREAD_ARROW_BEFORE)
    flag = _FLAG_BEFORE.match(text.text)
    if flag and not text.text.startswith(("*", "L/")):
        parts.flag += f" {flag[0]}"
        return text[flag.end() :]
    return text
