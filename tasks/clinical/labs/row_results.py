"""The results in a lab table's row: each value with its unit, range, flags and date."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from chartlake.records.clinical import Assertion
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.headings import Column
from chartlake.tasks.clinical.labs.cells import (
    ARROWS,
    CAUTION,
    RANGE_LABEL,
    UNIT_LABEL,
    Kind,
    Part,
    cell_pattern,
    is_method,
    is_unit,
    read_rest,
    read_value,
)
from chartlake.tasks.clinical.labs.columns import MISREAD_ICON, AssignedCell
from chartlake.tasks.clinical.labs.entry import LabRow, line_texts, printed_lines
from chartlake.tasks.clinical.labs.grammar import FLAG, HAS_BOUND, IS_FLAG, IS_REFERENCE, IS_UNIT, IS_VALUE, bounds_of
from chartlake.tasks.clinical.labs.header import EARLIER, RESULT_ROLES, moment_of, unit_of
from chartlake.tasks.clinical.labs.result import ResultParts
from chartlake.tasks.clinical.labs.row_names import name_of
from chartlake.tasks.clinical.labs.unit_systems import measures_of
from chartlake.tasks.clinical.lazy_pattern import lazy
from chartlake.tasks.clinical.text import HAN, HAS_HAN, Text, unwrap
from chartlake.tasks.clinical.units import UNIT
from chartlake.tasks.clinical.vocabulary import Vocabulary

_MISREAD_ARROW = re.compile(r"[^\d+±<>≤≥阴阳无%sSgU-]|1")
_UNIT_AFTER = lazy(
    lambda: re.compile(rf"(?<=[\d)\]性(])\s*(?:{cell_pattern('unit_label')} ?: ?)?(?P<unit>{UNIT})\.?(?=[)\]]?$)")
)
_UNIT_BEFORE = lazy(lambda: re.compile(rf"(?P<unit>{UNIT})\s*(?=[\d<>(≤≥]|$)"))
_UNIT_IN_RANGE = lazy(lambda: re.compile(rf"(?<=\d) ?(?=[^\s/]{{1,8}}/)(?P<unit>{UNIT})"))
_IS_NO_UNIT = re.compile(rf"[A-Za-z]+ [A-Za-z ]+|[{HAN}]{{3,}}|.*/")
_FLAG_BEFORE = lazy(lambda: re.compile(rf"{FLAG}\s*(?=[\d<>(≤≥]|{UNIT}$)"))
_CALCULATED = re.compile(r" ?\(calc\)$")
_THRESHOLD = re.compile(cell_pattern("threshold"))
_LONGEST_RANGE = 40
"""Characters. A longer line under a range is a note."""


def results_of(row: LabRow, vocabulary: Vocabulary) -> Iterator[ResultParts]:
    """One for each of its values, or one without a value."""
    results = [parts for measure in measures_of(row) for parts in _results_by_column(measure, vocabulary)]
    values = {parts.value.text for parts in results}
    # A number that became no result is not accounted for, so that the search for leftovers reports it.
    passed_over = [
        piece
        for piece in row.of_role(*RESULT_ROLES, "unknown", "comment")
        if (match := IS_VALUE.fullmatch(piece.text.text)) and not row.has("labelled")
        if match["value"][-1].isdigit() and not HAS_BOUND.match(match["value"])
        if not any(value and value in piece.text.text for value in values)
        and (piece.text.is_exact or len(match[0]) > 1)
    ]
    whole = Text.join((piece.text for piece in row.pieces if piece not in passed_over), " ")
    return (replace(parts, whole=whole) for parts in results)


def _results_by_column(row: LabRow, vocabulary: Vocabulary) -> Iterator[ResultParts]:
    shared = ResultParts(name=name_of(row, vocabulary), doubts=list(row.doubts))
    shared.whole = Text.join((piece.text for piece in row.pieces), " ")
    others = [part for piece in row.of_role("flag", "comment") for part in _beside_value(row, piece)]
    others += [
        Part(Kind.FLAG, piece.text.group(m))
        for piece in row.of_role("name", "other", "unknown")
        for m in ARROWS.finditer(piece.text.text)
    ]
    others += [*_unit(row), *_reference(row)]
    if CAUTION.search(shared.whole.text) or _THRESHOLD.search(shared.name.text):
        others.append(Part(Kind.WORDS, shared.whole))
    columns: dict[Column, list[AssignedCell]] = {}
    for piece in _without_scale(row, row.of_role(*RESULT_ROLES)) or row.of_role("verdict"):
        columns.setdefault(piece.column, []).append(piece)
    if row.has(*RESULT_ROLES):
        others += [Part(Kind.VERDICT, piece.text) for piece in row.of_role("verdict")]
    undated = [c for c in columns if c.role in ("value", "verdict") and not moment_of(c)]
    for column, pieces in columns.items():
        parts = replace(shared, doubts=list(shared.doubts))
        own = _value(row, pieces, parts)
        _add(parts, own)
        # A flag in a column of its own is about the current result, or about the one just before it.
        is_flagged = column.role in ("value", "verdict") or (len(columns) == 1 and column.role == "dated")
        _add(parts, [part for part in others if is_flagged or part.kind not in (Kind.FLAG, Kind.VERDICT)])
        if not is_flagged:
            parts.flag += " ".join(p.text.text for p in _next_to(row, pieces[0]) if IS_FLAG.fullmatch(p.text.text))
        parts.unit = parts.unit or unit_of(column.heading)
        parts.collected = parts.collected or moment_of(column) or _date_for(row, pieces[0])
        if column.role == "previous" and not parts.collected:
            parts.assertion = Assertion.PAST
        if (len(undated) > 1 and column in undated) or sum(part.kind is Kind.VALUE for part in own) > 1:
            parts.doubts.append(Reason.SEVERAL_VALUES)
        yield parts
    if not columns:
        _add(shared, others)
        yield shared


def _without_scale(row: LabRow, values: list[AssignedCell]) -> list[AssignedCell]:
    """A card may repeat the ends of its range under a drawn scale."""
    ends = re.findall(r"\d[\d.,]*", " ".join(piece.text.text for piece in row.of_role("labelled")))
    scale = [line for line in printed_lines(values) if [piece.text.text for piece in line] == ends]
    kept = [piece for piece in values if not scale or piece not in scale[-1]]
    return kept or values


def _next_to(row: LabRow, value: AssignedCell) -> list[AssignedCell]:
    """The piece that follows the value in its row, if there is one."""
    later = (piece for piece in row.pieces if piece.cell.left > value.cell.left and piece.column != value.column)
    return sorted(later, key=lambda piece: piece.cell.left)[:1]


def _date_for(row: LabRow, value: AssignedCell) -> Text:
    """The date in the row that belongs to the value. One that follows an earlier result is that result's."""
    dates = row.of_role("date")
    earlier = [piece.cell.left for piece in row.of_role("previous")]
    own = [
        date
        for date in dates
        if (value.role == "previous")
        == (any(left < date.cell.left for left in earlier) or bool(EARLIER.search(date.column.heading.text)))
    ]
    lines = line_texts([date for date in own if date.column == own[0].column])
    is_wrapped = re.fullmatch(r"\d+[-/.]\d+[-/.]\d+", Text.join(lines).text)
    return Text.join(lines, "" if is_wrapped else " ")


def _value(row: LabRow, pieces: Sequence[AssignedCell], parts: ResultParts) -> list[Part]:
    """Takes the value from the pieces of one column, and returns what else they hold."""
    first, *rest = (piece for line in printed_lines(pieces) for piece in line)
    if rest and IS_FLAG.fullmatch(first.text.text):
        first, rest = rest[0], [first, *rest[1:]]
    texts = [first.text, *(piece.text for piece in rest)]
    if rest and not re.search(r"\d", first.text.text) and abs(rest[0].cell.y - first.cell.y) > first.cell.height / 2:
        whole = unwrap(texts)
        texts = [whole] if read_value(whole) or not read_value(first.text) else texts
    text = texts[0] if texts[0].is_exact else texts[0].without(MISREAD_ICON)
    found = read_value(text)
    if not found:
        found = [
            Part(Kind.VALUE, text.without(ARROWS)),
            Part(Kind.WORDS, text),
            *(Part(Kind.FLAG, text.group(m)) for m in ARROWS.finditer(text.text)),
        ]
    elif len(text) < len(texts[0]) and texts[0].text[0].isdigit() and not _is_icon(row, texts[0]):
        found.append(Part(Kind.VALUE, texts[0][:1]))
    elif _has_unclear_edges(row, first, found):
        parts.doubts.append(Reason.UNCLEAR_EDGES)
    parts.value = next(part.text for part in found if part.kind is Kind.VALUE)
    for other in texts[1:]:
        is_value = IS_VALUE.fullmatch(other.text) and not IS_REFERENCE.fullmatch(other.text)
        is_verdict = not re.search(r"\d", other.text) and re.search(r"\d", parts.value.text)
        if not other.is_exact and _MISREAD_ARROW.fullmatch(other.text) and not IS_FLAG.fullmatch(other.text):
            continue
        if is_value and not is_verdict and not IS_FLAG.fullmatch(other.text):
            found.append(Part(Kind.VALUE, other))
        else:
            found += read_rest(other)
    return found


def _is_icon(row: LabRow, text: Text) -> bool:
    """Whether a digit that stands apart before a number is a card's warning sign, and no part of the number.

    The sign marks a value outside its range. A 1 that belonged to the number would put it far outside.
    """
    number = re.fullmatch(r"([01]) (\d+\.\d+)", text.text)
    if not number or not row.has("labelled"):
        return False
    _, high = bounds_of(" ".join(piece.text.text for piece in row.of_role("labelled")))
    return number[1] == "0" or (high is not None and high < float(number[2]) < float(number[1] + number[2]) / 4)


def _has_unclear_edges(row: LabRow, piece: AssignedCell, found: Sequence[Part]) -> bool:
    """Whether a letter or digit of another part touches the value. In a scan, "L2" may be 1.2."""
    value = next(part.text for part in found if part.kind is Kind.VALUE)
    before, _, after = piece.text.text.partition(value.text)
    runs_on = any(other.is_cut and other.text.text[0].isdigit() for other in _next_to(row, piece))
    is_glued = not value.is_exact and before[-1:].isascii() and before[-1:].isalpha()
    return piece.is_cut or runs_on or is_glued or after[:1].isdecimal()


def _beside_value(row: LabRow, piece: AssignedCell) -> Iterator[Part]:
    text = piece.text
    is_speck = (
        not text.is_exact and len(text) < 3 and not HAS_HAN.match(text.text, 1) and not IS_FLAG.fullmatch(text.text)
    )
    if not is_speck and not is_method(text.text):
        yield from read_rest(text)


def _unit(row: LabRow) -> Iterator[Part]:
    lines = [line.without(UNIT_LABEL) for line in line_texts(row.of_role("unit"))]
    flags, unit = _split_flag(unwrap(lines))
    yield from flags
    whole = next((each for each in (unit, Text.join(lines)) if IS_UNIT.fullmatch(each.text)), None)
    if whole and (match := IS_UNIT.fullmatch(whole.text)):
        yield Part(Kind.UNIT, whole.group(match, "unit"))
    elif (found := list(read_rest(unit))) and all(part.kind is not Kind.WORDS for part in found):
        yield from found
    elif re.search(r"\w|%", unit.text):
        yield Part(Kind.UNIT, unit)
        if unit.is_exact and _IS_NO_UNIT.fullmatch(unit.text):
            yield Part(Kind.WORDS, unit)
    elif unit_in_name := unit_of(unwrap(line_texts(row.of_role("name")))):
        yield Part(Kind.UNIT, unit_in_name)


def _reference(row: LabRow) -> Iterator[Part]:
    if limits := row.of_role("limit"):
        yield Part(Kind.REFERENCE, Text.join((piece.text for piece in limits), " - ") if len(limits) == 2 else Text())
    lines = [
        line.without(RANGE_LABEL).without(_CALCULATED) for line in line_texts(row.of_role("reference", "labelled"))
    ]
    if len(lines) > 1 and is_unit(lines[0].text):
        yield Part(Kind.UNIT, lines.pop(0))
    if lines and IS_REFERENCE.fullmatch(lines[0].text):
        lines = list(takewhile(lambda line: len(line) < _LONGEST_RANGE, lines))
    flags, reference = _split_flag(Text.join(lines, " "))
    yield from flags
    match = None if row.has("unit") else _UNIT_AFTER.search(reference.text) or _UNIT_BEFORE.match(reference.text)
    if match and not re.search(r"\d\s*(?i:(?!to)[a-z]|10\^)", reference.text[: match.start()]):
        yield Part(Kind.UNIT, reference.group(match, "unit"))
        reference = Text.join([reference[: match.start()], reference[match.end() :]]).strip()
    elif not row.has("unit") and (inside := _UNIT_IN_RANGE.search(reference.text)):
        yield Part(Kind.UNIT, reference.group(inside, "unit"))
    if HAS_BOUND.fullmatch(reference.text[1:-1].strip()) and reference.text[0] in "([":
        reference = reference[1:-1].strip()
    if re.search(r"\w|[-+]", reference.text):
        yield Part(Kind.REFERENCE, reference)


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
