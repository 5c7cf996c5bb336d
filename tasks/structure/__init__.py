"""Recovers reading order, blocks, tables and heading levels from page readings."""

from collections import deque
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import islice

from chartlake.records.page import PageReading
from chartlake.records.structure import Block, BlockKind, Structure
from chartlake.tasks.structure.continuations import join_continuations
from chartlake.tasks.structure.drafts import DraftBlock
from chartlake.tasks.structure.fragments import geometry_of
from chartlake.tasks.structure.levels import assign_levels
from chartlake.tasks.structure.margins import PageRows, margin_rows, mark_running
from chartlake.tasks.structure.page import drafts_of_page
from chartlake.tasks.structure.roles import with_roles
from chartlake.tasks.structure.tables.grid import table_html, table_text

# Facing pages often have different headers, so a page is compared with two on either side.
_NEIGHBOURS = 2


def build_structure(readings: Sequence[PageReading]) -> Structure:
    ordered = sorted(readings, key=lambda reading: reading.page_number)
    pages = list(_lay_out(ordered))
    page_texts = {reading.page_number: _page_text(drafts) for reading, drafts in zip(ordered, pages, strict=True)}
    mark_running(pages)
    page_blocks = {
        reading.page_number: [_as_printed(draft, order) for order, draft in enumerate(drafts)]
        for reading, drafts in zip(ordered, pages, strict=True)
    }
    drafts = list(join_continuations(with_roles(pages)))
    assign_levels(drafts)
    blocks = [_block(draft, order) for order, draft in enumerate(drafts)]
    return Structure(blocks=blocks, page_texts=page_texts, page_blocks=page_blocks)


def _lay_out(readings: Sequence[PageReading]) -> Iterator[list[DraftBlock]]:
    """The blocks of each page. Only a few pages' geometry is held at a time."""
    coming = (PageRows.of(geometry_of(reading)) for reading in readings)
    earlier: deque[PageRows] = deque(maxlen=_NEIGHBOURS)
    later = deque(islice(coming, _NEIGHBOURS))
    for reading in readings:
        later.extend(islice(coming, 1))
        page = later.popleft()
        yield drafts_of_page(reading, page.geometry, *margin_rows(page, earlier, later))
        earlier.append(page)


def _page_text(drafts: Sequence[DraftBlock]) -> str:
    return "\n".join(draft.text for draft in drafts if draft.text)


def _as_printed(draft: DraftBlock, order: int) -> Block:
    """A copy that later joining leaves alone."""
    is_table = draft.kind == BlockKind.TABLE
    return Block(
        page_number=draft.page_number,
        page_end=draft.page_number,
        order=order,
        kind=draft.kind,
        text=draft.text,
        bbox=draft.bbox,
        cells=list(map(copy, draft.cells)) if is_table else [],
        running=draft.running,
        spans=[] if is_table else list(draft.spans),
    )


def _block(draft: DraftBlock, order: int) -> Block:
    is_table = draft.kind == BlockKind.TABLE
    cells, spans = (draft.cells, []) if is_table else ([], draft.spans)
    return Block(
        page_number=draft.page_number,
        page_end=(cells or spans or [draft])[-1].page_number,
        order=order,
        kind=draft.kind,
        level=draft.level,
        text=table_text(cells) if is_table else draft.text,
        html=table_html(cells) if is_table else None,
        bbox=draft.bbox,
        cells=cells,
        running=draft.running,
        spans=spans,
    )
