"""Sets `tasks/coding/data/weights.json` on the tuning half: `python -m benchmarks.icd_tuning DATA_FOLDER`."""

import argparse
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

from benchmarks.icd_phrases import read_phrases, settings_for
from tasks.coding.data_files import DATA
from tasks.coding.features import Features
from tasks.coding.matcher import Evidence, Matcher, weigh_evidence
from tasks.coding.matching import match_phrase
from tasks.coding.phrases import split_phrase
from tasks.coding.shelf import Shelf

Vector = NDArray[np.float64]

TARGET_PRECISION = 0.98
_PULL = 0.5
# What must hold whatever the labels say, since they come from one table and hold few contradictions.
_RANKING_BOUNDS = {"contradicts": (None, -2.0), "is_same": (1.5, None), "is_verbatim": (1.5, None)}


def _fit(loss: Callable[[Vector], tuple[float, Vector]], bounds: list[tuple[float | None, float | None]]) -> Vector:
    def pulled_to_zero(weights: Vector) -> tuple[float, Vector]:
        value, gradient = loss(weights)
        return value + _PULL * weights @ weights / 2, gradient + _PULL * weights

    return minimize(pulled_to_zero, np.zeros(len(bounds)), jac=True, bounds=bounds).x.round(3)


def fit_ranking(matcher: Matcher, pieces: list[tuple[str, list[str]]]) -> Vector:
    """A conditional logit over each piece's candidates."""
    cases = []
    for text, codes in pieces:
        candidates = matcher.compare(text)
        right = {candidate.entry.code for candidate in candidates}.intersection(codes)
        right = {code for code in right if "/" not in code} or right
        if right:
            features = np.array([candidate.features for candidate in candidates], dtype=float)
            cases.append((features, features[[candidate.entry.code in right for candidate in candidates]]))

    def loss(weights: Vector) -> tuple[float, Vector]:
        value = sum(logsumexp(every @ weights) - logsumexp(right @ weights) for every, right in cases)
        gradient = sum(softmax(every @ weights) @ every - softmax(right @ weights) @ right for every, right in cases)
        return value, gradient

    return _fit(loss, [_RANKING_BOUNDS.get(name, (None, None)) for name in Features._fields])


def fit_confidence(matcher: Matcher, pieces: list[tuple[str, list[str]]]) -> Vector:
    rankings = [(ranked, codes) for text, codes in pieces if (ranked := matcher.rank(text))]
    evidence = np.array([weigh_evidence(ranked) for ranked, _ in rankings], dtype=float)
    is_right = np.array([ranked[0].entry.code in codes for ranked, codes in rankings])

    def loss(weights: Vector) -> tuple[float, Vector]:
        logits = evidence @ weights
        return np.logaddexp(0, np.where(is_right, -logits, logits)).sum(), (expit(logits) - is_right) @ evidence

    return _fit(loss, [(None, None)] * len(Evidence._fields))


def lowest_precise_confidence(verdicts: list[tuple[float, bool]]) -> float:
    """The lowest confidence above which the target is met, or 1 if there is none."""
    ordered = sorted(verdicts, reverse=True)
    precision = np.cumsum([is_right for _, is_right in ordered]) / np.arange(1, len(ordered) + 1)
    cuts = [at for at in range(len(ordered)) if at + 1 == len(ordered) or ordered[at + 1][0] < ordered[at][0]]
    return min((ordered[at][0] for at in cuts if precision[at] >= TARGET_PRECISION), default=1.0)


def tune(folder: Path, language: str) -> dict[str, object]:
    shelf = Shelf(settings_for(folder, language))
    matcher = shelf.matcher(shelf.main_edition(language), language)
    phrases = read_phrases(folder, language, for_tuning=True)
    pieces = [
        (piece.core, phrase.codes)
        for phrase in phrases
        for clause in split_phrase(phrase.text, matcher)
        for piece in clause.pieces
    ]
    matcher.weights = replace(matcher.weights, ranking=fit_ranking(matcher, pieces))
    matcher.weights = replace(matcher.weights, confidence=fit_confidence(matcher, pieces))
    verdicts = [
        (match.confidence, match.entry.code in phrase.codes)
        for phrase in phrases
        for match in match_phrase(phrase.text, matcher)
        if not match.doubts
    ]
    return {
        "ranking": dict(zip(Features._fields, matcher.weights.ranking.tolist(), strict=True)),
        "confidence": dict(zip(Evidence._fields, matcher.weights.confidence.tolist(), strict=True)),
        "accept_from": np.floor(lowest_precise_confidence(verdicts) * 1e4) / 1e4,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds dev-zh.jsonl, dev-en.jsonl and zh-beijing-v601.csv")
    folder = parser.parse_args().folder
    weights = {language: tune(folder, language) for language in ("en", "zh")}
    (DATA / "weights.json").write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
