"""Record numbers, resident numbers, phones and e-mail addresses."""

import re
from collections.abc import Iterable, Iterator

from chartlake.tasks.privacy.near import NearSet
from chartlake.tasks.privacy.spans import IdentifierSpan, Kind, matches
from chartlake.tasks.privacy.words import GAP, MEASURED, UNIT, label

_START, _END = r"(?<![A-Za-z\d])(?<!\d[.,])", rf"(?![A-Za-z\d]|\.\d|{UNIT})"
_TOKEN = r"[A-Za-z\d*]++(?:[-/][A-Za-z\d*]++)*+"
_LABELLED_ID = re.compile(
    rf"(?:{label('id')}|(?<![型批序信符剂])号(?= ?:)|\b(?i:no)\.?(?= ?:)){GAP}#?"
    rf"(?P<value>(?:[A-Z]{{1,3}} (?=\d{{4}}))?{_TOKEN}(?: \d{{3,8}}[Xx]?(?![\w/.:-]))*)(?!\.\d)"
)
_NEXT_GROUP = r"[().-] ?(?=[\d(])| (?!\d{4}[-/.年]\d\d?\D)(?=\(|\d{2,}\b(?![/:])|\d{3})"
_LABELLED_PHONE = re.compile(
    rf"{label('phone')}{GAP}(?P<value>[+(]{{0,2}}\d(?:[\d*OlI]|{_NEXT_GROUP}){{5,20}}(?<![(. -]))"
)
_PHONE = re.compile(
    rf"""(?<![\d.])(?:
        (?:\+?86[ -]?)?1[3-9]\d[ -]?[\d*]{{4}}[ -]?\d{{4}}
      | (?:\(0\d{{2,3}}\)[ ]?|0\d{{2,3}}-)\d{{3,4}}[ -]?\d{{4}}
      | (?:(?:\+|00)?1[ .-])?(?:\(\d{{3}}\)[ -]?\d{{3}}[ .-]?|\(?\d{{3}}\)?-\(?\d{{3}}\)?-\(?|\d{{3}}\.\d{{3}}\.)\d{{4}}
      | 0\d{{2,4}}[ ](?:\d{{3,4}}[ ]\d{{3,4}}|\d{{6,8}})
      | \+\d{{1,3}}(?=(?:[ ()-]*\d){{8}})(?:[ -]?\(?\d{{1,5}}+\)?){{2,5}}
    )(?:[ ]?(?:x|ext\.?|转)[ ]?\d{{1,5}})?(?!\d|\.\d|{UNIT})""",
    re.VERBOSE,
)
# China's resident id, the social security number and the NHS number.
_NATIONAL_ID = re.compile(
    r"(?<!\d)(?:\d{6} ?[\d*OlI]{8} ?[\d*]{3}[\dXx]|\d{3}-\d{2}-\d{4}"
    rf"|\d{{3}} \d{{3}} \d{{4}}(?!{UNIT}))(?!\.?\d)"
)
_LONG_NUMBER = re.compile(
    rf"{_START}(?:[A-Z]{{1,4}}-?(?:\d{{2,4}}-)?\d{{6,}}(?!/\d)|\d{{8,}}|0\d{{6}}|(?:\d{{2,}}+-){{2,12}}\d{{5,}}){_END}"
)
_COMPACT_DATE = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")
_DATE_OR_CODE = re.compile(r"\d{4}([-/])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2\d{4}|[A-Z]\d\d")
# OCR puts spaces and commas into addresses.
_EMAIL = re.compile(
    r"(?<![A-Za-z\d._%+-])[A-Za-z\d._%+-]+ ?@ ?[A-Za-z\d-]+"
    r"(?:\.[A-Za-z\d-]+)*(?:[.,]? ?(?:com|org|net|cn)\b|\.[A-Za-z]{2,})(?:\.[a-z]{2}\b)?"
)
_CANDIDATE = re.compile(rf"(?<!\d\.){_TOKEN}")
_PART = re.compile(r"[^-/*]+")
_MOST_PARTS = 6
_SHORTEST_KNOWN, _SHORTEST_UNMISTAKABLE = 5, 7


class Numbers:
    """Finds ids, phones and e-mail addresses in one document, and finds again the numbers that it has learnt there."""

    def __init__(self, lab_values: Iterable[str]) -> None:
        self._lab_values = set(lab_values)
        self._known = {Kind.ID: NearSet(shortest_inexact=7), Kind.PHONE: NearSet(shortest_inexact=7)}
        self._odd: dict[str, Kind] = {}

    def learn(self, value: str, kind: Kind) -> None:
        if len(value) < _SHORTEST_KNOWN or not re.search(r"\d", value):
            return
        self._known[kind].add(_key(value))
        is_one_token = re.fullmatch(_TOKEN, value) and len(_PART.findall(value)) <= _MOST_PARTS
        if not is_one_token and (kind is Kind.ID or not _PHONE.fullmatch(value)):
            self._odd[value] = kind

    def find(self, text: str) -> Iterator[IdentifierSpan]:
        if "@" in text:
            yield from matches(_EMAIL, text, Kind.EMAIL)
        if not any(map(str.isdigit, text)):
            return
        for match in _LABELLED_ID.finditer(text):
            digits = sum(character.isdigit() for character in match["value"])
            is_id = digits >= 3 if ":" in match["gap"] else digits >= 4 and not MEASURED.match(text, match.end())
            if is_id and not _DATE_OR_CODE.fullmatch(match["value"].split()[0]):
                yield IdentifierSpan(*match.span("value"), Kind.ID)
        for match in _LABELLED_PHONE.finditer(text):
            if not _DATE_OR_CODE.match(match["value"]):
                yield IdentifierSpan(*match.span("value"), Kind.PHONE)
        yield from matches(_PHONE, text, Kind.PHONE)
        yield from matches(_NATIONAL_ID, text, Kind.ID)
        for match in _LONG_NUMBER.finditer(text):
            if match[0] not in self._lab_values and not _COMPACT_DATE.fullmatch(match[0]):
                yield IdentifierSpan(*match.span(), Kind.ID)

    def find_known(self, text: str) -> Iterator[IdentifierSpan]:
        for token in _CANDIDATE.finditer(text):
            if len(token[0]) >= _SHORTEST_KNOWN and not token[0].isalpha():
                yield from self._known_within(token)
        for value, kind in self._odd.items():
            if value in text:
                yield from matches(re.compile(rf"(?<![A-Za-z\d]){re.escape(value)}(?![A-Za-z\d])"), text, kind)

    def _known_within(self, token: re.Match[str]) -> Iterator[IdentifierSpan]:
        """The known numbers in a token. An id can be joined to its neighbours, as in `MRN-1234567/2`."""
        parts = [part.span() for part in _PART.finditer(token[0])]
        for first, (start, _) in enumerate(parts):
            for _, end in parts[first : first + _MOST_PARTS]:
                piece = token[0][start:end]
                is_measured = piece in self._lab_values or MEASURED.match(token.string, token.start() + end)
                for kind, known in self._known.items():
                    if _key(piece) in known:
                        is_found = len(piece) >= _SHORTEST_UNMISTAKABLE or not is_measured
                    else:
                        is_date = _DATE_OR_CODE.fullmatch(piece) or _COMPACT_DATE.fullmatch(piece)
                        is_found = not is_measured and not is_date and piece == token[0] and known.has_near(_key(piece))
                    if is_found:
                        yield IdentifierSpan(token.start() + start, token.start() + end, kind)


def _key(value: str) -> str:
    return re.sub(r"\W", "", value).upper()
