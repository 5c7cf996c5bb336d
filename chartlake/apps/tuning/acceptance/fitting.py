"""Fits the acceptance model's weights."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from chartlake.tasks.clinical.acceptance import BASE, Features
from chartlake.tasks.clinical.tuned_acceptance import LARGEST_WEIGHT

_PRIOR_STRENGTH = 2.0


def fit_weights(examples: Sequence[tuple[Features, bool]], prior: Mapping[str, float]) -> dict[str, float]:
    """A feature that the examples seldom show stays near its prior. None may speak for a value: all are penalties."""
    rows = [[1.0 if name == BASE else features.get(name, 0.0) for name in prior] for features, _ in examples]
    inputs = np.reshape(rows, (-1, len(prior)))
    is_right, start = np.array([outcome for _, outcome in examples], float), np.array(list(prior.values()))

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        odds, away = inputs @ weights, weights - start
        value = np.sum(np.logaddexp(0, odds) - is_right * odds) + _PRIOR_STRENGTH * away @ away / 2
        return value, inputs.T @ (expit(odds) - is_right) + _PRIOR_STRENGTH * away

    bounds = [(-LARGEST_WEIGHT, LARGEST_WEIGHT if name == BASE else 0) for name in prior]
    best = minimize(loss, start, jac=True, bounds=bounds)
    return {name: round(float(weight), 2) + 0.0 for name, weight in zip(prior, best.x, strict=True)}
