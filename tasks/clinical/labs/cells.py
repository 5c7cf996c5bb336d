"""Splits the text of a lab table's cell into the parts that it holds, and keeps what is not understood."""

import re
import unicodedata
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from chartlake.tasks.clinical.labs.grammar import FLAG, HAS_BOUND, IS_FLAG, IS_UNIT, IS_VALUE, METHOD, VALUE
from chartlake.tasks.clinical.text import Text
from chartlake.tasks.clinical.units import UNIT, unit_readings
from chartlake.tasks.clinical.vocabulary import read_data


@cache
def cell_pattern(name: str) -> str:
    """A group that matches any of the patterns listed under `name` in `data/lab_cells.tsv`."""
    return f"(?i:{'|'.join(pattern for key, pattern in read_data('lab_cells') if key == name)})"


class Kind(Enum):
    """What a part of a cell is."""

    VALUE = auto()
    UNIT = auto()
    REFERENCE = auto()
    FLAG = auto()
    VERDICT = auto()
    DATE = auto()
    FOOTNOTE = auto()
    REMARK = auto()
    """Words that change nothing about the result."""
    WORDS = auto()
    """Text that is not understood."""


class Part(NamedTuple):
    """A stretch of a cell's text, with what it is."""

    kind: Kind
    text: Text


MONTH_NAME = (
    r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?i:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
)
TIME = r"\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?"
FULL_DATE = (
    r"(?<![\d.])(?:\d{1,4}(?:/\d\d?/|-\d\d?-|\.\d\d?\.)\d{1,4}|(?:\d{2,4} ?年 ?)?\d\d? ?月 ?\d\d? ?日"
    rf"|\d\d?(?:st|nd|rd|th)?[- /]?{MONTH_NAME}(?:[- /,]{{1,2}}(?:\d{{4}}|\d\d(?![:\d])))?(?![A-Za-z])"
    rf"|\b{MONTH_NAME} \d\d?(?:,? \d{{4}}|\d\d)?)(?!\d)"
)
DATE = rf"{FULL_DATE}(?:,? ?(?:{TIME}|(?<= )[0-2]\d[0-5]\d(?!\d)))?"
HAS_WORD = re.compile(r"[^\W\d_]{2}|[A-Z\u3400-\u9fff]")
RANGE_LABEL = re.compile(rf"[(\[]?{cell_pattern('range_label')}(?![A-Za-z]) ?:? ?")
UNIT_LABEL = re.compile(rf"{cell_pattern('unit_label')} ?: ?")
CAUTION = re.compile(cell_pattern("caution"))
IS_VERDICT = re.compile(cell_pattern("verdict"))
ANTIBIOTIC = re.compile(cell_pattern("antibiotic"))
MIC = r"(?:[<>]=?|[≤≥=])? ?\d{1,4}(?:[.,]\d{1,3})?(?:/\d{1,3}(?:\.\d\d?)?)?"
MIC_WITH_VERDICT = re.compile(
    rf"(?P<mic>{MIC}) \(?(?P<verdict>{IS_VERDICT.pattern})\)?"
    rf"|(?P<verdict_first>{IS_VERDICT.pattern})(?: ?\(| )(?:MIC ?)?(?P<mic_last>{MIC})\)?"
)
ARROWS = re.compile("[↑↓⬆⬇▲▼]+")

_IS_WORDED = re.compile("|".join(map(cell_pattern, ("organism", "description", "blood_type", "verdict"))))
_OTHER_METHOD = re.compile(cell_pattern("method"))
_VALUE_LABEL = re.compile(rf"(?:{cell_pattern('value_label')}(?::| (?=[\d<>])) ?|[:=] ?)?")
_BEFORE_VALUE = re.compile(rf"(?:{FLAG} ?){{1,2}}(?=[\d<>≤≥+-])|[*↑↓] ?")
_FLAG_AT_END = re.compile(r" ?[*!↑]$| \(?(?:A|(?i:abnormal))\)?$")
_SPACED_THOUSANDS = r"\d{1,3}(?: \d{3}){1,3}(?![\d.,]| ?[-~])"
_STARTS_WITH_VALUE = re.compile(rf"{_SPACED_THOUSANDS}|[<>≤≥]=?[\d.]{{1,5}}/\d{{1,3}}(?![\d/])|{VALUE}")
_SEPARATORS = re.compile(r"[\s,;:|.()\[\]>›]*+(?:-{1,3}(?= |$)\s*+)?")
_BOUND_AHEAD = re.compile(r"[\s,;:|()\[\]]*+")
_AFTER_VALUE = [
    (Kind.DATE, re.compile(DATE)),
    (Kind.REMARK, re.compile(rf"(?:{RANGE_LABEL.pattern}|{cell_pattern('unit_label')} ?:)")),
    (Kind.FLAG, re.compile(cell_pattern("high_or_low"))),
    (Kind.UNIT, re.compile(rf"(?!L\b(?!/)|[HSIRAN]\b(?!/)){UNIT}")),
    (Kind.FLAG, re.compile(FLAG)),
    (Kind.REFERENCE, HAS_BOUND),
    (Kind.REMARK, re.compile(cell_pattern("remark"))),
    (
        Kind.VERDICT,
        re.compile(rf"{IS_VERDICT.pattern}|(?i:positive|negative|(?:non-?)?reactive)|[阴阳陰陽]性(?:\([-+]\))?"),
    ),
    (Kind.FOOTNOTE, re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹ᵃᵇᶜᵈᵉ†‡§]+")),
]
_OF_A_LABORATORY = re.compile(r"/(?:L|mol|[hl]pf)$|^m/s$")
_LONGEST_CELL = 200


def is_method(text: str) -> bool:
    # OCR confuses braces with brackets, and adds accents.
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text[:_LONGEST_CELL]))
    plain = plain.replace("{", "(").replace("}", ")")
    return bool(METHOD.match(plain) or _OTHER_METHOD.match(plain))


def is_worded_value(text: str) -> bool:
    """Whether it is an organism, a description or a verdict, as results in words are."""
    return bool(_IS_WORDED.fullmatch(text))


def read_value(text: Text) -> list[Part]:
    """The value that the text starts with, and what stands around it. Empty if it starts with none."""
    if len(text) > _LONGEST_CELL or RANGE_LABEL.match(text.text):
        return []
    label = _VALUE_LABEL.match(text.text)
    text = text[label.end() if label else 0 :]
    if match := IS_VALUE.fullmatch(text.text):
        kinds = {"before": Kind.FLAG, "value": Kind.VALUE, "flag": Kind.FLAG, "unit": Kind.UNIT, "after": Kind.FLAG}
        return [Part(kind, text.group(match, name)) for name, kind in kinds.items() if match[name]]
    if is_worded_value(text.text):
        return [Part(Kind.VALUE, text)]
    if (flag := _FLAG_AT_END.search(text.text)) and is_worded_value(text.text[: flag.start()]):
        return [Part(Kind.VALUE, text[: flag.start()]), Part(Kind.FLAG, text.group(flag).strip())]
    before = _BEFORE_VALUE.match(text.text)
    value = _STARTS_WITH_VALUE.match(text.text, before.end() if before else 0)
    if not value or re.match(r"[\d/:]|[.,]\S|-\S", text.text[value.end() : value.end() + 2]):
        return []
    rest = list(read_rest(text[value.end() :]))
    is_glued = text.text[value.end() : value.end() + 1].isalpha()
    if rest and rest[0].kind is Kind.WORDS and (is_glued or not value[0][-1].isdigit()):
        return []
    return [*([Part(Kind.FLAG, text.group(before))] if before else []), Part(Kind.VALUE, text.group(value)), *rest]


def read_rest(text: Text) -> Iterator[Part]:
    """The parts of a text that holds no value. From the first word that is not understood, all is `WORDS`."""
    position = 0
    while position < len(text):
        ahead = _BOUND_AHEAD.match(text.text, position)
        gap = ahead if ahead and HAS_BOUND.match(text.text, ahead.end()) else _SEPARATORS.match(text.text, position)
        position = gap.end() if gap else position
        found = next(((kind, m) for kind, pattern in _AFTER_VALUE if (m := pattern.match(text.text, position))), None)
        if found is None or position > _LONGEST_CELL:
            if re.search(r"\w", (rest := text[position:]).text):
                yield Part(Kind.WORDS, rest)
            return
        yield Part(found[0], text.group(found[1]))
        position = found[1].end()


def is_lab_unit(text: str) -> bool:
    """Whether it is a unit of results, and not of doses or of anything else that a record counts."""
    return any(
        _OF_A_LABORATORY.search(unit.base) or unit.ucum in ("fL", "kPa", "mg/g", "ug/g") or "1.73" in unit.ucum
        for unit in unit_readings(text)
    )


def is_unit(text: str) -> bool:
    """Whether it is a unit. `L` and `H` alone are flags, and `S` is a verdict."""
    return bool(IS_UNIT.fullmatch(text)) and text != "S" and not IS_FLAG.fullmatch(text)
