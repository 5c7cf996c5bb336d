"""Trains a LoRA adapter on a model's text decoder. The vision encoder is frozen, so each image is encoded once."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any, TypedDict

import torch
from peft import LoraConfig, get_peft_model
from transformers import get_linear_schedule_with_warmup

from chartlake.errors import SettingsError
from chartlake.models.vlm.generation import Request
from chartlake.models.vlm.local.backend import LocalBackend

CROPS_PER_STEP = 2
_RANK, _LEARNING_RATE, _WARM_UP_SHARE = 16, 3e-4, 0.05
_DRIFT_WEIGHT = 2
"""Left free, the markup drifts until a whole page no longer ends."""
_ADAPTED_LAYERS = ("q_proj", "k_proj", "v_proj", "o_proj")
_SECONDS_BETWEEN_SAVES = 60


class EncodedCrop(TypedDict):
    """An image, its prompt and its answer, as the text decoder gets them."""

    inputs: dict[str, Any]
    places: torch.Tensor
    """The positions at which a token of printed text comes next."""
    tokens: torch.Tensor
    characters: int
    markup_places: torch.Tensor
    """The positions at which markup or the end comes next."""
    markup_states: torch.Tensor
    """The base model's last hidden states there."""


class _DecoderReached(Exception):
    """Ends a forward pass."""


def require_trainable(model: Any) -> None:
    if getattr(model.config, "quantization_config", None):
        raise SettingsError("A quantised checkpoint cannot be tuned. Set vlm_model to its 16-bit version.")


def encode(backend: LocalBackend, request: Request, answer: Sequence[tuple[str, bool]]) -> EncodedCrop:
    """Only the answer's printed text is taught. `backend` holds the base model."""
    tokenizer, inputs = backend.processor.tokenizer, dict(backend.inputs_of([request]))
    pieces = [
        (token, is_text)
        for piece, is_text in answer
        for token in tokenizer.encode(piece, add_special_tokens=False, split_special_tokens=is_text)
    ]
    prompt = inputs["input_ids"]
    tokens = prompt.new_tensor([[token for token, _ in pieces]])
    endings = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens), "mm_token_type_ids": 0 * tokens}
    inputs |= {name: torch.cat([inputs[name], end], dim=1) for name, end in endings.items() if name in inputs}
    reached: dict[str, Any] = {}

    def stop(_decoder: Any, _arguments: Any, keywords: dict[str, Any]) -> None:
        reached.update(keywords)
        raise _DecoderReached

    hook = backend.model.get_decoder().register_forward_pre_hook(stop, with_kwargs=True)
    with hook, torch.no_grad(), suppress(_DecoderReached):
        backend.model(**inputs, use_cache=False)
    is_text = prompt.new_tensor([is_text for _, is_text in pieces], dtype=torch.bool)
    markup_places = torch.cat([~is_text, is_text.new_ones(1)]).nonzero()[:, 0] + prompt.shape[1] - 1
    with torch.no_grad():
        states = backend.model.get_decoder()(**reached).last_hidden_state[0]
    return EncodedCrop(
        inputs=reached,
        markup_places=markup_places,
        markup_states=states[markup_places],
        places=is_text.nonzero()[:, 0] + prompt.shape[1] - 1,
        tokens=tokens[0, is_text],
        characters=sum(len(piece) for piece, is_text in answer if is_text),
    )


def characters_in(crops: Sequence[Path]) -> int:
    return sum(torch.load(path, map_location="meta")["characters"] for path in crops)


def mean_loss(model: Any, crops: Sequence[Path]) -> float:
    """The cross entropy of a token of printed text."""
    with torch.inference_mode():
        return float(torch.cat([_losses(model, path)[0] for path in crops]).mean())


def train(model: Any, crops: Sequence[Path], steps: int, state: Path, on_progress: Callable[[int, int], None]) -> Any:
    """Continues from the file `state`, to the result of an uninterrupted run. Returns the model with its adapter."""
    torch.manual_seed(0)
    own = set(model.get_decoder().modules())
    layers = [name for name, layer in model.named_modules() if layer in own and name.endswith(_ADAPTED_LAYERS)]
    adapted = get_peft_model(model, LoraConfig(r=_RANK, lora_alpha=2 * _RANK, target_modules=layers))
    weights = torch.nn.ParameterList(each for each in adapted.parameters() if each.requires_grad)
    optimizer = torch.optim.AdamW(weights, _LEARNING_RATE, weight_decay=0)
    schedule = get_linear_schedule_with_warmup(optimizer, int(_WARM_UP_SHARE * steps), steps)
    scaler = torch.amp.GradScaler(model.device.type, enabled=model.dtype == torch.float16)
    parts = {"weights": weights, "optimizer": optimizer, "schedule": schedule, "scaler": scaler}
    if state.exists():
        saved = torch.load(state, map_location=model.device)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    shuffle, passes = Random(0), steps * CROPS_PER_STEP // len(crops) + 1
    order = [crop for _ in range(passes) for crop in shuffle.sample(crops, len(crops))]
    saved_at = time.monotonic()
    for step in range(schedule.last_epoch, steps):
        for path in order[step * CROPS_PER_STEP : (step + 1) * CROPS_PER_STEP]:
            text, drift = _losses(model, path)
            scaler.scale((text.mean() + _DRIFT_WEIGHT * drift) / CROPS_PER_STEP).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        scaler.step(optimizer)
        scaler.update()
        schedule.step()
        optimizer.zero_grad()
        if step + 1 == steps or time.monotonic() - saved_at >= _SECONDS_BETWEEN_SAVES:
            unfinished = state.with_suffix(".part")
            torch.save({name: part.state_dict() for name, part in parts.items()}, unfinished)
            unfinished.replace(state)
            saved_at = time.monotonic()
        on_progress(step + 1, steps)
    return adapted


def save_adapter(adapted: Any, base_name: str, folder: Path) -> None:
    adapted.active_peft_config.base_model_name_or_path = base_name
    # Left to itself, peft asks the hub whether the vocabulary has grown.
    adapted.save_pretrained(folder, save_embedding_layers=False)
    # It is an empty form for publishing the adapter.
    (folder / "README.md").unlink(missing_ok=True)


def _losses(model: Any, path: Path) -> tuple[torch.Tensor, torch.Tensor]:
    """Each text token's cross entropy, and how far the choice of markup has drifted from the base model's."""
    crop: EncodedCrop = torch.load(path, map_location=model.device)
    states, head = model.get_decoder()(**crop["inputs"]).last_hidden_state[0], model.get_output_embeddings()
    text = torch.nn.functional.cross_entropy(head(states[crop["places"]]).float(), crop["tokens"], reduction="none")
    now, base = (head(some).float().log_softmax(-1) for some in (states[crop["markup_places"]], crop["markup_states"]))
    return text, torch.nn.functional.kl_div(now, base.detach(), reduction="batchmean", log_target=True)
