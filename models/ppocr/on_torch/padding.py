"""Keeps padding, and the other lines of a row, from changing an image's result.

Both models take means over a whole image, and the recogniser attends along it, so plain padding would reach every
output. They ask a `Padding` at those steps, and before each convolution that looks sideways.
"""

from collections.abc import Sequence
from typing import Protocol

import torch


class Padding(Protocol):
    def cleared(self, features: torch.Tensor) -> torch.Tensor:
        """With zeros outside the images, as a convolution finds beyond an edge."""

    def mean(self, features: torch.Tensor) -> torch.Tensor:
        """Over each image, in a shape that broadcasts to `features`."""


class TilePadding:
    """One image in the top left corner."""

    def __init__(self, size: Sequence[int], padded: Sequence[int], device: torch.device) -> None:
        self._inside = torch.zeros(1, 1, *padded, dtype=torch.bool, device=device)
        self._inside[..., : size[0], : size[1]] = True
        self._size = size

    def cleared(self, features: torch.Tensor) -> torch.Tensor:
        stride = self._stride(features)
        return features * self._inside[..., ::stride, ::stride]

    def mean(self, features: torch.Tensor) -> torch.Tensor:
        height, width = (side // self._stride(features) for side in self._size)
        return features[..., :height, :width].mean((2, 3), keepdim=True, dtype=torch.float32).to(features.dtype)

    def _stride(self, features: torch.Tensor) -> int:
        return int(self._inside.shape[-1] // features.shape[-1])


class LinePadding:
    """Rows of lines. `owners` numbers each column's line, and is -1 between lines."""

    def __init__(self, owners: torch.Tensor) -> None:
        self._owners = owners
        self._averaging: dict[int, torch.Tensor] = {}

    def cleared(self, features: torch.Tensor) -> torch.Tensor:
        return features * (self._at(features.shape[-1])[:, None, None] >= 0)

    def mean(self, features: torch.Tensor) -> torch.Tensor:
        """Each column gets the mean of its own line."""
        width = features.shape[-1]
        if width not in self._averaging:
            pairs = self.same_line(width)
            self._averaging[width] = pairs / pairs.sum(1, keepdim=True)
        return (features.mean(2, dtype=torch.float32) @ self._averaging[width])[:, :, None].to(features.dtype)

    def same_line(self, width: int) -> torch.Tensor:
        """For each row and each pair of its columns."""
        return self._at(width)[:, :, None] == self._at(width)[:, None]

    def _at(self, width: int) -> torch.Tensor:
        return self._owners[:, :: self._owners.shape[1] // width]
