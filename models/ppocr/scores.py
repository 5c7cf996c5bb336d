"""What the recogniser gives for one line: at each step along it, a chance for each class."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

BLANK, SPACE = 0, -1
"""The first class and the last."""
_HOPELESS = 17
"""Characters this far below a step's best logit have a chance of under 0.001, all of them together."""


class Scores(Protocol):
    @property
    def best(self) -> list[int]:
        """The likeliest class of each step."""

    @property
    def blanks_and_spaces(self) -> NDArray[np.floating]:
        """Two rows, with the chance of each at every step."""

    def chance(self, step: int, index: int) -> float: ...


class FullScores:
    """The logits of all classes."""

    def __init__(self, logits: NDArray[np.float32]) -> None:
        self._logits = logits
        self.best, self._totals = best_and_totals(logits)
        self.blanks_and_spaces: NDArray[np.floating] = np.exp(logits[:, [BLANK, SPACE]].T - self._totals)

    def chance(self, step: int, index: int) -> float:
        return math.exp(self._logits.item(step, index) - self._totals[step])


@dataclass(frozen=True, slots=True)
class TopScores:
    """The few likeliest classes of each step, best first, which is all that leaves a GPU."""

    classes: NDArray[np.int32]
    chances: NDArray[np.float32]
    blanks_and_spaces: NDArray[np.floating]

    @property
    def best(self) -> list[int]:
        return list(self.classes[:, 0].tolist())

    def chance(self, step: int, index: int) -> float:
        listed = self.classes[step].tolist()
        return self.chances.item(step, listed.index(index)) if index in listed else 0.0


def best_and_totals(logits: NDArray[np.float32]) -> tuple[list[int], list[float]]:
    """For each step, the likeliest class and the logarithm of the softmax's denominator."""
    best, totals = [], []
    # One step stays in the processor's cache from pass to pass.
    for step in logits:
        best.append(int(step.argmax()))
        top = step.item(best[-1])
        totals.append(top + math.log(np.exp(step.compress(step > top - _HOPELESS) - top).sum()))
    return best, totals
