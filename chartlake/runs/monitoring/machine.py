"""Memory and GPUs, measured when the metrics are asked for."""

from collections.abc import Iterator
from contextlib import suppress

import psutil
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from chartlake.models.gpus import gpu_loads


class MachineCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("chartlake_memory_bytes", "Resident memory, workers included.", resident_bytes())
        used = GaugeMetricFamily("chartlake_gpu_memory_used_bytes", "By all programs.", labels=["gpu"])
        total = GaugeMetricFamily("chartlake_gpu_memory_total_bytes", "The card's memory.", labels=["gpu"])
        busy = GaugeMetricFamily("chartlake_gpu_utilization_ratio", "The share of time it computes.", labels=["gpu"])
        for load in gpu_loads():
            used.add_metric([load.name], load.used_bytes)
            total.add_metric([load.name], load.total_bytes)
            if load.busy_share is not None:
                busy.add_metric([load.name], load.busy_share)
        yield from (used, total, busy)


def resident_bytes(pid: int | None = None) -> int:
    """Of a process and all its descendants."""
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_info().rss
    return total
