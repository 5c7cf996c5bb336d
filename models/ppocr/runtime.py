"""The one place that knows ONNX Runtime."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from chartlake.errors import ChartlakeError, SettingsError
from chartlake.settings.reading import ReadingSettings

_CPU, _CUDA, _TENSORRT = "CPUExecutionProvider", "CUDAExecutionProvider", "TensorrtExecutionProvider"
_ERRORS_ONLY = 3

Shape = tuple[int, int, int]
"""Batch, height and width."""
Provider = tuple[str, dict[str, Any]]


class Network:
    def __init__(self, model: Path | bytes, settings: ReadingSettings, shapes: tuple[Shape, Shape, Shape]) -> None:
        """`shapes` are the smallest, the usual and the largest input."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = settings.engine_threads
        options.inter_op_num_threads = 1
        options.log_severity_level = _ERRORS_ONLY
        # A plan for each input shape would pile up, since hardly two inputs have the same.
        options.enable_mem_pattern = False
        providers = choose_providers(settings.device, onnxruntime.get_available_providers(), shapes)
        if len(providers) > 1 and hasattr(onnxruntime, "preload_dlls"):
            onnxruntime.preload_dlls()
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=providers)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise SettingsError(
                f"An OCR model did not load ({type(error).__name__}). Check the files that ppocr_models names, "
                "or reinstall rapidocr."
            ) from error
        started = self._session.get_providers()[0]
        if settings.device != "auto" and started != providers[0][0]:
            raise ChartlakeError(
                f"{providers[0][0]} did not start. Check the GPU and its driver, or set device to cpu."
            )
        self.on_gpu = started != _CPU
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.output_shape: list[Any] = self._session.get_outputs()[0].shape
        self._input = self._session.get_inputs()[0].name

    def run(self, greys: NDArray[Any]) -> NDArray[np.float32]:
        """Takes a stack of grey images. The models expect three channels between -1 and 1."""
        batch = np.repeat(greys[:, None].astype(np.float32) / 127.5 - 1, 3, axis=1)
        return np.asarray(self._session.run(None, {self._input: batch})[0], dtype=np.float32)


def choose_providers(device: str, available: list[str], shapes: tuple[Shape, Shape, Shape]) -> list[Provider]:
    # An exhaustive search for the best convolution would run again for every new input shape.
    cuda: Provider = (_CUDA, {"cudnn_conv_algo_search": "HEURISTIC"})
    providers: list[Provider] = [(_CPU, {})]
    if device in ("cuda", "tensorrt") or (device == "auto" and _CUDA in available):
        providers.insert(0, cuda)
    if device == "tensorrt":
        profile = {
            f"trt_profile_{name}_shapes": f"x:{batch}x3x{height}x{width}"
            for name, (batch, height, width) in zip(("min", "opt", "max"), shapes, strict=True)
        }
        # ONNX Runtime would create the folder, but not its parents.
        (folder := Path.home() / ".cache/chartlake").mkdir(parents=True, exist_ok=True)
        cache = {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(folder)}
        providers.insert(0, (_TENSORRT, {"trt_fp16_enable": True, **cache, **profile}))
    if providers[0][0] not in available:
        raise SettingsError(
            f"device is {device}, but this ONNX Runtime has no {providers[0][0]}. "
            "Install onnxruntime-gpu in place of onnxruntime, or set device to cpu."
        )
    return providers
