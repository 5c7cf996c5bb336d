from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, field_validator

from chartlake.settings.group import SettingsGroup


class VlmSettings(SettingsGroup):
    """Vision-language engines"""

    vlm_model: str | None = None
    """Another checkpoint of the engine's family: a hub id or a local folder. With a server, the name it serves."""
    vlm_revision: str | None = None
    """The commit of that checkpoint on the hub. With a server, a label to change whenever its weights do."""
    vlm_adapter: str | None = None
    """A LoRA adapter: a folder, or a hub id with an optional `@commit`. With a server, the name it is served under."""
    models_folder: Path | None = None
    """The folder that `chartlake models --out` filled. With it, no vision-language model is downloaded."""
    vlm_dtype: Literal["auto", "bfloat16", "float16", "float32"] = "auto"
    """`auto` is bfloat16 on a GPU that has it, float16 on other GPUs and float32 on the CPU."""
    cascade: Literal["off", "pages", "regions"] = "off"
    """Sends the large model only the pages, or the regions of pages, that `ppocr` read with doubt."""
    layout_model: str = "PaddlePaddle/PP-DocLayoutV3_safetensors"
    """Finds regions for `paddleocr-vl`: a PP-DocLayoutV3 folder, a hub id with an optional `@commit`, or `geometry`."""
    max_batch_size: PositiveInt = 8
    """The most pages or regions that the model reads at once."""
    timeout_ms: NonNegativeInt = 200
    """How long a batch that is not full waits for more."""
    max_new_tokens: PositiveInt | None = None
    """The most tokens that one page or region may produce. By default, the family's own limit."""
    vlm_retries: NonNegativeInt | None = None
    """Further tries after a failed reading, before `ppocr`'s is used. By default, as the family advises."""
    window_size: PositiveInt = 128
    """`unlimited-ocr`: how many output tokens stay in the cache. The model was trained with 128."""
    max_prefix_len: PositiveInt = 5500
    """`unlimited-ocr`: the most prompt tokens in one pass over several pages. A page takes 273."""
    max_output_len: PositiveInt = 24000
    """`unlimited-ocr`: the most output tokens in one pass over several pages."""
    vlm_server: str | None = Field(None, pattern=r"^https?://[^/\s]+")
    """An OpenAI-compatible server, such as `http://vllm:8000/v1`. Without one, the model runs in a worker."""
    vlm_server_dialect: Literal["vllm", "sglang", "openai"] = "vllm"
    """Which extra request fields the server takes. `openai` sends none."""
    vlm_server_key: SecretStr | None = None
    """The server's API key."""
    vlm_server_concurrency: PositiveInt = 16
    """Requests that one machine has at the server at once."""
    vlm_server_timeout_seconds: PositiveFloat = 240
    """How long a request may wait for its first token, or for the next."""
    vlm_server_retries: NonNegativeInt = 3
    """Further tries when the server is busy, fails or does not answer."""
    sglang_logit_processor: Path | None = None
    """A file with the text of SGLang's `DeepseekOCRNoRepeatNGramLogitProcessor.to_str()`, for its n-gram ban."""

    @field_validator("cascade", mode="before")
    @classmethod
    def _cascade_from_yes_or_no(cls, value: object) -> object:
        spelled = str(value).strip().lower()
        return "pages" if spelled in ("true", "on", "yes", "1") else "off" if spelled in ("false", "no", "0") else value
