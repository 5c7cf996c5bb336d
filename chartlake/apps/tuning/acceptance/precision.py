"""Estimates precision from checked values, which are no fair sample: most doubtful ones, and few accepted ones."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import betaincinv

from chartlake.apps.tuning.acceptance.outcomes import Outcome

_RISK = 0.05
"""The chance that the truth lies beyond a bound."""


@dataclass(frozen=True, slots=True)
class Precision:
    """An estimate of the share of some values that is right."""

    rate: float = 0
    support: int = 0
    """The size of a plain random sample that would be as exact."""
    lower_bound: float = 0
    upper_bound: float = 1


def least_support(precision: float) -> int:
    """How many values must all be right for the lower bound to reach this precision."""
    return math.ceil(math.log(_RISK) / math.log(precision))


def estimate_precision(values: Sequence[Outcome]) -> Precision:
    """The bounds are Clopper and Pearson's at the effective size. A group that nobody checked counts as wrong there."""
    weighted = _weighted(values)
    if not (total := sum(weight for _, weight in weighted)):
        return Precision()
    rate = sum(weight for value, weight in weighted if value.is_right) / total
    size = total**2 / sum(weight**2 for _, weight in weighted)
    # One bad scan makes many errors, which say less than as many separate ones.
    residuals: defaultdict[str, float] = defaultdict(float)
    for value, weight in weighted:
        residuals[value.document] += weight * (bool(value.is_right) - rate) / total
    if variance := sum(residual**2 for residual in residuals.values()):
        size = min(size, rate * (1 - rate) / variance)
    right, wrong = rate * size, (1 - rate) * size
    lower = float(betaincinv(right, wrong + 1, _RISK)) if right else 0.0
    upper = float(betaincinv(right + 1, wrong, 1 - _RISK)) if wrong else 1.0
    return Precision(rate, round(size), lower * total / len(values), upper)


def _weighted(values: Sequence[Outcome]) -> list[tuple[Outcome, float]]:
    """A sampled value also stands for the unchecked ones of its group. One that was picked out stands for itself."""
    unchecked = Counter(_group(value) for value in values if value.is_right is None)
    sampled = Counter(_group(value) for value in values if value.is_sampled)
    return [
        (value, 1 + unchecked[_group(value)] / sampled[_group(value)] if value.is_sampled else 1)
        for value in values
        if value.is_right is not None
    ]


def _group(value: Outcome) -> tuple[bool, bool]:
    """Values of one group are about as likely to be checked."""
    return value.was_accepted, value.has_doubt
