"""The KV cache of reference sliding-window attention (R-SWA): the whole prompt, and the last few output tokens."""

from typing import Any

import torch
from transformers.cache_utils import Cache, DynamicLayer


class WindowLayer(DynamicLayer):  # type: ignore[misc]
    """A ring behind the prompt. Keys are stored already rotated, so their order in it does not matter.

    The layer that transformers ships shifts the padding mask along with its window, so that a padded row sees its
    padding once the window is full. Here the prompt never moves, and the mask always starts at offset 0. The prompt
    must come in one pass, and then one token a step.
    """

    is_croppable = False

    def __init__(self, window: int) -> None:
        super().__init__()
        self.window = window
        self.prompt_length = 0
        self._seen = 0

    def update(self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> tuple[torch.Tensor, torch.Tensor]:
        count = keys.shape[-2]
        if not self._seen:
            self.lazy_initialization(keys, values)
            self.prompt_length = count
            self.keys, self.values = self._with_room(keys), self._with_room(values)
        elif count == 1:
            slot = self.prompt_length + (self._seen - self.prompt_length) % self.window
            self.keys[..., slot : slot + 1, :], self.values[..., slot : slot + 1, :] = keys, values
        else:
            raise ValueError("After the prompt, the window takes one token a step.")
        self._seen += count
        length = self.get_mask_sizes(0)[0]
        return self.keys[..., :length, :], self.values[..., :length, :]

    def get_seq_length(self) -> int:
        """Positions keep counting, whatever was evicted."""
        return self._seen

    def get_mask_sizes(self, query_length: int) -> tuple[int, int]:
        return min(self._seen + query_length, (self.prompt_length or query_length) + self.window), 0

    def _with_room(self, prompt: torch.Tensor) -> torch.Tensor:
        rows, heads, length, size = prompt.shape
        stored = prompt.new_empty(rows, heads, length + self.window, size)
        stored[..., :length, :] = prompt
        return stored


def window_cache(layers: int, window: int) -> Cache:
    return Cache(layers=[WindowLayer(window) for _ in range(layers)])


def is_window_in_force(cache: Cache, prompt_length: int, window: int) -> bool:
    """For the cache of a generation that went past the window."""
    bound = prompt_length + window
    return all(layer.get_seq_length() > bound and layer.keys.shape[-2] <= bound for layer in cache.layers)
