"""What a site says itself: the ids of a document's patient and encounter, and phrases that identify nobody."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from chartlake.tasks.privacy.spans import IdentifierSpan, Kind, fold
from chartlake.tasks.privacy.words import MEASURED

_SHORTEST_NUMBER, _SHORTEST_CODE = 5, 4
"""A shorter id could as well be a result, a year or a name such as B12."""
_SEPARATORS = " \n-_/"
_WORD_CHARACTER = re.compile(r"[^\W_]")


class SiteIds:
    """Finds ids of any form, in any letter case, with or without their hyphens, spaces and leading zeros."""

    def __init__(self, ids: Iterable[str]) -> None:
        keys = (_packed(fold(each), _SEPARATORS)[0] for each in ids)
        self._keys = [
            key.lstrip("0") if len(key.lstrip("0")) >= _SHORTEST_NUMBER else key
            for key in keys
            if len(key) >= (_SHORTEST_NUMBER if key.isdigit() else _SHORTEST_CODE)
        ]

    def find(self, text: str) -> Iterator[IdentifierSpan]:
        for start, end in _occurrences(self._keys, text, _SEPARATORS):
            while text[start].isdigit() and text[start - 1 : start] == "0":
                start -= 1
            is_fraction = text[start - 1 : start] == "." and text[start - 2 : start - 1].isdigit()
            is_value = text[start:end].isdigit() and (is_fraction or MEASURED.match(text, end))
            if _stands_alone(text, start, end) and not is_value:
                yield IdentifierSpan(start, end, Kind.ID)


class ExemptPhrases:
    """Phrases that stay, in any letter case and spacing."""

    def __init__(self, phrases: Iterable[str], identifying: Iterable[str]) -> None:
        """A phrase does not count in a document where it is part of an `identifying` value, such as a name."""
        values = [_packed(fold(value), " \n")[0] for value in identifying]
        keys = (_packed(fold(phrase), " \n")[0] for phrase in phrases)
        self._keys = [key for key in keys if key and not any(key in value for value in values)]

    def outside(self, text: str, spans: Iterable[IdentifierSpan]) -> list[IdentifierSpan]:
        """What is left of the spans beside the phrases."""
        spans = list(spans)
        found = _occurrences(self._keys, text, " \n") if spans else ()
        exempt = {index for start, end in found if _stands_alone(text, start, end) for index in range(start, end)}
        return [rest for span in spans for rest in _without(span, exempt, text)] if exempt else spans


def _without(span: IdentifierSpan, exempt: set[int], text: str) -> Iterator[IdentifierSpan]:
    start = span.start
    for end in [*(index for index in range(span.start, span.end) if index in exempt), span.end]:
        if letters := [match.start() for match in _WORD_CHARACTER.finditer(text, start, end)]:
            yield replace(span, start=letters[0], end=letters[-1] + 1)
        start = end + 1


def _packed(text: str, left_out: str) -> tuple[str, list[int]]:
    """The text in lower case without those characters, and where each of the others stood."""
    positions = [index for index, character in enumerate(text) if character not in left_out]
    return "".join(text[index].lower()[0] for index in positions), positions


def _occurrences(keys: list[str], text: str, left_out: str) -> Iterator[tuple[int, int]]:
    if not keys:
        return
    packed, positions = _packed(text, left_out)
    for key in keys:
        start = packed.find(key)
        while start >= 0:
            yield positions[start], positions[start + len(key) - 1] + 1
            start = packed.find(key, start + 1)


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Whether the range is no part of a longer number or Latin word."""
    pairs = (text[max(start - 1, 0) : start + 1], text[end - 1 : end + 1])
    return not any(len(pair) == 2 and pair.isascii() and (pair.isdigit() or pair.isalpha()) for pair in pairs)
