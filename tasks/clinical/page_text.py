"""A page as rows, and as the blocks that structure found.

Distances are in page heights, and rows are straightened where the paper is not flat.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from heapq import merge
from itertools import pairwise
from operator import itemgetter
from statistics import median

from chartlake.models.height_index import HeightIndex, index_boxes
from chartlake.models.rows import holds
from chartlake.records import Box
from chartlake.records.page import PageReading
from chartlake.records.structure import Block, BlockKind, Source
from chartlake.tasks.clinical.regions import lines_of_blocks
from chartlake.tasks.clinical.text import SourceLine, Text, unwrap
from chartlake.tasks.structure.straightening import STEEPEST_TEXT, Fall, fall_of, linked, type_height

_WORD_GAP = 0.45
"""The greatest gap between two lines that are one phrase, in text heights."""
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


@dataclass(eq=False)
class BlockCell:
    """A cell of a table, or a phrase of another block's line."""

    columns: range
    lines: list[list[TextCell]]
    """Its printed lines, each as the pieces that wide gaps part."""
    row_span: int = 1

    @property
    def pieces(self) -> list[TextCell]:
        return [piece for line in self.lines for piece in line]

    @cached_property
    def text(self) -> Text:
        return unwrap(Text.join((piece.text for piece in line), " ") for line in self.lines)


@dataclass(eq=False)
class BlockRow:
    """A row of a table, whose cells may wrap, or a line of another block."""

    cells: list[BlockCell] = field(default_factory=list)
    from_above: list[BlockCell] = field(default_factory=list)
    """The cells of earlier rows that span this one too."""
    printed: dict[TextRow, None] = field(default_factory=dict)
    """The page's rows in which its text lies."""
    table: int | None = None
    """The number of its table on the page, if it is a table's row."""

    @property
    def pieces(self) -> list[TextCell]:
        return [piece for cell in self.cells for piece in cell.pieces]

    @cached_property
    def text(self) -> Text:
        return Text.join((cell.text for cell in self.cells), "\t")

    @property
    def y(self) -> float:
        """The height of its first line."""
        return min(cell.lines[0][0].y for cell in self.cells)

    @property
    def last_y(self) -> float:
        return max(cell.lines[-1][0].y for cell in self.cells)

    @property
    def height(self) -> float:
        """The size of its type."""
        return median(piece.height for piece in self.pieces)


@dataclass(slots=True, eq=False)
class TextBlock:
    """A block that structure found. A form with boxes, or with its labels above its values, is a table."""

    kind: BlockKind
    rows: list[BlockRow]


@dataclass(slots=True, kw_only=True)
class PageText:
    """A page's text as rows of cells, with its rules, margins and unread ink."""

    page_number: int
    aspect: float
    rows: list[TextRow]
    blocks: list[TextBlock] = field(default_factory=list)
    """The same text as tables, forms, list items and paragraphs, in reading order."""
    ink: Sequence[Box] = ()
    """Marks that were seen but not read."""
    rules: HeightIndex[Box]
    margins: list[Box] = field(default_factory=list)
    """Running headers and footers."""
    taken: set[TextRow] = field(default_factory=set)
    """Rows that a table has explained."""
    unread_rows: list[BlockRow] = field(default_factory=list)
    """Rows of its lab tables that have several cells and gave no result."""

    def free_rows(self) -> list[BlockRow]:
        """The rows of its blocks that no table has explained yet, in reading order."""
        return [row for block in self.blocks for row in block.rows if not self.taken.issuperset(row.printed)]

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
    """Arranges a page's lines in rows. `blocks` are the page's own, from `Structure.page_blocks`."""
    aspect = reading.width / reading.height if reading.height else 0.707
    of_blocks = lines_of_blocks(reading, aspect)
    sources = [*(SourceLine(line, reading, aspect) for line in reading.lines), *of_blocks.placed]
    sources = [each for each in sources if not each.line.vertical and abs(each.line.slope) / aspect < STEEPEST_TEXT]
    fall = fall_of([source.line for source in sources], aspect)
    rows = chain([cell for source in sources for cell in _cells_of(source, fall)])
    laid_out = ([cell for source in row for cell in _cells_of(source, lambda x, y: 0.0)] for row in of_blocks.laid_out)
    rows += [TextRow(cells) for cells in laid_out if cells]
    margins = [b.bbox for b in blocks if b.bbox and b.kind in (BlockKind.HEADER, BlockKind.FOOTER)]
    printed = _PrintedCells(rows)
    own = [found for block in blocks if (found := printed.block(block)).rows]
    whole = [found for block in of_blocks.blocks if (found := printed.block(block)).rows]
    return PageText(
        page_number=reading.page_number,
        aspect=aspect,
        rows=rows,
        blocks=list(merge(own, whole, key=lambda block: block.rows[0].y)),
        ink=reading.unexplained_ink,
        rules=index_boxes(reading.rules),
        margins=margins,
    )


def chain(cells: Sequence[TextCell]) -> list[TextRow]:
    return sorted((TextRow(cells) for cells in linked(cells)), key=lambda row: row.y)


class _PrintedCells:
    """Finds the text of the page's rows that a block's sources stand for."""

    def __init__(self, rows: Sequence[TextRow]) -> None:
        self._blocks = 0
        self._by_line: dict[tuple[Box, str], list[tuple[int, TextCell, TextRow]]] = {}
        for row in rows:
            for cell in row.cells:
                origin = cell.text.origins[0]
                line = origin.source.line
                self._by_line.setdefault((line.bbox, line.text), []).append((origin.shift, cell, row))
        for cells in self._by_line.values():
            cells.sort(key=itemgetter(0))

    def block(self, block: Block) -> TextBlock:
        rows: dict[int, BlockRow] = {}
        for cell in block.cells:
            lines = [self._line(sources, rows, cell.row) for sources in cell.sources]
            if any(lines):
                columns = range(cell.column, cell.column + cell.column_span)
                found = BlockCell(columns, list(filter(None, lines)), cell.row_span)
                for number in range(cell.row, cell.row + cell.row_span):
                    row = rows.setdefault(number, BlockRow())
                    (row.cells if number == cell.row else row.from_above).append(found)
        for number, span in enumerate(block.spans):
            for column, piece in enumerate(self._line(span.sources, rows, number)):
                rows[number].cells.append(BlockCell(range(column, column + 1), [[piece]]))
        self._blocks += 1
        for row in rows.values():
            row.table = self._blocks if block.cells else None
        return TextBlock(block.kind, [row for _, row in sorted(rows.items()) if row.cells])

    def _line(self, sources: Sequence[Source], rows: dict[int, BlockRow], number: int) -> list[TextCell]:
        """The line's pieces, which wide gaps part. The printed rows that they lie in are noted in the block's row."""
        groups: list[list[TextCell]] = []
        for piece, row in (found for source in sources for found in self._pieces(source)):
            rows.setdefault(number, BlockRow()).printed[row] = None
            before = groups[-1][-1] if groups else None
            is_close = before and piece.left - before.right < _WORD_GAP * piece.height
            if before and is_close and before.text.origins[0].source is not piece.text.origins[0].source:
                groups[-1].append(piece)
            else:
                groups.append([piece])
        return list(map(_as_one, groups))

    def _pieces(self, source: Source) -> Iterator[tuple[TextCell, TextRow]]:
        cells = self._by_line.get((source.line.bbox, source.line.text), [])
        first = max(bisect_left(cells, source.start, key=itemgetter(0)) - 1, 0)
        last = bisect_left(cells, source.end, key=itemgetter(0))
        # A line that is printed twice in one place counts once.
        for start, (cell, row) in {start: (cell, row) for start, cell, row in cells[first:last]}.items():
            if text := cell.text[max(source.start - start, 0) : source.end - start].strip():
                yield cell if len(text) == len(cell.text) else cell.part(text), row


def _as_one(pieces: Sequence[TextCell]) -> TextCell:
    parts: list[Text | str] = [pieces[0].text]
    for before, piece in pairwise(pieces):
        touches = piece.text.is_exact and piece.left - before.right < 0.1 * piece.height
        parts += ["" if touches else " ", piece.text]
    return replace(pieces[0], text=Text.join(parts), right=pieces[-1].right)


def _cells_of(source: SourceLine, fall: Fall) -> Iterator[TextCell]:
    line = source.line
    x0, y0, x1, y1 = line.bbox
    height = type_height(line)
    for piece in Text.of(source).split(_CELL_BREAK):
        for part in _split_at_gaps(piece, _CELL_GAP * height / source.aspect):
            if text := part.strip():
                left, right = text.left, text.right
                x = (left + right) / 2 / source.aspect
                y = (y0 + y1) / 2 + line.slope * (x - (x0 + x1) / 2)
                yield TextCell(text, left, right, y - fall(x, y), height)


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
