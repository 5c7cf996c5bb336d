"""Turns blocks into strips of a given width."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from math import inf

from chartlake.tasks.pages.reading.typeset.content import Block, Cell, PageBreak, Paragraph, Picture, Table
from chartlake.tasks.pages.reading.typeset.paragraphs import paragraph_strips, widest_word
from chartlake.tasks.pages.reading.typeset.strips import PlacedPicture, Strip
from chartlake.tasks.pages.reading.typeset.tabs import with_tab_tables

TALLEST_STRIP = 700

_PARAGRAPH_GAP, _TABLE_GAP = 4, 10
_SIDE_PADDING, _TOP_PADDING = 7, 3
_WIDEST_WORD, _WIDEST_PICTURE, _WIDEST_UNWRAPPED_CELL = 220, 150, 330
"""The most room that these can claim for their column."""
_LONGEST_CELL = 2000
"""In characters."""


def simplified(blocks: Sequence[Block]) -> Iterator[Block]:
    """The blocks with no table in a table. A row that only arranges the page gives way to what its cells hold."""
    for block in with_tab_tables(blocks):
        if not isinstance(block, Table):
            yield block
            continue
        has_columns = any(len(row) > 1 for row in block.rows)
        for is_frame, rows in groupby(block.rows, lambda row: not has_columns or any(map(_is_frame, row))):  # noqa: B023
            if is_frame:
                yield from (inner for row in rows for cell in row for inner in simplified(cell.blocks))
            elif kept := [row for row in rows if row]:
                yield Table(kept, block.is_ruled)


def widths_of(block: Block) -> tuple[float, float]:
    """The width that it needs, and the width that it would like."""
    if isinstance(block, Table):
        least, most = _column_widths(block)
        return sum(least), sum(most)
    return 0, _unwrapped_width(block) if isinstance(block, Paragraph) and block.is_fixed_width else 0


def strips_of(blocks: Sequence[Block], width: float, paragraph_gap: float = _PARAGRAPH_GAP) -> Iterator[Strip]:
    """The blocks are simplified."""
    for block in blocks:
        if isinstance(block, PageBreak):
            yield Strip(starts_page=True)
        elif isinstance(block, Paragraph):
            yield from paragraph_strips(block, width)
            yield Strip(height=0 if block.is_fixed_width else paragraph_gap)
        elif isinstance(block, Picture):
            scale = min(1, width / block.width, TALLEST_STRIP / block.height)
            box = 0, 0, block.width * scale, block.height * scale
            yield Strip(box[2], box[3] + _PARAGRAPH_GAP, pictures=[PlacedPicture(block, box)])
        else:
            yield Strip(height=_PARAGRAPH_GAP if block.is_ruled else 0)
            yield from _row_strips(block, width)
            yield Strip(height=_TABLE_GAP if block.is_ruled else _PARAGRAPH_GAP)


def _is_frame(cell: Cell) -> bool:
    spans = (span for block in cell.blocks if isinstance(block, Paragraph) for span in block.spans)
    is_long = sum(len(span.text) for span in spans) > _LONGEST_CELL
    return is_long or any(isinstance(block, Table) for block in cell.blocks)


def _row_strips(table: Table, width: float) -> Iterator[Strip]:
    edges = list(accumulate(_fitted_columns(table, width), initial=0.0))
    for row, below in zip(table.rows, [*table.rows[1:], []], strict=True):
        strip, padding = Strip(edges[-1]), _TOP_PADDING if table.is_ruled else _TOP_PADDING / 2
        for cell, first, after in _placed(row):
            inside = Strip()
            for each in strips_of(cell.blocks, edges[after] - edges[first] - 2 * _SIDE_PADDING, paragraph_gap=0):
                inside.stack(each)
            strip.place(inside, edges[first] + _SIDE_PADDING * table.is_ruled, padding)
            strip.height = max(strip.height, inside.height + 2 * padding)
        if strip.height > TALLEST_STRIP:
            yield from (each for cell in row for each in strips_of(cell.blocks, width))
        elif not strip.is_empty:
            if table.is_ruled:
                _add_rules(strip, row, below, edges)
            yield strip


def _add_rules(strip: Strip, row: list[Cell], below: list[Cell], edges: list[float]) -> None:
    merged_down = {first for cell, first, _ in _placed(below) if cell.is_continued}
    for cell, first, after in _placed([*row, Cell([], len(edges) - 1 - sum(cell.columns for cell in row))]):
        left, right = edges[first], edges[after]
        strip.rules += [(x, 0, x, strip.height) for x in (left, right)]
        sides = ((0, cell.is_continued), (strip.height, first in merged_down))
        strip.rules += [(left, y, right, y) for y, is_open in sides if right > left and not is_open]


def _placed(row: list[Cell]) -> Iterator[tuple[Cell, int, int]]:
    """Each cell, its first column, and the column after its last."""
    first = 0
    for cell in row:
        yield cell, first, first + cell.columns
        first += cell.columns


def _fitted_columns(table: Table, width: float) -> list[float]:
    least, most = _column_widths(table)
    if sum(most) <= width:
        # A ruled table fills the line, as it mostly does in print.
        return [each * (width / sum(most) if table.is_ruled else 1) for each in most]
    share = max(0, width - sum(least)) / (sum(most) - sum(least) or 1)
    return [low + share * (high - low) for low, high in zip(least, most, strict=True)]


def _column_widths(table: Table) -> tuple[list[float], list[float]]:
    count = max(sum(cell.columns for cell in row) for row in table.rows)
    least, most = [2.0 * _SIDE_PADDING + 1] * count, [2.0 * _SIDE_PADDING + 1] * count
    cells = sorted((placed for row in table.rows for placed in _placed(row)), key=lambda placed: placed[0].columns)
    for cell, first, after in cells:
        for widths, needed in zip((least, most), _cell_widths(cell), strict=True):
            lacking = max(0, needed + 2 * _SIDE_PADDING - sum(widths[first:after])) / cell.columns
            widths[first:after] = [each + lacking for each in widths[first:after]]
    return least, list(map(max, least, most))


def _cell_widths(cell: Cell) -> tuple[float, float]:
    least = most = 0.0
    for block in cell.blocks:
        if isinstance(block, Paragraph):
            least = max(least, min(widest_word(block) + max(0, block.indent), _WIDEST_WORD))
            most = max(most, min(_unwrapped_width(block), _WIDEST_UNWRAPPED_CELL))
        elif isinstance(block, Picture):
            least, most = max(least, min(block.width, _WIDEST_PICTURE)), max(most, min(block.width, TALLEST_STRIP))
    return least, most


def _unwrapped_width(paragraph: Paragraph) -> float:
    return max(strip.width for strip in paragraph_strips(paragraph, inf))
