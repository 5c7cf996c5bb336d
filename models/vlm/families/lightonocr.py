"""LightOnOCR takes no prompt and writes Markdown. Version 3 puts a label and a box before each block if asked."""

import re
from dataclasses import replace

from chartlake.models.vlm.family import Family, Footprint, Sizing
from chartlake.models.vlm.generation import Sampling
from chartlake.models.vlm.grammar.blocks import box_of, kind_of, regions_of_block, split_blocks
from chartlake.models.vlm.grammar.markdown import figure, regions_of_markdown
from chartlake.models.vlm.output import ParsedPage
from chartlake.records.page import Region
from chartlake.records.structure import BlockKind

_GROUNDING = re.compile(r"!\[(?P<label>\w+)\+?\]\((?P<box>[\d\s,]+)\)")


def parse(text: str) -> list[ParsedPage]:
    regions: list[Region] = []
    for mark, content in split_blocks(text, _GROUNDING):
        if mark is None:
            regions += regions_of_markdown(content)
        elif (kind := kind_of(mark["label"])) is BlockKind.FIGURE:
            regions.append(replace(figure(content), bbox=box_of(mark["box"], 1000)))
        else:
            regions += regions_of_block(content, kind, box_of(mark["box"], 1000))
    return [ParsedPage(regions)]


_VERSION_2 = Family(
    name="lightonocr",
    model="lightonai/LightOnOCR-2-1B",
    # The checkpoint calls itself mistral3, and the Auto class would load it with weights missing.
    model_class="LightOnOcrForConditionalGeneration",
    processor_class="LightOnOcrProcessor",
    prompt="",
    sizing=Sizing(longest_edge=1540, enlarge=True),
    parse=parse,
    sampling=Sampling(temperature=0.2, top_p=0.9),
    max_new_tokens=4096,
    context_tokens=8192,
    footprint=Footprint(
        weight_bytes=2_010_000_000, kv_bytes_per_token=114_688, prompt_tokens=3050, published_pages_per_second=5.71
    ),
    licence="Apache-2.0",
)
_VERSION_3 = replace(
    _VERSION_2, prompt="grounding", paragraph="![text]({0},{1},{2},{3})\n{text}\n\n", sampling=Sampling(temperature=0.1)
)
_ON_QWEN = replace(_VERSION_3, model_class=None, sizing=Sizing(longest_edge=2048, enlarge=True))
FAMILY = replace(_VERSION_2, versions={r"LightOnOCR-3-(0\.8|4)B": _ON_QWEN, r"LightOnOCR-3": _VERSION_3})
