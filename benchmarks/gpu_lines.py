"""Times ppocr's models on torch: lines in batches against one at a time, and the detector.

It runs as the `__main__.py` of a folder that `python -m benchmarks.gpu_folder` wrote, and needs only torch and numpy.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from chartlake.models.ppocr.on_torch.architecture import Layer
from chartlake.models.ppocr.on_torch.runtime import TorchNetworks


def arrays(name: str) -> list[np.ndarray]:
    with np.load(Path(__file__).with_name(f"{name}.npz")) as stored:
        return list(stored.values())


def layers(name: str) -> list[Layer]:
    parts = iter(arrays(name))
    in_threes = zip(parts, parts, parts, strict=True)
    return [Layer.of(weight, bias if bias.size else None, stride) for weight, bias, stride in in_threes]


def timed(run):
    """Results come back as numpy arrays, so the GPU has finished when `run` returns."""
    started = time.perf_counter()
    return run(), time.perf_counter() - started


def written(best) -> list[int]:
    return [each for before, each in zip([0, *best], best, strict=False) if each and each != before]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--half", action=argparse.BooleanOptionalAction, help="By default, on a GPU.")
    parser.add_argument("--lines", type=int, help="Only the first so many.")
    options = parser.parse_args()
    networks = TorchNetworks(layers("detector"), layers("recogniser"), options.device, options.half)
    lines, tiles = arrays("lines")[: options.lines], arrays("tiles")
    if options.device == "cpu":
        print("On the CPU, where a batch gains little.")
    else:
        print(f"{torch.cuda.get_device_name(options.device)}: warm-up took {timed(networks.warm_up)[1]:.1f} s")
    _, alone = timed(lambda: [networks.recognise([line]) for line in lines])
    found, batched = timed(lambda: dict(networks.recognise(lines)))
    print(f"One at a time: {len(lines) / alone:7.0f} lines a second")
    print(f"Batched:       {len(lines) / batched:7.0f} lines a second, {alone / batched:.1f} times as many")
    expected = arrays("best")
    same = sum(written(scores.best) == written(expected[index].tolist()) for index, scores in found.items())
    print(f"{same} of {len(lines)} lines have ONNX Runtime's text. Passes repeated in float32: {networks.overflows}")
    if not options.lines:
        _, detecting = timed(lambda: [networks.detect(tile) for tile in tiles])
        print(f"Detector:      {len(tiles) / detecting:7.1f} tiles a second")
    if options.device != "cpu":
        print(f"GPU memory:    {torch.cuda.max_memory_reserved(options.device) / 1e9:7.1f} GB")


if __name__ == "__main__":
    main()
