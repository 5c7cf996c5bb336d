from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr

from chartlake.settings.group import SettingsGroup


class VlmSettings(SettingsGroup):
    """Vision-language engines"""

    vlm_model: str | None = None
    """Another checkpoint of the engine's family: a hub id or a local folder. With a server, the name it serves."""
    vlm_revision: str | None = None
    """The commit of that checkpoint on the hub. With a server, a label to change whenever its weights do."""
    vlm_adapter: str | None = None
    """A LoRA adapter: a local folder or a hub id. With a server, the name it serves the adapter under."""
    cascade: Literal["off", "pages", "regions"] = "off"
    """Sends the large model only the pages, or the regions of pages, that `ppocr` read with doubt."""
    layout_model: str = "auto"
    """Finds regions for `paddleocr-vl`: a PP-DocLayout folder or hub id, or `geometry` to group `ppocr`'s lines.
    `auto` takes PP-DocLayoutV3 if its weights are on this machine."""
    max_new_tokens: PositiveInt | None = None
    """The most tokens that one page or region may produce. By default, the family's own limit."""
    vlm_retries: NonNegativeInt | None = None
    """Further tries after an unfinished or looping output, before `ppocr`'s reading is used. By default, the family's."""
    max_prefix_len: PositiveInt = 5500
    """`unlimited-ocr`: the most prompt tokens in one pass. A page takes 273."""
    max_output_len: PositiveInt = 24000
    """`unlimited-ocr`: the most output tokens in one pass."""
    vlm_server: str | None = Field(None, pattern=r"^https?://[^/\s]+")
    """An OpenAI-compatible server, such as `http://vllm:8000/v1`. Without one, the model runs in the worker."""
    vlm_server_dialect: Literal["vllm", "sglang", "openai"] = "vllm"
    """Which extra request fields the server takes. `openai` sends none."""
    vlm_server_key: SecretStr | None = None
    """The server's API key."""
    vlm_server_concurrency: PositiveInt = 16
    """Requests that each worker has at the server at once."""
    vlm_server_timeout_seconds: PositiveFloat = 240
    """The time limit of one request."""
    vlm_server_retries: NonNegativeInt = 3
    """Further tries when the server is busy, fails or does not answer."""
    sglang_logit_processor: Path | None = None
    """A file with the text of SGLang's `DeepseekOCRNoRepeatNGramLogitProcessor.to_str()`, for its n-gram ban."""
