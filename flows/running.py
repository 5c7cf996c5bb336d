"""Runs a pipeline inside a flow, whether Prefect's parameters describe it or the command line has made it."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from prefect import Flow, State

from chartlake.errors import ChartlakeError, without_details
from chartlake.flows.pipeline import Pipeline
from chartlake.processes import collect_garbage_rarely
from chartlake.runs.runners import ThreadRunner
from chartlake.runs.states import logs_in_prefect, show_ending
from chartlake.runs.summary import Summary
from chartlake.runs.webhook import notify_failure

Ending = Summary | ChartlakeError


def run_whole(pipeline: Pipeline) -> Summary:
    return pipeline.run(ThreadRunner())


def run_in_flow(
    prepare: Callable[[], Pipeline],
    run: Callable[[Pipeline], Summary] = run_whole,
    on_ending: Callable[[Ending], None] = lambda ending: None,
) -> State[Any]:
    """Returns the flow's final state. No exception leaves it, since Prefect would store its message."""
    collect_garbage_rarely()
    pipeline = None
    ending: Ending
    try:
        pipeline = prepare()
        with logs_in_prefect():
            ending = run(pipeline)
    except Exception as error:
        ending = without_details(error)
    on_ending(ending)
    state = show_ending(ending)
    if state.is_failed():
        notify_failure(pipeline.request.settings if pipeline else None, state.message or "")
    return state


def in_place_of(flow: Flow[..., Any], body: Callable[[], State[Any]]) -> Flow[..., State[Any]]:
    """A flow of the same name that runs `body`, which may hold what must not or cannot be a flow's parameter."""
    local = _LocalBody(body)

    def run(*arguments: Any, **parameters: Any) -> State[Any]:
        return local()

    run.__signature__ = signature(flow.fn)  # type: ignore[attr-defined]
    return Flow(
        run,
        name=flow.name,
        description=flow.description,
        persist_result=False,
        log_prints=False,
        validate_parameters=False,
    )


class _LocalBody:
    """Is left behind when prefect-dask pickles the flow to send it along with a task."""

    def __init__(self, body: Callable[[], State[Any]]) -> None:
        self._body = body

    def __call__(self) -> State[Any]:
        return self._body()

    def __getstate__(self) -> dict[str, Any]:
        return {}
