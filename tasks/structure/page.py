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
from chartlake.tasks.structure.tables.cards import with_cards
from chartlake.tasks.structure.tables.finding import panels_of, table_ranges
from chartlake.tasks.structure.tables.ruled import frames_of
from chartlake.tasks.structure.tables.side_forms import without_side_forms
from chartlake.tasks.structure.tables.stacked import with_stacked_forms
from chartlake.tasks.structure.wording import is_section_name

_LEFT_TO_GEOMETRY = (BlockKind.PARAGRAPH, BlockKind.LIST_ITEM, BlockKind.TABLE)
# A picture with more of its area in text is a scan of a page or table, and is laid out like one.
_MOST_TEXT_IN_A_FIGURE = 0.08


def drafts_of_page(
    reading: PageReading, geometry: PageGeometry, header: list[Row], footer: list[Row]
) -> list[DraftBlock]:
    read_whole = [region for region in reading.regions if region.text is not None or region.html is not None]
    whole = [draft for region in reading.regions for draft in drafts_of_region(region, geometry.number)]
    if not geometry.fragments:
        label_page_numbers(whole)
        return whole
    in_margins = {fragment for row in (*header, *footer) for fragment in row.fragments}
    items: list[Item] = [fragment for fragment in geometry.fragments if fragment not in in_margins]
    if _is_most_of_the_page(read_whole, geometry):
        body = _slotted(whole, _lay_out(_settle_stamps(items, geometry), geometry))
        return [*_margin(BlockKind.HEADER, header, geometry), *body, *_margin(BlockKind.FOOTER, footer, geometry)]
    unplaced = []
    for region in reading.regions:
        if region not in read_whole:
            items = _settle_region(region, items, geometry)
        elif region.bbox:
            items.append(_settled(geometry.area_of(region.bbox), drafts_of_region(region, geometry.number)))
        else:
            unplaced += drafts_of_region(region, geometry.number)
    body = _lay_out(
        _settle_vertical_text(_settle_frames(_settle_stamps(items, geometry), geometry), geometry), geometry
    )
    return [
        *_margin(BlockKind.HEADER, header, geometry),
        *body,
        *unplaced,
        *_margin(BlockKind.FOOTER, footer, geometry),
    ]


def _is_most_of_the_page(regions: Sequence[Region], geometry: PageGeometry) -> bool:
    """Whether the engine's blocks hold most of the text. Then its order holds, and lines are only what it left out."""
    in_regions = sum(len(line.text) for region in regions for line in region.witnesses)
    return in_regions > sum(len(fragment.text) for fragment in geometry.fragments)


def _slotted(drafts: list[DraftBlock], others: Sequence[DraftBlock]) -> list[DraftBlock]:
    for other in others:
        top = other.bbox[1] if other.bbox else 1
        drafts.insert(_first_below(drafts, top), other)
    return drafts


def _first_below(drafts: Sequence[DraftBlock], top: float) -> int:
    return next((index for index, draft in enumerate(drafts) if draft.bbox and draft.bbox[1] > top), len(drafts))


def _margin(kind: BlockKind, rows: list[Row], geometry: PageGeometry) -> Iterator[DraftBlock]:
    """The blocks of a header or footer.

    A form's row stays whole. Other text is parted at its gaps, so that a page number is a block of its own.
    """
    for row in rows:
        for part in [row] if row.is_form else [row_of(phrase.fragments) for phrase in row.phrases]:
            yield draft_of(kind, [part], geometry)


def _settled(area: Area, drafts: list[DraftBlock], floats: bool = False) -> FixedArea:
    return FixedArea(x0=area.x0, y0=area.y0, x1=area.x1, y1=area.y1, drafts=drafts, floats=floats)


def _fragments(items: Sequence[Item]) -> list[Fragment]:
    return [item for item in items if isinstance(item, Fragment)]


def _replace(items: list[Item], fragments: Sequence[Fragment], settled: FixedArea) -> list[Item]:
    taken = set(fragments)
    return [*(item for item in items if item not in taken), settled]


def _settle_region(region: Region, items: list[Item], geometry: PageGeometry) -> list[Item]:
    """Makes a block of an area that was given a kind but no text. The lines in it become its text."""
    kind = kind_of(region)
    if region.bbox is None or kind in _LEFT_TO_GEOMETRY:
        return items
    area = geometry.area_of(region.bbox)
    inside = [fragment for fragment in _fragments(items) if area.holds(fragment)]
    is_figure = kind == BlockKind.FIGURE
    inked = sum(fragment.width * fragment.height for fragment in inside)
    if inked > _MOST_TEXT_IN_A_FIGURE * area.width * area.height if is_figure else not inside:
        return items
    draft = replace(draft_of(kind, rows_of(inside), geometry), bbox=region.bbox, level=region.level, from_engine=True)
    return _replace(items, inside, _settled(area, [draft], floats=is_figure))


def _settle_stamps(items: list[Item], geometry: PageGeometry) -> list[Item]:
    """Makes a block of its own of each slanted watermark, and of each serial number up the side of the page."""
    for fragment in _fragments(items):
        line = fragment.line
        is_slanted = abs(line.slope) * geometry.height > 0.35 * geometry.width and fragment.height > 1.5 * geometry.em
        is_up_the_side = line.vertical and line.text.isascii() and abs(fragment.x / geometry.width - 0.5) > 0.4
        if is_slanted or is_up_the_side:
            draft = draft_of(BlockKind.FIGURE if is_slanted else BlockKind.HEADER, [row_of([fragment])], geometry)
            items = _replace(items, [fragment], _settled(fragment, [draft], floats=True))
    return items


def _settle_frames(items: list[Item], geometry: PageGeometry) -> list[Item]:
    for frame in frames_of(_fragments(items), geometry):
        drafts = [
            d for part in frame.parts for d in ([part] if isinstance(part, DraftBlock) else _boxed_text(part, geometry))
        ]
        items = _replace(items, frame.fragments, _settled(frame.area, drafts))
    return items


def _boxed_text(fragments: list[Fragment], geometry: PageGeometry) -> list[DraftBlock]:
    """The blocks in one ruled box. A section's name that is wrapped or stacked there is still one heading."""
    whole = draft_of(BlockKind.PARAGRAPH, rows_of(fragments), geometry)
    return [whole] if is_section_name(whole.text) else _lay_out(fragments, geometry)


def _settle_vertical_text(items: list[Item], geometry: PageGeometry) -> list[Item]:
    """Makes blocks of neighbouring vertical lines. Laid flat, they read like other text, from right to left."""
    vertical = [f for f in _fragments(items) if f.line.vertical]
    groups: list[list[Fragment]] = []
    for fragment in sorted(vertical, key=lambda fragment: -fragment.x):
        reach = -2.5 * fragment.width
        near = [g for g in groups if any(min(o.x_overlap(fragment), o.y_overlap(fragment)) > reach for o in g)]
        groups = [*(group for group in groups if group not in near), [*(o for group in near for o in group), fragment]]
    if 2 * len(vertical) > len(items):
        groups = [vertical]
    turned = replace(geometry, width=geometry.height, height=geometry.width, across=[], down=[])
    for group in groups:
        drafts = _lay_out([fragment.laid_flat() for fragment in group], turned)
        items = _replace(items, group, _settled(bounds(group), drafts))
    return items


def _lay_out(items: Sequence[Item], geometry: PageGeometry) -> list[DraftBlock]:
    return [draft for flow in flows_of(items, geometry) for draft in _with_figures(flow, geometry)]


def _with_figures(flow: list[Item], geometry: PageGeometry) -> list[DraftBlock]:
    """The blocks of a region. A logo or a seal beside a paragraph or table comes after it, and does not part it."""
    figures = [item for item in flow if isinstance(item, FixedArea) and item.floats]
    drafts = list(_read_row_by_row([item for item in flow if item not in figures], geometry))
    for figure in sorted(figures, key=lambda figure: (figure.y0, figure.x0)):
        index = _first_below(drafts, figure.y0 / geometry.height)
        drafts[index:index] = figure.drafts
    return drafts


def _read_row_by_row(flow: list[Item], geometry: PageGeometry) -> Iterator[DraftBlock]:
    rows = rows_of(_fragments(flow))
    settled = sorted((item for item in flow if isinstance(item, FixedArea)), key=lambda item: item.y0)
    tops = [item.y0 for item in settled]
    for index in range(1, len(settled)):
        if tops[index] - tops[index - 1] < 2 * geometry.em:
            tops[index] = tops[index - 1]
    settled = [item for _, item in sorted(zip(tops, settled, strict=True), key=lambda pair: (pair[0], pair[1].x0))]
    measure = measure_of(rows, geometry) if rows else None
    stretches: list[list[Row]] = [[] for _ in range(len(settled) + 1)]
    for row in rows:
        stretches[bisect(tops, row.y0)].append(row)
    for stretch, item in zip(stretches, [*settled, None], strict=True):
        for part in _with_forms_and_cards(stretch, geometry):
            if isinstance(part, DraftBlock):
                yield part
            elif measure:
                yield from _tables_and_paragraphs(part, measure, geometry)
        if item:
            yield from item.drafts


def _with_forms_and_cards(rows: Sequence[Row], geometry: PageGeometry) -> Iterator[DraftBlock | Sequence[Row]]:
    for part in (part for run in without_side_forms(rows) for part in with_cards(run, geometry)):
        yield from [part] if isinstance(part, DraftBlock) else with_stacked_forms(part, geometry)


def _tables_and_paragraphs(rows: Sequence[Row], measure: ColumnMetrics, geometry: PageGeometry) -> Iterator[DraftBlock]:
    done = 0
    for start, end in table_ranges(rows, geometry):
        yield from paragraphs_of(rows[done:start], measure, geometry)
        yield from (aligned_table(panel, geometry) for panel in panels_of(rows[start:end]))
        done = end
    yield from paragraphs_of(rows[done:], measure, geometry)
