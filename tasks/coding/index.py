"""Finds the few names that share the most with a text, among tens of thousands."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process

from chartlake.cache import cached
from chartlake.tasks.coding.cache_key import coding_inputs
from chartlake.tasks.coding.edition import CodeEntry, Edition, Name, NameSource
from chartlake.tasks.coding.wording import Wording, Words, has_chinese, plain, wording

_IMPLIED_SHARE = 0.6
_QUALIFIER_SHARE = 0.5
_GENERIC_SHARE = 0.3
_WORD_SHARE = 1.5  # A Chinese word that is kept whole says more than one character.
_CLOSE_SPELLING = 83
_RESPELLED_LENGTHS = range(5, 30)
_NAMES_FOR_A_WORD = 4
_FEWEST_NAMES_CACHED = 1000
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


class IndexTables(TypedDict):
    """The part of an index that is slow to build, as JSON. A name's number is its position in these lists."""

    entries: list[Any]
    """The fields of each `CodeEntry`."""
    names: list[tuple[str, int, int]]
    """The text, the position of the entry and the `NameSource`."""
    words: list[Any]
    """The fields of each `Words`, or only its tokens if it has nothing else."""
    totals: list[float]
    """The weight of all that each name requires."""
    postings: dict[str, list[int]]
    weights: dict[str, float]
    plain: list[str]


def load_index(edition: Edition, language: str) -> "NameIndex":
    """From the cache, if these names have been indexed before."""
    words = wording(language)
    if edition.is_built_in:
        names, identity = edition.names(language), edition.name
    else:
        names = list(edition.names(language))
        if len(names) < _FEWEST_NAMES_CACHED:
            return NameIndex(index_tables(names, words), words)
        identity = repr([(text, *entry, source.value) for text, entry, source in names])
    inputs = (*coding_inputs(), language.encode(), identity.encode())
    return NameIndex(cached("icd-index", inputs, lambda: index_tables(names, words)), words)


def index_tables(names: Iterable[Name], wording: Wording) -> IndexTables:
    spellings: set[str] = set()
    texts: dict[tuple[Words, str, NameSource], Name] = {}
    for name in names:
        spellings.add(plain(name.text))
        if (words := wording.read(name.text)).tokens:
            texts.setdefault((words, name.entry.code, name.source), name)
    every = [words for words, _, _ in texts]
    postings: dict[str, list[int]] = defaultdict(list)
    for number, words in enumerate(every):
        for token in words.tokens + words.asides:
            postings[token].append(number)
    weights = {token: _weigh(token, len(numbers), len(every), wording) for token, numbers in postings.items()}
    entries: dict[CodeEntry, int] = {}
    rows = [(text, entries.setdefault(entry, len(entries)), source.value) for text, entry, source in texts.values()]
    return IndexTables(
        entries=list(entries),
        names=rows,
        words=[(*words[:2], sorted(words.absent), *words[3:]) if any(words[1:]) else words[:1] for words in every],
        totals=[sum(_required(words, weights).values()) for words in every],
        postings=dict(postings),
        weights=weights,
        plain=sorted(spellings),
    )


class NameIndex:
    """An edition's names in one language, indexed by their tokens."""

    def __init__(self, tables: IndexTables, wording: Wording) -> None:
        self.wording = wording
        entries = list(map(CodeEntry._make, tables["entries"]))
        sources = {source.value: source for source in NameSource}
        self.names = [Name(text, entries[entry], sources[source]) for text, entry, source in tables["names"]]
        self.words = list(map(_stored_words, tables["words"]))
        self.by_entry: dict[str, list[int]] = defaultdict(list)
        self.by_stem: dict[str, list[int]] = defaultdict(list)
        for number, name in enumerate(self.names):
            self.by_entry[name.entry.key].append(number)
            self.by_stem[name.entry.stem].append(number)
        self.common = {name.entry.key for name in self.names if name.source is NameSource.COMMON}
        """The keys of the codes that our vocabulary holds, which makes them likelier than their neighbours."""
        self.headings = {
            key[:length] for key in self.by_entry if "/" not in key for length in (3, 4) if len(key) > length
        }
        self._keys_below: dict[str, list[str]] = defaultdict(list)
        for key in self.by_entry:
            for length in (2, 3, 4):
                self._keys_below[key[:length]].append(key)
        self._plain = set(tables["plain"])
        self._text = "\n".join(tables["plain"])
        self._postings = {token: np.array(numbers, dtype=np.int32) for token, numbers in tables["postings"].items()}
        self._weights = tables["weights"]
        self._spellings = [token for token in self._postings if len(token) in _RESPELLED_LENGTHS and token.isascii()]
        self._totals = np.array(tables["totals"])
        self.usage = cache(self._usage)

    def _usage(self, prefix: str) -> Counter[str]:
        """How many names use each token, given the first two, three or four characters of their code."""
        numbers = (number for key in self._keys_below.get(prefix, ()) for number in self.by_entry[key])
        return Counter(token for number in numbers for token in self.words[number].tokens)

    def has_name(self, text: str) -> bool:
        return plain(text) in self._plain

    def knows(self, token: str) -> bool:
        return token in self._postings or token in self.wording.broader

    def is_word(self, characters: str) -> bool:
        """Whether the characters stand together in so many names that they are likely one word, as 伤口 is."""
        return len(self._text.split(characters, _NAMES_FOR_A_WORD)) > _NAMES_FOR_A_WORD

    def concentration(self, token: str, prefix: str) -> float:
        """The share of the names with this token whose code begins so."""
        count = self.usage(prefix)[token]
        return count / len(self._postings[token]) if count else 0.0

    def weight(self, token: str) -> float:
        return self._weights.get(token) or _weigh(token, 20, len(self.names), self.wording)

    def required(self, words: Words) -> dict[str, float]:
        """The weight of each token that a name asks of a text."""
        return _required(words, self._weights)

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


def _weigh(token: str, count: int, names: int, wording: Wording) -> float:
    """The weight of a token that `count` of so many names hold."""
    # On a scale that does not depend on the table's size, so that one set of ranking weights serves all.
    rarity = 1 - 0.75 * math.log(count) / math.log(max(names, 1000))
    if token in wording.generic or token in wording.sides:
        return rarity * _GENERIC_SHARE
    if token in wording.qualifiers or token.isdigit():
        return rarity * _QUALIFIER_SHARE
    return rarity * _WORD_SHARE if len(token) > 1 and has_chinese(token) else rarity


def _required(words: Words, weight_of: Mapping[str, float]) -> dict[str, float]:
    weights = {token: weight_of[token] for token in words.tokens}
    return weights | {token: 0.6 * weights[token] for token, _ in words.alternatives if token in weights}


def _stored_words(fields: Sequence[Any]) -> Words:
    if len(fields) == 1:
        return Words(tuple(fields[0]))
    tokens, asides, absent, alternatives, *flags = fields
    return Words(tuple(tokens), tuple(asides), frozenset(absent), tuple(map(tuple, alternatives)), *flags)


def _prefix(word: str) -> str:
    """What a respelling must keep: `hypovolemia` is no slip for `hypervolemia`."""
    return next(filter(word.startswith, _TELLING_PREFIXES), word[0])
