"""Output in which a marker with a label and a box opens each block."""

import re
from collections.abc import Iterator
from dataclasses import replace

from chartlake.models.vlm.grammar.markdown import regions_of_markdown
from chartlake.records import Box
from chartlake.records.page import Region
from chartlake.records.structure import BlockKind

_LABELS = {
    BlockKind.TITLE: "doc_title",
    BlockKind.HEADING: "title sub_title paragraph_title section section_header",
    BlockKind.LIST_ITEM: "list list_item",
    BlockKind.TABLE: "table",
    BlockKind.FORMULA: "formula equation display_formula",
    BlockKind.FIGURE: "image picture figure chart seal header_image footer_image",
    BlockKind.CAPTION: "caption figure_title image_caption table_caption",
    BlockKind.FOOTNOTE: "footnote vision_footnote table_footnote image_footnote page_footnote",
    BlockKind.HEADER: "header page_header",
    BlockKind.FOOTER: "footer page_footer page_number number",
}
_KINDS = {label: kind for kind, labels in _LABELS.items() for label in labels.split()}


def kind_of(label: str) -> BlockKind:
    return _KINDS.get(label.strip().lower(), BlockKind.PARAGRAPH)


def box_of(numbers: str, scale: int) -> Box | None:
    """Around all the boxes that the text lists, as fractions. None if they make no box."""
    edges = [min(max(float(number) / scale, 0), 1) for number in re.findall(r"-?\d{1,9}(?:\.\d+)?", numbers)]
    if not edges or len(edges) % 4:
        return None
    x0, y0, x1, y1 = min(edges[0::4]), min(edges[1::4]), max(edges[2::4]), max(edges[3::4])
    return (x0, y0, x1, y1) if x0 < x1 and y0 < y1 else None


def split_blocks(text: str, marker: re.Pattern[str]) -> Iterator[tuple[re.Match[str] | None, str]]:
    """Each marker with what follows it. What comes before the first has none."""
    opening, done = None, 0
    for match in marker.finditer(text):
        yield opening, text[done : match.start()]
        opening, done = match, match.end()
    yield opening, text[done:]


def regions_of_marked(text: str, marker: re.Pattern[str], scale: int) -> list[Region]:
    """The marker has the groups `label` and `box`."""
    return [
        region
        for opening, content in split_blocks(text, marker)
        for region in (
            regions_of_block(content, kind_of(opening["label"]), box_of(opening["box"], scale))
            if opening
            else regions_of_markdown(content)
        )
    ]


def regions_of_block(content: str, kind: BlockKind, box: Box | None, level: int | None = None) -> list[Region]:
    return labelled(regions_of_markdown(content), kind, box, level)


def labelled(regions: list[Region], kind: BlockKind, box: Box | None, level: int | None = None) -> list[Region]:
    """Gives plain text the block's kind. Text in a picture, or in a table that has no cells, stays a paragraph."""
    if kind is BlockKind.FIGURE and not regions:
        return [Region(kind=kind, bbox=box)]
    if kind in (BlockKind.FIGURE, BlockKind.TABLE):
        kind = BlockKind.PARAGRAPH
    return [
        replace(
            region,
            bbox=box,
            kind=kind if region.kind == BlockKind.PARAGRAPH else region.kind,
            level=level or region.level,
        )
        for region in regions
    ]
