"""Unlimited-OCR reads several pages in one pass. Its two versions differ in prompt, grammar and attention."""

import re
from dataclasses import replace

from chartlake.models.vlm.family import Family, Footprint, Sizing, Turn, Windows
from chartlake.models.vlm.generation import IMAGE_MARK, NgramBan, Sampling
from chartlake.models.vlm.grammar.blocks import box_of, kind_of, regions_of_block, split_blocks
from chartlake.models.vlm.grammar.markdown import regions_of_markdown
from chartlake.models.vlm.output import ParsedPage
from chartlake.records.page import Region

_PAGE = "<PAGE>"
_DETECTION = re.compile(
    r"(?:<\|ref\|>(?P<reference>[^<]*)<\|/ref\|>\s*)?"
    r"<\|det\|>\s*+(?P<label>[A-Za-z_]*)(?P<box>[-\d\s,.\[\]]*)<\|/det\|>"
)
_BLOCK = re.compile(r"<BLOCK>(?:cross_|append_)?(?P<label>\w*+)(?:<LEVEL(?P<level>\d)>)?(?P<box>[-\d\s,.\[\]]*)<FORK>")


def parse(text: str) -> list[ParsedPage]:
    return [ParsedPage(_detected(page)) for page in _pages(text.replace("<｜end▁of▁sentence｜>", ""))]


def parse_version_2(text: str) -> list[ParsedPage]:
    """Its hints to join over pages and columns are passed over, since the structure stage does that for all engines."""
    return [
        ParsedPage(_forked(page)) for page in _pages(text.replace("<｜end▁of▁sentence｜>", "").replace("<MERGE>", "\n"))
    ]


def _pages(text: str) -> list[str]:
    """The mark opens each page. A single page has none."""
    first, *others = text.split(_PAGE)
    return others if others and not first.strip() else [first, *others]


def _detected(text: str) -> list[Region]:
    regions = []
    for mark, content in split_blocks(text, _DETECTION):
        if mark:
            regions += regions_of_block(content, kind_of(mark["reference"] or mark["label"]), box_of(mark["box"], 999))
        else:
            regions += regions_of_markdown(content)
    return regions


def _forked(text: str) -> list[Region]:
    regions = []
    for mark, content in split_blocks(text, _BLOCK):
        if mark:
            level = int(mark["level"] or 0) or None
            regions += regions_of_block(content, kind_of(mark["label"]), box_of(mark["box"], 1000), level)
        else:
            regions += regions_of_markdown(content)
    return regions


_WINDOWS = Windows(
    prompt=lambda pages: f"{IMAGE_MARK * pages}Multi page parsing.",
    sampling=Sampling(ngram_ban=NgramBan(35, 1024)),
    tokens_per_page=273,
)
_VERSION_1 = Family(
    name="unlimited-ocr",
    model="baidu/Unlimited-OCR",
    model_class="UnlimitedOcrForConditionalGeneration",
    processor_class="UnlimitedOcrProcessor",
    coarse_options={"crop_to_patches": False},
    prompt=f"{IMAGE_MARK}document parsing.",
    turn=Turn.RAW,
    windows=_WINDOWS,
    # A4 at 200 dpi. At 300 it would cost three times the tokens.
    sizing=Sizing(max_pixels=1654 * 2339),
    parse=parse,
    paragraph="<|det|>text [{0}, {1}, {2}, {3}]<|/det|>{text}\n",
    sampling=Sampling(ngram_ban=NgramBan(35, 128)),
    has_attention_window=True,
    server_keeps_marks=frozenset({"vllm"}),
    footprint=Footprint(weight_bytes=6_690_000_000, kv_bytes_per_token=61_440, prompt_tokens=3600),
    licence="MIT",
)
_VERSION_2 = replace(
    _VERSION_1,
    model_class=None,
    prompt=f"{_PAGE}{IMAGE_MARK}Multi page parsing.",
    windows=replace(
        _WINDOWS,
        prompt=lambda pages: f"{(_PAGE + IMAGE_MARK) * pages}Multi page parsing.",
        tokens_per_page=903,
        is_fine=True,
    ),
    parse=parse_version_2,
    server_keeps_marks=frozenset({"vllm", "sglang"}),
    server_fields={
        "sglang": {
            "images_config": {"crop_mode": True},
            "custom_params": {"page_token_id": 128827, "eos_token_id": 1, "max_page_tokens": 20000},
        }
    },
)
FAMILY = replace(_VERSION_1, versions={r"Unlimited-OCR-2": _VERSION_2})
