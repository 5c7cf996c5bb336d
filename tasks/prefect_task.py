"""What all of chartlake's Prefect tasks share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from chartlake.errors import Stopped, TransientFault, without_details
from chartlake.tasks.workers.retries import RETRY_SECONDS

if TYPE_CHECKING:
    from prefect import State, Task


@dataclass(eq=False)
class PipelineTask:
    """A function that a run submits. Prefect is imported only for a run that has a server to report to."""

    name: str
    run_name: str
    """A template, over the function's parameters."""
    fn: Callable[..., Any]

    @cached_property
    def prefect_task(self) -> "Task[..., Any]":
        """It retries transient faults, and Prefect stores nothing of its arguments and result."""
        from prefect import Task
        from prefect.cache_policies import NO_CACHE

        return Task(
            self.fn,
            name=self.name,
            task_run_name=f"{self.name} {self.run_name}".strip(),
            cache_policy=NO_CACHE,
            persist_result=False,
            log_prints=False,
            retries=len(RETRY_SECONDS),
            retry_delay_seconds=list(RETRY_SECONDS),
            retry_condition_fn=_is_transient,
        )


def pipeline_task(name: str, run_name: str) -> Callable[[Callable[..., Any]], PipelineTask]:
    return partial(PipelineTask, name, run_name)


@contextmanager
def without_page_text() -> Iterator[None]:
    """Prefect stores what a task raises, and an unexpected error's message may quote a page."""
    try:
        yield
    except Stopped:
        raise
    except Exception as error:
        raise without_details(error) from None


def _is_transient(task: "Task[..., Any]", task_run: Any, state: "State[Any]") -> bool:
    return isinstance(state.data, TransientFault)
