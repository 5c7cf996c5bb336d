"""Hands images from a page worker to a model worker as scratch files, so that their parent never holds one."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from chartlake.models.vlm.generation import Request


class SavedImage(NamedTuple):
    """Stands in for an image in a request, with as much of it as batching needs."""

    path: Path
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def with_images_saved(requests: Sequence[Request], folder: Path) -> list[Request]:
    def saved(image: Any, name: str) -> Any:
        np.save(folder / name, image)
        return SavedImage(folder / name, image.shape)

    return [
        replace(request, images=tuple(saved(image, f"{at}-{n}.npy") for n, image in enumerate(request.images)))
        for at, request in enumerate(requests)
    ]


def with_images_loaded(requests: Sequence[Request]) -> list[Request]:
    def loaded(image: Any) -> Any:
        return np.load(image.path)

    return [replace(request, images=tuple(map(loaded, request.images))) for request in requests]
