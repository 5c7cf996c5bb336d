"""The cells of one test, and how its name, values, unit, range and flags are taken from them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from statistics import median

from chartlake.records.clinical import Assertion
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.headings import Column
from chartlake.tasks.clinical.labs.cells import (
    ARROWS,
    CAUTION,
    DATE,
    HAS_WORD,
    RANGE_LABEL,
    Kind,
    Part,
    cell_pattern,
    is_method,
    is_unit,
    read_rest,
    read_value,
)
from chartlake.tasks.clinical.labs.columns import MISREAD_ICON, AssignedCell
from chartlake.tasks.clinical.labs.grammar import FLAG, HAS_BOUND, IS_FLAG, IS_REFERENCE, IS_UNIT, IS_VALUE
from chartlake.tasks.clinical.labs.header import RESULT_ROLES, moment_of, unit_of
from chartlake.tasks.clinical.labs.result import ResultParts
from chartlake.tasks.clinical.names import identify_test
from chartlake.tasks.clinical.page_text import BlockRow
from chartlake.tasks.clinical.text import HAN, HAS_HAN, Text, start_of_last_run, unwrap
from chartlake.tasks.clinical.units import UNIT
from chartlake.tasks.clinical.vocabulary import Vocabulary, pattern_of

_NAME_START = re.compile(
    rf"(?:[*★☆#△▲※•·●!]\s*|\d{{1,2}}(?:[.、)](?!\d)\s*|\s+(?=[{HAN}*★A-Za-zα-ω]|2[45])(?!(?i:OH|hydroxy|h(?:ou)?rs?\b)|羟|小时)))+"
)
_NAME_END = re.compile(r"(?<!\s)(?:\s*+[:.…_=↑↓]|\s++-+)+")
_ROW_NUMBER = re.compile(rf"\d{{1,2}}(?=[{HAN}*★α-ω]|[A-Z][{HAN}-]|[A-Z]{{3}})(?!羟|小[时時]|分[钟鐘]|型|项|OH)")
_CODE = r"(?!HIV|HBV|HCV|ABO|PSA|RH|CD\d)[A-Z][A-Z\d%#/+-]{1,8}"
_CODE_BESIDE_NAME = re.compile(
    rf"^{_CODE} +\*?(?=[{HAN}]{{3}})|(?<=[{HAN}]{{3}})(?<!抗原)(?<!维生素)(?<!宽度) +(?=[A-Z]{{3}}){_CODE}$"
)
_IS_FILLER = re.compile(r"[-:.…_=/]+|(?i:n/?a)|\W*以下[为為]?空白\W*")
_MISREAD_ARROW = re.compile(r"[^\d+±<>≤≥阴阳无%sSgU-]|1")
_UNIT_AFTER = re.compile(rf"(?<=[\d)\]性(])\s*(?:{cell_pattern('unit_label')} ?: ?)?(?P<unit>{UNIT})\.?(?=[)\]]?$)")
_UNIT_BEFORE = re.compile(rf"(?P<unit>{UNIT})\s*(?=[\d<>(≤≥]|$)")
_UNIT_LABEL = re.compile(rf"{cell_pattern('unit_label')} ?: ?")
_FLAG_BEFORE = re.compile(rf"{FLAG}\s*(?=[\d<>(≤≥]|{UNIT}$)")
_CALCULATED = re.compile(r" ?\(calc\)$")
GROUP = re.compile(pattern_of("test_group"), re.IGNORECASE)
_GLUED_CODE = re.compile(rf"[A-Za-z][!-~]{{2,9}}(?<!-)(?=[{HAN}]{{3}})")
_THRESHOLD = re.compile(cell_pattern("threshold"))
_IS_DATE = re.compile(DATE)
_LONGEST_RANGE = 40
"""Characters. A longer line under a range is a note."""
_SMALL_PRINT = 0.87
"""The size of a method's line, at most, over that of the name above it."""


def clean_name(name: Text) -> Text:
    start = _NAME_START.match(name.text)
    name = name[start.end() if start else 0 :]
    return name[: start_of_last_run(_NAME_END, name.text)].strip()


def printed_lines(pieces: Sequence[AssignedCell]) -> list[list[AssignedCell]]:
    lines: list[list[AssignedCell]] = []
    for piece in sorted(pieces, key=lambda piece: piece.cell.y):
        if lines and piece.cell.y - lines[-1][0].cell.y < 0.55 * piece.cell.height:
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return [sorted(line, key=lambda piece: piece.cell.left) for line in lines]


def _line_texts(pieces: Sequence[AssignedCell]) -> list[Text]:
    return [Text.join((piece.text for piece in line), " ") for line in printed_lines(pieces)]


@dataclass(slots=True, eq=False)
class LabRow:
    """The cells of one test, which may come from several of the page's rows."""

    pieces: list[AssignedCell]
    rows: list[BlockRow]
    is_headed: bool = False
    """Whether it stands in the table that its headings belong to."""
    is_transposed: bool = False
    doubts: list[Reason] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.pieces = list(_with_true_roles(self.pieces))

    def take(self, other: "LabRow", role: str | None = None) -> None:
        self.pieces += [piece.as_role(role) if role and piece.role == "name" else piece for piece in other.pieces]
        self.rows += other.rows

    def of_role(self, *roles: str) -> list[AssignedCell]:
        return [piece for piece in self.pieces if piece.role in roles]

    def has(self, *roles: str) -> bool:
        return any(piece.role in roles for piece in self.pieces)

    @property
    def has_value(self) -> bool:
        return self.has(*RESULT_ROLES, "verdict")

    @property
    def top(self) -> float:
        return min(piece.cell.y for piece in self.pieces)

    @property
    def bottom(self) -> float:
        return max(piece.cell.y for piece in self.pieces)

    @property
    def height(self) -> float:
        return median(piece.cell.height for piece in self.pieces)

    @property
    def name(self) -> str:
        """All the text in the name's column."""
        return clean_name(unwrap(_line_texts(self.of_role("name")))).text

    def results(self, vocabulary: Vocabulary) -> Iterator[ResultParts]:
        """One for each column that has a value, or one without a value."""
        shared = ResultParts(name=self._name(vocabulary), doubts=list(self.doubts))
        shared.whole = Text.join((piece.text for piece in self.pieces), " ")
        others = [part for piece in self.of_role("flag", "comment") for part in self._beside_value(piece)]
        others += [
            Part(Kind.FLAG, piece.text.group(m))
            for piece in self.of_role("name", "other", "unknown")
            for m in ARROWS.finditer(piece.text.text)
        ]
        others += [*self._unit(), *self._reference()]
        if CAUTION.search(shared.whole.text) or _THRESHOLD.search(shared.name.text):
            others.append(Part(Kind.WORDS, shared.whole))
        columns: dict[Column, list[AssignedCell]] = {}
        for piece in self._without_scale(self.of_role(*RESULT_ROLES)) or self.of_role("verdict"):
            columns.setdefault(piece.column, []).append(piece)
        if self.has(*RESULT_ROLES):
            others += [Part(Kind.VERDICT, piece.text) for piece in self.of_role("verdict")]
        undated = [c for c in columns if c.role in ("value", "verdict") and not moment_of(c)]
        for column, pieces in columns.items():
            parts = replace(shared, doubts=list(shared.doubts))
            own = self._value(pieces, parts)
            _add(parts, own)
            # A flag in a column of its own is about the current result, or about the one just before it.
            is_flagged = column.role in ("value", "verdict") or (len(columns) == 1 and column.role == "dated")
            _add(parts, [part for part in others if is_flagged or part.kind not in (Kind.FLAG, Kind.VERDICT)])
            if not is_flagged:
                parts.flag += " ".join(p.text.text for p in self._next_to(pieces[0]) if IS_FLAG.fullmatch(p.text.text))
            parts.unit = parts.unit or unit_of(column.heading)
            parts.collected = parts.collected or moment_of(column) or self._date_for(pieces[0])
            if column.role == "previous" and not parts.collected:
                parts.assertion = Assertion.PAST
            if len(undated) > 1 and column in undated:
                parts.doubts.append(Reason.SEVERAL_VALUES)
            yield parts
        if not columns:
            _add(shared, others)
            yield shared

    def _without_scale(self, values: list[AssignedCell]) -> list[AssignedCell]:
        """A card may repeat the ends of its range under a drawn scale."""
        ends = re.findall(r"\d[\d.,]*", " ".join(piece.text.text for piece in self.of_role("labelled")))
        scale = [line for line in printed_lines(values) if [piece.text.text for piece in line] == ends]
        kept = [piece for piece in values if not scale or piece not in scale[-1]]
        return kept or values

    def _next_to(self, value: AssignedCell) -> list[AssignedCell]:
        """The piece that follows the value in its row, if there is one."""
        later = (piece for piece in self.pieces if piece.cell.left > value.cell.left and piece.column != value.column)
        return sorted(later, key=lambda piece: piece.cell.left)[:1]

    def _date_for(self, value: AssignedCell) -> Text:
        """The date in the row that belongs to the value. One that follows an earlier result is that result's."""
        dates = _line_texts(self.of_role("date"))
        if not dates:
            return Text()
        first = self.of_role("date")[0]
        is_earlier = any(piece.cell.left < first.cell.left for piece in self.of_role("previous")) or re.search(
            r"(?i)prev|[上前]次", first.column.heading.text
        )
        if bool(is_earlier) != (value.role == "previous") or (not is_earlier and not self._is_only_date(first)):
            return Text()
        whole = Text.join(dates)
        return whole if re.fullmatch(r"\d+[-/.]\d+[-/.]\d+", whole.text) else Text.join(dates, " ")

    def _is_only_date(self, date: AssignedCell) -> bool:
        return all(piece.column == date.column for piece in self.of_role("date"))

    def _name(self, vocabulary: Vocabulary) -> Text:
        pieces = self.of_role("name")
        worded = [piece for index, piece in enumerate(pieces) if index or HAS_WORD.search(piece.text.text)]
        lines = printed_lines(worded or self.of_role("code"))
        if not lines:
            return Text()
        texts = [Text.join((piece.text for piece in _without_code(line)), " ") for line in lines]
        if first := self._line_under_heading(lines, texts, vocabulary):
            lines, texts = lines[first:], texts[first:]
        kept = 1
        for count in range(2, len(lines) + 1):
            so_far, line = unwrap(texts[: count - 1]).text, texts[count - 1].text
            is_small = lines[count - 1][0].cell.height < _SMALL_PRINT * lines[0][0].cell.height
            is_translation = bool(HAS_HAN.search(line)) != bool(HAS_HAN.search(so_far))
            is_heading = (
                lines[count - 1][0].cell.left < lines[0][0].cell.left - lines[0][0].cell.height and len(line) > 12
            )
            is_method_line = is_heading or is_method(line) or (is_small and not is_translation and len(line) > 5)
            if (
                vocabulary.tests.get(so_far + line)
                or so_far.count("(") > so_far.count(")")
                or (kept == count - 1 and not is_method_line)
            ):
                kept = count
        name = clean_name(unwrap(texts[:kept]))
        number = None if self.has("number") or len(worded) < len(pieces) else _ROW_NUMBER.match(name.text)
        name = clean_name(name[number.end() :] if number else name).without(_CODE_BESIDE_NAME)
        code = _GLUED_CODE.match(name.text)
        if (
            code
            and not name.is_exact
            and not vocabulary.tests.get(name.text)
            and vocabulary.tests.get(name.text[code.end() :])
        ):
            name = Text.join([name[: code.end()], name[code.end() :]], " ")
        unit = unit_of(name)
        return (
            name[: name.text.rindex(unit.text) - 1].strip()
            if unit and name.text.endswith(f"{unit.text})") and unit.text != "%"
            else name
        )

    def _line_under_heading(self, lines: list[list[AssignedCell]], texts: list[Text], vocabulary: Vocabulary) -> int:
        """Where the name starts, if a group's heading close above it was taken into its cell."""
        values = self.of_role(*RESULT_ROLES)
        for index in range(1, len(lines)) if values else ():
            is_level = abs(lines[index][0].cell.y - values[0].cell.y) < 0.4 * values[0].cell.height
            if is_level and vocabulary.tests.get(clean_name(texts[index]).text):
                is_apart = GROUP.search(texts[0].text) or (index > 1 and is_method(texts[index - 1].text))
                is_two = vocabulary.tests.get(texts[0].text) and not identify_test(unwrap(texts).text, vocabulary)
                return index if is_apart or (is_two and texts[0].text.isascii() == texts[index].text.isascii()) else 0
        return 0

    def _value(self, pieces: Sequence[AssignedCell], parts: ResultParts) -> list[Part]:
        """Takes the value from the pieces of one column, and returns what else they hold."""
        first, *rest = (piece for line in printed_lines(pieces) for piece in line)
        if rest and IS_FLAG.fullmatch(first.text.text):
            first, rest = rest[0], [first, *rest[1:]]
        texts = [first.text, *(piece.text for piece in rest)]
        if (
            rest
            and not re.search(r"\d", first.text.text)
            and abs(rest[0].cell.y - first.cell.y) > first.cell.height / 2
        ):
            whole = unwrap(texts)
            texts = [whole] if read_value(whole) or not read_value(first.text) else texts
        text = texts[0] if texts[0].is_exact else texts[0].without(MISREAD_ICON)
        found = read_value(text)
        if not found:
            parts.doubts.append(Reason.UNEXPLAINED_WORDS)
            found = [
                Part(Kind.VALUE, text.without(ARROWS)),
                *(Part(Kind.FLAG, text.group(m)) for m in ARROWS.finditer(text.text)),
            ]
        elif (len(text) < len(texts[0]) and texts[0].text[0].isdigit()) or self._has_unclear_edges(first, found):
            parts.doubts.append(Reason.UNCLEAR_EDGES)
        parts.value = next(part.text for part in found if part.kind is Kind.VALUE)
        for other in texts[1:]:
            is_value = IS_VALUE.fullmatch(other.text) and not IS_REFERENCE.fullmatch(other.text)
            is_verdict = not re.search(r"\d", other.text) and re.search(r"\d", parts.value.text)
            if not other.is_exact and _MISREAD_ARROW.fullmatch(other.text) and not IS_FLAG.fullmatch(other.text):
                continue
            if is_value and not is_verdict and not IS_FLAG.fullmatch(other.text):
                parts.doubts.append(Reason.SEVERAL_VALUES)
            else:
                found += read_rest(other)
        return found

    def _has_unclear_edges(self, piece: AssignedCell, found: Sequence[Part]) -> bool:
        """Whether a letter or digit of another part touches the value. In a scan, "L2" may be 1.2."""
        value = next(part.text for part in found if part.kind is Kind.VALUE)
        before, _, after = piece.text.text.partition(value.text)
        runs_on = any(other.is_cut and other.text.text[0].isdigit() for other in self._next_to(piece))
        is_glued = not value.is_exact and before[-1:].isascii() and before[-1:].isalpha()
        return piece.is_cut or runs_on or is_glued or after[:1].isdecimal()

    def _beside_value(self, piece: AssignedCell) -> Iterator[Part]:
        text = piece.text
        is_speck = (
            not text.is_exact and len(text) < 3 and not HAS_HAN.match(text.text, 1) and not IS_FLAG.fullmatch(text.text)
        )
        if not is_speck and not is_method(text.text):
            yield from read_rest(text)

    def _unit(self) -> Iterator[Part]:
        lines = [line.without(_UNIT_LABEL) for line in _line_texts(self.of_role("unit"))]
        flags, unit = _split_flag(unwrap(lines))
        yield from flags
        whole = next((each for each in (unit, Text.join(lines)) if IS_UNIT.fullmatch(each.text)), None)
        if whole and (match := IS_UNIT.fullmatch(whole.text)):
            yield Part(Kind.UNIT, whole.group(match, "unit"))
        elif (found := list(read_rest(unit))) and all(part.kind is not Kind.WORDS for part in found):
            yield from found
        elif re.search(r"\w|%", unit.text):
            yield Part(Kind.UNIT, unit)
            if unit.is_exact and unit.text.endswith("/"):
                yield Part(Kind.WORDS, unit)
        elif unit_in_name := unit_of(unwrap(_line_texts(self.of_role("name")))):
            yield Part(Kind.UNIT, unit_in_name)

    def _reference(self) -> Iterator[Part]:
        if limits := self.of_role("limit"):
            yield Part(
                Kind.REFERENCE, Text.join((piece.text for piece in limits), " - ") if len(limits) == 2 else Text()
            )
        lines = [
            line.without(RANGE_LABEL).without(_CALCULATED)
            for line in _line_texts(self.of_role("reference", "labelled"))
        ]
        if len(lines) > 1 and is_unit(lines[0].text):
            yield Part(Kind.UNIT, lines.pop(0))
        if lines and IS_REFERENCE.fullmatch(lines[0].text):
            lines = list(takewhile(lambda line: len(line) < _LONGEST_RANGE, lines))
        flags, reference = _split_flag(Text.join(lines, " "))
        yield from flags
        match = None if self.has("unit") else _UNIT_AFTER.search(reference.text) or _UNIT_BEFORE.match(reference.text)
        if match and not re.search(r"\d\s*(?i:(?!to)[a-z]|10\^)", reference.text[: match.start()]):
            yield Part(Kind.UNIT, reference.group(match, "unit"))
            reference = Text.join([reference[: match.start()], reference[match.end() :]]).strip()
        elif not self.has("unit") and (inside := _UNIT_IN_RANGE.search(reference.text)):
            yield Part(Kind.UNIT, reference.group(inside, "unit"))
        if HAS_BOUND.fullmatch(reference.text[1:-1].strip()) and reference.text[0] in "([":
            reference = reference[1:-1].strip()
        if re.search(r"\w|[-+]", reference.text):
            yield Part(Kind.REFERENCE, reference)


_UNIT_IN_RANGE = re.compile(rf"(?<=\d) ?(?=[^\s/]{{1,8}}/)(?P<unit>{UNIT})")


def _add(parts: ResultParts, found: Sequence[Part]) -> None:
    """Fills in what the result still lacks."""
    for kind, text in found:
        match kind:
            case Kind.FLAG:
                parts.flag += f" {text.text}"
            case Kind.UNIT:
                parts.unit = parts.unit or text
            case Kind.REFERENCE:
                parts.reference = parts.reference or text
            case Kind.VERDICT:
                parts.interpretation = parts.interpretation or text
            case Kind.DATE:
                parts.collected = parts.collected or text
            case Kind.FOOTNOTE:
                parts.footnote = text.text
            case Kind.WORDS:
                parts.doubts.append(Reason.UNEXPLAINED_WORDS)


def _split_flag(text: Text) -> tuple[list[Part], Text]:
    """The flags that stand before a unit or a range, and the rest."""
    flags = [Part(Kind.FLAG, text.group(match)) for match in ARROWS.finditer(text.text)]
    text = text.without(ARROWS)
    if not text.is_exact and not text.text.startswith("0"):
        text = text.without(MISREAD_ICON)
    flag = _FLAG_BEFORE.match(text.text)
    if flag and not text.text.startswith(("*", "L/")):
        return [*flags, Part(Kind.FLAG, text.group(flag))], text[flag.end() :]
    return flags, text


def _without_code(line: list[AssignedCell]) -> list[AssignedCell]:
    """A code that stands apart from a Chinese name, with no heading of its own, is not part of the name."""
    chinese = [piece for piece in line if HAS_HAN.search(piece.text.text)]
    # A mark in the margin may be read as a character.
    chinese = [piece for piece in chinese if len(piece.text) > 1 or piece is not line[0] or len(line) < 3]
    is_apart = len(line) > 1 and line[1].cell.left - line[0].cell.right > 0.8 * line[0].cell.height
    return chinese if is_apart and len(chinese) == 1 else line


def _is_aside(text: Text) -> bool:
    return is_method(text.text) or [part.kind for part in read_rest(text)] == [Kind.REMARK]


def _with_true_roles(pieces: Sequence[AssignedCell]) -> Iterator[AssignedCell]:
    """Gives a piece the role that it plainly has, where its column has no heading or holds more than one thing."""
    values = [p for p in pieces if p.role in RESULT_ROLES and re.search(r"\w", p.text.text) and read_value(p.text)]
    has_range = any(HAS_BOUND.search(piece.text.text) for piece in pieces if piece.role in ("reference", "labelled"))
    is_named = is_unit_open = False
    for piece in pieces:
        text, role = piece.text.text, piece.role
        is_sign = text == "-" and (
            role == "reference"
            or (
                role in RESULT_ROLES
                and not has_range
                and not any(
                    p.column == piece.column or p.role == "value" or re.search(r"\d", p.text.text) for p in values
                )
            )
        )
        if _IS_FILLER.fullmatch(text) and not is_sign and not (role == "name" and text[0].isalpha()):
            continue
        is_first_value = role in RESULT_ROLES and not any(p.column == piece.column and p is not piece for p in values)
        if role in ("code", "number", "other", "labelled", "limit", "verdict") or (role == "name" and not is_named):
            pass
        elif _UNIT_LABEL.match(text) or (role == "unit" and (len(pieces) == 1 or is_unit_open)):
            role = "unit"
        elif role == "reference" and has_range and not re.search(r"[\d/%]", text) and _is_aside(piece.text):
            role = "other"
        elif role == "name":
            if is_unit(text) and (len(text) > 2 or text in ("%", "fL", "pg", "秒")) and not re.search("[()]", text):
                role = "unit"
            elif IS_REFERENCE.fullmatch(text) and not text.endswith(("h", "H", "时")):
                role = "reference"
            elif len(text) > 2 and piece.cell.left > pieces[0].cell.right and not text.startswith("("):
                role = "flag" if IS_FLAG.fullmatch(text) else "other" if is_method(text) else role
        elif IS_FLAG.fullmatch(text):
            is_the_result = is_first_value and text.isalpha() and not values
            role = (
                role
                if is_the_result
                or (
                    (role == "dated" and not is_first_value)
                    or (role == "previous" and any(p.role == role and p.cell.left < piece.cell.left for p in values))
                )
                else "flag"
            )
        elif is_unit(text) and not IS_VALUE.fullmatch(text) and not (role == "reference" and not has_range):
            role = "unit"
        elif _IS_DATE.fullmatch(text) and role != "reference":
            role = role if role in RESULT_ROLES and not is_first_value else "date"
        elif role in ("unit", "flag") and IS_REFERENCE.fullmatch(text) and not has_range:
            role = "reference"
        elif (
            role == "value"
            and not is_first_value
            and piece.cell.left < values[0].cell.left - piece.cell.height
            and not read_value(piece.text)
        ):
            role = "name" if HAS_WORD.search(text) else "comment"
        is_unit_open = role == "unit" and text.endswith("/")
        is_named |= role == "name" and bool(HAS_WORD.search(text))
        yield piece if role == piece.role else piece.as_role(role)
