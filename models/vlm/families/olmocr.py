"""olmOCR-2 writes front matter, then Markdown without boxes. It leaves out headers and footers."""

import re

from chartlake.models.vlm.family import Family, Footprint, Sizing, Turn
from chartlake.models.vlm.generation import Sampling
from chartlake.models.vlm.grammar.markdown import regions_of_markdown
from chartlake.models.vlm.output import ParsedPage

# The model was trained on exactly these words.
_PROMPT = (
    "Attached is one page of a document that you must process. Just return the plain text representation of this "
    "document as if you were reading it naturally. Convert equations to LateX and tables to HTML.\n"
    "If there are any figures or charts, label them with the following markdown syntax "
    "![Alt text describing the contents of the figure](page_startx_starty_width_height.png)\n"
    "Return your output as markdown, with a front matter section on top specifying values for the primary_language, "
    "is_rotation_valid, rotation_correction, is_table, and is_diagram parameters."
)
_KEYS = "primary_language|is_rotation_valid|rotation_correction|is_table|is_diagram"
_FRONT_MATTER = re.compile(rf"\s*---\s*\n((?:(?:{_KEYS}):[ \t]*+\w*+\s*+)+)(?:---|\Z)")


def parse(text: str) -> list[ParsedPage]:
    front = _FRONT_MATTER.match(text)
    values = dict(re.findall(r"\b(\w+):[ \t]*(\w*)", front[1].lower())) if front else {}
    turn = values.get("rotation_correction") if values.get("is_rotation_valid") == "false" else None
    regions = regions_of_markdown(text[front.end() :] if front else text)
    return [ParsedPage(regions, turn_degrees=int(turn) if turn in ("90", "180", "270") else 0)]


FAMILY = Family(
    name="olmocr",
    model="allenai/olmOCR-2-7B-1025-FP8",
    model_class="Qwen2_5_VLForConditionalGeneration",
    processor_class="Qwen2_5_VLProcessor",
    prompt=_PROMPT,
    turn=Turn.TEXT_FIRST,
    sizing=Sizing(longest_edge=1288, enlarge=True),
    parse=parse,
    answer_opening="---\nprimary_language: en\nis_rotation_valid: True\nrotation_correction: 0\nis_table: False\n"
    "is_diagram: False\n---\n",
    sampling=Sampling(temperature=0.1),
    retry_temperatures=(0.1, 0.2, 0.3, 0.5, 0.8, 0.9, 1.0),
    max_new_tokens=8000,
    context_tokens=16384,
    footprint=Footprint(weight_bytes=10_100_000_000, kv_bytes_per_token=57_344, prompt_tokens=2250),
    licence="Apache-2.0",
)
