"""PP-OCRv6 small as functions of a list of layers. Convolutions run in their weights' type, and the rest in float32."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from chartlake.models.ppocr.on_torch.padding import LinePadding, Padding

_HEADS, _ATTENTION_BLOCKS = 8, 2
_BACKBONE_GATE_SLOPE, _PYRAMID_GATE_SLOPE = 1 / 6, 0.2


class Layer(NamedTuple):
    """A convolution, a linear map or a layer normalisation."""

    weight: Tensor
    bias: Tensor | None
    stride: tuple[int, ...]

    @classmethod
    def of(cls, weight: NDArray[Any], bias: NDArray[Any] | None, stride: Iterable[int]) -> "Layer":
        def tensor(values: NDArray[Any]) -> Tensor:
            return torch.from_numpy(np.array(values, np.float32, order="C"))

        return cls(tensor(weight), None if bias is None else tensor(bias), tuple(map(int, stride)))

    def placed(self, device: torch.device, convolutions: torch.dtype = torch.float32) -> "Layer":
        is_convolution = self.weight.ndim == 4
        dtype = convolutions if is_convolution else torch.float32
        order = torch.channels_last if is_convolution else torch.contiguous_format
        bias = None if self.bias is None else self.bias.to(device, dtype)
        return Layer(self.weight.to(device, dtype, memory_format=order), bias, self.stride)


def detector_logits(layers: Sequence[Layer], greys: Tensor, padding: Padding) -> Tensor:
    """Takes and gives images x rows x columns."""
    run = _Pass(layers, padding)
    levels = []
    for stage in reversed(run.backbone(greys)):
        levels.append(run.with_gated(run.convolve(stage)))
    for index in range(1, len(levels)):
        levels[index] = levels[index] + _enlarged(levels[index - 1], 2)
    levels = [run.with_gated(run.convolve(run.convolve(level))) for level in levels]
    joined = torch.cat([_enlarged(level, factor) for level, factor in zip(levels, (8, 4, 2, 1), strict=True)], 1)
    return run.upsample(run.upsample(run.convolve(joined).relu()).relu())[:, 0].float()


def recogniser_logits(layers: Sequence[Layer], greys: Tensor, padding: LinePadding) -> Tensor:
    """Takes rows of lines, 32 or 48 pixels high. Gives rows x steps x classes."""
    run = _Pass(layers, padding)
    features = run.backbone(greys)[-1]
    features = functional.avg_pool2d(features, (features.shape[2], 2))
    shortcut, features = functional.silu(run.convolve(features)), functional.silu(run.convolve(features))
    features = features + functional.silu(run.convolve(features))
    shortcut, steps = (each[:, :, 0].transpose(1, 2).float() for each in (shortcut, features))
    apart = ~padding.same_line(steps.shape[1])[:, None]
    for _ in range(_ATTENTION_BLOCKS):
        steps = steps + run.attend(run.normalise(steps, 1e-5), apart)
        steps = steps + run.project(functional.silu(run.project(run.normalise(steps, 1e-5))))
    return run.project(run.normalise(steps, 1e-6) + shortcut)


class _Pass:
    """One pass through a model. Each step takes the next of its layers."""

    def __init__(self, layers: Sequence[Layer], padding: Padding) -> None:
        self._layers, self._padding = deque(layers), padding

    def backbone(self, greys: Tensor) -> list[Tensor]:
        """The features at the end of each stage."""
        image = (greys[:, None] / 127.5 - 1).to(self._layers[0].weight.dtype).expand(-1, 3, -1, -1)
        stem = self.convolve(image.contiguous(memory_format=torch.channels_last)).relu()
        branch = self.convolve(self.convolve(stem).relu()).relu()
        pooled = functional.max_pool2d(functional.pad(self._padding.cleared(stem), (0, 1, 0, 1)), 2, 1)
        features = self.convolve(self.convolve(torch.cat([pooled, branch], 1)).relu()).relu()
        stages = []
        # A block begins with a depthwise convolution, and a stage with one that has a stride.
        while self._layers[0].weight.shape[1] == 1:
            begins_stage = max(self._layers[0].stride) > 1
            if begins_stage:
                stages.append(features)
            features = self.convolve(features)
            if len(self._layers[0].weight) < features.shape[1]:
                features = self._gated(features, _BACKBONE_GATE_SLOPE)
            mixed = self.convolve(functional.gelu(self.convolve(features)))
            features = mixed if begins_stage else features + mixed
        return [*stages, features]

    def convolve(self, features: Tensor) -> Tensor:
        weight, bias, stride = self._layers.popleft()
        _, inputs, height, width = weight.shape
        if width > 1:
            features = self._padding.cleared(features)
        if width == 2:
            features = functional.pad(features, (0, 1, 0, 1))
        margins = (height - 1) // 2, (width - 1) // 2
        return functional.conv2d(features, weight, bias, stride, margins, groups=features.shape[1] // inputs)

    def upsample(self, features: Tensor) -> Tensor:
        return functional.conv_transpose2d(features, *self._layers.popleft())

    def with_gated(self, features: Tensor) -> Tensor:
        return features + self._gated(features, _PYRAMID_GATE_SLOPE)

    def project(self, steps: Tensor) -> Tensor:
        return functional.linear(steps, *self._layers.popleft()[:2])

    def normalise(self, steps: Tensor, epsilon: float) -> Tensor:
        return functional.layer_norm(steps, steps.shape[-1:], *self._layers.popleft()[:2], eps=epsilon)

    def attend(self, steps: Tensor, apart: Tensor) -> Tensor:
        queries, keys, values = self.project(steps).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        likeness = (queries * queries.shape[-1] ** -0.5) @ keys.transpose(2, 3)
        seen = likeness.masked_fill(apart, -torch.inf).softmax(3) @ values
        return self.project(seen.transpose(1, 2).flatten(2))

    def _gated(self, features: Tensor, slope: float) -> Tensor:
        """Squeeze and excitation."""
        gate = self.convolve(self.convolve(self._padding.mean(features)).relu())
        return features * (gate * slope + 0.5).clamp(0, 1)


def _enlarged(features: Tensor, factor: int) -> Tensor:
    return features if factor == 1 else functional.interpolate(features, scale_factor=factor, mode="nearest")
