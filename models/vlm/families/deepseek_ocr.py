"""DeepSeek-OCR writes Markdown, with a label and boxes before each block. Version 1 runs only on a server."""

import re
from dataclasses import replace

from chartlake.models.vlm.family import Family, Footprint, Sizing, Turn
from chartlake.models.vlm.generation import IMAGE_MARK, NgramBan, Sampling
from chartlake.models.vlm.grammar.blocks import regions_of_marked
from chartlake.models.vlm.output import ParsedPage

_REFERENCE = re.compile(r"<\|ref\|>(?P<label>[A-Za-z_ ]*)<\|/ref\|>\s*<\|det\|>(?P<box>[-\d\s,.\[\]]*)<\|/det\|>")
_TABLE_CELL_TOKENS = (128821, 128822)


def parse(text: str) -> list[ParsedPage]:
    return [ParsedPage(regions_of_marked(text.replace("<｜end▁of▁sentence｜>", ""), _REFERENCE, 999))]


_VERSION_2 = Family(
    name="deepseek-ocr",
    model="deepseek-community/DeepSeek-OCR-2",
    model_class="DeepseekOcr2ForConditionalGeneration",
    processor_class="DeepseekOcr2Processor",
    prompt=f"{IMAGE_MARK}\n<|grounding|>Convert the document to markdown.",
    turn=Turn.RAW,
    # A4 at 144 dpi, as its makers render.
    sizing=Sizing(longest_edge=1684),
    parse=parse,
    paragraph="<|ref|>text<|/ref|><|det|>[[{0}, {1}, {2}, {3}]]<|/det|>\n{text}\n\n",
    sampling=Sampling(ngram_ban=NgramBan(30, 90, _TABLE_CELL_TOKENS)),
    max_new_tokens=7000,
    context_tokens=8192,
    footprint=Footprint(
        weight_bytes=6_800_000_000, kv_bytes_per_token=61_440, prompt_tokens=1140, published_pages_per_second=0.64
    ),
    licence="Apache-2.0",
)
FAMILY = replace(_VERSION_2, versions={r"DeepSeek-OCR/?$": replace(_VERSION_2, model_class=None, licence="MIT")})
