"""How much memory a model needs: its weights and a cache for each row of the batch, with headroom."""

from dataclasses import dataclass

from chartlake.errors import SettingsError
from chartlake.models.vlm.family import Family
from chartlake.settings.vlm import VlmSettings

HEADROOM = 1.5
"""For activations, those of the vision encoder on one image among them, and for fragmentation."""
GB = 1e9


@dataclass(frozen=True)
class Memory:
    weight_bytes: float
    cache_bytes: float
    """Of one request at its longest."""

    def needed(self, batch_size: int) -> float:
        return HEADROOM * (self.weight_bytes + self.cache_bytes * batch_size)

    def largest_batch(self, available: float) -> int:
        """0 if not even one request fits."""
        return max(0, int((available / HEADROOM - self.weight_bytes) // self.cache_bytes))

    def require(self, batch_size: int, available: float, where: str) -> None:
        largest = self.largest_batch(available)
        if batch_size > largest:
            advice = (
                f"Set max_batch_size to {largest} or less" if largest else "Choose a smaller model or a larger card"
            )
            raise SettingsError(
                f"With max_batch_size {batch_size} the model needs {self.needed(batch_size) / GB:.1f} GB, but "
                f"{available / GB:.1f} GB are free {where}. {advice}; `chartlake plan` shows the sums."
            )


def cached_tokens(family: Family, settings: VlmSettings) -> int:
    """The most that one request can have in the cache."""
    prompt = family.footprint.prompt_tokens
    if family.windows:
        prompt = max(prompt, settings.max_prefix_len)
    if family.has_attention_window:
        return prompt + settings.window_size
    return min(prompt + (settings.max_new_tokens or family.max_new_tokens), family.context_tokens)
