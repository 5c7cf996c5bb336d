"""Puts the models that the settings name on their device."""

import torch

from chartlake.errors import SettingsError
from chartlake.models.ppocr.on_torch.onnx_layers import read_layers
from chartlake.models.ppocr.on_torch.runtime import TorchNetworks
from chartlake.models.ppocr.weights import find_weights
from chartlake.settings.reading import ReadingSettings


def torch_device(settings: ReadingSettings) -> str:
    if settings.device != "cpu" and torch.cuda.is_available():
        return "cuda"
    if settings.device in ("cuda", "tensorrt"):
        raise SettingsError(
            "torch finds no GPU. Check the driver and that torch is a CUDA build, or set device to cpu."
        )
    return "cpu"


def load_networks(settings: ReadingSettings) -> TorchNetworks:
    weights, device = find_weights(settings.ppocr_models), torch_device(settings)
    networks = TorchNetworks(read_layers(weights.detector), read_layers(weights.recogniser), device)
    if device == "cuda":
        networks.warm_up()
    return networks
