"""Runs tasks in threads of this process."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any, Protocol

from chartlake.tasks.prefect_task import PipelineTask
from chartlake.tasks.workers.retries import with_retries

# The pipeline bounds what it submits, and a thread is made only when none is idle.
_MOST_THREADS = 1024


class TaskRunner(Protocol):
    reports_to_prefect: bool

    def submit(self, task: PipelineTask, **parameters: Any) -> Future[Any]: ...

    def close(self) -> None:
        """Waits for the tasks that have started."""


class ThreadRunner:
    """Runs tasks through Prefect's thread pool. They mostly wait for worker processes."""

    reports_to_prefect = True

    def __init__(self) -> None:
        from prefect.task_runners import ThreadPoolTaskRunner

        self._held = ExitStack()
        self._runner: ThreadPoolTaskRunner[Any] = self._held.enter_context(ThreadPoolTaskRunner(_MOST_THREADS))

    def submit(self, task: PipelineTask, **parameters: Any) -> Future[Any]:
        submitted = self._runner.submit(task.prefect_task, parameters)
        return result_future(submitted.wrapped_future)

    def close(self) -> None:
        self._held.close()


class PlainRunner:
    """Runs the tasks' functions, with their retries, where there is no Prefect server to tell."""

    reports_to_prefect = False

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="task")

    def submit(self, task: PipelineTask, **parameters: Any) -> Future[Any]:
        return self._threads.submit(with_retries, partial(task.fn, **parameters))

    def close(self) -> None:
        self._threads.shutdown()


def result_future(
    future: Any, translate: Callable[[BaseException], BaseException] = lambda error: error
) -> Future[Any]:
    """A future of a task's result, from a runner's future of that or of the task's final state."""
    from prefect import State

    result: Future[Any] = Future()

    def finish(done: Any) -> None:
        try:
            outcome = done.result()
        except BaseException as error:
            result.set_exception(translate(error))
            return
        try:
            result.set_result(outcome.result() if isinstance(outcome, State) else outcome)
        except BaseException as error:
            result.set_exception(error)

    future.add_done_callback(finish)
    return result
