"""granite-docling writes DocTags: an element for each block, its box as four location tokens, and tables in OTSL."""

import re

from chartlake.models.vlm.family import Family, Footprint, Sizing
from chartlake.models.vlm.grammar.blocks import box_of, kind_of, split_blocks
from chartlake.models.vlm.grammar.inline import without_maths
from chartlake.models.vlm.grammar.tables import OTSL_TOKEN, html_of_otsl
from chartlake.models.vlm.output import ParsedPage
from chartlake.records.page import Region
from chartlake.records.structure import BlockKind

_TAGS = (
    r"text|paragraph|title|section_header(?:_level_\d)?|caption|footnote|formula|code|list_item|page_header"
    r"|page_footer|picture|chart|otsl|checkbox_(?:un)?selected|(?:key|value)_\d+|references|smiles"
)
# A server that strips special tokens leaves only the locations.
_OPENING = re.compile(rf"<(?P<tag>{_TAGS})>(?P<box>(?:<loc_\d+>)*)|(?P<bare>(?:<loc_\d+>)+)")
_CLOSING = re.compile(rf"</(?:{_TAGS})>")
_GROUPING = re.compile(
    r"</?(?:doctag|group|form|key_value_region|(?:un)?ordered_list|inline)>|<page_break>|<link_\d+>|<\|end_of_text\|>"
)
_PICTURE_CLASS = re.compile(r"<[a-z_]+>")
_TICKS = {"checkbox_selected": "☑ ", "checkbox_unselected": "☐ "}


def parse(text: str) -> list[ParsedPage]:
    regions = []
    for opening, content in split_blocks(_GROUPING.sub("", text), _OPENING):
        inside, *after = _CLOSING.split(content)
        regions += _element(opening, inside)
        regions += [region for rest in after for region in _element(None, rest)]
    return [ParsedPage(regions)]


def _element(opening: re.Match[str] | None, content: str) -> list[Region]:
    tag = (opening and opening["tag"]) or "text"
    box = box_of(opening["box"] or opening["bare"] or "", 500) if opening else None
    label, _, level = tag.partition("_level_")
    kind = BlockKind.TITLE if tag == "title" else kind_of(label)
    if OTSL_TOKEN.search(content):
        otsl = _PICTURE_CLASS.sub("", content, count=1) if tag == "chart" and not OTSL_TOKEN.match(content) else content
        return [Region(kind=BlockKind.TABLE, bbox=box, html=html_of_otsl(otsl))]
    if kind is BlockKind.FIGURE:
        return [Region(kind=kind, bbox=box), *_element(None, _PICTURE_CLASS.sub("", content))]
    text = (_TICKS.get(tag, "") + (content if kind is BlockKind.FORMULA else without_maths(content))).strip()
    return [Region(kind=kind, bbox=box, text=text, level=int(level) if level else None)] if text else []


FAMILY = Family(
    name="granite-docling",
    model="ibm-granite/granite-docling-258M",
    revision="982fe3b40f2fa73c365bdb1bcacf6c81b7184bfe",
    weights_sha256="1cdad234deb1cde18ee6a586f849057f19851daf1fedce2e40aff791dbe46f61",
    model_class="Idefics3ForConditionalGeneration",
    processor_class="Idefics3Processor",
    # Without any tiles, the model takes every image for an empty page.
    coarse_options={"size": {"longest_edge": 1024}},
    prompt="Convert this page to docling.",
    sizing=Sizing(longest_edge=2048, coarse_up_to=768),
    parse=parse,
    answer_opening="<doctag>",
    paragraph="<text><loc_{0}><loc_{1}><loc_{2}><loc_{3}>{text}</text>\n",
    box_scale=499,
    max_new_tokens=6000,
    context_tokens=8192,
    footprint=Footprint(weight_bytes=515_000_000, kv_bytes_per_token=23_040, prompt_tokens=1150),
    licence="Apache-2.0",
)
