"""Finds drugs' names among tokens: those that the vocabulary knows, and those that their form and place show."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from chartlake.tasks.clinical.medications.tokens import AMOUNTS, ASSERTIONS, DIRECTIONS, Kind, Token, kind_at, kinds_of
from chartlake.tasks.clinical.text import HAS_HAN
from chartlake.tasks.clinical.vocabulary import pattern_of, read_data

NAME_KINDS = frozenset({Kind.DRUG, Kind.WORD, Kind.FORM, Kind.NAME_PART})
_STEM = re.compile(pattern_of("drug_stem"), re.IGNORECASE)
_ORDINARY_WORD = re.compile(pattern_of("never_in_a_drug_name"), re.IGNORECASE)
# Chinese names are made of ordinary words too: 感冒止咳颗粒.
_INSIDE_CHINESE_NAME = frozenset(
    {Kind.HARMLESS, Kind.CONDITION, Kind.CAPTION, Kind.SUBJECT, Kind.AND, Kind.FOR, Kind.GLUE}
)
_BEFORE_AMOUNT = frozenset(
    {Kind.COLON, Kind.CELL, Kind.OPEN, Kind.COMMA, Kind.DASH, Kind.PERCENT, Kind.STRENGTH, Kind.DOSE, Kind.FORM}
)
_MOST_TOKENS = 16
_MOST_UNKNOWN_WORDS = 3
_LONGEST_CHINESE_WORD = 14


@dataclass(frozen=True, slots=True)
class DrugName:
    """The tokens that a drug's name takes."""

    start: int
    end: int
    is_known: bool
    looks_like_drug: bool
    """It is known, or has the form word, the stem or the characters of a drug."""
    unknown_words: int


def is_name_like(word: Token) -> bool:
    """Whether an unknown word could be a brand's or a drug's name, and hardly a remark."""
    if _ORDINARY_WORD.search(word.text):
        return False
    if word.is_chinese:
        return len(word.text) <= _LONGEST_CHINESE_WORD
    return not word.text.islower() or _STEM.search(word.text) is not None


@cache
def _name_characters() -> frozenset[str]:
    names = "".join(row[0] for file in ("drugs", "herbs") for row in read_data(file))
    others = "".join(characters for kind, characters in read_data("name_words") if kind == "drug_characters")
    return frozenset(HAS_HAN.findall(names + others))


def _is_spelt_like_drug(word: Token) -> bool:
    return word.is_chinese and is_name_like(word) and _name_characters().issuperset(word.text)


def find_names(tokens: Sequence[Token]) -> Iterator[DrugName]:
    """The known names, and the unknown ones that have a form word or stand before an amount."""
    at = floor = 0
    while at < len(tokens):
        name = name_at(tokens, at, floor) if _may_start(tokens, at) else None
        if name and (name.is_known or _has_evidence(tokens, name)):
            name = _with_glued_rest(tokens, name)
            yield name
            at = floor = name.end
        else:
            at += 1


def _with_glued_rest(tokens: Sequence[Token], name: DrugName) -> DrugName:
    """A Chinese name that only starts with a known one runs on to its amount. Its rest may also be a remark."""
    last = tokens[name.end - 1]
    if kind_at(tokens, name.end) is not Kind.WORD or last.kind is Kind.FORM or not last.is_chinese:
        return name
    word = tokens[name.end]
    if word.start != last.end or not word.is_chinese or not is_name_like(word):
        return name
    rest = name_at(tokens, name.end, name.end)
    if kind_at(tokens, rest.end) not in AMOUNTS:
        return name
    return DrugName(name.start, rest.end, is_known=False, looks_like_drug=True, unknown_words=2)


def _may_start(tokens: Sequence[Token], index: int) -> bool:
    token = tokens[index]
    if token.kind is not Kind.WORD:
        return token.kind is Kind.DRUG
    is_first = index == 0 or tokens[index - 1].kind in (Kind.MARKER, Kind.FORM, Kind.GO, Kind.COLON, *ASSERTIONS)
    if not (is_name_like(token) or (is_first and token.text.islower() and not _ORDINARY_WORD.search(token.text))):
        return False
    # An unknown word before a known name may be a verb, so it is left unexplained.
    following = next((other for other in tokens[index + 1 : index + 5] if other.kind not in _BEFORE_KNOWN), None)
    if following is None or following.kind is not Kind.DRUG:
        return True
    is_branded = kind_at(tokens, index - 1) in (Kind.FORM, Kind.DASH) and kind_at(tokens, 0) in (Kind.FORM, Kind.MARKER)
    return is_branded or _is_spelt_like_drug(token)


_BEFORE_KNOWN = frozenset({Kind.WORD, Kind.NAME_PART})


def name_at(tokens: Sequence[Token], index: int, floor: int = 0) -> DrugName:
    """The name that the token is the first drug or unknown word of. It starts no earlier than `floor`."""
    start, end = _start_of(tokens, index, floor), index + 1
    while end - index < _MOST_TOKENS and (step := _step(tokens, index, end)):
        end += step
    own = tokens[start:end]
    kinds, words = kinds_of(own), [token for token in own if token.kind is Kind.WORD]
    is_spelt = all(map(_is_spelt_like_drug, words)) and own[-1].end - own[0].start > 2
    looks_like_drug = bool(kinds & {Kind.DRUG, Kind.FORM}) or is_spelt or any(_STEM.search(each.text) for each in own)
    apart = sum(
        token.kind is Kind.WORD and not token.is_chinese and (not index or own[index - 1].text not in "-/(")
        for index, token in enumerate(own)
    )
    return DrugName(start, end, Kind.DRUG in kinds, looks_like_drug, apart)


def _start_of(tokens: Sequence[Token], index: int, floor: int) -> int:
    start = index
    while start > max(floor, index - _MOST_TOKENS):
        before, first = tokens[start - 1], tokens[start]
        is_glued = before.end == first.start and before.is_chinese
        if (
            before.text == "."
            and before.kind is Kind.DASH
            and start - 2 >= floor
            and tokens[start - 2].kind is Kind.FORM
        ):
            start -= 2
        elif (
            before.kind in (Kind.NAME_PART, Kind.PERCENT)
            or (before.kind is Kind.FORM and not before.is_chinese and kind_at(tokens, start - 2) not in AMOUNTS)
            or (is_glued and before.kind in (Kind.HARMLESS, Kind.CONDITION) and first.kind is Kind.WORD)
        ):
            start -= 1
        else:
            break
    return start


def _step(tokens: Sequence[Token], first: int, end: int) -> int:
    """How many more tokens belong to the name that reaches to `end`."""
    if end == len(tokens):
        return 0
    last, token = tokens[end - 1], tokens[end]
    is_glued = last.end == token.start
    is_closed = last.is_chinese and last.kind is Kind.FORM and token.is_chinese and not _leads_to_form(tokens, end)
    if token.kind is Kind.OPEN:
        inside = tokens[end + 1 : end + 8]
        length = next((count for count, each in enumerate(inside) if each.kind is Kind.CLOSE), 0)
        is_name = length and all(
            _is_part(each) or each.kind is Kind.DASH or each.text == "®" for each in inside[:length]
        )
        return length + 2 if is_name else 0
    if token.text in ("/", "-", "+") and kind_at(tokens, end + 1) in NAME_KINDS:
        following = tokens[end + 1]
        is_tight = is_glued and token.end == following.start and not _ORDINARY_WORD.search(following.text)
        return 2 if is_tight or (token.text != "-" and following.kind is Kind.DRUG) else 0
    if token.kind is Kind.DRUG and last.kind is Kind.FORM and last.is_chinese == token.is_chinese:
        return 0
    if token.is_chinese and is_glued and token.kind in _INSIDE_CHINESE_NAME:
        is_before_drug = Kind.DRUG in kinds_of(tokens[end : end + 3])
        return int(last.kind is not Kind.FORM and not is_before_drug and _leads_to_form(tokens, end))
    if token.kind is Kind.WORD and token.is_chinese and last.is_chinese:
        is_known = Kind.DRUG in kinds_of(tokens[first:end])
        is_part = not is_known or _is_spelt_like_drug(token) or _leads_to_form(tokens, end)
        return int(is_part and is_glued and is_name_like(token) and not is_closed)
    return int(_is_part(token) or token.text in ("®", "™"))


def _is_part(token: Token) -> bool:
    return token.kind in NAME_KINDS and (token.kind is not Kind.WORD or is_name_like(token))


def _leads_to_form(tokens: Sequence[Token], index: int) -> bool:
    """Whether unbroken Chinese text leads from the token to a form word."""
    for at in range(index, min(index + 6, len(tokens))):
        token = tokens[at]
        if token.start != tokens[at - 1].end or token.kind not in NAME_KINDS | _INSIDE_CHINESE_NAME:
            return False
        if token.kind is Kind.FORM or (token.kind is Kind.WORD and _STEM.search(tokens[at - 1].text + token.text)):
            return True
    return False


def _has_evidence(tokens: Sequence[Token], name: DrugName) -> bool:
    own = tokens[name.start : name.end]
    letters = sum(len(token.text) * (2 if token.is_chinese else 1) for token in own if token.kind is not Kind.FORM)
    if letters < 3 or name.unknown_words > _MOST_UNKNOWN_WORDS:
        return False
    following = [token.kind for token in tokens[name.end : name.end + 6] if token.kind not in _BEFORE_AMOUNT]
    has_amount = bool(following) and following[0] in AMOUNTS
    has_number = len(following) > 1 and following[0] is Kind.NUMBER and following[1] in (*DIRECTIONS, *AMOUNTS)
    is_labelled = Kind.NAME_LABEL in kinds_of(tokens[max(name.start - 3, 0) : name.start])
    is_item = kind_at(tokens, name.start - 1) in (None, Kind.MARKER)
    is_directed = is_item and bool(following) and following[0] in DIRECTIONS and kind_at(tokens, 0) is Kind.MARKER
    has_form = Kind.FORM in kinds_of(own) and (is_item or (bool(following) and following[0] in DIRECTIONS))
    return has_amount or has_number or is_labelled or has_form or is_directed
