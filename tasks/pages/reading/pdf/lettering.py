"""Finds the marks that a text layer's own type shows: raised digits, seals and watermarks."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from chartlake.models.imaging.seals import seal_boxes
from chartlake.models.rows import around, holds
from chartlake.records import Box
from chartlake.records.page import Line, Mark, MarkKind
from chartlake.tasks.pages.reading.pdf.page import PdfPage
from chartlake.tasks.pages.reading.pdf.runs import Run

_SLANTED = 6
"""In degrees from the direction of the page's text, or from a right angle to it."""
_RAISED = 0.22
"""In ems of the run."""
_PALE = 165
_LEAST_TILES = 4
_TILE_GAP = 3
"""In heights of the type. The rows of a table, which may repeat a pale unit, are closer."""
_SEAL_SURVEY_SIDE = 700


def lettering_marks(page: PdfPage, runs: Sequence[Run], lines: Sequence[Line]) -> list[Mark]:
    """Each line is made from the run at its index."""
    if not runs:
        return []
    [(usual, _)] = Counter(character.style.angle % 90 for run in runs for character in run).most_common(1)
    slanted = {
        index for index, run in enumerate(runs) if _SLANTED <= (run[0].style.angle - usual) % 90 <= 90 - _SLANTED
    }
    colours = [run[0].style.colour for run in runs]
    sealed = _in_seals(page, lines, [index for index, colour in enumerate(colours) if _is_red(colour)], slanted)
    tiled = _tiled(lines, [index for index, colour in enumerate(colours) if min(colour) > _PALE])
    marks = [
        Mark(MarkKind.SEAL if index in sealed else MarkKind.WATERMARK, lines[index].bbox, lines[index].text)
        for index in sorted(slanted | sealed | tiled)
    ]
    return marks + [mark for run, line in zip(runs, lines, strict=True) for mark in _raised(run, line, page)]


def _is_red(colour: tuple[float, ...]) -> bool:
    return colour[0] - max(colour[1:]) > 35


def _in_seals(page: PdfPage, lines: Sequence[Line], red: Sequence[int], slanted: set[int]) -> set[int]:
    """The red lines in a red ring. A red result that a seal happens to cover is part of a row, and stays."""
    if not red:
        return set()
    sealed: set[int] = set()
    for seal in seal_boxes(page.draw(_SEAL_SURVEY_SIDE / max(page.width, page.height))):
        level = (line for line in lines if line.bbox[1] < seal[3] and line.bbox[3] > seal[1])
        rows = [line for line in level if not holds(seal, line.bbox)]
        for index in (index for index in red if holds(seal, lines[index].bbox)):
            if index in slanted or not any(_share_a_row(lines[index], line) for line in rows):
                sealed.add(index)
    return sealed


def _share_a_row(line: Line, other: Line) -> bool:
    height = other.bbox[3] - other.bbox[1]
    return all(abs(line.bbox[edge] - other.bbox[edge]) < 0.08 * height for edge in (1, 3))


def _tiled(lines: Sequence[Line], pale: Sequence[int]) -> set[int]:
    """The pale lines whose words return all over the page."""
    by_text = defaultdict(list)
    for index in pale:
        by_text[lines[index].text].append(index)
    return {
        index
        for text, indices in by_text.items()
        if len(text) > 3 and len(indices) >= _LEAST_TILES and _are_tiles([lines[index].bbox for index in indices])
        for index in indices
    }


def _are_tiles(boxes: Sequence[Box]) -> bool:
    x0, y0, x1, y1 = around(boxes)
    height = boxes[0][3] - boxes[0][1]
    steps = [lower - upper for upper, lower in pairwise(sorted(box[1] for box in boxes)) if lower - upper > height / 2]
    return min(x1 - x0, y1 - y0) > 0.5 and min(steps, default=0) > _TILE_GAP * height


def _raised(run: Run, line: Line, page: PdfPage) -> Iterator[Mark]:
    if run[0].style.angle or line.vertical or len({character.baseline for character in run}) == 1:
        return
    em = max(character.style.em for character in run)
    baseline = statistics.median(character.baseline for character in run if character.style.em == em)
    for index, character in enumerate(run):
        is_raised = character.style.em < 0.9 * em and baseline - character.baseline > _RAISED * em
        if is_raised and character.text in "0123456789" and not _is_fraction(run[index + 1 : index + 3], em):
            left, right = (round(edge / page.width, 5) for edge in (character.start, character.end))
            yield Mark(MarkKind.RAISED, (left, line.bbox[1], right, line.bbox[3]))


def _is_fraction(after: Run, em: float) -> bool:
    return len(after) == 2 and after[0].text in "/⁄" and after[1].text.isdigit() and after[1].style.em < 0.9 * em
