"""Postal addresses: after a label or a phrase such as "lives at", or by their form."""

import re
from collections import defaultdict
from collections.abc import Iterator

from chartlake.tasks.privacy.spans import IdentifierSpan, Kind, matches
from chartlake.tasks.privacy.words import GAP, HAN, UNIT, any_of, english_words, label

# Not the words that lead up to an address.
_PLACE = rf"(?:(?![住于在至到为是往的]){HAN})"
_NUMBER = r"[\dA-Za-z一二三四五六七八九十-]{1,6} ?"
_DOOR = rf"(?: ?{_NUMBER}(?:号楼|号院|号|弄|栋|幢|座|单元|楼|层|室|组|队|户))"
_REGION = rf"(?:{_PLACE}{{2,3}}(?:省|自治区))?(?:{_PLACE}{{2,4}}(?:市|自治州))"
_STREET = r"(?:(?<![通管尿入回旁环径思线])路|街|大道|巷|胡同|村|小区|花园|家园|公寓|大厦|苑|新城|社区)"
_TOWNSHIP = "(?:镇|乡|街道)"
_WITH_DOOR = (
    rf"{_REGION}?(?:{_PLACE}{{1,4}}[区县])?(?:{_PLACE}{{2,4}}{_TOWNSHIP})?"
    rf"{_PLACE}{{1,5}}{_STREET}(?:[东南西北中一二三四]段)?{_DOOR}+"
)
_WITH_DISTRICT = (
    rf"(?:{_REGION}{_PLACE}{{1,4}}[区县]|(?:{_PLACE}{{2,3}}省)?{_PLACE}{{1,3}}县)"
    rf"(?>{HAN}{{1,6}}?(?:{_TOWNSHIP}|{_STREET})){{1,12}}(?!{HAN}{{0,4}}(?:卫生|医院)){_DOOR}*"
)
_CHINESE = re.compile(
    rf"(?:{_WITH_DOOR}|{_WITH_DISTRICT})(?:{HAN}{{1,6}}{_STREET}{_DOOR}*)?(?:\d{{3,4}}(?![\d年.-])| ?\d{{6}}\b)?"
)
_CHINESE_HINT = re.compile(rf"{_STREET}|[镇乡]")
_CELL = re.compile(r"[^\t\n]+")
"""A Chinese address lies within one, and is slow to search for."""
_LIVES_IN = re.compile(
    r"(?:家住|现住|居住于|居住在|居住|住在|住于|现居于?|家在|(?:住址|地址)[为是])"
    rf"(?P<value>(?:[\dA-Z]|{HAN}){{2,30}}(?:[省市县镇乡]|(?<![病疫地])区|{_STREET}){_DOOR}*)"
)

_WORD = r"[A-Z][A-Za-z'.-]{0,40}"
_TOWN = rf"{_WORD}(?: {_WORD}){{0,2}}"
_ROADS = any_of(frozenset(spell(road) for road in english_words("roads") for spell in (str.title, str.upper)))
# Not the Dr of "2 Tablets Dr Lee", nor the ST of "12 Lead ST elevation".
_SHORT_ROADS = (
    r"(?:St|Ave|Rd|Blvd|Ln|Dr|Ct|Pl|Ter|Cir|Pkwy|Hwy|Sq)(?!\.? [A-Z][a-z]+\b(?!,| \d))"
    r"|(?:ST|AVE|RD|BLVD|LN)(?=[,.\n]|$)"
)
_HOUSE = rf"\d{{1,6}}[A-Z]?,? (?:(?:{_WORD}|\d+(?:st|nd|rd|th)) ){{1,4}}(?:{_ROADS}|{_SHORT_ROADS})\b"
_FLAT = r"(?i:apt|apartment|suite|ste|studio|unit|flat|floor|#)\.? ?#?[A-Z]?\d+[A-Za-z]?"
# Of the United States, Britain, Canada and Australia.
_POSTCODE = (
    r"(?:[A-Z]{2},? \d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}"
    rf"|(?:[A-Z]{{2}} )?[A-Z]\d[A-Z] \d[A-Z]\d|[A-Z]{{2,3}} \d{{4}})(?!\w|{UNIT})"
)
_AFTER_HOUSE = (
    rf"\.?[,\s] ?(?:{_TOWN}, ){{0,2}}(?:{_TOWN},? )?(?:{_POSTCODE}|(?<=[a-z] )\d{{5,6}}\b)"
    rf"|\.?, {_TOWN}(?:, [A-Z]{{2}}\b)?(?<!\.)(?!\w| ?:)"
)
_ENGLISH = re.compile(
    rf"(?:{_FLAT},? )?(?<![\w./-])(?:{_HOUSE}|P\.? ?O\.? Box \d+)"
    rf"(?: (?:[NS][EW]?|[EW])\b)?(?:\.?,? {_FLAT})?(?:{_AFTER_HOUSE})?"
)
_UP_TO_POSTCODE = re.compile(
    rf"\b(?:(?:{_FLAT},? (?:\d{{1,6}} )?|\d{{1,6}} ){_TOWN}(?:,? {_FLAT})?[,\n] ?)?"
    rf"{_TOWN}, (?![A-Z]{{2,3}} \d{{4}}\b){_POSTCODE}"
)
_DIGIT = re.compile(r"\d")
_LIVES_AT = re.compile(rf"\b(?:lives|living|resides|residing)(?: alone)? at (?P<value>\d+[A-Z]?(?:,? {_WORD})+)(?<!\.)")

_LABELLED = re.compile(rf"{label('address')}{GAP}(?P<value>[^\t\n:;。]{{2,120}})(?P<colon>:?)")
_NEXT_LABEL = re.compile(rf"{label('name', 'id', 'phone', 'birth_date', 'address', 'other')} ?:?$")
_VALUE_END = re.compile(
    rf" {{3}}|(?<={HAN}),|(?<=[a-z\d]{{4}})\. |{label('phone', 'id')}| {label('name', 'birth_date', 'other')}"
    rf"|(?<=[号室组]){label('other')}"
)
_PLACE_LIKE = re.compile(rf"\d{{1,6}},? [A-Z]|\d{{5,6}}\b(?!{UNIT})|{HAN}{{1,8}}(?:[省市区县镇乡]|{_STREET})")
_PREFIX = 4


class Addresses:
    """Finds addresses in one document, and finds again those that it has learnt there."""

    def __init__(self) -> None:
        self._known: defaultdict[str, set[str]] = defaultdict(set)

    def learn(self, value: str) -> None:
        for line in value.splitlines():
            if len(line) > _PREFIX + 2:
                self._known[line[:_PREFIX]].add(line)

    def find(self, text: str) -> Iterator[IdentifierSpan]:
        for cell in _CELL.finditer(text) if _CHINESE_HINT.search(text) else ():
            if _CHINESE_HINT.search(cell[0]):
                for address in _CHINESE.finditer(text, *cell.span()):
                    yield IdentifierSpan(*address.span(), Kind.ADDRESS)
        yield from matches(_LIVES_IN, text, Kind.ADDRESS)
        for pattern in (_ENGLISH, _UP_TO_POSTCODE, _LIVES_AT) if _DIGIT.search(text) else ():
            yield from matches(pattern, text, Kind.ADDRESS)
        position = 0
        while match := _LABELLED.search(text, position):
            position = match.start("value")
            value = _without_next_field(match["value"], bool(match["colon"]))
            is_sure = ":" in match["gap"] and "\n" not in match["gap"]
            if len(value) > 1 and (is_sure or _PLACE_LIKE.match(value)):
                yield IdentifierSpan(position, position + len(value), Kind.ADDRESS)

    def find_known(self, text: str) -> Iterator[IdentifierSpan]:
        for start in range(len(text) if self._known else 0):
            for address in self._known.get(text[start : start + _PREFIX], ()):
                if text.startswith(address, start):
                    yield IdentifierSpan(start, start + len(address), Kind.ADDRESS)


def _without_next_field(value: str, ends_in_label: bool) -> str:
    if ends_in_label:
        next_label = _NEXT_LABEL.search(value) or re.search(rf"(?<![A-Za-z-])[A-Za-z-]+ ?$|{HAN}{{1,4}} ?$", value)
        value = value[: next_label.start()] if next_label else value
    end = _VALUE_END.search(value)
    return value[: end.start() if end else None].rstrip(" ,.")
