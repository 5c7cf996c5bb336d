"""What one step of training sees: a row of the site's lines and a row of generated ones, each varied at random."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from chartlake.models.imaging.ink import Plane
from chartlake.models.ppocr.networks import FULL_HEIGHT, LOW_HEIGHT
from chartlake.models.ppocr.on_torch.packing import COLUMNS_PER_STEP, LineBatch, lay_out, row_width
from chartlake.models.ppocr.recogniser import fitted, scaled_width
from chartlake.models.ppocr.tuning.generated_lines import LineGenerator

_SITE_WIDTH, _GENERATED_WIDTH = 2048, 1024
_STRETCHES = {LOW_HEIGHT: (0.55, 0.8), FULL_HEIGHT: (0.85, 1.25)}
"""Those at which the engine reads each height."""
_STEPS_PER_CHARACTER = 1.2
_TRIES = 4
"""A row is full once so many lines did not fit."""
_WEIGHT_OF_A_MISREAD_LINE = 3


class TrueLine(NamedTuple):
    text: str
    image: Plane
    is_misread: bool = False


class Batch(NamedTuple):
    site: LineBatch
    classes: list[list[int]]
    """The true ones of each of the site's lines."""
    generated: LineBatch


class Batches:
    """A step's batch depends on its number alone, so a resumed run trains as an uninterrupted one does."""

    def __init__(self, lines: Sequence[TrueLine], alphabet: Sequence[str], generator: LineGenerator) -> None:
        self._classes = {character: index for index, character in enumerate(alphabet)}
        self.lines = [
            line for line in lines if set(line.text) <= self._classes.keys() and _least_width(line.text) <= _SITE_WIDTH
        ]
        """Those that the recogniser can write."""
        self._weights = list(accumulate(_WEIGHT_OF_A_MISREAD_LINE if line.is_misread else 1 for line in self.lines))
        self._generator = generator

    @property
    def steps_per_pass(self) -> float:
        """About how many steps show each line once."""
        return sum(scaled_width(line.image, 1) for line in self.lines) / _SITE_WIDTH

    def of_step(self, step: int) -> Batch:
        rng, height = Random(step), (LOW_HEIGHT, FULL_HEIGHT)[step % 2]

        def from_the_site() -> TrueLine:
            return rng.choices(self.lines, cum_weights=self._weights)[0]

        def generated() -> TrueLine:
            return TrueLine(*self._generator.line(rng, is_uneven=rng.random() < 0.5))

        site, texts = _row(from_the_site, height, _SITE_WIDTH, rng)
        classes = [[self._classes[character] for character in text] for text in texts]
        return Batch(site, classes, _row(generated, height, _GENERATED_WIDTH, rng)[0])


def _row(draw: Callable[[], TrueLine], height: int, width: int, rng: Random) -> tuple[LineBatch, list[str]]:
    images: list[Plane] = []
    texts, misses = [], 0
    while misses < _TRIES:
        line = draw()
        image = _varied(line.image, rng)
        wanted = max(scaled_width(image, rng.uniform(*_STRETCHES[height])), _least_width(line.text))
        more = [*images, fitted(image, min(wanted, width), height)]
        if row_width(more, range(len(more))) > width:
            misses += 1
        else:
            images = more
            texts.append(line.text)
    return lay_out(images, [range(len(images))], 1, width), texts


def _least_width(text: str) -> int:
    """The model needs a step for each character, and one between equal ones."""
    steps = len(text) + sum(left == right for left, right in pairwise(text))
    return round(_STEPS_PER_CHARACTER * COLUMNS_PER_STEP * steps)


def _varied(image: Plane, rng: Random) -> Plane:
    """Second readings have other margins, sharpness and contrast than the first."""
    over, under, before, after = (round(len(image) * most * rng.random() ** 2) for most in (0.12, 0.12, 0.2, 0.2))
    image = np.pad(image, ((over, under), (before, after)), constant_values=255)
    softness = rng.uniform(-0.6, 0.6)
    image = cv2.addWeighted(image, 1 - softness, cv2.GaussianBlur(image, (0, 0), len(image) / 35), softness, 0)
    gain = rng.uniform(0.8, 1.2)
    return cv2.addWeighted(image, gain, image, 0, 255 * (1 - gain) - 20 * rng.random() ** 2)
