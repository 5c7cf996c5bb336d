"""Reads images of single lines, keeping a confidence and a position for each character."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2

from chartlake.models.imaging.ink import Plane, level_below, resize
from chartlake.models.ppocr.networks import FULL_HEIGHT, WIDEST, WIDTH_STEP, Networks
from chartlake.models.ppocr.scores import BLANK, Scores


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
    def __init__(self, networks: Networks, alphabet: Sequence[str], height: int) -> None:
        self._networks, self._alphabet, self._height = networks, alphabet, height
        forms = defaultdict(list)
        for index, character in enumerate(self._alphabet):
            forms[_plain_form(character)].append(index)
        self._forms = {index: group for group in forms.values() if len(group) > 1 for index in group}

    def read(self, images: Sequence[Plane], stretch: float = 1) -> list[Transcript]:
        """`stretch` scales the width alone. The model reads eight columns a step, and its time follows the width."""
        widths = [scaled_width(image, stretch) for image in images]
        lines = [fitted(image, width, self._height) for image, width in zip(images, widths, strict=True)]
        transcripts = {
            index: self._decode(scores, lines[index].shape[1] / widths[index])
            for index, scores in (self._networks.recognise(lines) if lines else ())
        }
        return [transcripts[index] for index in range(len(images))]

    def _decode(self, scores: Scores, extent: float) -> Transcript:
        best = scores.best
        space = len(self._alphabet) - 1
        edges = [0, *(step for step in range(1, len(best)) if best[step] != best[step - 1]), len(best)]
        runs = [(start, end) for start, end in pairwise(edges) if best[start] != BLANK]
        while runs and best[runs[-1][0]] == space:
            runs.pop()
        while runs and best[runs[0][0]] == space:
            runs.pop(0)
        classes = [best[start] for start, _ in runs]

        def share(index: int, step: int) -> float:
            return sum(scores.chance(step, form) for form in self._forms.get(index, (index,)))

        confidences = [
            1.0 if index == space else min(1.0, max(share(index, step) for step in range(*run)))
            for index, run in zip(classes, runs, strict=True)
        ]
        blanks, spaces = scores.blanks_and_spaces.tolist()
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


def scaled_width(image: Plane, stretch: float) -> int:
    return int(min(max(image.shape[1] * FULL_HEIGHT / len(image) * stretch, 8), WIDEST))


def fitted(image: Plane, width: int, height: int) -> Plane:
    """At that size, with paper added up to the next width that the model takes."""
    line = resize(image, width, height)
    return cv2.copyMakeBorder(line, 0, 0, 0, -width % WIDTH_STEP, cv2.BORDER_CONSTANT, value=[level_below(line, 0.6)])


def _plain_form(character: str) -> str:
    """Doubt between two widths of one character, or two lengths of a dash, is no doubt about the text."""
    if character and character in "–—−":
        return "-"
    is_width_variant = unicodedata.decomposition(character[:1] or " ").startswith("<wide>") or character == "µ"
    return unicodedata.normalize("NFKC", character) if is_width_variant else character
