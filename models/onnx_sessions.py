"""How ONNX Runtime is set up for images."""

from pathlib import Path

import onnxruntime

_ERRORS_ONLY = 3


def cpu_session(model: Path | bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(model, session_options(threads), providers=["CPUExecutionProvider"])


def session_options(threads: int) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = _ERRORS_ONLY
    # A plan for each input shape would pile up, since hardly two inputs have the same.
    options.enable_mem_pattern = False
    return options
