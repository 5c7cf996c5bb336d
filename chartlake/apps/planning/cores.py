"""Computes the CPU cores that a workload needs, with and without a GPU."""

import math
from dataclasses import dataclass

from chartlake.apps.planning.capacity import Workload

# From `python -m benchmarks.ppocr_on_torch`, on medical scans and one core of an AMD EPYC, in int8.
_SECONDS_OUTSIDE_THE_MODELS, _SECONDS_IN_THE_MODELS = 0.6, 1.0
CPU_SECONDS_A_PAGE = _SECONDS_OUTSIDE_THE_MODELS + _SECONDS_IN_THE_MODELS


@dataclass(frozen=True, kw_only=True)
class CorePlan:
    """The cores for ppocr's reading of every page, and for all later stages."""

    cpu_seconds_per_page: float
    """While the GPU is in use."""
    cores_needed: int
    cores_per_card: int
    """How many keep one card busy."""
    cores_without_gpu: int
    """With ppocr as the only engine."""

    def as_text(self) -> str:
        return (
            f"Cores:   {self.cores_needed} beside the GPU, at {self.cpu_seconds_per_page:g} CPU seconds a page. "
            f"It takes {self.cores_per_card} to keep one card busy. "
            f"ppocr alone, without a GPU, needs {self.cores_without_gpu}."
        )


def plan_cores(work: Workload, seconds_a_page: float, is_ppocr_on_gpu: bool) -> CorePlan:
    """`seconds_a_page` is for ppocr on the CPU, where it also runs beside a large model."""
    share = _SECONDS_OUTSIDE_THE_MODELS / CPU_SECONDS_A_PAGE if is_ppocr_on_gpu else 1
    pace = work.pages_per_day / work.hours_per_day / 3600
    return CorePlan(
        cpu_seconds_per_page=round(share * seconds_a_page, 2),
        cores_needed=math.ceil(pace * share * seconds_a_page),
        cores_per_card=math.ceil(work.pages_per_second * share * seconds_a_page),
        cores_without_gpu=math.ceil(pace * seconds_a_page),
    )
