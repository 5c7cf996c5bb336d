"""Lays out one page: its blocks, in reading order."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace

from chartlake.records.page import PageReading, Region
from chartlake.records.structure import BlockKind
from chartlake.tasks.structure.columns import flows_of
from chartlake.tasks.structure.drafts import DraftBlock, FixedArea, draft_of
from chartlake.tasks.structure.fragments import Area, Fragment, PageGeometry, bounds
from chartlake.tasks.structure.paragraphs import ColumnMetrics, measure_of, paragraphs_of
from chartlake.tasks.structure.regions import drafts_of_region, kind_of, label_page_numbers
from chartlake.tasks.structure.rows import Row, row_of, rows_of
from chartlake.tasks.structure.running_text import Item
from chartlake.tasks.structure.tables.aligned import aligned_table
from chartlake.tasks.structure.tables.finding import panels_of, table_ranges
from chartlake.tasks.structure.tables.ruled import frames_of
from chartlake.tasks.structure.tables.stacked import with_stacked_forms
from chartlake.tasks.structure.wording import is_section_name

_LEFT_TO_GEOMETRY = (BlockKind.PARAGRAPH, BlockKind.LIST_ITEM, BlockKind.TABLE)
# A picture with more of its area in text is a scan of a page or table, and is laid out like one.
_MOST_TEXT_IN_A_FIGURE = 0.08


def drafts_of_page(reading: PageReading, sheet: PageGeometry, header: list[Row], footer: list[Row]) -> list[DraftBlock]:
    read_whole = [region for region in reading.regions if region.text is not None or region.html is not None]
    whole = [draft for region in reading.regions for draft in drafts_of_region(region, sheet.number)]
    if not sheet.fragments:
        label_page_numbers(whole)
        return whole
    in_margins = {fragment for row in (*header, *footer) for fragment in row.fragments}
    items: list[Item] = [fragment for fragment in sheet.fragments if fragment not in in_margins]
    if _is_most_of_the_page(read_whole, sheet):
        body = _slotted(whole, _lay_out(_settle_stamps(items, sheet), sheet))
        return [*_margin(BlockKind.HEADER, header, sheet), *body, *_margin(BlockKind.FOOTER, footer, sheet)]
    unplaced = []
    for region in reading.regions:
        if region not in read_whole:
            items = _settle_region(region, items, sheet)
        elif region.bbox:
            items.append(_settled(sheet.area_of(region.bbox), drafts_of_region(region, sheet.number)))
        else:
            unplaced += drafts_of_region(region, sheet.number)
    body = _lay_out(_settle_vertical_text(_settle_frames(_settle_stamps(items, sheet), sheet), sheet), sheet)
    return [*_margin(BlockKind.HEADER, header, sheet), *body, *unplaced, *_margin(BlockKind.FOOTER, footer, sheet)]


def _is_most_of_the_page(regions: Sequence[Region], sheet: PageGeometry) -> bool:
    """Then the engine's order holds, and the lines are only what it left out."""
    witnessed = sum(len(line.text) for region in regions for line in region.witnesses)
    return witnessed > sum(len(fragment.text) for fragment in sheet.fragments)


def _slotted(drafts: list[DraftBlock], others: Sequence[DraftBlock]) -> list[DraftBlock]:
    for other in others:
        top = other.bbox[1] if other.bbox else 1
        drafts.insert(_first_below(drafts, top), other)
    return drafts


def _first_below(drafts: Sequence[DraftBlock], top: float) -> int:
    return next((index for index, draft in enumerate(drafts) if draft.bbox and draft.bbox[1] > top), len(drafts))


def _margin(kind: BlockKind, rows: list[Row], sheet: PageGeometry) -> Iterator[DraftBlock]:
    """A form's row stays whole. Other text is parted at its gaps, so that a page number is a block of its own."""
    for row in rows:
        for part in [row] if row.is_form else [row_of(phrase.fragments) for phrase in row.phrases]:
            yield draft_of(kind, [part], sheet)


def _settled(area: Area, drafts: list[DraftBlock], floats: bool = False) -> FixedArea:
    return FixedArea(x0=area.x0, y0=area.y0, x1=area.x1, y1=area.y1, drafts=drafts, floats=floats)


def _fragments(items: Sequence[Item]) -> list[Fragment]:
    return [item for item in items if isinstance(item, Fragment)]


def _replace(items: list[Item], fragments: Sequence[Fragment], settled: FixedArea) -> list[Item]:
    taken = set(fragments)
    return [*(item for item in items if item not in taken), settled]


def _settle_region(region: Region, items: list[Item], sheet: PageGeometry) -> list[Item]:
    """For an area that was given a kind but no text: the lines in it become its text."""
    kind = kind_of(region)
    if region.bbox is None or kind in _LEFT_TO_GEOMETRY:
        return items
    area = sheet.area_of(region.bbox)
    inside = [fragment for fragment in _fragments(items) if area.holds(fragment)]
    is_figure = kind == BlockKind.FIGURE
    inked = sum(fragment.width * fragment.height for fragment in inside)
    if inked > _MOST_TEXT_IN_A_FIGURE * area.width * area.height if is_figure else not inside:
        return items
    draft = replace(draft_of(kind, rows_of(inside), sheet), bbox=region.bbox, level=region.level, from_engine=True)
    return _replace(items, inside, _settled(area, [draft], floats=is_figure))


def _settle_stamps(items: list[Item], sheet: PageGeometry) -> list[Item]:
    """A slanted watermark, or a serial number up the side of the page, belongs to no row or paragraph."""
    for fragment in _fragments(items):
        line = fragment.line
        is_slanted = abs(line.slope) * sheet.height > 0.35 * sheet.width and fragment.height > 1.5 * sheet.em
        is_up_the_side = line.vertical and line.text.isascii() and abs(fragment.x / sheet.width - 0.5) > 0.4
        if is_slanted or is_up_the_side:
            draft = draft_of(BlockKind.FIGURE if is_slanted else BlockKind.HEADER, [row_of([fragment])], sheet)
            items = _replace(items, [fragment], _settled(fragment, [draft], floats=True))
    return items


def _settle_frames(items: list[Item], sheet: PageGeometry) -> list[Item]:
    for frame in frames_of(_fragments(items), sheet):
        drafts = [
            d for part in frame.parts for d in ([part] if isinstance(part, DraftBlock) else _boxed_text(part, sheet))
        ]
        items = _replace(items, frame.fragments, _settled(frame.area, drafts))
    return items


def _boxed_text(fragments: list[Fragment], sheet: PageGeometry) -> list[DraftBlock]:
    """A section's name in a narrow box is wrapped or stacked, and is still one heading."""
    whole = draft_of(BlockKind.PARAGRAPH, rows_of(fragments), sheet)
    return [whole] if is_section_name(whole.text) else _lay_out(fragments, sheet)


def _settle_vertical_text(items: list[Item], sheet: PageGeometry) -> list[Item]:
    """Neighbouring vertical lines are laid flat and read like any other text, which is from right to left."""
    vertical = [f for f in _fragments(items) if f.line.vertical]
    groups: list[list[Fragment]] = []
    for fragment in sorted(vertical, key=lambda fragment: -fragment.x):
        reach = -2.5 * fragment.width
        near = [g for g in groups if any(min(o.x_overlap(fragment), o.y_overlap(fragment)) > reach for o in g)]
        groups = [*(group for group in groups if group not in near), [*(o for group in near for o in group), fragment]]
    if 2 * len(vertical) > len(items):
        groups = [vertical]
    turned = replace(sheet, width=sheet.height, height=sheet.width, across=[], down=[])
    for group in groups:
        drafts = _lay_out([fragment.laid_flat() for fragment in group], turned)
        items = _replace(items, group, _settled(bounds(group), drafts))
    return items


def _lay_out(items: Sequence[Item], sheet: PageGeometry) -> list[DraftBlock]:
    return [draft for flow in flows_of(items, sheet) for draft in _with_figures(flow, sheet)]


def _with_figures(flow: list[Item], sheet: PageGeometry) -> list[DraftBlock]:
    """A logo or a seal beside a paragraph or table comes after it, and does not part it."""
    figures = [item for item in flow if isinstance(item, FixedArea) and item.floats]
    drafts = list(_read_row_by_row([item for item in flow if item not in figures], sheet))
    for figure in sorted(figures, key=lambda figure: (figure.y0, figure.x0)):
        index = _first_below(drafts, figure.y0 / sheet.height)
        drafts[index:index] = figure.drafts
    return drafts


def _read_row_by_row(flow: list[Item], sheet: PageGeometry) -> Iterator[DraftBlock]:
    rows = rows_of(_fragments(flow))
    settled = sorted((item for item in flow if isinstance(item, FixedArea)), key=lambda item: item.y0)
    tops = [item.y0 for item in settled]
    for index in range(1, len(settled)):
        if tops[index] - tops[index - 1] < 2 * sheet.em:
            tops[index] = tops[index - 1]
    settled = [item for _, item in sorted(zip(tops, settled, strict=True), key=lambda pair: (pair[0], pair[1].x0))]
    measure = measure_of(rows, sheet) if rows else None
    stretches: list[list[Row]] = [[] for _ in range(len(settled) + 1)]
    for row in rows:
        stretches[bisect(tops, row.y0)].append(row)
    for stretch, item in zip(stretches, [*settled, None], strict=True):
        for part in with_stacked_forms(stretch, sheet):
            if isinstance(part, DraftBlock):
                yield part
            elif measure:
                yield from _tables_and_paragraphs(part, measure, sheet)
        if item:
            yield from item.drafts


def _tables_and_paragraphs(rows: Sequence[Row], measure: ColumnMetrics, sheet: PageGeometry) -> Iterator[DraftBlock]:
    done = 0
    for start, end in table_ranges(rows, sheet):
        yield from paragraphs_of(rows[done:start], measure, sheet)
        yield from (aligned_table(panel, sheet) for panel in panels_of(rows[start:end]))
        done = end
    yield from paragraphs_of(rows[done:], measure, sheet)
