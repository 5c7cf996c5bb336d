"""What one run holds while it works: its source and lake, worker processes and task runners."""

import logging
import math
import time
from concurrent.futures import Future
from contextlib import ExitStack, closing
from functools import cached_property
from typing import TYPE_CHECKING, Any

from chartlake.models.registry import pages_in_flight
from chartlake.records.ledger import Run
from chartlake.runs.runners import TaskRunner
from chartlake.scratch import scratch_folder
from chartlake.settings import Settings
from chartlake.tasks.discover.source import Source
from chartlake.tasks.landing.run_writer import RunWriter
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.pages.reading.fingerprint import engine_fingerprint
from chartlake.tasks.prefect_task import PipelineTask
from chartlake.tasks.review.replaying import replay_decisions
from chartlake.tasks.workers.groups import Group
from chartlake.tasks.workers.pool import WorkerPool
from chartlake.tasks.workers.run_spec import RunSpec
from chartlake.tasks.workers.site_files import publish_site_files

if TYPE_CHECKING:
    from chartlake.runs.cluster import ClusterRunner

logger = logging.getLogger(__name__)

# Enough pages that Prefect's cost for a task is small beside theirs, even if they are digital.
_PAGES_PER_TASK, _FEWEST_PAGES_PER_TASK = 32, 2
_TASKS_PER_DASK_WORKER = 3


class RunResources:
    """Workers and the cluster are started when they are first needed, so a run with nothing to do costs neither."""

    def __init__(
        self,
        settings: Settings,
        source: Source,
        writer: LakeWriter,
        record: Run,
        deadline: float | None,
        runner: TaskRunner,
        pool: WorkerPool | None = None,
    ) -> None:
        """A `pool` that is given outlives the run."""
        self.source, self.writer, self.record, self.runner = source, writer, record, runner
        self.run_writer = RunWriter(
            source.store, writer, record, lambda tables: replay_decisions(writer.store, self.pool, tables)
        )
        self._settings = settings
        self._deadline = deadline
        self._held = ExitStack()
        if pool:
            self.pool = pool

    @cached_property
    def pool(self) -> WorkerPool:
        """This machine's workers. Beside a cluster there is one, for the gate."""
        size = 1 if self._settings.dask_scheduler else self._settings.worker_count
        return self._held.enter_context(closing(WorkerPool(self._settings, size)))

    @cached_property
    def spec(self) -> RunSpec:
        settings, lake = self._settings, self.writer.store.uri
        staging = lake if settings.dask_scheduler else self._held.enter_context(scratch_folder(settings.scratch_folder))
        return RunSpec(
            settings=settings,
            run_id=self.record.run_id,
            pipeline_version=self.record.pipeline_version,
            fingerprint=engine_fingerprint(settings),
            source_root=self.source.store.uri,
            lake=lake,
            staging=str(staging),
            site_files=publish_site_files(self.writer.store, settings) if settings.dask_scheduler else {},
            forgotten_contents=self.writer.catalog.forgotten_contents,
            deadline=self._deadline,
        )

    def pages_per_task(self, pages: int) -> int:
        """For work of about so many pages in all."""
        least = max(_FEWEST_PAGES_PER_TASK, pages_in_flight(self._settings))
        if not self._cluster:
            return max(least, _PAGES_PER_TASK)
        # A task stays on one host, so a short run needs smaller ones to use them all.
        size = max(least, min(_PAGES_PER_TASK, pages // (2 * self._cluster_tasks)))
        limit = self._settings.dask_pages_in_flight
        return max(1, min(size, limit // self._cluster_tasks)) if limit else size

    def tasks_in_flight(self, pages: int) -> int:
        """Enough that no worker waits while a task ends and the next one starts."""
        size = self.pages_per_task(pages)
        if not self._cluster:
            return 2 + math.ceil(2 * self.pool.capacity / size)
        limit = self._settings.dask_pages_in_flight
        return limit // size if limit else self._cluster_tasks

    def submit_to_workers(self, task: PipelineTask, group: Group[Any]) -> Future[Any]:
        if self._cluster:
            return self._cluster.submit(task, group=group)
        return self.runner.submit(task, group=group, pool=self.pool)

    def received(self, future: Future[Group[Any]]) -> Group[Any]:
        """A task's group with its results. Repeats the log lines that it brings from a cluster."""
        group = future.result()
        for level, message in group.remote_log or ():
            logger.log(level, "%s", message)
        return group

    def check_cluster(self) -> None:
        if self._cluster:
            self._cluster.check()

    def is_past_deadline(self) -> bool:
        return self._deadline is not None and time.time() > self._deadline

    def close(self) -> None:
        """Ends the workers first, so that the tasks that wait for them end too."""
        with closing(self.runner):
            self._held.close()

    @cached_property
    def _cluster_tasks(self) -> int:
        assert self._cluster
        return math.ceil(_TASKS_PER_DASK_WORKER * self._cluster.offered)

    @cached_property
    def _cluster(self) -> "ClusterRunner | None":
        if not self._settings.dask_scheduler:
            return None
        from chartlake.runs.cluster import ClusterRunner

        cluster = self._held.enter_context(closing(ClusterRunner(self._settings)))
        cluster.wait_for_workers()
        return cluster
