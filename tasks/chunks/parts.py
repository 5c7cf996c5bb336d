"""Breaks a block into the de-identified parts that chunks are packed from: sentences, or table rows."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from rapidfuzz.distance import Levenshtein

from chartlake.records import Box
from chartlake.records.structure import Block, BlockKind, Cell, Span
from chartlake.tasks.chunks.tokens import count_tokens, split_to_fit

Deidentify = Callable[[str], str]


@dataclass(slots=True)
class ChunkPart:
    """A sentence or a table row, de-identified, with the places where it is printed."""

    text: str
    block: Block
    places: list[tuple[int, Box | None]]
    header: "ChunkPart | None" = None
    """The table's header rows, for a row below them."""
    tokens: int = field(init=False)

    def __post_init__(self) -> None:
        self.tokens = count_tokens(self.text)


def parts_of(block: Block, budget: int, deidentify: Deidentify) -> list[ChunkPart]:
    # The whole block is de-identified before any cut, since half a name or number would not be recognised.
    text = deidentify(block.text)
    if block.kind == BlockKind.TABLE:
        return _rows(block, text, budget)
    spans = spans_of(block)
    starts, ends = [span.start for span in spans], [span.end for span in spans]
    printed_range = _range_finder(text, block.text)
    parts = []
    for start, end in split_to_fit(text, budget):
        low, high = printed_range(start, end)
        held = spans[bisect_right(ends, low) : bisect_left(starts, high)] or spans
        parts.append(ChunkPart(text[start:end], block, [(span.page_number, span.bbox) for span in held]))
    return parts


def spans_of(block: Block) -> list[Span]:
    return block.spans or [
        Span(0, len(block.text), page, block.bbox if page == block.page_number else None)
        for page in range(block.page_number, block.page_end + 1)
    ]


def _rows(block: Block, text: str, budget: int) -> list[ChunkPart]:
    cells_by_row: dict[int, list[Cell]] = defaultdict(list)
    for cell in block.cells:
        cells_by_row[cell.row].append(cell)
    rows = text.split("\n")
    # An identifier that ran over two rows was replaced as one, so a row may stand for the next few as well.
    rows_lost = max(block.text.count("\n") + 1 - len(rows), 0)
    header_rows = max((cell.row + 1 for cell in block.cells if cell.is_header), default=0)

    def part(start: int, end: int, header: ChunkPart | None) -> ChunkPart:
        cells = [cell for row in range(start, end + rows_lost) for cell in cells_by_row[row]]
        places = [(cell.page_number, cell.bbox or block.bbox) for cell in cells] or [(block.page_number, block.bbox)]
        return ChunkPart("\n".join(rows[start:end]) + "\n", block, places, header)

    header = part(0, header_rows, None) if header_rows else None
    if header is None or header.tokens > budget:
        return [part(row, row + 1, None) for row in range(len(rows))]
    return [header, *(part(row, row + 1, header) for row in range(header_rows, len(rows)))]


def _range_finder(text: str, printed: str) -> Callable[[int, int], tuple[int, int]]:
    """Maps a range of the de-identified text to the range of the printed text that it stands for."""
    edits = list(Levenshtein.opcodes(text, printed, score_hint=64))
    starts = [edit.src_start for edit in edits]

    def position(index: int) -> int:
        if not edits:
            return 0
        edit = edits[bisect_right(starts, index) - 1]
        return min(edit.dest_start + index - edit.src_start, edit.dest_end)

    return lambda start, end: (position(start) if start else 0, position(end) if end < len(text) else len(printed))
