"""The two models as the engine sees them, wherever they run."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from chartlake.models.ppocr.scores import Scores

FULL_HEIGHT, LOW_HEIGHT = 48, 32
WIDTH_STEP, WIDEST = 16, 6400
TILE_STEP, LARGEST_TILE = 32, 1280


class Networks(Protocol):
    """Images are grey, and their sides are multiples of the steps above."""

    def detect(self, tile: NDArray[np.uint8]) -> NDArray[np.float32]:
        """For each pixel, the chance that it lies in the middle band of a line."""

    def recognise(self, lines: Sequence[NDArray[np.uint8]]) -> Iterable[tuple[int, Scores]]:
        """The lines have one height. Each comes back with its index as it is done, since full scores are large."""
