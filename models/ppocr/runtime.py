"""The two models on ONNX Runtime."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import ModelProto

from chartlake.errors import ChartlakeError, SettingsError
from chartlake.models.onnx_sessions import session_options
from chartlake.models.ppocr.alphabet import read_alphabet
from chartlake.models.ppocr.networks import FULL_HEIGHT, LARGEST_TILE, LOW_HEIGHT, TILE_STEP, WIDEST, WIDTH_STEP
from chartlake.models.ppocr.quantising import multiplies_bytes_exactly, quantised, shipped_ranges
from chartlake.models.ppocr.rewriting import rewritten_detector, rewritten_recogniser
from chartlake.models.ppocr.scores import FullScores
from chartlake.models.ppocr.weights import Weights
from chartlake.settings.reading import ReadingSettings

_CPU, _CUDA, _TENSORRT = "CPUExecutionProvider", "CUDAExecutionProvider", "TensorrtExecutionProvider"
_CHECK_FILES = "Check the files that ppocr_models names, or reinstall rapidocr."

Shape = tuple[int, int, int]
"""Batch, height and width."""
Provider = tuple[str, dict[str, Any]]


class OnnxNetworks:
    def __init__(self, weights: Weights, settings: ReadingSettings) -> None:
        self._weights, self._settings = weights, settings
        self._is_int8 = (
            settings.ppocr_int8
            and settings.device in ("auto", "cpu")
            and weights.has_default_architecture
            and multiplies_bytes_exactly()
        )
        shapes = (1, TILE_STEP, TILE_STEP), (1, 960, 704), (1, LARGEST_TILE, LARGEST_TILE)
        self._detector = Network(self._model("detector", weights.detector, rewritten_detector), settings, shapes)
        heights = (FULL_HEIGHT, LOW_HEIGHT) if weights.has_default_architecture else (FULL_HEIGHT,)
        self._recognisers = {rows: self._recogniser(rows) for rows in heights}
        classes, alphabet = self._recognisers[FULL_HEIGHT].output_shape[-1], read_alphabet(weights)
        if not "".join(alphabet).strip() or (isinstance(classes, int) and classes != len(alphabet)):
            raise SettingsError(
                "ppocr_models: the recogniser's list of characters is missing or does not fit it. "
                "Put it beside the model as dict.txt, a character a line."
            )

    def detect(self, tile: NDArray[np.uint8]) -> NDArray[np.float32]:
        return np.asarray(self._detector.run(tile[None])[0, 0])

    def recognise(self, lines: Sequence[NDArray[np.uint8]]) -> Iterator[tuple[int, FullScores]]:
        network = self._recognisers[len(lines[0])]
        gives_logits = self._weights.has_default_architecture
        by_width = defaultdict(list)
        for index, line in enumerate(lines):
            by_width[line.shape[1]].append(index)
        for width, indices in by_width.items():
            count = min(32, max(1, (16384 if network.on_gpu else 512) // width))
            for batch in (indices[start : start + count] for start in range(0, len(indices), count)):
                for index, scores in zip(batch, network.run(np.stack([lines[index] for index in batch])), strict=True):
                    yield index, FullScores(scores if gives_logits else np.log(np.maximum(scores, 1e-30)))

    def _recogniser(self, rows: int) -> "Network":
        model = self._model("recogniser", self._weights.recogniser, partial(rewritten_recogniser, height=rows))
        return Network(model, self._settings, ((1, rows, WIDTH_STEP), (8, rows, 320), (32, rows, WIDEST)))

    def _model(self, role: str, path: Path, rewritten: Callable[[Path], ModelProto]) -> Path | bytes:
        if not self._weights.has_default_architecture:
            return path
        try:
            model = rewritten(path)
        except DecodeError:
            raise SettingsError(f"An OCR model did not load. {_CHECK_FILES}") from None
        return bytes((quantised(model, shipped_ranges(role)) if self._is_int8 else model).SerializeToString())


class Network:
    def __init__(self, model: Path | bytes, settings: ReadingSettings, shapes: tuple[Shape, Shape, Shape]) -> None:
        """`shapes` are the smallest, the usual and the largest input."""
        options = session_options(settings.engine_threads)
        providers = choose_providers(settings.device, onnxruntime.get_available_providers(), shapes)
        if len(providers) > 1 and hasattr(onnxruntime, "preload_dlls"):
            onnxruntime.preload_dlls()
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=providers)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise SettingsError(f"An OCR model did not load ({type(error).__name__}). {_CHECK_FILES}") from error
        started = self._session.get_providers()[0]
        if started != providers[0][0]:
            raise ChartlakeError(
                f"{providers[0][0]} did not start. Check the GPU and its driver, or set device to cpu."
            )
        self.on_gpu = started != _CPU
        self.output_shape: list[Any] = self._session.get_outputs()[0].shape
        self._input = self._session.get_inputs()[0].name

    def run(self, greys: NDArray[Any]) -> NDArray[np.float32]:
        return np.asarray(self._session.run(None, {self._input: as_input(greys)})[0], dtype=np.float32)


def as_input(greys: NDArray[Any]) -> NDArray[np.float32]:
    """Takes a stack of grey images. The models expect three channels between -1 and 1."""
    return np.repeat(greys[:, None].astype(np.float32) / 127.5 - 1, 3, axis=1)


def choose_providers(device: str, available: list[str], shapes: tuple[Shape, Shape, Shape]) -> list[Provider]:
    # An exhaustive search for the best convolution would run again for every new input shape.
    cuda: Provider = (_CUDA, {"cudnn_conv_algo_search": "HEURISTIC"})
    providers: list[Provider] = [(_CPU, {})]
    # Not for `auto`: CUDA pays for every new input shape, which can make it slower than the CPU.
    if device in ("cuda", "tensorrt"):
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
            "Install a CUDA build of torch that the GPU's driver supports, or onnxruntime-gpu in place of onnxruntime; "
            "or set device to cpu."
        )
    return providers
