"""Batches on the CPU. torch's usual matrix product lays the weights out anew at every call with a few rows."""

from functools import partial
from typing import Any

import psutil
import torch

from chartlake.models.vlm.memory import HEADROOM


def pack_linear_layers(model: Any, batch_size: int) -> None:
    """Keeps a second copy of the weights in oneDNN's layout, where that library and the memory are there."""
    layers = [layer for layer in model.modules() if type(layer) is torch.nn.Linear]
    has_room = HEADROOM * 2 * sum(layer.weight.nbytes for layer in layers) < psutil.virtual_memory().available
    can_pack = torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")
    if model.device.type == "cpu" and model.dtype == torch.float32 and has_room and can_pack:
        for layer in layers:
            packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), max(2, batch_size))
            layer.forward = partial(_multiply, layer, packed)


def _multiply(layer: Any, packed: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    if rows.numel() <= layer.in_features:
        return torch.nn.functional.linear(rows, layer.weight, layer.bias)
    return torch.ops.mkldnn._linear_pointwise.default(rows, packed, layer.bias, "none", [], "")
