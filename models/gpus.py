"""This machine's NVIDIA GPUs, asked through the driver's own library so that nothing takes memory on them."""

import os
import runpy
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import pynvml


class GpuLoad(NamedTuple):
    name: str
    used_bytes: int
    total_bytes: int
    busy_share: float | None


def visible_gpus() -> list[str]:
    """A value of CUDA_VISIBLE_DEVICES for each GPU that this process may use."""
    with _devices() as devices:
        listed = os.environ.get("CUDA_VISIBLE_DEVICES")
        if not devices or listed is None:
            return [pynvml.nvmlDeviceGetUUID(device) for device in devices]
        return [name.strip() for name in listed.split(",") if name.strip() not in ("", "-1")]


def torch_has_gpu() -> bool:
    """Whether torch is a CUDA build that the driver can run. Importing it would take seconds."""
    if not visible_gpus() or not (spec := find_spec("torch")) or not spec.origin:
        return False
    built_for = runpy.run_path(str(Path(spec.origin).with_name("version.py")))["cuda"]
    with _devices():
        return bool(built_for and int(built_for.partition(".")[0]) <= pynvml.nvmlSystemGetCudaDriverVersion() // 1000)


def gpu_loads() -> list[GpuLoad]:
    loads = []
    with _devices() as devices:
        for index, device in enumerate(devices):
            busy = None
            # A partitioned GPU reports neither.
            with suppress(pynvml.NVMLError):
                busy = pynvml.nvmlDeviceGetUtilizationRates(device).gpu / 100
            with suppress(pynvml.NVMLError):
                memory = pynvml.nvmlDeviceGetMemoryInfo(device)
                loads.append(GpuLoad(str(index), memory.used, memory.total, busy))
    return loads


@contextmanager
def _devices() -> Iterator[list[Any]]:
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        yield []
        return
    try:
        yield [pynvml.nvmlDeviceGetHandleByIndex(index) for index in range(pynvml.nvmlDeviceGetCount())]
    finally:
        pynvml.nvmlShutdown()
