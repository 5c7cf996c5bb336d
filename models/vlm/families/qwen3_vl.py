"""Qwen3-VL is a chat model. Its `qwenvl html` prompt gives HTML with a box on each block."""

import re
from dataclasses import replace

from chartlake.models.vlm.family import Family, Footprint, Sizing
from chartlake.models.vlm.grammar.blocks import box_of, kind_of, regions_of_block, split_blocks
from chartlake.models.vlm.grammar.markdown import regions_of_markdown
from chartlake.models.vlm.output import ParsedPage
from chartlake.records.page import Region
from chartlake.records.structure import BlockKind

_ATTRIBUTES = r"(?:\s+[\w-]+\s*=[^<>]*)?"
_TABLE = re.compile(r"<table[\s>].*?(?:</table>|\Z)", re.S | re.I)
_OPENING = re.compile(
    rf"<(?P<tag>h[1-6]|p|div|li|ul|ol|address|img)(?P<attributes>{_ATTRIBUTES})/?>|(?P<table>{_TABLE.pattern})",
    re.S | re.I,
)
_FRAME = re.compile(rf"</(?:h[1-6]|p|div|li|ul|ol|address)>|</?(?:html|body|img){_ATTRIBUTES}/?>", re.I)
_BOX = re.compile(r"""data-bbox=["']([^"']*)""")
_CLASS = re.compile(r"""class=["'](\w+)""")


def parse(text: str) -> list[ParsedPage]:
    regions: list[Region] = []
    outer = ""
    for opening, content in split_blocks(text, _OPENING):
        content = _FRAME.sub("", content)
        if opening is None:
            regions += regions_of_markdown(content)
        elif opening["table"]:
            box = _BOX.search(opening["table"].partition(">")[0] + outer)
            regions += regions_of_block(opening["table"], BlockKind.TABLE, box and box_of(box[1], 1000))
            regions += regions_of_markdown(content)
            outer = ""
        elif not content.strip() and opening["tag"].lower() != "img":
            # A wrapper's class and box are those of what it holds.
            outer = opening["attributes"] + outer
        else:
            regions += _element(opening["tag"].lower(), opening["attributes"] + outer, content)
            outer = ""
    return [ParsedPage(regions)]


def _element(tag: str, attributes: str, content: str) -> list[Region]:
    box, label = _BOX.search(attributes), _CLASS.search(attributes)
    level = int(tag[1]) if tag[1:].isdigit() else None
    kinds = {"img": BlockKind.FIGURE, "li": BlockKind.LIST_ITEM}
    kind = BlockKind.HEADING if level else kinds.get(tag) or kind_of(label[1] if label else "")
    return regions_of_block(content, kind, box_of(box[1], 1000) if box else None, level)


_DENSE = Family(
    name="qwen3-vl",
    model="Qwen/Qwen3-VL-8B-Instruct",
    model_class="Qwen3VLForConditionalGeneration",
    processor_class="Qwen3VLProcessor",
    prompt="qwenvl html",
    sizing=Sizing(min_pixels=512 * 32 * 32, max_pixels=2048 * 32 * 32),
    parse=parse,
    answer_opening="<html><body>",
    paragraph='<p data-bbox="{0} {1} {2} {3}">{text}</p>',
    footprint=Footprint(weight_bytes=17_500_000_000, kv_bytes_per_token=147_456, prompt_tokens=2070),
    licence="Apache-2.0",
)


def _sized(weight_bytes: int, kv_bytes_per_token: int) -> Family:
    footprint = replace(_DENSE.footprint, weight_bytes=weight_bytes, kv_bytes_per_token=kv_bytes_per_token)
    return replace(_DENSE, footprint=footprint)


_EXPERTS = "Qwen3VLMoeForConditionalGeneration"
FAMILY = replace(
    _DENSE,
    versions={
        r"-2B": _sized(4_300_000_000, 114_688),
        r"-4B": _sized(8_900_000_000, 147_456),
        r"-32B": _sized(66_700_000_000, 262_144),
        r"-30B-A3B": replace(_sized(62_100_000_000, 98_304), model_class=_EXPERTS),
        r"-235B-A22B": replace(_sized(471_000_000_000, 192_512), model_class=_EXPERTS),
    },
)
