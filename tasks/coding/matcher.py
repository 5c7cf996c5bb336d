"""Ranks an edition's codes for one diagnosis, and says how sure the best is."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tasks.coding.data_files import DATA
from tasks.coding.edition import Edition, Entry
from tasks.coding.features import Features, describe
from tasks.coding.index import NameIndex
from tasks.coding.wording import wording

_NAMES_COMPARED = 40
_CODES_KEPT = 10


class Candidate(NamedTuple):
    entry: Entry
    name: str
    """The name of the code that came closest."""
    features: Features
    score: float = 0


class Evidence(NamedTuple):
    """What the confidence in the best candidate rests on."""

    bias: float
    lead: float
    """Its share of the likelihood of all candidates."""
    name_covered: float
    text_covered: float
    both_covered: float
    is_same: float
    is_verbatim: float
    is_borrowed_name: float
    is_common_code: float
    is_heading: float


@dataclass(frozen=True)
class Weights:
    ranking: NDArray[np.float64]
    confidence: NDArray[np.float64]
    accept_from: float
    """The confidence that measured 98% precision."""


@cache
def shipped_weights(language: str) -> Weights:
    stored = json.loads((DATA / "weights.json").read_text(encoding="utf-8"))[language]
    return Weights(
        np.array([stored["ranking"][name] for name in Features._fields]),
        np.array([stored["confidence"][name] for name in Evidence._fields]),
        stored["accept_from"],
    )


def weigh_evidence(ranked: list[Candidate]) -> Evidence:
    best = ranked[0]
    lead = 1 / sum(np.exp(min(0.0, candidate.score - best.score)) for candidate in ranked)
    return Evidence(1, lead, *(getattr(best.features, name) for name in Evidence._fields[2:]))


class Matcher:
    def __init__(self, edition: Edition, language: str) -> None:
        self.edition = edition
        self.index = NameIndex(edition.names(language), wording(language))
        self.weights = shipped_weights(language)
        self.compare = lru_cache(maxsize=256)(self._compare)

    def overlap(self, text: str) -> float:
        """A quick measure, from 0 to 1, of how nearly the text is some code's name."""
        _, overlaps = self.index.search(self.index.query(text), 1)
        return max(overlaps, default=0.0)

    def _compare(self, text: str) -> list[Candidate]:
        """The closest names, unranked. A code may come more than once."""
        index, query = self.index, self.index.query(text)
        numbers, overlaps = index.search(query, _NAMES_COMPARED)
        offered: dict[str, set[str]] = defaultdict(set)
        support: dict[str, float] = defaultdict(float)
        for number, overlap in zip(numbers, overlaps, strict=True):
            entry, words = index.names[number].entry, index.words[number]
            offered[entry.key].update(words.tokens, words.asides)
            support[entry.stem + "."] += (overlap / overlaps[0]) ** 2
            support[entry.key[:3]] += (overlap / overlaps[0]) ** 2
        candidates = []
        for number in numbers:
            name, entry, _ = index.names[number]
            covered = sum(weight for token, weight in query.weights.items() if token in offered[entry.key])
            features = describe(index, query, number)._replace(
                code_covers_text=covered / sum(query.weights.values()),
                stem_support=1 - 1 / (1 + support[entry.stem + "."]),
                category_support=1 - 1 / (1 + support[entry.key[:3]]),
            )
            candidates.append(Candidate(entry, name, features))
        return candidates

    def rank(self, text: str) -> list[Candidate]:
        """The likeliest codes, each once, best first."""
        compared = self.compare(text)
        if not compared:
            return []
        scores = np.array([candidate.features for candidate in compared], dtype=float) @ self.weights.ranking
        titled: dict[str, Candidate] = {}
        # Codes that share a title are one answer, and the table's order of preference has picked it.
        for position in np.argsort(-scores.round(6), kind="stable"):
            titled.setdefault(compared[position].entry.title, compared[position]._replace(score=scores[position]))
        return list(titled.values())[:_CODES_KEPT]

    def confidence(self, ranked: list[Candidate]) -> float:
        """The chance that the first is right."""
        return float(1 / (1 + np.exp(-np.array(weigh_evidence(ranked), dtype=float) @ self.weights.confidence)))
