"""Has the workers do a long list of landed documents, a few tasks at a time."""

from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import suppress
from itertools import islice
from typing import Protocol, TypeVar

from chartlake.errors import WorkerLost
from chartlake.on_disk import DiskList
from chartlake.runs.resources import RunResources
from chartlake.tasks.landing.jobs import DocumentJob
from chartlake.tasks.prefect_task import PipelineTask
from chartlake.tasks.workers.groups import Group, label_of


class _HasJob(Protocol):
    job: DocumentJob


T = TypeVar("T", bound=_HasJob)


def in_rounds(run: RunResources, task: PipelineTask, items: DiskList[T], per_task: int) -> Iterator[list[T]]:
    """Gives each round's items when its tasks have ended. However short the time limit, there is one round."""
    waiting = iter(items)
    while items and (some := list(islice(waiting, per_task * run.tasks_in_flight(len(items))))):
        shares = (some[start : start + per_task] for start in range(0, len(some), per_task))
        groups = (Group(run.spec, share, label_of([each.job for each in share])) for share in shares)
        futures = [run.submit_to_workers(task, group) for group in groups]
        while wait(futures, timeout=1).not_done:
            run.check_cluster()
        for future in futures:
            with suppress(WorkerLost):
                run.received(future)
        yield some
        if run.is_past_deadline():
            return
