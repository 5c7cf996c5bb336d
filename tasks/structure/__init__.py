"""Recovers reading order, blocks, tables and heading levels from page readings.

It uses no model. rapid-layout's measured no better than these rules, rapid-table ships no weights, and both install
an OpenCV that clashes with the engine's.
"""

from collections import deque
from collections.abc import Container, Iterator, Sequence
from copy import copy
from itertools import islice
from operator import attrgetter

from chartlake.records.page import PageReading
from chartlake.records.structure import Block, BlockKind, Structure
from chartlake.tasks.structure.continuations import join_continuations
from chartlake.tasks.structure.drafts import DraftBlock
from chartlake.tasks.structure.fragments import geometry_of
from chartlake.tasks.structure.levels import assign_levels
from chartlake.tasks.structure.margins import PageRows, margin_rows, mark_running
from chartlake.tasks.structure.marks import read_marks
from chartlake.tasks.structure.page import drafts_of_page
from chartlake.tasks.structure.roles import with_roles
from chartlake.tasks.structure.tables.grid import table_html, table_text

# Facing pages often have different headers, so a page is compared with two on either side.
_NEIGHBOURS = 2


def build_structure(readings: Sequence[PageReading]) -> Structure:
    marked = {page.shown.page_number: page for page in read_marks(sorted(readings, key=attrgetter("page_number")))}
    shown = dict(_lay_out([page.shown for page in marked.values()], marked))
    changed = {number for number, page in marked.items() if page.marks.standing is not page.shown}
    standing = dict(_lay_out([page.marks.standing for page in marked.values()], changed)) if changed else {}
    pages = [shown[number] + page.overlays for number, page in marked.items()]
    page_texts = {number: _page_text(drafts) for number, drafts in zip(marked, pages, strict=True)}
    mark_running(pages)
    if standing:
        mark_running([standing.get(number, drafts) for number, drafts in shown.items()])
    page_blocks = {
        number: [_as_printed(draft, order) for order, draft in enumerate(drafts)]
        for number, drafts in (shown | standing).items()
    }
    drafts = list(join_continuations(with_roles(pages)))
    assign_levels(drafts)
    blocks = [_block(draft, order) for order, draft in enumerate(drafts)]
    marks = {number: page.marks for number, page in marked.items()}
    return Structure(blocks=blocks, page_texts=page_texts, page_blocks=page_blocks, marks=marks)


def _lay_out(readings: Sequence[PageReading], wanted: Container[int]) -> Iterator[tuple[int, list[DraftBlock]]]:
    """The number and the blocks of each wanted page. Only a few pages' geometry is held at a time."""
    coming = (PageRows.of(geometry_of(reading)) for reading in readings)
    earlier: deque[PageRows] = deque(maxlen=_NEIGHBOURS)
    later = deque(islice(coming, _NEIGHBOURS))
    for reading in readings:
        later.extend(islice(coming, 1))
        page = later.popleft()
        if reading.page_number in wanted:
            yield reading.page_number, drafts_of_page(reading, page.geometry, *margin_rows(page, earlier, later))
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
