"""Shows a pipeline in Prefect. All that passes here ends up in Prefect's database, so it is ids, counts and codes."""

from collections.abc import Callable
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import Any

from prefect import State, get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, Failed

from chartlake.errors import ChartlakeError, DocumentError, SettingsError, Stopped, describe_fault, without_details
from chartlake.flows.pipeline import Pipeline
from chartlake.processes import collect_garbage_rarely
from chartlake.records.ledger import Outcome
from chartlake.runs.summary import Summary
from chartlake.runs.webhook import notify_failure
from chartlake.settings import Settings
from chartlake.tasks.pages.fan_out import PageDoor


@dataclass
class Handover:
    """How the command line gives a flow its work. Flow parameters are stored, and a path may name a patient."""

    pipeline: Pipeline
    keeps_history: bool = True
    """False on a temporary server, where nobody would ever see a page's task run."""
    ending: Summary | ChartlakeError | None = None


handover: ContextVar[Handover | None] = ContextVar("handover", default=None)


class PageNotRead(Exception):
    pass


@task(
    name="read-page",
    task_run_name="{document_id}-p{page_number}",
    cache_policy=NO_CACHE,
    persist_result=False,
    log_prints=False,
)
def read_page(document_id: str, page_number: int, attempt: Callable[[], str | None]) -> None:
    if cause := attempt():
        raise PageNotRead(cause)


def page_door() -> PageDoor | None:
    """Makes each page a task run of the flow that calls this, from whichever thread."""
    if (handed := handover.get()) and not handed.keeps_history:
        return None
    flow_context = copy_context()

    def door(document_id: str, page_number: int, read: Callable[[], None]) -> None:
        faults: list[Exception] = []

        def attempt() -> str | None:
            try:
                read()
            except Exception as error:
                faults.append(error)
                if isinstance(error, DocumentError):
                    return error.code
                return "stopped" if isinstance(error, Stopped) else str(without_details(error))
            return None

        state = flow_context.copy().run(read_page, document_id, page_number, attempt, return_state=True)
        if faults:
            raise faults[0]
        if not state.is_completed():
            raise ChartlakeError("Prefect did not run a page's task. Check its server, then run the command again.")

    return door


def place_of(name: str, given: str | None, settings: Settings) -> str:
    if place := given or getattr(settings, name):
        return str(place)
    raise SettingsError(f"No {name} is given. Pass the flow parameter, or set CHARTLAKE_{name.upper()} for the worker.")


def watch(prepare: Callable[[], Pipeline], run: Callable[[Pipeline], Summary]) -> State[Any]:
    """Runs the pipeline that was handed over, or else a new one, and gives its ending as a state."""
    collect_garbage_rarely()
    handed = handover.get()
    pipeline = None
    ending: Summary | ChartlakeError
    try:
        pipeline = handed.pipeline if handed else prepare()
        ending = run(pipeline)
    except Exception as error:
        ending = without_details(error)
    if handed:
        handed.ending = ending
    state = _as_state(ending)
    get_run_logger().info(ending.as_text() if isinstance(ending, Summary) else str(ending))
    if isinstance(ending, Summary) and ending.report:
        show_summary("chartlake-run-report", ending.report.markdown)
    if state.is_failed():
        notify_failure(pipeline.request.settings if pipeline else None, state.message or "")
    return state


def show_summary(key: str, markdown: str) -> None:
    """The report is in the lake already, so a server that refuses this does not fail the run."""
    try:
        create_markdown_artifact(markdown, key=key, description="Quality summary · 质量摘要")
    except Exception as error:
        get_run_logger().warning("Prefect did not take the summary: %s", describe_fault(error))


def _as_state(ending: Summary | ChartlakeError) -> State[Any]:
    if isinstance(ending, ChartlakeError):
        return Failed(message=str(ending))
    if ending.problem:
        return Failed(message=ending.problem)
    if ending.run.outcome is Outcome.HELD:
        return Failed(name="Held", message=f"A quality gate held a batch. {ending.headline()}")
    name = {Outcome.NEEDS_ATTENTION: "NeedsAttention", Outcome.STOPPED: "OutOfTime"}.get(
        ending.run.outcome, "Completed"
    )
    return Completed(name=name, message=ending.headline(), data=ending.as_json())
