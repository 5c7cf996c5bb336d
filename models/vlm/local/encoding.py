"""Runs a vision encoder on one image at a time, so that its memory does not grow with the batch.

SAM builds an attention bias of 0.4 GB for each view. Pixtral joins all images into one sequence, with a mask of its
length squared. Idefics3 takes all tiles of all pages at once. The other families' encoders attend image by image.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutputWithPooling

_ENCODERS = {
    "UnlimitedOcrModel": ("vision_tower", 0),
    "DeepseekOcr2Model": ("vision_tower", 0),
    "Idefics3Model": ("vision_model", 0),
    "LightOnOcrModel": ("vision_encoder", 1),
}
"""By class of base model: its encoder, and the axis of the output along which images follow each other."""
_PER_IMAGE = ("image_sizes", "patch_attention_mask")


def encode_images_singly(model: Any) -> None:
    if found := _ENCODERS.get(type(model.base_model).__name__):
        name, axis = found
        encoder = getattr(model.base_model, name)
        encoder.forward = partial(_encode_singly, encoder.forward, axis)


def _encode_singly(encode: Callable[..., Any], axis: int, pixel_values: torch.Tensor, **options: Any) -> Any:
    states = []
    for index in range(len(pixel_values)):
        own = {name: options[name][index : index + 1] for name in _PER_IMAGE if name in options}
        states.append(encode(pixel_values[index : index + 1], **options | own).last_hidden_state)
    return BaseModelOutputWithPooling(last_hidden_state=torch.cat(states, dim=axis))
