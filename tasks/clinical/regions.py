"""Lines from the blocks that an engine read whole.

They take the places where another engine read the same text, so that a value stays in its true row and column. What
has no such place is laid out below the page, and a table on an even grid.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from statistics import median

from chartlake.models.alignment import AlignedCharacter, align
from chartlake.records import Box
from chartlake.records.page import Line, PageReading, Region
from chartlake.records.structure import Block, BlockKind, Cell, Source, Span
from chartlake.tasks.clinical.aligned_readings import AlignedReading
from chartlake.tasks.clinical.text import SourceLine
from chartlake.tasks.structure.regions import drafts_of_region

_LAID_OUT_HEIGHT = 0.01


@dataclass(slots=True)
class _BlockPart:
    """A paragraph's line, or a cell."""

    row: tuple[int, int]
    text: str
    cell: Cell | None = None
    spots: Sequence[AlignedCharacter | None] = ()
    lines: list[tuple[Line, Sequence[AlignedCharacter | None]]] = field(default_factory=list)
    """The lines on the page where it is printed."""

    @property
    def column(self) -> int | None:
        return self.cell.column if self.cell else None


@dataclass(slots=True)
class BlockLines:
    """The lines made from a page's blocks: those with a true place, and those laid out below the page."""

    placed: list[SourceLine] = field(default_factory=list)
    laid_out: list[list[SourceLine]] = field(default_factory=list)
    """The lines without a true place, row by row."""
    blocks: list[Block] = field(default_factory=list)
    """The engine's blocks, with these lines as the sources of their cells and spans."""


def lines_of_blocks(reading: PageReading, aspect: float) -> BlockLines:
    found = BlockLines()
    claimed: set[tuple[int, int]] = set()
    for region in (region for region in reading.regions if region.kind != BlockKind.FIGURE):
        pieces = _aligned(region, reading.page_number)
        spots = [spot for piece in pieces for spot in piece.spots if spot]
        taken = {(id(spot.line), spot.position) for spot in spots}
        # A model sometimes writes one block twice.
        if taken and taken <= claimed and all(spot.agrees for spot in spots):
            continue
        claimed |= taken
        if 2 * sum(spot.agrees for spot in spots) > len(spots):
            _place(pieces)
        for _, group in groupby(pieces, key=lambda piece: piece.row):
            row = list(group)
            if all(piece.lines for piece in row):
                lines = (each for piece in row for each in piece.lines)
                found.placed += [
                    SourceLine(line, reading, aspect, aligned=AlignedReading(own, claimed)) for line, own in lines
                ]
            else:
                top = 1 + 1.8 * _LAID_OUT_HEIGHT * len(found.laid_out)
                aligned = [AlignedReading(piece.spots, claimed) if region.witnesses else None for piece in row]
                pairs = zip(row, aligned, strict=True)
                found.laid_out.append(
                    [
                        SourceLine(_laid_out(piece, top), reading, aspect, True, region.bbox, each)
                        for piece, each in pairs
                    ]
                )
                for piece, source in zip(row, found.laid_out[-1], strict=True):
                    piece.lines = [(source.line, piece.spots)]
        found.blocks += [
            _block(list(own), region, reading.page_number) for _, own in groupby(pieces, lambda p: p.row[0])
        ]
    return found


def _block(pieces: Sequence[_BlockPart], region: Region, page_number: int) -> Block:
    kind = BlockKind.TABLE if pieces[0].cell else BlockKind.PARAGRAPH
    block = Block(page_number=page_number, page_end=page_number, order=0, kind=kind, text="", bbox=region.bbox)
    for piece in pieces:
        sources = tuple(Source(line, 0, len(line.text)) for line, _ in piece.lines)
        if piece.cell:
            block.cells.append(replace(piece.cell, sources=[(source,) for source in sources]))
        else:
            block.spans.append(Span(0, 0, page_number, region.bbox, sources))
    return block


def _aligned(region: Region, page_number: int) -> list[_BlockPart]:
    pieces = []
    for number, draft in enumerate(drafts_of_region(region, page_number)):
        pieces += [_BlockPart((number, cell.row), cell.text, cell) for cell in draft.cells if cell.text]
        if not draft.cells:
            pieces += [_BlockPart((number, index), text) for index, text in enumerate(draft.text.splitlines())]
    spots = iter(align("".join(piece.text for piece in pieces), region.witnesses))
    for piece in pieces:
        piece.spots = [next(spots) for _ in piece.text]
    return pieces


def _laid_out(piece: _BlockPart, top: float) -> Line:
    left, widest = (0.0, 0.3) if piece.column is None else (0.2 * piece.column, 0.14)
    return Line(text=piece.text, bbox=(left, top, left + min(widest, 0.004 * len(piece.text)), top + _LAID_OUT_HEIGHT))


def _place(pieces: Sequence[_BlockPart]) -> None:
    for piece in pieces:
        piece.lines = list(_printed_lines(piece))
    seen = [(piece, piece.lines[0][0].bbox) for piece in pieces if piece.lines]
    # A cell that only the large model could read lies where its row and its column meet.
    for piece in (piece for piece in pieces if not piece.lines and piece.column is not None):
        across = _typical([box for other, box in seen if other.column == piece.column])
        down = _typical([box for other, box in seen if other.row == piece.row])
        if across and down:
            piece.lines = [(Line(text=piece.text, bbox=(across[0], down[1], across[2], down[3])), piece.spots)]


def _typical(boxes: Sequence[Box]) -> list[float]:
    return [median(edges) for edges in zip(*boxes, strict=True)]


def _printed_lines(piece: _BlockPart) -> Iterator[tuple[Line, Sequence[AlignedCharacter | None]]]:
    """The text as lines, cut where the other engine's lines end but never inside a word that it read otherwise."""
    marked = [(index, spot) for index, spot in enumerate(piece.spots) if spot]
    cuts = [
        index
        for (_, before), (index, spot) in pairwise(marked)
        if spot.line is not before.line and (piece.text[index - 1].isspace() or (spot.agrees and before.agrees))
    ]
    for start, end in pairwise([0, *cuts, len(piece.text)] if marked else []):
        text = piece.text[start:end].rstrip()
        spots = piece.spots[start : start + len(text)]
        yield _line_at(text, spots), spots


def _line_at(text: str, spots: Sequence[AlignedCharacter | None]) -> Line:
    seen = [spot for spot in spots if spot]
    host = seen[len(seen) // 2].line
    positions = [spot.position if spot and spot.line is host else None for spot in spots]
    last = next(position for position in positions if position is not None)
    filled = [last := last if position is None else position for position in positions]
    has_places = bool(host.char_starts)
    return replace(
        host,
        text=text,
        bbox=host.span_box(filled[0], filled[-1] + 1),
        char_confidences=(),
        char_starts=[host.char_starts[position] for position in filled] if has_places else (),
        char_ends=[host.char_ends[position] for position in filled] if has_places else (),
    )
