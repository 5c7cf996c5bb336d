"""Finds the few names that share the most with a text, among tens of thousands."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process

from tasks.coding.edition import Name, Source
from tasks.coding.wording import Wording, Words

_IMPLIED_SHARE = 0.6
_QUALIFIER_SHARE = 0.5
_GENERIC_SHARE = 0.3
_CLOSE_SPELLING = 80
_SHORTEST_RESPELLED = 5


class Query(NamedTuple):
    text: str
    words: Words
    weights: dict[str, float]
    """Of each token, bracketed or not."""
    implied: frozenset[str]
    """More general tokens: `lower leg` for `tibia`."""
    is_respelled: bool


class NameIndex:
    def __init__(self, names: Iterable[Name], wording: Wording) -> None:
        self.wording = wording
        self.names: list[Name] = []
        self.words: list[Words] = []
        self.by_entry: dict[str, list[int]] = defaultdict(list)
        self.common: set[str] = set()
        """The keys of the codes that our vocabulary holds, which makes them likelier than their neighbours."""
        postings: dict[str, list[int]] = defaultdict(list)
        seen: set[tuple[Words, str, Source]] = set()
        for name in names:
            words = wording.read(name.text)
            if not words.tokens or (words, name.entry.code, name.source) in seen:
                continue
            seen.add((words, name.entry.code, name.source))
            for token in words.tokens + words.asides:
                postings[token].append(len(self.names))
            self.by_entry[name.entry.key].append(len(self.names))
            self.names.append(name)
            self.words.append(words)
            if name.source is Source.COMMON:
                self.common.add(name.entry.key)
        self._postings = {token: np.array(numbers, dtype=np.int32) for token, numbers in postings.items()}
        self._weights = {token: self._weigh(token, len(numbers)) for token, numbers in postings.items()}
        self._spellings = [token for token in postings if len(token) >= _SHORTEST_RESPELLED and token.isascii()]
        self._totals = np.array([sum(self.required(words).values()) for words in self.words])

    def _weigh(self, token: str, count: int) -> float:
        # On a scale that does not depend on the table's size, so that one set of ranking weights serves all.
        rarity = 1 - 0.75 * math.log(count) / math.log(max(len(self.names), 1000))
        if token in self.wording.generic or token in self.wording.sides:
            return rarity * _GENERIC_SHARE
        return rarity * _QUALIFIER_SHARE if token in self.wording.qualifiers else rarity

    def weight(self, token: str) -> float:
        return self._weights.get(token) or self._weigh(token, 20)

    def required(self, words: Words) -> dict[str, float]:
        """The weight of each token that a name asks of a text."""
        return {token: self._weights[token] * (0.6 if token in words.alternatives else 1) for token in words.tokens}

    def query(self, text: str) -> Query:
        read = self.wording.read(text)
        words = read._replace(tokens=tuple(map(self._respell, read.tokens)))
        weights = {token: self.weight(token) / 2 for token in words.asides}
        weights |= {token: self.weight(token) for token in words.tokens}
        implied = frozenset[str]().union(*(self.wording.broader.get(token, ()) for token in weights))
        return Query(text, words, weights, implied.difference(weights), words != read)

    def _respell(self, token: str) -> str:
        if token in self._postings or token in self.wording.broader or len(token) < _SHORTEST_RESPELLED:
            return token
        closest = process.extractOne(token, self._spellings, scorer=fuzz.ratio, score_cutoff=_CLOSE_SPELLING)
        return closest[0] if closest else token

    def search(self, query: Query, limit: int) -> tuple[list[int], list[float]]:
        """The numbers of the closest names and their overlap with the query, from 0 to 1, best first."""
        weights = query.weights | {token: _IMPLIED_SHARE * self.weight(token) for token in sorted(query.implied)}
        known = [token for token in weights if token in self._postings]
        if not known:
            return [], []
        shared = np.zeros(len(self.names))
        for token in known:
            shared[self._postings[token]] += weights[token]
        numbers: NDArray[np.intp] = np.flatnonzero(shared > 0)
        shared = shared[numbers]
        overlap = np.minimum(shared / self._totals[numbers], 1) * np.minimum(shared / sum(query.weights.values()), 1)
        if len(numbers) > limit:
            kept = np.flatnonzero(overlap >= np.partition(overlap, -limit)[-limit])
            numbers, overlap = numbers[kept], overlap[kept]
        order = np.argsort(-overlap, kind="stable")[:limit]
        return numbers[order].tolist(), overlap[order].tolist()
