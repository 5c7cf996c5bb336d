"""Small pages to train on, each made of a few lines whose true text is known."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from chartlake.apps.tuning.examples import LabelledPage
from chartlake.models.contract import Image
from chartlake.models.vlm.family import Family
from chartlake.models.vlm.images import cut
from chartlake.records import Box

_LINES = 4
_LEAST_WIDTH, _BORDER, _MARGIN = 768, 24, 4


class Crop(NamedTuple):
    image: Image
    answer: list[tuple[str, bool]]
    """What the model should write, in pieces, each with whether it is printed text and not markup."""


def crops_of(page: LabelledPage, family: Family) -> Iterator[Crop]:
    examples = [example for example in page.examples if _can_write(family, example.text)]
    for start in range(0, len(examples), _LINES):
        some = examples[start : start + _LINES]
        image, boxes = _stacked([cut(page.image, example.bbox, _MARGIN) for example in some])
        answer = [(family.answer_opening, False)]
        for example, box in zip(some, boxes, strict=True):
            before, after = family.markup_around(box)
            answer += [(before, False), (example.text, True), (after, False)]
        yield Crop(image, answer)


def _can_write(family: Family, text: str) -> bool:
    """Not if the family's grammar would take the text for markup."""
    before, after = family.markup_around((0, 0, 1, 1))
    pages = family.parse(family.answer_opening + before + text + after)
    return [region.text for page in pages for region in page.regions] == [text]


def _stacked(lines: Sequence[Image]) -> tuple[Image, list[Box]]:
    """On paper twice as wide as high, since some processors stretch a strip to fill their tiles."""
    tops = np.cumsum([_BORDER, *(len(line) + _BORDER for line in lines)]).tolist()
    height = max(tops[-1], max(_LEAST_WIDTH, *(line.shape[1] + 2 * _BORDER + 1 for line in lines)) // 2)
    width = 2 * height
    paper = np.full((height, width, 3), np.quantile(lines[0], 0.7, axis=(0, 1)), np.uint8)
    boxes = []
    for line, top in zip(lines, tops, strict=False):
        right, bottom = _BORDER + line.shape[1], top + len(line)
        paper[top:bottom, _BORDER:right] = line
        boxes.append((_BORDER / width, top / height, right / width, bottom / height))
    return paper, boxes
