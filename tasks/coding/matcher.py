"""Ranks an edition's codes for one diagnosis, and says how sure the best is."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chartlake.document_cache import document_cache
from chartlake.tasks.coding.builtin import CM, WHO
from chartlake.tasks.coding.data_files import DATA
from chartlake.tasks.coding.edition import CodeEntry, Edition
from chartlake.tasks.coding.features import Comparison, Features
from chartlake.tasks.coding.index import load_index

_NAMES_COMPARED = 50
_CODES_KEPT = 10
_POOLED = 2.0


class Candidate(NamedTuple):
    """A code that may suit a text, with its features and score."""

    entry: CodeEntry
    name: str
    """The name of the code that came closest."""
    features: Features
    score: float = 0


class MatchEvidence(NamedTuple):
    """What the confidence in the best candidate rests on."""

    bias: float
    lead: float
    """The best candidate's share of the likelihood of all candidates."""
    has_rival: float
    """Another code has a name that says the same."""
    is_whole: float
    """It is the phrase's only diagnosis."""
    name_covered: float
    text_covered: float
    both_covered: float
    is_same: float
    is_verbatim: float
    is_title: float
    is_borrowed_name: float
    is_common_code: float
    is_heading: float


@dataclass(frozen=True)
class Weights:
    """The fitted weights that rank candidates and give the confidence."""

    ranking: NDArray[np.float64]
    confidence: NDArray[np.float64]
    accept_from: float
    """The least confidence that is accepted. `benchmarks/icd_tuning.py` chooses it."""


@cache
def shipped_weights(profile: str) -> Weights:
    stored = json.loads((DATA / "weights.json").read_text(encoding="utf-8"))[profile]
    return Weights(
        np.array([stored["ranking"][name] for name in Features._fields]),
        np.array([stored["confidence"][name] for name in MatchEvidence._fields]),
        stored["accept_from"],
    )


def weigh_evidence(ranked: list[Candidate], is_whole: bool) -> MatchEvidence:
    best = ranked[0]
    lead = 1 / sum(math.exp(candidate.score - best.score) for candidate in ranked)
    has_rival = any(other.features.is_same for other in ranked[1:])
    return MatchEvidence(
        1, lead, has_rival, is_whole, *(getattr(best.features, name) for name in MatchEvidence._fields[4:])
    )


def _pool_by_category(ranked: list[Candidate]) -> list[Candidate]:
    """Of two codes that are about as likely, prefers the one whose category is: its miss is the nearer."""
    if ranked[0].features.is_same:
        return ranked
    odds: dict[str, float] = defaultdict(float)
    for candidate in ranked:
        odds[candidate.entry.key[:3]] += math.exp(candidate.score)
    best = max(ranked, key=lambda candidate: math.exp(candidate.score) + _POOLED * odds[candidate.entry.key[:3]])
    return sorted(ranked, key=lambda candidate: candidate is not best)


class Matcher:
    """Ranks the codes of one edition for texts in one language."""

    def __init__(self, edition: Edition, language: str) -> None:
        self.edition = edition
        self.index = load_index(edition, language)
        # Our own Chinese vocabulary is small and leads to WHO's broad codes, so a match there means something else.
        self.profile = "zh-built-in" if language == "zh" and edition.name in (WHO, CM) else language
        self.weights = shipped_weights(self.profile)
        self.compare = lru_cache(maxsize=256)(self._compare)
        self.rank = document_cache(self._rank)

    def _compare(self, text: str) -> list[Candidate]:
        """The closest names, unranked. A code may come more than once."""
        index, query = self.index, self.index.query(text)
        closest = index.search(query, _NAMES_COMPARED)
        offered: dict[str, set[str]] = defaultdict(set)
        support: dict[str, float] = defaultdict(float)
        for number, overlap in closest:
            entry, words = index.names[number].entry, index.words[number]
            offered[entry.key].update(words.tokens, words.asides)
            support[entry.stem + "."] += (overlap / closest[0][1]) ** 2
            support[entry.key[:3]] += (overlap / closest[0][1]) ** 2
        comparison, candidates = Comparison(index, query), []
        for number, _ in closest:
            name, entry, _ = index.names[number]
            covered = sum(weight for token, weight in query.weights.items() if token in offered[entry.key])
            features = comparison.describe(number)._replace(
                code_covers_text=covered / sum(query.weights.values()),
                stem_support=1 - 1 / (1 + support[entry.stem + "."]),
                category_support=1 - 1 / (1 + support[entry.key[:3]]),
            )
            candidates.append(Candidate(entry, name, features))
        return candidates

    def _rank(self, text: str) -> list[Candidate]:
        """The likeliest codes, each once, best first."""
        compared = self.compare(text)
        if not compared:
            return []
        scores = np.array([candidate.features for candidate in compared], dtype=float) @ self.weights.ranking
        sides = self.index.wording.sides.intersection(self.index.query(text).weights)
        titled: dict[str, Candidate] = {}
        # Codes that share a title are one answer, and the table's order of preference has picked it.
        for position in np.argsort(-scores.round(6), kind="stable"):
            candidate = compared[position]
            entry = self._for_sides(candidate.entry, sides) if sides and self.profile == "zh" else candidate.entry
            titled.setdefault(entry.title, candidate._replace(entry=entry, score=scores[position]))
        return _pool_by_category(list(titled.values()))[:_CODES_KEPT]

    def _for_sides(self, entry: CodeEntry, sides: frozenset[str]) -> CodeEntry:
        """The code whose title adds only the side to this one's, as 右肺恶性肿瘤 does, if the table has one."""
        index = self.index
        own = frozenset(index.wording.read(entry.title).tokens)
        if sides <= own:
            return entry
        twins = (
            index.names[number].entry
            for number in index.by_stem.get(entry.stem, ())
            if index.names[number].text == index.names[number].entry.title
            and own | sides == set(index.words[number].tokens)
        )
        return next(twins, entry)

    def confidence(self, ranked: list[Candidate], is_whole: bool) -> float:
        """The chance that the first is right."""
        evidence = np.array(weigh_evidence(ranked, is_whole), dtype=float)
        return float(1 / (1 + np.exp(-evidence @ self.weights.confidence)))
