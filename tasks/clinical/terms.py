"""A dictionary of terms that is searched in time that does not grow with its size."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Generic, TypeVar

from rapidfuzz.distance import Levenshtein

from chartlake.chinese import simplified
from chartlake.document_cache import document_cache
from chartlake.tasks.clinical.text import HAN, HAS_HAN, fold

Entry = TypeVar("Entry")

_IGNORED = " \t\n.'_-,·"
_IS_IGNORED = re.compile(f"[{re.escape(_IGNORED)}]")
_PIECE = re.compile(f"[A-Za-z]+|[0-9]+|[^{re.escape(_IGNORED)}]")
"""What a term takes whole or not at all: a Latin word, a number, or any other character."""
_DIGITS = re.compile(r"\d")
# A label may be letter-spaced, but two whole words in neighbouring cells or rows are not one term.
_JOINS_WORDS = re.compile(rf"\n|\S\S\t\S\S|[{HAN}]{{2}} [{HAN}]{{2}}")
_SPACE_BY_WORD = re.compile(r"[a-z]{2} | [a-z]{2}|[A-Z][a-z] (?![A-Z])")
_DECIMALS = re.compile(r"\.\d")
_LAST_NUMBER = re.compile(r"[A-Za-z][ \t]\d{1,4}$")
_SHORT = 5
_MOST_NEIGHBOURS = 2000


def key_of(term: str) -> str:
    """The form in which terms are compared: without letter case, spacing and small punctuation."""
    is_plain = term.isalnum() and unicodedata.is_normalized("NFKC", term)
    return (simplified(term) if is_plain else _IS_IGNORED.sub("", fold(term))).lower()


@dataclass(frozen=True, slots=True)
class Hit(Generic[Entry]):
    """A term's entry, and where in a text the term stands."""

    entry: Entry
    start: int
    end: int


class Terms(Generic[Entry]):
    """Terms with their entries, to look up whole or to find in a text."""

    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._lengths: dict[str, int] = {}
        """By a term's first two characters: a bit for each length that such terms have."""
        self._spellings: dict[str, str] = {}
        self._spaced: set[str] = set()
        """The short keys whose terms have a space or a mark inside."""
        self._numbered: set[str] = set()
        """The keys whose terms end in a number that stands apart, like CA 125."""
        self._other_meanings: dict[str, list[Entry]] = {}

    def add(self, term: str, entry: Entry, *, keeps_case: bool = False) -> None:
        """`keeps_case`: in running text, the term counts only in this letter case, as `Mg` does and `mg` does not."""
        if key := key_of(term):
            self._entries[key] = entry
            self._lengths[key[:2]] = self._lengths.get(key[:2], 0) | 1 << len(key)
            if keeps_case:
                self._spellings[key] = _IS_IGNORED.sub("", term)
            elif key in self._spellings:
                del self._spellings[key]
            if len(key) <= _SHORT and len(key) < len(term):
                self._spaced.add(key)
            if term[-1].isdigit() and not term.rstrip("0123456789")[-1:].isalpha():
                self._numbered.add(key)

    def add_meaning(self, term: str, entry: Entry) -> None:
        """Adds what a term may also mean. Only `meanings` gives it."""
        self._other_meanings.setdefault(key_of(term), []).append(entry)

    def meanings(self, term: str) -> list[Entry]:
        """The term's entry, then all else that it may mean."""
        key = key_of(term)
        return ([self._entries[key]] if key in self._entries else []) + self._other_meanings.get(key, [])

    def get(self, term: str) -> Entry | None:
        return self._entries.get(key_of(term))

    def has_prefix(self, text: str) -> bool:
        """Whether a term is the text, or starts with it."""
        return _has_start(self._sorted[0], key_of(text))

    def has_suffix(self, text: str) -> bool:
        """Whether a term is the text, or ends with it."""
        return _has_start(self._sorted[1], key_of(text)[::-1])

    def entries(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def find(self, text: str) -> Iterator[Hit[Entry]]:
        """The longest terms in folded text, left to right. A term neither starts nor ends inside a Latin word."""
        key, spans, offsets = _pieces_of(text)
        reached = 0
        for first, at in enumerate(offsets[:-1]):
            lengths = self._lengths.get(key[at : at + 2], 0) | self._lengths.get(key[at], 0)
            if not lengths or at < reached:
                continue
            for after in range(bisect_left(offsets, at + lengths.bit_length()) - 1, first, -1):
                if lengths >> (offsets[after] - at) & 1 and (term := key[at : offsets[after]]) in self._entries:
                    start, end = spans[first][0], spans[after - 1][1]
                    if self._stands(term, text, start, end):
                        yield Hit(self._entries[term], start, end)
                        reached = offsets[after]
                        break

    def _stands(self, key: str, text: str, start: int, end: int) -> bool:
        if _JOINS_WORDS.search(text, start, end):
            return False
        # A name does not take the first digits of a value: "Vitamin K 1 mg" is not vitamin K1.
        if key[-1].isdigit() and (
            _DECIMALS.match(text, end) or (key not in self._numbered and _LAST_NUMBER.search(text, start, end))
        ):
            return False
        # Ordinary words spell a short term by chance: "as at" is not ASAT.
        if len(key) <= _SHORT and key not in self._spaced and _SPACE_BY_WORD.search(text, start, end):
            return False
        return key not in self._spellings or _IS_IGNORED.sub("", text[start:end]) == self._spellings[key]

    def nearest_key(self, term: str, shortest: int = 4) -> str | None:
        """The key of the one entry that is a character away, and no digit. `shortest` is for Chinese terms."""
        key = key_of(term)
        if len(key) < (shortest if HAS_HAN.search(key) else 7):
            return None
        entries = {id(self._entries[other]): other for other in self.neighbours(key)}
        return next(iter(entries.values())) if len(entries) == 1 else None

    def neighbours(self, term: str) -> list[str]:
        """The keys that are a character away from the term, and no digit."""
        key = key_of(term)
        # One edit leaves one half of a term as it was.
        half = len(key) // 2
        forwards, backwards = self._sorted
        candidates = [*_starting(forwards, key[:half]), *(k[::-1] for k in _starting(backwards, key[half:][::-1]))]
        return [
            other
            for other in candidates
            if Levenshtein.distance(key, other, score_cutoff=1) == 1 and _DIGITS.findall(key) == _DIGITS.findall(other)
        ]

    @cached_property
    def _sorted(self) -> tuple[list[str], list[str]]:
        return sorted(self._entries), sorted(key[::-1] for key in self._entries)


def _has_start(keys: list[str], prefix: str) -> bool:
    at = bisect_left(keys, prefix)
    return at < len(keys) and keys[at].startswith(prefix)


def _starting(keys: list[str], prefix: str) -> list[str]:
    start, end = bisect_left(keys, prefix), bisect_left(keys, prefix + "\U0010ffff")
    return keys[start:end] if end - start <= _MOST_NEIGHBOURS else []


@document_cache
def _pieces_of(text: str) -> tuple[str, list[tuple[int, int]], list[int]]:
    """The text's key, each piece's span in the text, and the places in the key where pieces start and end."""
    pieces = list(_PIECE.finditer(text))
    words = [piece[0] for piece in pieces]
    key = "".join([word.lower()[: len(word)] for word in words])
    return key, [piece.span() for piece in pieces], list(accumulate(map(len, words), initial=0))
