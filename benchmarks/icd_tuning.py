"""Sets `tasks/coding/data/weights.json` on the tuning half: `python -m benchmarks.icd_tuning DATA_FOLDER`."""

import argparse
import json
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.icd_phrases import FOLDER_HELP, PROFILES, Phrase, read_phrases, settings_for
from chartlake.tasks.coding.data_files import DATA
from chartlake.tasks.coding.editions import Editions
from chartlake.tasks.coding.features import Features
from chartlake.tasks.coding.matcher import Matcher, MatchEvidence, weigh_evidence
from chartlake.tasks.coding.matching import match_phrase
from chartlake.tasks.coding.phrases import split_phrase

Vector = NDArray[np.float64]
Bounds = dict[str, tuple[float | None, float | None]]

TARGET_PRECISION = 0.975  # 98% to the nearest point: a few hundred noisy labels resolve no finer.
_BAND, _BAND_PRECISION = 50, 0.85
_PULL = 0.5
_NEAR_MISS = 0.1  # The credit for another code of the right category.
# What must hold whatever the labels say, since they come from one table and hold few contradictions.
_RANKING_BOUNDS: Bounds = {
    "contradicts": (None, -2.0),
    "is_same": (1.5, None),
    "is_verbatim": (1.0, None),
    "is_title": (2.0, None),
    "both_covered": (0.0, None),
    "name_implied": (1.5, None),
    "text_generalised": (1.0, None),
    "site_missing": (None, -0.8),
    "site_ignored": (None, -0.3),
}
_CONFIDENCE_BOUNDS: Bounds = {
    **dict.fromkeys(MatchEvidence._fields[1:], (0.0, None)),
    **dict.fromkeys(("has_rival", "is_borrowed_name", "is_heading"), (None, 0.0)),
    "is_title": (1.5, None),
}


class Labelled(NamedTuple):
    """One diagnosis of a phrase, with the whole phrase and its codes."""

    text: str
    phrase: Phrase
    is_whole: bool


def _fit(loss: Callable[[Vector], tuple[float, Vector]], bounds: list[tuple[float | None, float | None]]) -> Vector:
    def pulled_to_zero(weights: Vector) -> tuple[float, Vector]:
        value, gradient = loss(weights)
        return value + _PULL * weights @ weights / 2, gradient + _PULL * weights

    return minimize(pulled_to_zero, np.zeros(len(bounds)), jac=True, bounds=bounds).x.round(3)


def fit_ranking(matcher: Matcher, pieces: list[Labelled]) -> Vector:
    """A conditional logit over each piece's candidates."""
    rows: list[Features] = []
    starts, marks = [], []
    for text, phrase, _ in pieces:
        candidates = matcher.compare(text)
        right = {candidate.entry.code for candidate in candidates}.intersection(phrase.codes)
        right = {code for code in right if "/" not in code} or right
        categories = {code[:3] for code in right or phrase.codes}
        credit = [(c.entry.code in right) + _NEAR_MISS * (c.entry.code[:3] in categories) for c in candidates]
        if any(credit):
            starts.append(len(rows))
            rows += [candidate.features for candidate in candidates]
            marks += credit
    features, is_right = np.array(rows, dtype=float), np.array(marks)
    case = np.repeat(np.arange(len(starts)), np.diff([*starts, len(rows)]))

    def loss(weights: Vector) -> tuple[float, Vector]:
        odds = np.exp(features @ weights)
        every, right = np.add.reduceat(odds, starts), np.add.reduceat(odds * is_right, starts)
        return np.log(every / right).sum(), (odds / every[case] - odds * is_right / right[case]) @ features

    return _fit(loss, [_RANKING_BOUNDS.get(name, (None, None)) for name in Features._fields])


def fit_confidence(matcher: Matcher, pieces: list[Labelled]) -> Vector:
    rankings = [(ranked, piece) for piece in pieces if (ranked := matcher.rank(piece.text))]
    evidence = np.array([weigh_evidence(ranked, piece.is_whole) for ranked, piece in rankings], dtype=float)
    is_right = np.array([piece.phrase.is_answered_by(*ranked[0].entry[:2]) for ranked, piece in rankings])

    def loss(weights: Vector) -> tuple[float, Vector]:
        logits = evidence @ weights
        return np.logaddexp(0, np.where(is_right, -logits, logits)).sum(), (expit(logits) - is_right) @ evidence

    return _fit(loss, [_CONFIDENCE_BOUNDS.get(name, (None, None)) for name in MatchEvidence._fields])


def lowest_precise_confidence(verdicts: list[tuple[float, bool]]) -> float:
    """The lowest confidence above which the target is met, or 1 if there is none."""
    ordered = sorted(verdicts, reverse=True)
    precision = np.cumsum([is_right for _, is_right in ordered]) / np.arange(1, len(ordered) + 1)
    cuts = [at for at in range(len(ordered)) if at + 1 == len(ordered) or ordered[at + 1][0] < ordered[at][0]]
    precise = [at for at in cuts if precision[at] >= TARGET_PRECISION]
    # Many sure titles must not carry a band of poor matches in below them.
    poor_from = next(
        (at for at in range(_BAND, len(ordered)) if _share_right(ordered[at - _BAND : at]) < _BAND_PRECISION), None
    )
    return min((ordered[at][0] for at in precise if poor_from is None or at < poor_from - _BAND), default=1.0)


def _share_right(verdicts: list[tuple[float, bool]]) -> float:
    return sum(is_right for _, is_right in verdicts) / len(verdicts)


def tune(folder: Path, profile: str) -> dict[str, object]:
    editions = Editions(settings_for(folder, profile))
    language = profile[:2]
    matcher = editions.matcher(editions.main_edition(language), language)
    matcher.compare = lru_cache(maxsize=None)(matcher.compare)
    phrases = read_phrases(folder, profile, for_tuning=True)
    pieces = []
    for phrase in phrases:
        cores = [piece.core for clause in split_phrase(phrase.text, matcher) for piece in clause.pieces]
        pieces += [Labelled(core, phrase, len(cores) == 1) for core in cores]
    matcher.weights = replace(matcher.weights, ranking=fit_ranking(matcher, pieces))
    matcher.weights = replace(matcher.weights, confidence=fit_confidence(matcher, pieces))
    verdicts = [
        (match.confidence, phrase.is_answered_by(match.entry.code, match.entry.title))
        for phrase in phrases
        for match in match_phrase(phrase.text, matcher)
        if not match.doubts
    ]
    # Without a table the labels are another edition's, which places many diagnoses elsewhere, and set no threshold.
    threshold = 0.0 if profile == "zh-built-in" else lowest_precise_confidence(verdicts)
    accepted = [verdict for verdict in verdicts if verdict[0] >= threshold]
    print(f"{profile}: {len(accepted)} accepted from {threshold:.4f}, {_share_right(accepted):.1%} right")
    return {
        "ranking": dict(zip(Features._fields, matcher.weights.ranking.tolist(), strict=True)),
        "confidence": dict(zip(MatchEvidence._fields, matcher.weights.confidence.tolist(), strict=True)),
        "accept_from": np.floor(threshold * 1e4) / 1e4,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=FOLDER_HELP)
    parser.add_argument("--profile", choices=PROFILES, action="append")
    options = parser.parse_args()
    path = DATA / "weights.json"
    weights = json.loads(path.read_text(encoding="utf-8"))
    weights |= {profile: tune(options.folder, profile) for profile in options.profile or PROFILES}
    path.write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
