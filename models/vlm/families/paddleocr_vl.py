"""PaddleOCR-VL reads one layout region at a time: text, a table in OTSL, or a formula in LaTeX."""

from chartlake.models.vlm.family import Family, Footprint, Sizing
from chartlake.models.vlm.grammar.markdown import regions_of_markdown
from chartlake.models.vlm.output import ParsedPage
from chartlake.records.structure import BlockKind


def parse(text: str) -> list[ParsedPage]:
    return [ParsedPage(regions_of_markdown(text))]


FAMILY = Family(
    name="paddleocr-vl",
    model="PaddlePaddle/PaddleOCR-VL-1.6",
    model_class="PaddleOCRVLForConditionalGeneration",
    processor_class="PaddleOCRVLProcessor",
    prompt="OCR:",
    region_prompts={BlockKind.TABLE: "Table Recognition:", BlockKind.FORMULA: "Formula Recognition:"},
    sizing=Sizing(min_pixels=112_896, max_pixels=1_003_520),
    parse=parse,
    paragraph="{text}\n",
    max_new_tokens=4096,
    footprint=Footprint(
        weight_bytes=1_920_000_000, kv_bytes_per_token=18_432, prompt_tokens=1300, published_pages_per_second=1.14
    ),
    licence="Apache-2.0",
)
