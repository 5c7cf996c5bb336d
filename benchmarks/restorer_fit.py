"""Trains the network that restores hard scans, and writes it over the one that ships. It needs torch.

python -m benchmarks.restorer_fit [--steps 8000]
"""

import argparse
import time
from random import Random

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from benchmarks.restorer_pairs import SIDE, pair, sources
from chartlake.models.imaging.restorer import WEIGHTS

_FINE, _COARSE = 16, 32
_BATCH = 8


class Restorer(nn.Module):
    """A small U-Net. A pixel's result depends on the 60 or so pixels around it: two or three characters."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Conv2d(1, _FINE, 6, 2, 2)
        self.coarse = nn.Conv2d(_FINE, _COARSE, 4, 2, 1)
        self.context = nn.ModuleList(nn.Conv2d(_COARSE, _COARSE, 3, padding=1) for _ in range(5))
        self.back = nn.ConvTranspose2d(_COARSE, _FINE, 2, 2)
        self.joined = nn.Conv2d(_FINE, 2 * _FINE, 3, padding=1)
        self.pixels = nn.Conv2d(2 * _FINE, 4, 1)

    def forward(self, darkness: torch.Tensor) -> torch.Tensor:
        """Gives the logit of ink."""
        fine = self.fine(2 * darkness).relu()
        coarse = self.coarse(fine).relu()
        for layer in self.context:
            coarse = coarse + layer(coarse.relu())
        return functional.pixel_shuffle(self.pixels(self.joined(fine + self.back(coarse)).relu()), 2) - 2


def train(steps: int) -> Restorer:
    rng = Random(0)
    torch.manual_seed(0)
    pages, model = list(sources(rng)), Restorer().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 4e-3, total_steps=steps, pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    losses = []
    for step in range(1, steps + 1):
        batch = torch.from_numpy(np.stack([pair(rng.choice(pages), rng) for _ in range(_BATCH)]))
        damaged, truth, weights = batch.split(1, dim=1)
        with torch.autocast("cpu", torch.bfloat16):
            logits = model(damaged)
        loss = functional.binary_cross_entropy_with_logits(logits.float(), truth, weights)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % max(1, steps // 10) == 0:
            print(f"step {step}: loss {np.mean(losses):.4f} after {time.process_time():.0f} s of CPU", flush=True)
            losses.clear()
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=8000)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    model = nn.Sequential(train(parser.parse_args().steps), nn.Sigmoid()).eval()
    axes = {"darkness": {2: "height", 3: "width"}}
    example = (torch.zeros(1, 1, SIDE, SIDE),)
    torch.onnx.export(model, example, str(WEIGHTS), input_names=["darkness"], dynamic_axes=axes, dynamo=False)


if __name__ == "__main__":
    main()
