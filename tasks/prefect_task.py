"""What all of chartlake's Prefect tasks share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from prefect import State, Task, task
from prefect.cache_policies import NO_CACHE

from chartlake.errors import Stopped, TransientFault, without_details
from chartlake.tasks.workers.retries import RETRY_SECONDS

P = ParamSpec("P")
R = TypeVar("R")


def pipeline_task(name: str, run_name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """A task that retries transient faults, and of whose arguments and result Prefect stores nothing."""
    return task(
        name=name,
        task_run_name=f"{name} {run_name}".strip(),
        cache_policy=NO_CACHE,
        persist_result=False,
        log_prints=False,
        retries=len(RETRY_SECONDS),
        retry_delay_seconds=list(RETRY_SECONDS),
        retry_condition_fn=_is_transient,
    )


@contextmanager
def without_page_text() -> Iterator[None]:
    """Prefect stores what a task raises, and an unexpected error's message may quote a page."""
    try:
        yield
    except Stopped:
        raise
    except Exception as error:
        raise without_details(error) from None


def _is_transient(task: Task[..., Any], task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, TransientFault)
