"""Finds the few names that share the most with a text, among tens of thousands."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process

from chartlake.tasks.coding.edition import Name, NameSource
from chartlake.tasks.coding.wording import Wording, Words, has_chinese, plain

_IMPLIED_SHARE = 0.6
_QUALIFIER_SHARE = 0.5
_GENERIC_SHARE = 0.3
_WORD_SHARE = 1.5  # A Chinese word that is kept whole says more than one character.
_CLOSE_SPELLING = 83
_RESPELLED_LENGTHS = range(5, 30)
_NAMES_FOR_A_WORD = 4
_TELLING_PREFIXES = ("hyper", "hypo", "inter", "intra", "micro", "macro")


class Query(NamedTuple):
    """A text prepared for searching the names."""

    text: str
    words: Words
    weights: dict[str, float]
    """The weight of each token, bracketed or not."""
    implied: frozenset[str]
    """More general tokens: `lower leg` for `tibia`."""
    redundant: frozenset[str]
    """Sites that another of its words implies: `hand` beside `thumb`."""
    is_respelled: bool


class NameIndex:
    """An edition's names in one language, indexed by their tokens."""

    def __init__(self, names: Iterable[Name], wording: Wording) -> None:
        self.wording = wording
        self.names: list[Name] = []
        self.words: list[Words] = []
        self.by_entry: dict[str, list[int]] = defaultdict(list)
        self.by_stem: dict[str, list[int]] = defaultdict(list)
        self.common: set[str] = set()
        """The keys of the codes that our vocabulary holds, which makes them likelier than their neighbours."""
        self._plain: set[str] = set()
        self.usage: dict[str, Counter[str]] = defaultdict(Counter)
        """How many names use each token, by the first two, three and four characters of their code."""
        postings: dict[str, list[int]] = defaultdict(list)
        seen: set[tuple[Words, str, NameSource]] = set()
        for name in names:
            words = wording.read(name.text)
            self._plain.add(plain(name.text))
            if not words.tokens or (words, name.entry.code, name.source) in seen:
                continue
            seen.add((words, name.entry.code, name.source))
            for token in words.tokens + words.asides:
                postings[token].append(len(self.names))
            for length in (2, 3, 4):
                self.usage[name.entry.key[:length]].update(words.tokens)
            self.by_entry[name.entry.key].append(len(self.names))
            self.by_stem[name.entry.stem].append(len(self.names))
            self.names.append(name)
            self.words.append(words)
            if name.source is NameSource.COMMON:
                self.common.add(name.entry.key)
        self.headings = {
            key[:length] for key in self.by_entry if "/" not in key for length in (3, 4) if len(key) > length
        }
        self._text = "\n".join(self._plain)
        self._postings = {token: np.array(numbers, dtype=np.int32) for token, numbers in postings.items()}
        self._weights = {token: self._weigh(token, len(numbers)) for token, numbers in postings.items()}
        self._spellings = [token for token in postings if len(token) in _RESPELLED_LENGTHS and token.isascii()]
        self._totals = np.array([sum(self.required(words).values()) for words in self.words])

    def _weigh(self, token: str, count: int) -> float:
        # On a scale that does not depend on the table's size, so that one set of ranking weights serves all.
        rarity = 1 - 0.75 * math.log(count) / math.log(max(len(self.names), 1000))
        if token in self.wording.generic or token in self.wording.sides:
            return rarity * _GENERIC_SHARE
        if token in self.wording.qualifiers or token.isdigit():
            return rarity * _QUALIFIER_SHARE
        return rarity * _WORD_SHARE if len(token) > 1 and has_chinese(token) else rarity

    def has_name(self, text: str) -> bool:
        return plain(text) in self._plain

    def knows(self, token: str) -> bool:
        return token in self._postings or token in self.wording.broader

    def is_word(self, characters: str) -> bool:
        """Whether the characters stand together in so many names that they are likely one word, as 伤口 is."""
        return len(self._text.split(characters, _NAMES_FOR_A_WORD)) > _NAMES_FOR_A_WORD

    def concentration(self, token: str, prefix: str) -> float:
        """The share of the names with this token whose code begins so."""
        count = self.usage[prefix][token]
        return count / len(self._postings[token]) if count else 0.0

    def weight(self, token: str) -> float:
        return self._weights.get(token) or self._weigh(token, 20)

    def required(self, words: Words) -> dict[str, float]:
        """The weight of each token that a name asks of a text."""
        weights = {token: self._weights[token] for token in words.tokens}
        return weights | {token: 0.6 * weights[token] for token, _ in words.alternatives if token in weights}

    def query(self, text: str) -> Query:
        read = self.wording.read(text)
        words = read._replace(tokens=tuple(dict.fromkeys(self._respell(read.tokens))))
        weights = {token: self.weight(token) / 2 for token in words.asides}
        weights |= {token: self.weight(token) for token in words.tokens}
        implied = frozenset[str]().union(*(self.wording.broader.get(token, ()) for token in weights))
        redundant = implied.intersection(weights, self.wording.anatomy)
        weights |= {token: weights[token] * _GENERIC_SHARE for token in redundant}
        return Query(text, words, weights, implied.difference(weights), redundant, words != read)

    def _respell(self, tokens: tuple[str, ...]) -> Iterator[str]:
        """Known words in the place of misspelt and run-together ones."""
        for token in tokens:
            if self.knows(token) or len(token) not in _RESPELLED_LENGTHS:
                yield token
                continue
            close = process.extract(token, self._spellings, scorer=fuzz.ratio, score_cutoff=_CLOSE_SPELLING)
            halves = (self.wording.read(f"{token[:at]} {token[at:]}").tokens for at in range(3, len(token) - 2))
            yield from next(
                chain(
                    ([word] for word, _, _ in close if _prefix(word) == _prefix(token)),
                    (words for words in halves if len(words) > 1 and all(word in self._postings for word in words)),
                ),
                [token],
            )

    def search(self, query: Query, limit: int) -> list[tuple[int, float]]:
        """The numbers of the closest names and their overlap with the query, from 0 to 1, best first."""
        weights = query.weights | {token: _IMPLIED_SHARE * self.weight(token) for token in sorted(query.implied)}
        known = [token for token in weights if token in self._postings]
        if not known:
            return []
        shared = np.zeros(len(self.names))
        for token in known:
            shared[self._postings[token]] += weights[token]
        numbers: NDArray[np.intp] = np.flatnonzero(shared > 0)
        shared = shared[numbers]
        overlap = np.minimum(shared / self._totals[numbers], 1) * np.minimum(shared / sum(query.weights.values()), 1)
        if limit == 1:
            return [(int(numbers[overlap.argmax()]), float(overlap.max()))]
        if len(numbers) > limit:
            kept = np.flatnonzero(overlap >= np.partition(overlap, -limit)[-limit])
            numbers, overlap = numbers[kept], overlap[kept]
        order = np.argsort(-overlap, kind="stable")[:limit]
        return list(zip(numbers[order].tolist(), overlap[order].tolist(), strict=True))


def _prefix(word: str) -> str:
    """What a respelling must keep: `hypovolemia` is no slip for `hypervolemia`."""
    return next(filter(word.startswith, _TELLING_PREFIXES), word[0])
