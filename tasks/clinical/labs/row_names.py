"""The name of a lab table's row, without its number, code, method and unit."""

import re
from collections.abc import Sequence

from chartlake.tasks.clinical.labs.cells import (
    HAS_WORD,
    cell_pattern,
    is_method,
)
from chartlake.tasks.clinical.labs.columns import AssignedCell
from chartlake.tasks.clinical.labs.entry import GROUP, LabRow, clean_name, printed_lines
from chartlake.tasks.clinical.labs.header import RESULT_ROLES, unit_of
from chartlake.tasks.clinical.names import identify_test
from chartlake.tasks.clinical.text import HAN, HAS_HAN, Text, unwrap
from chartlake.tasks.clinical.vocabulary import Vocabulary

_ROW_NUMBER = re.compile(rf"\d{{1,2}}(?=[{HAN}*★α-ω]|[A-Z][{HAN}-]|[A-Z]{{3}})(?!羟|小[时時]|分[钟鐘]|型|项|OH)")
_CODE = r"(?!HIV|HBV|HCV|ABO|PSA|RH|CD\d)[A-Z][A-Z\d%#/+-]{1,8}"
_CODE_BESIDE_NAME = re.compile(
    rf"^{_CODE} +\*?(?=[{HAN}]{{3}})|(?<=[{HAN}]{{3}})(?<!抗原)(?<!维生素)(?<!宽度) +(?=[A-Z]{{3}}){_CODE}$"
)
_IS_CODE = re.compile(_CODE)
_GLUED_CODE = re.compile(rf"[A-Za-z][!-~]{{2,9}}(?<!-)(?=[{HAN}]{{3}})")
_QUALIFIER = re.compile(cell_pattern("qualifier"))
_MOST_LINES = 6
_SMALL_PRINT = 0.87
"""The size of a method's line, at most, over that of the name above it."""


def name_of(row: LabRow, vocabulary: Vocabulary) -> Text:
    pieces = row.of_role("name")
    worded = [piece for index, piece in enumerate(pieces) if index or HAS_WORD.search(piece.text.text)]
    lines = [_without_code(line, vocabulary) for line in printed_lines(worded or row.of_role("code"))]
    if not lines:
        return Text()
    lines = lines[_first_line(row, lines, vocabulary) :]
    name = clean_name(unwrap(map(_text_of, lines[: _line_count(lines, vocabulary)])))
    number = None if row.has("number") or len(worded) < len(pieces) else _ROW_NUMBER.match(name.text)
    name = clean_name(name[number.end() :] if number else name).without(_CODE_BESIDE_NAME)
    return _without_unit(_with_code_apart(name, vocabulary))


def _text_of(line: Sequence[AssignedCell]) -> Text:
    return Text.join((piece.text for piece in line), " ")


def _first_line(row: LabRow, lines: Sequence[Sequence[AssignedCell]], vocabulary: Vocabulary) -> int:
    """Where the name starts, if a group's heading close above it was taken into its cell."""
    values, texts = row.of_role(*RESULT_ROLES), [clean_name(_text_of(line)).text for line in lines]
    for index in range(1, len(lines)) if values else ():
        is_level = abs(lines[index][0].cell.y - values[0].cell.y) < 0.4 * values[0].cell.height
        is_under_group = (
            GROUP.search(texts[0]) and not any(vocabulary.tests.find(texts[0])) and texts[index][:1].isupper()
        )
        if is_level and (is_under_group or identify_test(texts[index], vocabulary)):
            is_apart = GROUP.search(texts[0]) or (index > 1 and is_method(texts[index - 1]))
            is_another = vocabulary.tests.get(texts[0]) and not identify_test(" ".join(texts), vocabulary)
            return index if is_apart or (is_another and texts[0].isascii() == texts[index].isascii()) else 0
    return 0


def _line_count(lines: Sequence[Sequence[AssignedCell]], vocabulary: Vocabulary) -> int:
    """How many of the lines are the name. The others are its method, or the heading of the next group."""
    first, texts, count = lines[0][0].cell, list(map(_text_of, lines[:_MOST_LINES])), 1
    for index in range(1, len(texts)):
        so_far, text, cell = unwrap(texts[:index]).text, texts[index].text, lines[index][0].cell
        is_translation = bool(HAS_HAN.search(text)) != bool(HAS_HAN.search(so_far))
        is_small_print = cell.height < _SMALL_PRINT * first.height and not is_translation and len(text) > 5
        is_heading = cell.left < first.left - first.height and len(text) > 12
        is_plain = count == index and not (
            is_method(text) or (is_small_print and not _QUALIFIER.search(text)) or is_heading
        )
        if is_plain or vocabulary.tests.get(so_far + text) or so_far.count("(") > so_far.count(")"):
            count = index + 1
    return count


def _with_code_apart(name: Text, vocabulary: Vocabulary) -> Text:
    """OCR drops the space between a code and the Chinese name beside it."""
    code = None if name.is_exact or vocabulary.tests.get(name.text) else _GLUED_CODE.match(name.text)
    if code and vocabulary.tests.get(name.text[code.end() :]):
        return Text.join([name[: code.end()], name[code.end() :]], " ")
    return name


def _without_unit(name: Text) -> Text:
    """A percent sign stays: it tells a share from a count."""
    unit = unit_of(name).text
    return name[: -len(unit) - 2].strip() if unit and unit != "%" and name.text.endswith(f"({unit})") else name


def _without_code(line: list[AssignedCell], vocabulary: Vocabulary) -> list[AssignedCell]:
    """A code that stands apart from a Chinese name or from the same test's full name is not part of the name."""
    chinese = [piece for piece in line if HAS_HAN.search(piece.text.text)]
    # A mark in the margin may be read as a character.
    chinese = [piece for piece in chinese if len(piece.text) > 1 or piece is not line[0] or len(line) < 3]
    is_apart = len(line) > 1 and line[1].cell.left - line[0].cell.right > 0.8 * line[0].cell.height
    if is_apart and len(line) == 2 and not chinese and _IS_CODE.fullmatch(line[0].text.text):
        short, full = (identify_test(piece.text.text, vocabulary) for piece in line)
        return line[1:] if full and short is full and len(line[1].text) > len(line[0].text) else line
    return chinese if is_apart and len(chinese) == 1 else line
