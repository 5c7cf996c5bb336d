"""Puts a checkpoint on its device, if it fits there."""

from pathlib import Path
from typing import Any

import psutil
import torch
import transformers

from chartlake.errors import SettingsError
from chartlake.models.vlm.family import Family
from chartlake.models.vlm.memory import Memory, cached_tokens
from chartlake.settings import Settings


def choose_device(settings: Settings) -> tuple[str, torch.dtype]:
    on_gpu = settings.device != "cpu" and torch.cuda.is_available()
    if settings.device in ("cuda", "tensorrt") and not on_gpu:
        raise SettingsError(
            "torch finds no GPU. Check the driver and that torch is a CUDA build, or set device to cpu."
        )
    if settings.vlm_dtype != "auto":
        dtype = getattr(torch, settings.vlm_dtype)
    elif on_gpu:
        dtype = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    else:
        dtype = torch.float32
    return "cuda" if on_gpu else "cpu", dtype


def require_room(family: Family, folder: Path, settings: Settings, device: str, dtype: torch.dtype) -> None:
    """By the checkpoint's own sizes, which may not be those of the family's usual one."""
    config = getattr(transformers, family.model_class or "").config_class.from_pretrained(folder)
    text = config.get_text_config()
    head = getattr(text, "head_dim", None) or text.hidden_size // text.num_attention_heads
    per_token = 2 * text.num_hidden_layers * text.num_key_value_heads * head * dtype.itemsize
    stored = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
    widening = dtype.itemsize / (config.dtype or torch.bfloat16).itemsize
    memory = Memory(stored * widening, per_token * cached_tokens(family, settings))
    if device == "cuda":
        memory.require(settings.max_batch_size, torch.cuda.mem_get_info()[0], "on the GPU")
    else:
        memory.require(settings.max_batch_size, psutil.virtual_memory().available, "on this machine")


def load_model(class_name: str, folder: Path, device: str, dtype: torch.dtype, adapter: Path | None = None) -> Any:
    transformers.logging.disable_progress_bar()
    model, report = getattr(transformers, class_name).from_pretrained(
        folder, dtype=dtype, device_map=device, use_safetensors=True, output_loading_info=True
    )
    # transformers fills missing weights with noise, and only warns.
    if missing := sorted(report["missing_keys"]):
        raise SettingsError(
            f"{folder} lacks {len(missing)} weights of {class_name}, such as {missing[0]}. "
            "Check that it holds a checkpoint of this engine's family."
        )
    return (_merged(model, adapter) if adapter else model).eval()


def _merged(model: Any, adapter: Path) -> Any:
    from peft import PeftConfig, PeftModel, get_peft_model_state_dict, load_peft_weights

    adapted = PeftModel(model, PeftConfig.from_pretrained(adapter))
    own, saved = get_peft_model_state_dict(adapted, save_embedding_layers=False), load_peft_weights(str(adapter), "cpu")
    if _shapes(own) == _shapes(saved):
        # peft would rename these as if they were of an older checkpoint, and so lose all of DeepSeek-OCR's.
        for name, weights in own.items():
            weights.copy_(saved[name])
    elif missing := adapted.load_adapter(str(adapter), "default").missing_keys:
        raise SettingsError(
            f"{adapter} lacks {len(missing)} of its weights, such as {missing[0]}. "
            "Check that it is an adapter for this model."
        )
    return adapted.merge_and_unload()


def _shapes(weights: dict[str, torch.Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in weights.items()}
