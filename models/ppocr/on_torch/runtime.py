"""Runs the two models on one device, in a few fixed shapes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from chartlake.errors import ChartlakeError
from chartlake.models.ppocr.networks import FULL_HEIGHT, LOW_HEIGHT
from chartlake.models.ppocr.on_torch.architecture import Layer, detector_logits, recogniser_logits
from chartlake.models.ppocr.on_torch.packing import BATCH_SHAPES, TILE_SIDES, LineBatch, pack_lines
from chartlake.models.ppocr.on_torch.padding import LinePadding, TilePadding
from chartlake.models.ppocr.scores import BLANK, SPACE, TopScores

_TOP_CLASSES = 8


class TorchNetworks:
    def __init__(
        self, detector: Sequence[Layer], recogniser: Sequence[Layer], device: str, half: bool | None = None
    ) -> None:
        """`half` is true on a GPU unless it is given."""
        self._device = torch.device(device)
        is_half = self._device.type == "cuda" if half is None else half
        precisions = (torch.float16, torch.float32) if is_half else (torch.float32,)
        with _memory_checked():
            self._detector, self._recogniser = (
                [[layer.placed(self._device, dtype) for layer in layers] for dtype in precisions]
                for layers in (detector, recogniser)
            )
        self.overflows = 0
        """How many passes were repeated in float32."""

    def warm_up(self) -> None:
        """Runs every shape once, so that the GPU's plans are made and its memory is taken before the first page."""
        for height, (rows, width) in product((FULL_HEIGHT, LOW_HEIGHT), BATCH_SHAPES):
            self.recognise([np.full((height, width), 255, np.uint8)] * rows)
        for size in product(TILE_SIDES, TILE_SIDES):
            self.detect(np.full(size, 255, np.uint8))

    def detect(self, tile: NDArray[np.uint8]) -> NDArray[np.float32]:
        height, width = tile.shape
        padded = np.zeros([min(side for side in TILE_SIDES if side >= length) for length in tile.shape], np.uint8)
        padded[:height, :width] = tile

        def logits(layers: Sequence[Layer]) -> Tensor:
            greys, padding = self._tensor(padded[None]), TilePadding(tile.shape, padded.shape, self._device)
            return detector_logits(layers, greys, padding)[0, :height, :width]

        with torch.inference_mode(), _memory_checked():
            return np.asarray(self._finite(logits, self._detector).sigmoid().cpu().numpy())

    def recognise(self, lines: Sequence[NDArray[np.uint8]]) -> list[tuple[int, TopScores]]:
        return [found for batch in pack_lines(lines) for found in self.recognise_batch(batch).items()]

    def recognise_batch(self, batch: LineBatch) -> dict[int, TopScores]:
        def logits(layers: Sequence[Layer]) -> Tensor:
            return recogniser_logits(layers, self._tensor(batch.pixels), LinePadding(self._tensor(batch.owners)))

        with torch.inference_mode(), _memory_checked():
            chances = self._finite(logits, self._recogniser).softmax(2)
            top = chances.topk(_TOP_CLASSES)
            fillers = torch.stack([chances[..., BLANK], chances[..., SPACE]], 1)
            classes, tops, fillers = (each.cpu().numpy() for each in (top.indices.int(), top.values, fillers))
        return {
            index: TopScores(classes[row, steps], tops[row, steps], fillers[row, :, steps])
            for index, (row, steps) in batch.steps.items()
        }

    def _finite(self, run: Callable[[Sequence[Layer]], Tensor], precisions: Sequence[Sequence[Layer]]) -> Tensor:
        """Half precision ends at 65,504. What overflows is computed again in float32."""
        for layers in precisions:
            logits = run(layers)
            if logits.sum().isfinite():
                return logits
            self.overflows += 1
        raise ChartlakeError("The OCR model gives no finite numbers. Check the files that ppocr_models names.")

    def _tensor(self, values: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(values).to(self._device)


@contextmanager
def _memory_checked() -> Iterator[None]:
    """No page is to blame, so the run stops."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise ChartlakeError("The GPU's memory is full. Stop its other users, or set device to cpu.") from None
