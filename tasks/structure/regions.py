"""Blocks from the regions that an engine reads whole."""

from chartlake.records.page import Region
from chartlake.records.structure import BlockKind, Cell, Span
from chartlake.tasks.structure.drafts import DraftBlock
from chartlake.tasks.structure.tables.grid import mark_header, table_of
from chartlake.tasks.structure.tables.markup import cells_of_html
from chartlake.tasks.structure.wording import ends_sentence, is_page_number, opens_block, starts_with_label

_PROSE = (BlockKind.PARAGRAPH, BlockKind.LIST_ITEM)


def kind_of(region: Region) -> BlockKind:
    return BlockKind(region.kind) if region.kind in list(BlockKind) else BlockKind.PARAGRAPH


def drafts_of_region(region: Region, page_number: int) -> list[DraftBlock]:
    kind, text = kind_of(region), (region.text or "").strip()
    if kind == BlockKind.TABLE or (region.html and not text):
        cells = cells_of_html(region.html or "", page_number) or _cells_of_text(text, page_number)
        if not any(cell.text for cell in cells):
            return []
        if not any(cell.is_header for cell in cells):
            mark_header(cells)
        table = table_of(cells, page_number)
        table.bbox = region.bbox
        return [table]
    drafts: list[DraftBlock] = []
    lines = [text] if kind == BlockKind.FORMULA else [" ".join(line.split()) for line in text.splitlines()]
    for line in filter(None, lines):
        if not drafts or (kind in _PROSE and _starts_anew(drafts[-1].text, line)):
            drafts.append(_draft(kind, region, page_number))
        drafts[-1].append(line, [Span(0, len(line), page_number, region.bbox)])
    if kind == BlockKind.FIGURE and not drafts:
        return [_draft(kind, region, page_number)]
    return drafts


def label_page_numbers(drafts: list[DraftBlock]) -> None:
    """Makes a header or footer of a page number, which engines that give plain text leave as a paragraph."""
    for index, kind in ((0, BlockKind.HEADER), (-1, BlockKind.FOOTER)):
        if len(drafts) > 1 and drafts[index].kind == BlockKind.PARAGRAPH and is_page_number(drafts[index].text):
            drafts[index].kind = kind


def _starts_anew(before: str, line: str) -> bool:
    """Whether the line starts a new block.

    An engine's line break may be the paper's or a real one. Short lines are entries, not wrapped text.
    """
    is_short = len(before.encode()) < 45 and not line[0].islower()
    return is_short or ends_sentence(before) or opens_block(line) or starts_with_label(line)


def _draft(kind: BlockKind, region: Region, page_number: int) -> DraftBlock:
    return DraftBlock(kind=kind, page_number=page_number, bbox=region.bbox, level=region.level, from_engine=True)


def _cells_of_text(text: str, page_number: int) -> list[Cell]:
    return [
        Cell(row=row, column=column, text=" ".join(cell.split()), page_number=page_number)
        for row, line in enumerate(line for line in text.splitlines() if line.strip())
        for column, cell in enumerate(line.split("\t"))
    ]
