"""Reads images of single lines, keeping a confidence and a position for each character."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from chartlake.errors import SettingsError
from chartlake.settings.reading import ReadingSettings
from models.imaging.ink import Plane, level_below, resize
from models.ppocr.runtime import Network

FULL_HEIGHT, LOW_HEIGHT = 48, 32
_WIDTH_STEP, _WIDEST = 16, 6400
_BLANK = 0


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
        self._network = Network(model if height == FULL_HEIGHT else _lowered(model), settings, shapes)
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
        widths = [int(np.clip(image.shape[1] * FULL_HEIGHT / image.shape[0] * stretch, 8, _WIDEST)) for image in images]
        by_width = defaultdict(list)
        for index, width in enumerate(widths):
            by_width[-(-width // _WIDTH_STEP) * _WIDTH_STEP].append(index)
        transcripts = {}
        for padded, indices in by_width.items():
            count = min(32, max(1, (16384 if self._network.on_gpu else 1024) // padded))
            for batch in (indices[start : start + count] for start in range(0, len(indices), count)):
                stack = np.stack([self._fitted(images[index], widths[index], padded) for index in batch])
                for index, chances in zip(batch, self._network.run(stack), strict=True):
                    transcripts[index] = self._decode(chances, padded / widths[index])
        return [transcripts[index] for index in range(len(images))]

    def _fitted(self, image: Plane, width: int, padded: int) -> Plane:
        fitted = resize(image, width, self._height)
        return np.pad(fitted, ((0, 0), (0, padded - width)), constant_values=level_below(fitted, 0.6))

    def _decode(self, chances: NDArray[np.float32], extent: float) -> Transcript:
        best = chances.argmax(axis=1)
        space = len(self._alphabet) - 1
        edges = [0, *(np.flatnonzero(np.diff(best)) + 1).tolist(), len(best)]
        runs = [(start, end) for start, end in pairwise(edges) if best[start] != _BLANK]
        while runs and best[runs[-1][0]] == space:
            runs.pop()
        while runs and best[runs[0][0]] == space:
            runs.pop(0)
        classes = [int(best[start]) for start, _ in runs]
        shares = [
            chances[:, self._forms[index]].sum(axis=1) if index in self._forms else chances[:, index]
            for index in classes
        ]
        confidences = [float(share[start:end].max()) for share, (start, end) in zip(shares, runs, strict=True)]
        confidences = [1.0 if index == space else min(1.0, c) for index, c in zip(classes, confidences, strict=True)]
        space_chances = []
        # A character that was nearly written, such as a faint decimal point, casts doubt on those beside it.
        written = 1 - chances[:, _BLANK] - chances[:, space]
        for position in range(len(runs) + 1 if runs else 0):
            gap = slice(runs[position - 1][1] if position else 0, runs[position][0] if position < len(runs) else None)
            beside = [index for index in (position - 1, position) if 0 <= index < len(runs)]
            space_chances.append(float(chances[gap, space].max(initial=0)))
            omitted = written[gap] - sum(shares[index][gap] for index in beside if classes[index] != space)
            for index in beside:
                confidences[index] = min(confidences[index], 1 - float(omitted.max(initial=0)))
        return Transcript(
            "".join(self._alphabet[index][:1] or "?" for index in classes),
            confidences,
            [(start + end) / 2 / len(best) * extent for start, end in runs],
            space_chances[:-1],
        )


def _plain_form(character: str) -> str:
    """Doubt between two widths of one character, or two lengths of a dash, is no doubt about the text."""
    if character and character in "–—−":
        return "-"
    is_width_variant = unicodedata.decomposition(character[:1] or " ").startswith("<wide>") or character == "µ"
    return unicodedata.normalize("NFKC", character) if is_width_variant else character


def _lowered(path: Path) -> bytes:
    """The model for lines of 32 pixels. Its layers take any height, but for the one that pools the last rows."""
    import onnx

    model = onnx.load(path)
    del model.graph.value_info[:]
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_value = LOW_HEIGHT
    (pooling,) = (node for node in model.graph.node if node.op_type == "AveragePool")
    for attribute in pooling.attribute:
        if attribute.name in ("kernel_shape", "strides"):
            attribute.ints[0] = LOW_HEIGHT // 16
    return bytes(model.SerializeToString())
