"""Reads the value of each kind of field out of the text beside its label."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.dates import DATE, read_date
from chartlake.tasks.clinical.text import HAN, HAS_HAN, Text, squash
from chartlake.tasks.clinical.vocabulary import pattern_of


@dataclass(frozen=True, slots=True)
class Value:
    """A field's value: as printed, in its standard form, and with any doubt about it."""

    text: Text
    value: str
    doubt: Reason | None = None


_ID = re.compile(
    r"(?=[A-Za-z/_.-]{0,8} ?\d)(?:[A-Z]{1,4} (?=\d))?[A-Za-z0-9](?:[A-Za-z0-9*]|[-/._]+(?=[A-Za-z0-9]))*(?:\([\dA]\))?"
)
_ID_GROUPS = re.compile(r"(?: \d{1,6}(?![\w/:.-]))+")
_AGE_IN_SHORT = re.compile(r"(?i)\d{1,3}-?(?:y/?o|yrs?|years?|y)(?:-old)?[mf]?")
"""In North American notes, "ID" heads a line that describes the patient."""
_LONGEST_GROUP = 6
_EVEN_GROUPS = re.compile(r"(?:[A-Z]{1,4} )?\d{2,4}(?: \d{3,4}){1,3}+")
_ID_GOES_ON = re.compile(r"[ \t]?[-/.]? ?\d|[^\s,;。、()\[\]\u3400-\u9fff.]")
_SEX = re.compile(r"男性?|女性?|(?<![A-Za-z])(?:(?i:female|male|woman|man)|[MF])(?![A-Za-z])|(?<=\d[Yy])[MF]\b")
_SEX_CHOICES = re.compile(r"1\s*[.、]\s*男\s*+[,;]?\s*2\s*[.、]\s*女")
_TICKED = re.compile(r"[☑☒✓√■]\s*(男|女|(?i:female|male)|[MF]\b)")
_AGE = re.compile(
    r"(?<![\d/.:-])(?P<number>\d{1,3}(?:\.\d)?)(?![\d.]*[/:.-]\d|\d)\s*"
    r"(?P<unit>周岁|岁|个?月|天|日龄?|周|(?i:y(?:ea)?rs?(?:\(s\))?|y/?o|y|months?|mos?|days?|d|weeks?|wks?)(?![a-z]))?"
)
_PER_YEAR = {"月": 12, "个": 12, "m": 12, "天": 365, "日": 365, "d": 365, "w": 52}
_CHINESE_NAME = re.compile(
    rf"[{HAN}](?:[{HAN}·*×Xx]{{1,11}}|(?:\s[{HAN}](?![{HAN}])){{1,3}}|\s[{HAN}]{{2}}(?![{HAN}]))"
)
_LATIN_NAME = re.compile(r"[^\W\d_][^\W\d_]*(?:(?:[.,] ?|[ '-])[^\W\d_]+){0,6}")
_SURNAME = re.compile(pattern_of("surname"))
_PHONE = re.compile(r"[+(]?\d[\d ()*-]{5,}\d")
_DEPARTMENT = re.compile(rf"[{HAN}A-Za-z][^\t,;。]{{1,40}}")


def _read_id(text: Text) -> Value | None:
    if not (match := _ID.match(text.text)) or len(match[0]) < 2 or _AGE_IN_SHORT.fullmatch(match[0]):
        return None
    is_dated = DATE.match(text.text, match.end() + 1) is not None
    is_whole = is_dated or len(re.findall(r"\w", match[0].split()[-1])) > _LONGEST_GROUP
    groups = None if is_whole else _ID_GROUPS.match(text.text, match.end())
    found = text[: (groups or match).end()]
    doubt = None
    if "*" in found.text or (DATE.fullmatch(found.text) and not found.text.isdigit()) or len(found) < 4:
        doubt = Reason.UNUSUAL_VALUE
    elif (
        (groups and not found.is_exact and not _EVEN_GROUPS.fullmatch(found.text))
        or (not is_dated and _ID_GOES_ON.match(text.text[len(found) :].split("\t")[0]))
        or re.match(r"\t\d\b", text.text[len(found) :])
    ):
        doubt = Reason.UNCLEAR_EDGES
    return Value(found, found.text if found.is_exact else squash(found.text), doubt)


def _read_sex(text: Text) -> Value | None:
    if choices := _SEX_CHOICES.search(text.text):
        # The front sheet prints both choices, and the answer as a digit in a box.
        digit = re.search("[12]", text.text[: choices.start()]) or re.compile("[12]").search(text.text, choices.end())
        return Value(text.group(digit), "male" if digit[0] == "1" else "female") if digit else None
    ticked = _TICKED.search(text.text)
    words = [text.group(ticked, 1)] if ticked else [text.group(match) for match in _SEX.finditer(text.text[:28])]
    sexes = ["female" if word.text[0] in "女FfWw" else "male" for word in words]
    if not words:
        return None
    return Value(words[0], sexes[0], Reason.SEVERAL_VALUES if len(set(sexes)) > 1 else None)


def read_age(text: Text) -> Value | None:
    matches = list(_AGE.finditer(text.text[:32]))
    if not matches:
        return None
    match = next((match for match in matches if match["unit"]), matches[0])
    unit = (match["unit"] or "y").lower()
    years = float(match["number"]) / (52 if unit == "周" else _PER_YEAR.get(unit[0], 1))
    return Value(text.group(match).strip(), f"{round(years, 2):g}", Reason.IMPLAUSIBLE if years > 120 else None)


def _read_name(text: Text) -> Value | None:
    if match := _CHINESE_NAME.match(text.text):
        name = squash(match[0])
        is_usual = "·" in name or (len(name) <= 4 and _SURNAME.match(name))
        # In its printed script, which is what de-identification looks for.
        printed = text.group(match)
        return Value(printed, squash(printed.raw), None if is_usual else Reason.UNUSUAL_VALUE)
    match = _LATIN_NAME.match(text.text)
    if not match or len(match[0]) < 2 or HAS_HAN.match(match[0]):
        return None
    return Value(text.group(match), text.group(match).printed, Reason.UNUSUAL_VALUE if match[0].islower() else None)


def _read_date(text: Text) -> Value | None:
    match = DATE.search(text.text[:40])
    if not match or match.start() > 12 or not (day := read_date(match)):
        return None
    return Value(text.group(match), day.isoformat())


def _reader_of(pattern: re.Pattern[str]) -> Callable[[Text], Value | None]:
    def read(text: Text) -> Value | None:
        match = pattern.match(text.text)
        return Value(text.group(match).strip(), text.group(match).printed) if match else None

    return read


_read_cell = _reader_of(re.compile(r"[^\t]+"))
_READERS: dict[str, Callable[[Text], Value | None]] = {
    "sex": _read_sex,
    "age": read_age,
    "patient_name": _read_name,
    "contact_name": _read_name,
    "doctor_name": _read_name,
    "phone": _reader_of(_PHONE),
    "department": _reader_of(_DEPARTMENT),
    "accession_number": _read_id,
}


def read_value(name: str, text: Text) -> Value | None:
    """The value of the named field at the start of the text.

    A field that is not built in is a date or an id if its name ends so, and otherwise plain text.
    """
    by_suffix = _read_date if name.endswith("_date") else _read_id if name.endswith("_id") else _read_cell
    return _READERS.get(name, by_suffix)(text)
