"""The one place that knows ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from chartlake.settings.reading import ReadingSettings
from models.contract import Image


class Network:
    def __init__(self, path: Path, settings: ReadingSettings) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = settings.engine_threads
        options.inter_op_num_threads = 1
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, images: Image) -> NDArray[np.float32]:
        """Takes a stack of RGB images. The models were trained on BGR between -1 and 1."""
        batch = np.ascontiguousarray(images[..., ::-1].transpose(0, 3, 1, 2), dtype=np.float32)
        batch *= 1 / 127.5
        batch -= 1
        return np.asarray(self._session.run(None, {self._input: batch})[0], dtype=np.float32)
