"""HunyuanOCR writes Markdown without boxes, and leaves out headers and footers."""

from chartlake.models.vlm.family import Family, Footprint, Sizing
from chartlake.models.vlm.generation import Sampling
from chartlake.models.vlm.grammar.markdown import regions_of_markdown
from chartlake.models.vlm.output import ParsedPage

# Its makers warn that any other wording reads worse.
_PROMPT = (
    "提取文档图片中正文的所有信息用markdown格式表示，其中页眉、页脚部分忽略，表格用html格式表达，"
    "文档中公式用latex格式表示，按照阅读顺序组织进行解析。"
)


def parse(text: str) -> list[ParsedPage]:
    return [ParsedPage(regions_of_markdown(text))]


FAMILY = Family(
    name="hunyuan-ocr",
    model="tencent/HunyuanOCR",
    model_class="HunYuanVLForConditionalGeneration",
    processor_class="HunYuanVLProcessor",
    prompt=_PROMPT,
    system="",
    sizing=Sizing(min_pixels=512 * 512, max_pixels=2048 * 2048),
    parse=parse,
    sampling=Sampling(repetition_penalty=1.08),
    server_fields={dialect: {"skip_special_tokens": True} for dialect in ("vllm", "sglang")},
    footprint=Footprint(weight_bytes=2_000_000_000, kv_bytes_per_token=98_304, prompt_tokens=4250),
    licence="Tencent Hunyuan Community License",
    notice="HunyuanOCR's licence grants no use of the model or its output in the EU, the UK or South Korea. It forbids "
    "high-stakes automated decisions in medicine, unlicensed medical practice, and using the output to improve other "
    "models. Over 100 million monthly users need a separate licence. Have it reviewed before you rely on this engine.",
)
