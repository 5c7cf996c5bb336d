"""Cache size and time per token as the output grows, with the sliding window and with full attention.

    python -m benchmarks.rswa [--tokens 10000] [--layers 2] [--out rswa.png]

The decoder is Unlimited-OCR's with random weights: its real attention, but fewer layers and small feed-forward parts.
"""

import argparse
import time
from statistics import median

import torch
from matplotlib.figure import Figure
from transformers import DynamicCache, UnlimitedOcrTextConfig, UnlimitedOcrTextModel

from chartlake.models.vlm.local.cache import window_cache

_PROMPT, _WINDOW = 903, 128
_STRETCH, _TIMED = 500, 25


def cache_bytes(cache):
    return sum(layer.keys.nbytes + layer.values.nbytes for layer in cache.layers)


def step(model, cache, tokens):
    began = time.perf_counter()
    model(input_ids=torch.randint(2, 100, (1, tokens), device=model.device), cache=cache).last_hidden_state.sum().item()
    return time.perf_counter() - began


def measure(model, tokens):
    """The two take turns, so that a busy machine slows both alike."""
    windowed, full = window_cache(model.config.num_hidden_layers, _WINDOW), DynamicCache()
    for cache in (windowed, full):
        step(model, cache, _PROMPT)
    for done in range(_STRETCH, tokens + 1, _STRETCH):
        # Full attention can take the untimed tokens in one pass, which leaves the same cache.
        step(model, full, _STRETCH - _TIMED)
        for _ in range(_STRETCH - _TIMED):
            step(model, windowed, 1)
        times = zip(*((step(model, windowed, 1), step(model, full, 1)) for _ in range(_TIMED)), strict=True)
        yield (
            done,
            *(cache_bytes(cache) / 2**20 for cache in (windowed, full)),
            *(1000 * median(each) for each in times),
        )


def plot(points, path):
    tokens, *series = zip(*points, strict=True)
    figure = Figure(figsize=(9, 3), layout="constrained")
    for axes, label, pair in zip(
        figure.subplots(1, 2), ("KV cache, MiB", "ms per token"), (series[:2], series[2:]), strict=True
    ):
        axes.plot(tokens, pair[1], label="full attention")
        axes.plot(tokens, pair[0], label=f"R-SWA, window {_WINDOW}")
        axes.set(xlabel="output tokens", ylabel=label, ylim=(0, None))
        axes.legend()
    figure.savefig(path, metadata={"Software": None} if path.endswith(".png") else None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=10_000)
    parser.add_argument("--layers", type=int, default=2)
    parser.add_argument("--out", default="rswa.png")
    options = parser.parse_args()
    config = UnlimitedOcrTextConfig(
        num_hidden_layers=options.layers,
        vocab_size=100,
        intermediate_size=128,
        mlp_layer_types=["dense"] * options.layers,
    )
    model = UnlimitedOcrTextModel(config).eval().to("cuda" if torch.cuda.is_available() else "cpu")
    with torch.inference_mode():
        points = list(measure(model, options.tokens))
    plot(points, options.out)
    for name, first, last in zip(
        ("window MiB", "full MiB", "window ms", "full ms"), points[0][1:], points[-1][1:], strict=True
    ):
        print(
            f"{name:11} at {points[0][0]} tokens {first:7.1f}   at {points[-1][0]} {last:7.1f}",
            f"  ratio {last / first:.2f}",
        )


if __name__ == "__main__":
    main()
