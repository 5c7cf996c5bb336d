"""Runs programs side by side, and measures them from outside."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil
from prometheus_client.parser import text_string_to_metric_families

from chartlake.runs.monitoring.machine import resident_bytes

CHARTLAKE = Path(sys.executable).with_name("chartlake")


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float
    """Resident, of all processes together."""
    busy_share: float | None = None
    """Of chartlake's workers, over the whole command."""


def measure(*commands, **variables):
    began, peak, sampled = time.monotonic(), 0, 0.0
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    with tempfile.TemporaryFile("w+") as log:
        running = [subprocess.Popen(command, env=environment, stdout=log, stderr=log) for command in commands]
        while any(process.poll() is None for process in running):
            if time.monotonic() - sampled > 0.5:
                peak, sampled = max(peak, sum(resident_bytes(each.pid) for each in running)), time.monotonic()
            time.sleep(0.05)
        log.seek(0)
        assert all(process.returncode in (0, 3) for process in running), log.read()[-2000:]
    return Cost(time.monotonic() - began, peak / 1e6)


def cpu_seconds(command):
    """Of the command's own process, and of all its processes. Then what it printed."""
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        # Its times can be read until it is reaped.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        times = psutil.Process(process.pid).cpu_times()
        log.seek(0)
        assert process.wait() in (0, 3), log.read()[-2000:]
        own = times.user + times.system
        return own, own + times.children_user + times.children_system, log.read()


def measure_ingest(source, lake, workers):
    with tempfile.TemporaryDirectory() as folder:
        cost = measure([CHARTLAKE, "ingest", source, lake, "--workers", str(workers)], CHARTLAKE_METRICS_FOLDER=folder)
        families = text_string_to_metric_families(next(Path(folder).iterdir()).read_text())
        [busy] = next(family.samples for family in families if family.name == "chartlake_worker_busy_seconds")
    return cost._replace(busy_share=busy.value / workers / cost.seconds)
