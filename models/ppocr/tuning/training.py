"""Trains the recogniser to write a site's true text, and to keep its own earlier chances on generated lines."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from chartlake.models.ppocr.on_torch.architecture import Layer, recogniser_logits
from chartlake.models.ppocr.on_torch.packing import COLUMNS_PER_STEP, LineBatch
from chartlake.models.ppocr.on_torch.padding import LinePadding
from chartlake.models.ppocr.tuning.batches import Batch, Batches

_FROZEN_LAYERS = 16
"""The first, which see the most pixels. The last layer is frozen too, so that no rare character is unlearnt."""
_LEARNING_RATE = 1e-3
_WARM_UP_SHARE = 0.05
_WEIGHT_OF_GENERATED_LINES = 2
_STEPS_BETWEEN_SAVES = 25


class Training:
    """It learns changes relative to the size of each channel's weights, which differ by orders of magnitude."""

    def __init__(self, layers: Sequence[Layer], device: str) -> None:
        self._device = torch.device(device)
        self._dtype = torch.bfloat16 if _has_bfloat16(device) else torch.float32
        self._original = [layer.placed(self._device) for layer in layers]
        self._teacher = [layer.placed(self._device, self._dtype) for layer in layers]
        trained = self._original[_FROZEN_LAYERS:-1]
        self._scales = [_channel_sizes(layer.weight) for layer in trained]
        self._weights = [torch.zeros_like(layer.weight, requires_grad=True) for layer in trained]
        self._biases = [torch.zeros(len(layer.weight), device=self._device, requires_grad=True) for layer in trained]
        self._changes = [*self._weights, *self._biases]
        self._optimiser = torch.optim.Adam(self._changes, betas=(0.9, 0.98), fused=True)

    @property
    def layers(self) -> list[Layer]:
        """As they are now, in float32."""
        layers = list(self._original)
        for index, (scale, weight, bias) in enumerate(
            zip(self._scales, self._weights, self._biases, strict=True), _FROZEN_LAYERS
        ):
            old = layers[index]
            new_bias = None if old.bias is None else torch.addcmul(old.bias, scale.flatten(), bias)
            layers[index] = Layer(torch.addcmul(old.weight, scale, weight), new_bias, old.stride)
        return layers

    def run(self, batches: Batches, steps: int, state: Path, on_progress: Callable[[int, int], None]) -> None:
        """Continues from the file `state`, and keeps it up to date."""
        first = self._load(state) if state.exists() else 0
        for step in range(first, steps):
            on_progress(step - first, steps - first)
            rate = _LEARNING_RATE * min((step + 1) / (_WARM_UP_SHARE * steps), 1) * (1 - step / steps)
            self._learn(batches.of_step(step), rate)
            if (step + 1) % _STEPS_BETWEEN_SAVES == 0 or step + 1 == steps:
                self._save(state, step + 1)
        on_progress(steps - first, steps - first)

    def _learn(self, batch: Batch, rate: float) -> None:
        layers = [layer.placed(self._device, self._dtype) for layer in self.layers]
        loss = self._site_loss(layers, batch) + _WEIGHT_OF_GENERATED_LINES * self._drift(layers, batch.generated)
        self._optimiser.zero_grad()
        loss.backward()
        # With the length of each gradient bounded, a wrong label weighs no more than any other.
        if torch.nn.utils.clip_grad_norm_(self._changes, 1, foreach=True).isfinite():
            self._optimiser.param_groups[0]["lr"] = rate
            self._optimiser.step()

    def _site_loss(self, layers: Sequence[Layer], batch: Batch) -> Tensor:
        row = self._log_chances(layers, batch.site)
        lines = [row[steps] for _, steps in batch.site.steps.values()]
        targets = torch.tensor([index for classes in batch.classes for index in classes], device=self._device)
        lengths = [len(line) for line in lines], [len(classes) for classes in batch.classes]
        return functional.ctc_loss(pad_sequence(lines), targets, *lengths, reduction="sum", zero_infinity=True)

    def _drift(self, layers: Sequence[Layer], lines: LineBatch) -> Tensor:
        """From the untuned model's chances. Training on the true text would make every confidence higher."""
        with torch.no_grad():
            before = self._log_chances(self._teacher, lines)
        each = functional.kl_div(self._log_chances(layers, lines), before, reduction="none", log_target=True).sum(1)
        return each[torch.from_numpy(lines.owners[0, ::COLUMNS_PER_STEP] >= 0).to(self._device)].sum()

    def _log_chances(self, layers: Sequence[Layer], lines: LineBatch) -> Tensor:
        pixels, owners = (torch.from_numpy(each).to(self._device) for each in (lines.pixels, lines.owners))
        return recogniser_logits(layers, pixels, LinePadding(owners))[0].log_softmax(1)

    def _save(self, state: Path, steps_done: int) -> None:
        saved = {"steps": steps_done, "changes": self._changes, "optimiser": self._optimiser.state_dict()}
        # Through a file of Python's, a full disk raises `OSError`.
        with (aside := state.with_suffix(".new")).open("wb") as file:
            torch.save(saved, file)
        aside.replace(state)

    def _load(self, state: Path) -> int:
        saved = torch.load(state, self._device, weights_only=True)
        with torch.no_grad():
            for change, values in zip(self._changes, saved["changes"], strict=True):
                change.copy_(values)
        self._optimiser.load_state_dict(saved["optimiser"])
        return int(saved["steps"])


def _channel_sizes(weight: Tensor) -> Tensor:
    return weight.abs() if weight.ndim == 1 else weight.square().mean(list(range(1, weight.ndim)), keepdim=True).sqrt()


def _has_bfloat16(device: str) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
