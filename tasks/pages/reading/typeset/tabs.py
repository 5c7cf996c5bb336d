"""Finds tables that were typed with tabs. In another font than their author's, the tabs would not line them up."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from chartlake.tasks.pages.reading.typeset.content import MOST_COLUMNS, Block, Cell, Paragraph, Span, Table

_Row = list[list[Span]]


def with_tab_tables(blocks: Sequence[Block]) -> Iterator[Block]:
    for has_tabs, group in groupby(blocks, _has_tabs):
        members = list(group)
        paragraphs = [block for block in members if isinstance(block, Paragraph)]
        rows = _rows_of(paragraphs) if has_tabs and len(members) > 1 else None
        if rows:
            yield Table([[Cell([Paragraph(spans)]) for spans in row] for row in rows], is_ruled=False)
        else:
            yield from members


def _has_tabs(block: Block) -> bool:
    if not isinstance(block, Paragraph):
        return False
    text = "".join(span.text for span in block.spans).strip()
    return "\t" in text and "\n" not in text


def _rows_of(paragraphs: Sequence[Paragraph]) -> list[_Row] | None:
    """None if it is unclear which cells are under one another."""
    rows = [_split(paragraph) for paragraph in paragraphs]
    if max(map(len, rows)) > MOST_COLUMNS:
        return None
    filled = [[cell for cell in row if _has_text(cell)] for row in rows]
    if len(set(map(len, rows))) == 1 or all(paragraph.tab_stops for paragraph in paragraphs):
        return rows
    # The author pressed the key until each cell was in its column.
    return filled if len(set(map(len, filled))) == 1 and all(_has_text(row[0]) for row in rows) else None


def _split(paragraph: Paragraph) -> _Row:
    cells: _Row = [[]]
    for span in paragraph.spans:
        first, *others = span.text.split("\t")
        cells[-1].append(Span(first, span.style))
        cells += [[Span(text, span.style)] for text in others]
    return cells


def _has_text(spans: list[Span]) -> bool:
    return any(span.text.strip() for span in spans)
