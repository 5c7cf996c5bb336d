"""A page as rows of cells. Distances are in page heights, and rows are straightened where the paper is not flat."""

import re
from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import median

import numpy as np

from chartlake.models.height_index import HeightIndex, index_boxes
from chartlake.models.rows import holds
from chartlake.records import Box
from chartlake.records.page import Line, PageReading
from chartlake.records.structure import Block, BlockKind
from chartlake.tasks.clinical.regions import lines_of_blocks
from chartlake.tasks.clinical.text import SourceLine, Text

_STEEPEST_TEXT = 0.3
"""The greatest slope of ordinary text. A steeper line is a watermark or a stamp."""
_CELL_GAP = 0.9
"""The least gap between two cells of one line, in text heights."""
_CELL_BREAK = re.compile(r"\s{3,}|\t|[|│┃]")


@dataclass(frozen=True, slots=True)
class TextCell:
    """Text on one baseline with no wide gap in it."""

    text: Text
    left: float
    right: float
    y: float
    """The height of its middle."""
    height: float

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    def gap_to(self, left: float, right: float) -> float:
        """The distance across to that range. Negative where they overlap."""
        return max(left - self.right, self.left - right)

    def part(self, text: Text) -> "TextCell":
        return TextCell(text, text.left, text.right, self.y, self.height)


class TextRow:
    """Cells side by side. In `text`, a tab stands between cells that are apart, and a space between close ones."""

    __slots__ = ("cells", "height", "text", "y")

    def __init__(self, cells: Sequence[TextCell]) -> None:
        self.cells = cells
        self.y = median(cell.y for cell in cells)
        self.height = median(cell.height for cell in cells)
        parts: list[Text | str] = [cells[0].text]
        for before, cell in pairwise(cells):
            parts += ["\t" if cell.left - before.right > 0.6 * self.height else " ", cell.text]
        self.text = Text.join(parts)


@dataclass(slots=True, kw_only=True)
class PageText:
    """A page's text as rows of cells, with its rules, margins and unread ink."""

    page_number: int
    aspect: float
    rows: list[TextRow]
    ink: Sequence[Box] = ()
    """Marks that were seen but not read."""
    rules: HeightIndex[Box]
    margins: list[Box] = field(default_factory=list)
    """Running headers and footers."""
    taken: set[TextRow] = field(default_factory=set)
    """Rows that a table has explained."""

    def box_beside(self, cell: TextCell, left: float, right: float) -> Box | None:
        """The stretch of the cell's row between two positions."""
        run = cell.text.runs()[0]
        if run.source.is_laid_out or not (box := run.box) or right <= left:
            return None
        return max(left / self.aspect, 0), box[1], min(right / self.aspect, 1), box[3]

    def has_ink(self, box: Box | None) -> bool:
        return box is not None and any(
            mark[0] < box[2] and mark[2] > box[0] and box[1] <= (mark[1] + mark[3]) / 2 <= box[3] for mark in self.ink
        )

    def is_in_margin(self, row: TextRow) -> bool:
        return all((box := cell.text.box) and any(holds(area, box) for area in self.margins) for cell in row.cells)


def lay_out(reading: PageReading, blocks: Sequence[Block]) -> PageText:
    """Arranges a page's lines in rows. `blocks` are those that touch the page."""
    aspect = reading.width / reading.height if reading.height else 0.707
    of_blocks = lines_of_blocks(reading, aspect)
    sources = [*(SourceLine(line, reading, aspect) for line in reading.lines), *of_blocks.placed]
    sources = [each for each in sources if not each.line.vertical and abs(each.line.slope) / aspect < _STEEPEST_TEXT]
    lines = [source.line for source in sources]
    cells = [cell for source in sources for cell in _cells_of(source)]
    is_flat = all(line.from_text_layer and not line.slope for line in lines)
    rows = chain(cells) if is_flat else _straightened(cells, lines, aspect)
    laid_out = ([cell for source in row for cell in _cells_of(source)] for row in of_blocks.laid_out)
    rows += [TextRow(cells) for cells in laid_out if cells]
    margins = [b.bbox for b in blocks if b.bbox and b.kind in (BlockKind.HEADER, BlockKind.FOOTER)]
    return PageText(
        page_number=reading.page_number,
        aspect=aspect,
        rows=rows,
        ink=reading.unexplained_ink,
        rules=index_boxes(reading.rules),
        margins=margins,
    )


def chain(cells: Sequence[TextCell]) -> list[TextRow]:
    return sorted((TextRow(cells) for cells in _link(cells)), key=lambda row: row.y)


def _link(cells: Sequence[TextCell]) -> list[list[TextCell]]:
    """Groups cells into rows. Each joins the row whose last cell is most level with it, so that a row may bend."""
    rows: list[list[TextCell]] = []
    ends: list[tuple[float, int]] = []  # Where each row's last cell lies, in order, with the row's number.
    for cell in sorted(cells, key=lambda cell: (cell.left, cell.y)):
        best, least = len(rows), cell.height
        near = ends[bisect_left(ends, (cell.y - cell.height,)) : bisect_left(ends, (cell.y + cell.height,))]
        for number in sorted(number for _, number in near):
            last = rows[number][-1]
            if (offset := abs(last.y - cell.y)) < least:
                lower = min(last.height, cell.height)
                overlap = min(last.right, cell.right) - cell.left
                is_level = offset < 0.5 * min((last.height + cell.height) / 2, 1.4 * lower)
                if is_level and overlap < min(1.2 * lower, 0.7 * (cell.right - cell.left)):
                    best, least = number, offset
        if best == len(rows):
            rows.append([])
        else:
            del ends[bisect_left(ends, (rows[best][-1].y, best))]
        rows[best].append(cell)
        insort(ends, (cell.y, best))
    return rows


def _straightened(cells: list[TextCell], lines: Sequence[Line], aspect: float) -> list[TextRow]:
    """The rows of a page that is not flat.

    Lines tell the paper's slope where they lie; the rows found so far then tell it between the columns.
    """
    stretches = []
    for line in lines:
        x0, y0, x1, y1 = line.bbox
        if (x1 - x0) * aspect > 3 * (y1 - y0) or line.slope:
            stretches.append(((x0 + x1) / 2 * aspect, (y0 + y1) / 2, line.slope / aspect, (x1 - x0) * aspect))
    level = _levelled(cells, stretches, aspect)
    for _ in range(2):
        as_printed = {id(moved): cell for moved, cell in zip(level, cells, strict=True)}
        links = [
            ((a.middle + b.middle) / 2, a.y, (b.y - a.y) / width, width)
            for row in _link(level)
            for a, b in pairwise(as_printed[id(cell)] for cell in row)
            if (width := b.middle - a.middle) > 3 * a.height
        ]
        level = _levelled(cells, stretches + links, aspect)
    return chain(level)


def _levelled(cells: list[TextCell], stretches: Sequence[tuple[float, ...]], aspect: float) -> list[TextCell]:
    """The cells moved up or down by the slope between them and the page's middle. Stretches: x, y, slope, length."""
    if not stretches or not cells:
        return cells
    x, y, slope, length = np.array(stretches).T
    across = np.linspace(0, aspect, 17)
    cell_x, cell_y = np.array([(cell.middle, cell.y) for cell in cells]).T
    near_across = np.exp(-(((across[:, None] - x) / (0.08 * aspect + length / 3)) ** 2)) + 1e-4
    near_down = (np.exp(-(((cell_y[:, None] - y) / 0.15) ** 2)) + 1e-3) * length
    slopes = (near_down * slope) @ near_across.T / (near_down @ near_across.T + 1e-12)
    falls = np.cumsum((slopes + np.roll(slopes, 1, axis=1)) / 2, axis=1) * across[1]
    falls -= falls[:, 8:9]
    return [
        replace(cell, y=cell.y - float(np.interp(at, across, fall)))
        for cell, at, fall in zip(cells, cell_x, falls, strict=True)
    ]


def _cells_of(source: SourceLine) -> Iterator[TextCell]:
    line = source.line
    x0, y0, x1, y1 = line.bbox
    height = line.text_height or max(y1 - y0 - abs(line.slope) * (x1 - x0), (y1 - y0) / 3, 1e-4)
    for piece in Text.of(source).split(_CELL_BREAK):
        for part in _split_at_gaps(piece, _CELL_GAP * height / source.aspect):
            if text := part.strip():
                left, right = text.left, text.right
                y = (y0 + y1) / 2 + line.slope * ((left + right) / 2 / source.aspect - (x0 + x1) / 2)
                yield TextCell(text, left, right, y, height)


def _split_at_gaps(text: Text, gap: float) -> Iterator[Text]:
    """Cuts a piece of one line wherever two characters are farther apart than `gap`."""
    start = 0
    for _, _, source, shift in text.origins:
        starts, ends = source.line.char_starts, source.line.char_ends
        inked = [position for position, character in enumerate(text.text) if starts and not character.isspace()]
        for before, position in pairwise(inked):
            if starts[position + shift] - ends[before + shift] > gap:
                yield text[start:position]
                start = position
    yield text[start:]
