"""A request in the form that an OpenAI-compatible server takes."""

import base64
import io
from typing import TYPE_CHECKING, Any

import PIL.Image

from chartlake.errors import SettingsError
from chartlake.models.vlm.family import Family, Turn
from chartlake.models.vlm.generation import IMAGE_MARK, Request
from chartlake.settings.vlm import VlmSettings
from chartlake.text_files import read_user_text

if TYPE_CHECKING:
    from chartlake.models.contract import Image


class BodyWriter:
    def __init__(self, family: Family, settings: VlmSettings) -> None:
        self.model = settings.vlm_adapter or family.model
        self._family = family
        self._dialect = settings.vlm_server_dialect
        path = settings.sglang_logit_processor
        self._logit_processor = read_user_text(path).strip() if path else None
        if self._dialect == "sglang" and family.sampling.ngram_ban and not self._logit_processor:
            raise SettingsError(f"On SGLang, {family.name} needs its n-gram ban. Set sglang_logit_processor.")

    def __call__(self, request: Request) -> dict[str, Any]:
        family, sampling = self._family, request.sampling
        prompt = request.prompt
        if family.turn is Turn.RAW and self._dialect not in family.server_keeps_marks:
            prompt = prompt.replace(IMAGE_MARK, "").lstrip()
        images = [{"type": "image_url", "image_url": {"url": _data_url(image)}} for image in request.images]
        body: dict[str, Any] = {
            "model": self.model,
            "messages": family.messages(images, prompt),
            "max_tokens": request.max_new_tokens,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "seed": sampling.seed,
            "stream": True,
        }
        if self._dialect != "openai":
            body |= {"skip_special_tokens": False, "repetition_penalty": sampling.repetition_penalty}
            body |= self._ngram_fields(request)
        for name, value in family.server_fields.get(self._dialect, {}).items():
            body[name] = body.get(name, {}) | value if name == "custom_params" else value
        return body

    def _ngram_fields(self, request: Request) -> dict[str, Any]:
        ban = request.sampling.ngram_ban
        if ban is None:
            return {}
        values: dict[str, Any] = {"ngram_size": ban.size, "window_size": ban.window}
        if ban.exempt_token_ids:
            values["whitelist_token_ids"] = list(ban.exempt_token_ids)
        if self._dialect == "vllm":
            return {"vllm_xargs": values}
        fields = {"custom_params": values, "custom_logit_processor": self._logit_processor}
        mode = {"images_config": {"image_mode": "gundam" if request.is_fine else "base"}}
        return fields | mode if self._family.windows else fields


def _data_url(image: "Image") -> str:
    file = io.BytesIO()
    PIL.Image.fromarray(image).save(file, "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
