from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from prefect import State, flow
from prefect.client.orchestration import get_client
from prefect.exceptions import ObjectNotFound
from prefect.states import Completed, Failed

from chartlake.errors import without_details
from chartlake.flows.pipeline import Pipeline
from chartlake.flows.watching import page_door, place_of, watch
from chartlake.runs.request import Request
from chartlake.runs.summary import Summary
from chartlake.settings.loading import load_settings
from chartlake.tasks.discover.periods import parse_duration
from chartlake.tasks.discover.selection import backfill_selection
from chartlake.tasks.landing.jobs import DocumentJob

_work_of_part: ContextVar[Callable[[], State[Any]]] = ContextVar("work_of_part")


@flow(name="chartlake-backfill", persist_result=False, log_prints=False)
def backfill(
    source: str | None = None,
    lake: str | None = None,
    since: str | None = None,
    until: str | None = None,
    prefix: str | None = None,
    failed: bool = False,
    outdated: bool = False,
    max_duration: str | None = None,
    config: str | None = None,
    options: dict[str, Any] | None = None,
) -> State[Any]:
    """Loads or redoes a selection of the source. Run it again to resume.

    Args:
        source: A bucket prefix or a folder. Prefect stores it, so do not name a single patient's file.
        lake: Where the tables go.
        since: Only objects modified on or after this date or time.
        until: Only objects modified up to the end of this date, or before this time.
        prefix: Only keys that start with this, within the source.
        failed: Only documents that are failed, partial, held or quarantined.
        outdated: Only documents made with other rules or settings.
        max_duration: Stop after this long, such as 8h.
        config: The absolute path of a settings file on the worker.
        options: Settings by name. Prefect stores them, so give secrets to the worker instead.
    """

    def prepare() -> Pipeline:
        settings = load_settings(config, **options or {})
        request = Request(
            source=place_of("source", source, settings),
            lake=place_of("lake", lake, settings),
            settings=settings,
            selection=backfill_selection(since, until, prefix, failed, outdated),
            max_seconds=parse_duration(max_duration),
        )
        return Pipeline(request)

    return watch(prepare, _run_in_parts)


@flow(name="chartlake-backfill-part", persist_result=False, log_prints=False)
def backfill_part(documents: int) -> State[Any]:
    """A bounded share of a backfill, whose task runs can be pruned together."""
    return _work_of_part.get()()


def _run_in_parts(pipeline: Pipeline) -> Summary:
    finished_parts: deque[UUID] = deque()

    def work_part(jobs: Sequence[DocumentJob]) -> None:
        faults: list[Exception] = []

        def work() -> State[Any]:
            try:
                pipeline.work(jobs, page_door())
            except Exception as error:
                faults.append(error)
                return Failed(message=str(without_details(error)))
            return Completed()

        _work_of_part.set(work)
        state = backfill_part(len(jobs), return_state=True)
        if faults:
            raise faults[0]
        state.result()
        finished_parts.extend(filter(None, [state.state_details.flow_run_id]))
        while len(finished_parts) > pipeline.request.settings.backfill_parts_kept:
            with get_client(sync_client=True) as client, suppress(ObjectNotFound):
                client.delete_flow_run(finished_parts.popleft())

    return pipeline.run(work_part)
