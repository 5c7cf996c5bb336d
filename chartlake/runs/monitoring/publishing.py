"""A run cannot be scraped, so it hands its metrics to a Pushgateway or to node_exporter."""

import hashlib
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException

from prometheus_client import push_to_gateway, write_to_textfile
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from chartlake.errors import ChartlakeError
from chartlake.metrics import QUEUE_LENGTH, REGISTRY
from chartlake.records.ledger import Outcome
from chartlake.runs.monitoring.machine import MachineCollector
from chartlake.settings import Settings
from chartlake.storage.base import Store
from chartlake.tasks.landing.catalog import recent_rows

logger = logging.getLogger(__name__)

_EVERY_SECONDS = 15
_SUCCESSES = (Outcome.DONE, Outcome.NEEDS_ATTENTION)


class RunMetrics(Collector):
    def __init__(self, settings: Settings, lake: Store, command: str) -> None:
        self._settings = settings
        self._lake = lake
        self._labels = {"lake": lake.uri, "command": command}
        self._last_success: float | None = None
        self._is_running = True
        self._has_warned = False

    @contextmanager
    def published(self) -> Iterator[None]:
        if not (self._settings.metrics_gateway or self._settings.metrics_folder):
            yield
            return
        ended = threading.Event()

        def repeat() -> None:
            while not ended.wait(_EVERY_SECONDS):
                self._publish()

        self._look_up_last_success()
        self._publish()
        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()
            self._is_running = False
            QUEUE_LENGTH.labels("backlog").set(0)
            self._look_up_last_success()
            self._publish()

    def collect(self) -> Iterator[Metric]:
        own = [GaugeMetricFamily("chartlake_run_in_progress", "1 until the run ends.", self._is_running)]
        if self._last_success is not None:
            meaning = "When a run of this command last got through its source. 0 if none has."
            own.append(GaugeMetricFamily("chartlake_last_success_timestamp_seconds", meaning, self._last_success))
        # The last values stay in view until the next run, and a full GPU of the past must not keep an alert going.
        machine = MachineCollector().collect() if self._is_running else ()
        for metric in (*REGISTRY.collect(), *machine, *own):
            metric.samples = [sample._replace(labels=sample.labels | self._labels) for sample in metric.samples]
            yield metric

    def _look_up_last_success(self) -> None:
        """From the lake, so that a run that fails still reports it."""
        with suppress(ChartlakeError):
            runs = recent_rows(self._lake, "runs").select(["command", "outcome", "finished_at"]).to_pylist()
            good = [run for run in runs if run["command"] == self._labels["command"] and run["outcome"] in _SUCCESSES]
            self._last_success = max((run["finished_at"].timestamp() for run in good), default=0)

    def _publish(self) -> None:
        folder, gateway = self._settings.metrics_folder, self._settings.metrics_gateway
        if folder:
            name = f"chartlake-{self._labels['command']}-{hashlib.sha256(self._lake.uri.encode()).hexdigest()[:8]}"
            with self._without_failing_the_run("metrics_folder"):
                folder.mkdir(parents=True, exist_ok=True)
                write_to_textfile(str(folder / f"{name}.prom"), self)
        if gateway:
            with self._without_failing_the_run("metrics_gateway"):
                push_to_gateway(gateway, "chartlake", self, self._labels, timeout=5)

    @contextmanager
    def _without_failing_the_run(self, setting: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, HTTPException) as error:
            if not self._has_warned:
                logger.warning("Warning: metrics were not published (%s). Check %s.", type(error).__name__, setting)
            self._has_warned = True
