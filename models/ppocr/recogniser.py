"""Reads images of single lines, keeping a confidence and a position for each character."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from chartlake.errors import SettingsError
from chartlake.models.imaging.ink import Plane, level_below, resize
from chartlake.models.ppocr.rewriting import rewritten_recogniser
from chartlake.models.ppocr.runtime import Network
from chartlake.settings.reading import ReadingSettings

FULL_HEIGHT, LOW_HEIGHT = 48, 32
_WIDTH_STEP, _WIDEST = 16, 6400
_BLANK = 0
_HOPELESS = 17
"""Characters this far below a step's best logit have a chance of under 0.001, all of them together."""


@dataclass(frozen=True)
class Transcript:
    text: str
    confidences: list[float]
    centres: list[float]
    """Of each character, as a fraction of the image's width."""
    space_chances: list[float]
    """For each character, the chance of an unwritten space before it."""

    @property
    def mean(self) -> float:
        marks = [chance for chance, character in zip(self.confidences, self.text, strict=True) if character != " "]
        return sum(marks) / len(marks) if marks else 0.0

    def __getitem__(self, span: slice) -> "Transcript":
        return Transcript(self.text[span], self.confidences[span], self.centres[span], self.space_chances[span])

    def __add__(self, other: "Transcript") -> "Transcript":
        return Transcript(
            self.text + other.text,
            self.confidences + other.confidences,
            self.centres + other.centres,
            self.space_chances + other.space_chances,
        )

    def placed(self, start: float, end: float) -> "Transcript":
        """With the positions of a wider image, in which this one spans these fractions."""
        return replace(self, centres=[start + centre * (end - start) for centre in self.centres])


class Recogniser:
    def __init__(self, model: Path, alphabet: Path | None, height: int, settings: ReadingSettings) -> None:
        self._height = height
        shapes = (1, height, _WIDTH_STEP), (8, height, 320), (32, height, _WIDEST)
        self._is_rewritten = settings.ppocr_models is None
        self._network = Network(rewritten_recogniser(model, height) if self._is_rewritten else model, settings, shapes)
        listed = self._network.metadata.get("character") or (alphabet.read_text("utf-8-sig") if alphabet else "")
        self._alphabet = ["", *listed.removesuffix("\n").split("\n"), " "]
        classes = self._network.output_shape[-1]
        if not listed or (isinstance(classes, int) and classes != len(self._alphabet)):
            raise SettingsError(
                "ppocr_models: the recogniser's list of characters is missing or does not fit it. "
                "Put it beside the model as dict.txt, a character a line."
            )
        forms = defaultdict(list)
        for index, character in enumerate(self._alphabet):
            forms[_plain_form(character)].append(index)
        self._forms = {index: group for group in forms.values() if len(group) > 1 for index in group}

    def read(self, images: Sequence[Plane], stretch: float = 1) -> list[Transcript]:
        """`stretch` scales the width alone. The model reads eight columns a step, and its time follows the width."""
        widths = [int(min(max(image.shape[1] * FULL_HEIGHT / len(image) * stretch, 8), _WIDEST)) for image in images]
        by_width = defaultdict(list)
        for index, width in enumerate(widths):
            by_width[-(-width // _WIDTH_STEP) * _WIDTH_STEP].append(index)
        transcripts = {}
        for padded, indices in by_width.items():
            count = min(32, max(1, (16384 if self._network.on_gpu else 512) // padded))
            for batch in (indices[start : start + count] for start in range(0, len(indices), count)):
                stack = np.stack([self._fitted(images[index], widths[index], padded) for index in batch])
                for index, scores in zip(batch, self._network.run(stack), strict=True):
                    logits = scores if self._is_rewritten else np.log(np.maximum(scores, 1e-30))
                    transcripts[index] = self._decode(logits, padded / widths[index])
        return [transcripts[index] for index in range(len(images))]

    def _fitted(self, image: Plane, width: int, padded: int) -> Plane:
        fitted = resize(image, width, self._height)
        return cv2.copyMakeBorder(
            fitted, 0, 0, 0, padded - width, cv2.BORDER_CONSTANT, value=[level_below(fitted, 0.6)]
        )

    def _decode(self, logits: NDArray[np.float32], extent: float) -> Transcript:
        best, totals = _best_and_totals(logits)
        space = len(self._alphabet) - 1
        edges = [0, *(step for step in range(1, len(best)) if best[step] != best[step - 1]), len(best)]
        runs = [(start, end) for start, end in pairwise(edges) if best[start] != _BLANK]
        while runs and best[runs[-1][0]] == space:
            runs.pop()
        while runs and best[runs[0][0]] == space:
            runs.pop(0)
        classes = [best[start] for start, _ in runs]

        def share(index: int, step: int) -> float:
            return sum(math.exp(logits.item(step, form) - totals[step]) for form in self._forms.get(index, (index,)))

        confidences = [
            1.0 if index == space else min(1.0, max(share(index, step) for step in range(*run)))
            for index, run in zip(classes, runs, strict=True)
        ]
        blanks, spaces = np.exp(logits[:, [_BLANK, space]].T - totals).tolist()
        space_chances = []
        # A character that was nearly written, such as a faint decimal point, casts doubt on those beside it.
        written = [1 - sum(pair) for pair in zip(blanks, spaces, strict=True)]
        for position in range(len(runs) + 1 if runs else 0):
            start = runs[position - 1][1] if position else 0
            end = runs[position][0] if position < len(runs) else len(best)
            beside = [index for index in (position - 1, position) if 0 <= index < len(runs)]
            marks = [classes[index] for index in beside if classes[index] != space]
            space_chances.append(max(spaces[start:end], default=0.0))
            omitted = [written[step] - sum(share(mark, step) for mark in marks) for step in range(start, end)]
            for index in beside:
                confidences[index] = min(confidences[index], 1 - max([0.0, *omitted]))
        return Transcript(
            "".join(self._alphabet[index][:1] or "?" for index in classes),
            confidences,
            [(start + end) / 2 / len(best) * extent for start, end in runs],
            space_chances[:-1],
        )


def _best_and_totals(logits: NDArray[np.float32]) -> tuple[list[int], list[float]]:
    """For each step, the likeliest class and the logarithm of the softmax's denominator."""
    best = logits.argmax(axis=1)
    tops = logits[np.arange(len(logits)), best]
    contenders = np.flatnonzero(logits > tops[:, None] - _HOPELESS)
    steps = contenders // logits.shape[1]
    sums = np.bincount(steps, np.exp(logits.take(contenders) - tops[steps]))
    return best.tolist(), (tops + np.log(sums)).tolist()


def _plain_form(character: str) -> str:
    """Doubt between two widths of one character, or two lengths of a dash, is no doubt about the text."""
    if character and character in "–—−":
        return "-"
    is_width_variant = unicodedata.decomposition(character[:1] or " ").startswith("<wide>") or character == "µ"
    return unicodedata.normalize("NFKC", character) if is_width_variant else character
