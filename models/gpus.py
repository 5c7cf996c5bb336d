"""This machine's NVIDIA GPUs, asked through the driver's own library so that nothing takes memory on them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
