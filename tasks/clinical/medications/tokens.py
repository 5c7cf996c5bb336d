"""Cuts the text of orders into tokens. At each place the longest reading wins; what has none is a `WORD`."""

import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from itertools import pairwise

from chartlake.records.clinical import Assertion
from chartlake.tasks.clinical.medications.grammar import AMOUNT, FREQUENCIES, FREQUENCY, ROUTE
from chartlake.tasks.clinical.text import HAN, HAS_HAN, Text
from chartlake.tasks.clinical.vocabulary import Vocabulary, read_data


class Kind(StrEnum):
    """What a token is. The lexicon's files use these names."""

    WORD = auto()
    """Not known."""
    UNCLEAR = auto()
    """Known to change an order, as "then" does: neither harmless nor a drug's name."""
    DRUG = auto()
    FORM = auto()
    NAME_PART = auto()
    """A salt, a kind of release or a device."""

    NUMBER = auto()
    PERCENT = auto()
    MEASURE = auto()
    COUNT = auto()
    CONCENTRATION = auto()
    """A measure per piece or volume."""
    RATE = auto()
    """An amount per day, hour, weight or body surface."""
    ROUTE = auto()
    FREQUENCY = auto()
    TIME = auto()
    WEEKDAY = auto()
    DATE = auto()
    CODE = auto()
    """An ICD-10 code, which gives the indication."""

    # Words that say what follows them.
    DOSE = auto()
    STRENGTH = auto()
    SUPPLY = auto()
    LIMIT = auto()
    DAILY = auto()
    NAME_LABEL = auto()
    ALIAS = auto()
    FREE_LABEL = auto()
    """A label whose value may be any text, such as a prescriber's name."""
    FOR = auto()
    EACH = auto()
    """Follows an amount, and says that it is a dose."""

    HARMLESS = auto()
    GLUE = auto()
    AND = auto()
    CONDITION = auto()
    """Harmless as an indication. Elsewhere it may be a side effect."""
    CAPTION = auto()
    """Harmless in a heading."""
    SUBJECT = auto()
    """Shows that its clause is about something else, such as diet or the next visit."""

    # Words that say whether a drug is taken.
    GO = auto()
    REPORTED = auto()
    """Tells that it is or was given."""
    SWITCH = auto()
    HELD = auto()
    STOPPED = auto()
    PAST = auto()
    ALLERGY = auto()
    CONDITIONAL = auto()
    AVOID = auto()

    MARKER = auto()
    COMMA = auto()
    END = auto()
    COLON = auto()
    OPEN = auto()
    CLOSE = auto()
    DASH = auto()
    CELL = auto()
    LINE = auto()


AMOUNTS = frozenset({Kind.MEASURE, Kind.COUNT, Kind.CONCENTRATION, Kind.RATE})
DIRECTIONS = frozenset({Kind.ROUTE, Kind.FREQUENCY})
PUNCTUATION = frozenset(
    {Kind.MARKER, Kind.COMMA, Kind.END, Kind.COLON, Kind.OPEN, Kind.CLOSE, Kind.DASH, Kind.CELL, Kind.LINE}
)
ASSERTIONS = {
    Kind.HELD: Assertion.HELD,
    Kind.STOPPED: Assertion.STOPPED,
    Kind.PAST: Assertion.PAST,
    Kind.ALLERGY: Assertion.ALLERGY,
    Kind.CONDITIONAL: Assertion.CONDITIONAL,
    Kind.AVOID: Assertion.STOPPED,
}


@dataclass(frozen=True, slots=True)
class Token:
    """A word, a phrase or a mark, and where it stands in its text."""

    kind: Kind
    start: int
    end: int
    text: str

    @property
    def is_chinese(self) -> bool:
        return HAS_HAN.search(self.text) is not None


def _read_phrases() -> Iterator[tuple[Kind, str]]:
    parts: dict[str, str] = {}
    for kind, pattern in read_data("order_phrases"):
        for name, part in parts.items():
            pattern = pattern.replace(name, part)
        if kind.startswith("<"):
            parts[kind] = f"(?:{pattern})"
        else:
            yield Kind(kind), rf"(?:{pattern})(?!(?<=[a-z])[a-z]|(?<=\d)\.?\d)"


_PHRASES = [(kind, re.compile(pattern, re.IGNORECASE)) for kind, pattern in _read_phrases()]
_WORDS = {word: Kind(kind) for kind, words in read_data("order_words") for word in words.split("|")}
_STARTS = {word[:length] for word in _WORDS for length in range(1, len(word) + 1)}
_FLAT = str.maketrans("\n", " ")
_SMALL = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_MARKS = {
    mark: kind
    for kind, marks in {
        Kind.COMMA: ",、",
        Kind.END: ";。!",
        Kind.COLON: ":",
        Kind.OPEN: "([{《",
        Kind.CLOSE: ")]}》",
        Kind.DASH: "-/._'\"“”·•…┐┘┌└├┤│┃╮╯╭╰⎫⎬⎭",
        Kind.CELL: "\t|",
        Kind.LINE: "\n",
    }.items()
    for mark in marks
}
_MARKER = re.compile(
    r"(?:^|(?<=\n))(?:Rp?/|[•●○▪■◆·*►➢-]|\d\d?(?=\t| (?!times|tab|cap|puff|drop|unit)[A-Z][a-zA-Z]{3}"
    rf"| (?![片粒袋支盒瓶包丸锭天次周])[{HAN}]{{2}})|[a-h][.)] )"
    r"|(?:^|(?<=[\n;。\t:,])|(?<=[^\d.] )|(?<=[a-z]\. ))"
    r"(?:(?<![\da-zA-Z] )\(\d\d?\)|\d\d?(?:、|\.(?=\D)(?! \d)|\.(?=0\.\d{1,2}%|[125]0%|5%)))"
    r"(?=\s?[^\s\d]|\s?[\d.]{1,4}%)"
    r"|(?:^|(?<=[\n;。\t:]))(?:\d\d?[.)](?!\d)|[一二三四五六七八九十]、)|[①-⑳⒈-⒛]"
)
_NUMBER_OF_ITEM = re.compile(r"(?:^|(?<=\n))\d\d?\t(?:Tab|Cap|TAB|CAP)(?i:let|sule)?(?:\. ?| )[A-Z]")
"""In `2  Tab. Folic acid`, the number counts the list and not the tablets. Before a plural it may count those."""
_PER_PIECE = re.compile(
    r" ?(?:/|per |in (?=\d))(?: ?[\d.]{0,6} ?(?:m[l1]|g\b|毫升)|[片粒支袋瓶包丸喷揿吸贴锭颗]"
    r"|(?:tab|cap|act|puff|dose(?=\)| inh)|spray|vial|amp|inh|sachet)[a-z]{0,8})"
    r"|(?:(?<=mcg)|(?<=micrograms))/dose| ?: ?[\d.]{1,8} ?(?:[mμu]?[gl]|万?单位|i?u)",
    re.IGNORECASE,
)
_RATE = re.compile(
    r"(?: ?(?:/|per |a ) ?(?:[日天周]|小时|(?:day|d|kg|hour|hr|h|min|week)(?![a-z])|m\^?[2²]|㎡)){1,3}", re.IGNORECASE
)
_OF_A_RESULT = re.compile(r" ?/ ?(?:d?l|mmol|mol)(?![a-z])", re.IGNORECASE)
_NUMBER = re.compile(
    r"(?:\d ?[½¼]|\d{1,9}(?:[.,/-]\d{1,9}){0,3}\d*+|[½¼]|(?:one|two|three|four|half)\b(?: \(\d\))?)(?P<percent> ?%)?",
    re.IGNORECASE,
)
_JOINED = re.compile(r"[A-Za-z][A-Za-z\d]{1,15}+(?![A-Za-z\d.])")
_LONGEST_WORD = 40
_UNKNOWN = re.compile(r"[A-Za-zÀ-ÖØ-öø-ÿ]++(?:'s)?|.", re.DOTALL)
_SENTENCE_END = re.compile(r"\.(?:\s{1,4}[A-Z]|\s{0,4}$)")


def tokenise(text: str, vocabulary: Vocabulary) -> list[Token]:
    """The tokens of folded text. Only spaces are left out."""
    flat = text.translate(_FLAT)
    small = flat.translate(_SMALL)
    hits = list(vocabulary.drugs.find(text))
    drugs = {hit.start: hit.end for hit in hits}
    # A brand in the cell beside its generic name is no second drug.
    repeated = {
        hit.start
        for before, hit in pairwise(hits)
        if hit.entry is before.entry and text[before.end : hit.start] in ("\t", " - ", " = ")
    }
    tokens: list[Token] = []
    at = 0
    while at < len(text):
        if text[at].isspace() and text[at] not in _MARKS:
            at += 1
            continue
        if tokens and tokens[-1].end == at and tokens[-1].kind in AMOUNTS and (joined := _joined_directions(text, at)):
            tokens += joined
            at = joined[-1].end
            continue
        readings = [] if text[at].isspace() else list(_readings(text, flat, small, at, drugs))
        kind, end = max(readings, key=lambda reading: reading[1]) if readings else _unknown(text, at, tokens)
        start = at
        if kind in DIRECTIONS and text.find(".", at, end) == end - 1 and _SENTENCE_END.match(text, end - 1):
            end -= 1  # The full stop of "4 mg IV. She went home" is the sentence's.
        if kind is Kind.DRUG and at in repeated:
            kind = Kind.HARMLESS
        if kind is Kind.WORD and tokens and tokens[-1].kind is kind and tokens[-1].end == at:
            is_one_word = tokens[-1].is_chinese and HAS_HAN.match(text, at) and len(tokens[-1].text) < _LONGEST_WORD
            start = tokens.pop().start if is_one_word else at
        tokens.append(Token(kind, start, end, text[start:end]))
        at = end
    return tokens


def _joined_directions(text: str, at: int) -> list[Token]:
    """The route and the frequency that follow an amount without spaces: `5mgpoqd`. Empty if any letter is left."""
    word = _JOINED.match(text, at)
    tokens: list[Token] = []
    while word and at < word.end():
        readings = (
            Token(kind, at, end, text[at:end])
            for end in range(word.end(), at + 1, -1)
            for kind, pattern in ((Kind.FREQUENCY, FREQUENCY), (Kind.ROUTE, ROUTE))
            if pattern.fullmatch(text[at:end])
        )
        if not (token := next(readings, None)):
            return []
        tokens.append(token)
        at = token.end
    return tokens


def _readings(text: str, flat: str, small: str, at: int, drugs: dict[int, int]) -> Iterator[tuple[Kind, int]]:
    """Each kind that starts here, with its end. Of two that are equally long, the earlier wins."""
    if at in drugs:
        yield Kind.DRUG, drugs[at]
    if (amount := AMOUNT.match(text, at)) and not _NUMBER_OF_ITEM.match(text, at):
        yield _amount(text, amount)
    if marker := _MARKER.match(text, at):
        yield Kind.MARKER, marker.end()
    if FREQUENCY.match(flat, at):
        yield from ((Kind.FREQUENCY, match.end()) for _, pattern in FREQUENCIES if (match := pattern.match(flat, at)))
    if route := ROUTE.match(flat, at):
        yield Kind.ROUTE, route.end()
    yield from ((kind, match.end()) for kind, pattern in _PHRASES if (match := pattern.match(flat, at)))
    end = at + 1
    while end <= len(small) and small[at:end] in _STARTS:
        pair = small[end - 1 : end + 1]
        if small[at:end] in _WORDS and not (len(pair) == 2 and pair.isascii() and pair.isalpha()):
            yield _WORDS[small[at:end]], end
        end += 1
    if number := _NUMBER.match(text, at):
        yield Kind.PERCENT if number["percent"] else Kind.NUMBER, number.end()


def _amount(text: str, amount: re.Match[str]) -> tuple[Kind, int]:
    if result := _OF_A_RESULT.match(text, amount.end()):
        return Kind.UNCLEAR, result.end()
    if rate := _RATE.match(text, amount.end()):
        return Kind.RATE, rate.end()
    if amount["count"]:
        return Kind.COUNT, amount.end()
    per_piece = _PER_PIECE.match(text, amount.end())
    return (Kind.CONCENTRATION, per_piece.end()) if per_piece else (Kind.MEASURE, amount.end())


def _unknown(text: str, at: int, before: Sequence[Token]) -> tuple[Kind, int]:
    if _SENTENCE_END.match(text, at):
        # "Tab. Zerodex" is one name, but "1 tab. Then" holds the end of a sentence.
        is_short_form = before and before[-1].kind is Kind.FORM and len(before[-1].text) <= 4
        opens_name = is_short_form and (len(before) == 1 or before[-2].kind not in (*AMOUNTS, Kind.DRUG))
        return Kind.DASH if opens_name else Kind.END, at + 1
    if text[at] in _MARKS:
        return _MARKS[text[at]], at + 1
    word = _UNKNOWN.match(text, at)
    assert word
    return Kind.WORD if word[0][0].isalpha() else Kind.UNCLEAR, word.end()


def text_of(text: Text, tokens: Sequence[Token]) -> Text:
    """The stretch of the text that the tokens cover."""
    return text[tokens[0].start : tokens[-1].end] if tokens else Text()


def kinds_of(tokens: Sequence[Token]) -> set[Kind]:
    return {token.kind for token in tokens}


def kind_at(tokens: Sequence[Token], index: int) -> Kind | None:
    return tokens[index].kind if 0 <= index < len(tokens) else None
