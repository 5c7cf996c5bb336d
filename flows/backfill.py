"""The flow that loads or redoes a selection, and the sub-flows that it works in."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from prefect import Flow, State, flow, runtime
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.deployments import run_deployment
from prefect.exceptions import ObjectNotFound
from prefect.flow_engine import run_flow
from prefect.states import Completed, Failed, Pending

from chartlake.errors import ChartlakeError, without_details
from chartlake.flows.pipeline import Pipeline
from chartlake.flows.running import in_place_of, run_in_flow
from chartlake.runs.parts import load_part, save_part
from chartlake.runs.request import Request, place_of
from chartlake.runs.runners import ThreadRunner
from chartlake.runs.summary import Summary
from chartlake.settings.loading import load_settings
from chartlake.storage import open_store
from chartlake.tasks.discover.periods import parse_duration
from chartlake.tasks.discover.selection import Selection, backfill_selection
from chartlake.tasks.landing.jobs import DocumentJob


@flow(name="chartlake-backfill", persist_result=True, result_serializer="json", log_prints=False)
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
    clinical_since: str | None = None,
    clinical_until: str | None = None,
    doubtful: bool = False,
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
        clinical_since: Only documents whose clinical date is this or later.
        clinical_until: Only documents whose clinical date is this or earlier.
        doubtful: Only documents with a doubtful scanned page. It is read again if an older release read it.
    """

    def prepare() -> Pipeline:
        settings = load_settings(config, **options or {})
        request = Request(
            source=place_of("source", source, settings),
            lake=place_of("lake", lake, settings),
            settings=settings,
            selection=backfill_selection(
                since, until, prefix, failed, outdated, clinical_since, clinical_until, doubtful
            ),
            max_seconds=parse_duration(max_duration),
        )
        return Pipeline(request)

    shared = {"source": source, "lake": lake, "config": config, "options": options}
    return run_in_flow(prepare, lambda pipeline: run_in_parts(pipeline, shared))


@flow(name="chartlake-backfill-part", persist_result=True, result_serializer="json", log_prints=False)
def backfill_part(
    part: str,
    source: str | None = None,
    lake: str | None = None,
    config: str | None = None,
    options: dict[str, Any] | None = None,
) -> State[Any]:
    """Runs one part of a backfill again. It redoes the part's documents that did not land whole.

    Args:
        part: The backfill's run id, a slash and the part's number.
        source: The backfill's source.
        lake: The backfill's lake.
        config: The absolute path of a settings file on the worker.
        options: Settings by name. Prefect stores them, so give secrets to the worker instead.
    """

    def prepare() -> Pipeline:
        settings = load_settings(config, **options or {})
        places = place_of("source", source, settings), place_of("lake", lake, settings)
        selection = Selection(backfill=True, document_ids=load_part(open_store(places[1], settings), part))
        return Pipeline(Request(source=places[0], lake=places[1], settings=settings, selection=selection))

    return run_in_flow(prepare)


def run_in_parts(pipeline: Pipeline, parameters: dict[str, Any] | None = None) -> Summary:
    """Runs each part as a sub-flow with these parameters, and deletes the older ones that went well."""
    settings, writer = pipeline.request.settings, pipeline.writer
    numbers = itertools.count(1)
    went_well: deque[UUID] = deque()

    def run_part(jobs: Iterable[DocumentJob], work: Callable[[], int]) -> None:
        ids = [job.document_id for job in jobs]
        faults: list[Exception] = []

        def body() -> State[Any]:
            try:
                troubled = work()
            except Exception as error:
                faults.append(error)
                return Failed(message=str(without_details(error)))
            message = f"Documents: {len(ids)}, of which {troubled} did not land whole."
            return Completed(name="NeedsAttention" if troubled else "Completed", message=message)

        save_part(writer.store, writer.run_id, number := next(numbers), ids)
        state = _run_sub_flow(
            in_place_of(backfill_part, body), {"part": f"{writer.run_id}/{number}", **(parameters or {})}
        )
        if faults:
            raise faults[0]
        if not state.is_completed():
            raise ChartlakeError("Prefect ended a part of the backfill early. Look at its UI, then run it again.")
        if state.name == "Completed" and state.state_details.flow_run_id:
            went_well.append(state.state_details.flow_run_id)
        while len(went_well) > settings.backfill_parts_kept:
            with get_client(sync_client=True) as client, suppress(ObjectNotFound):
                client.delete_flow_run(went_well.popleft())

    return pipeline.run(ThreadRunner(), run_part)


def _run_sub_flow(part: Flow[..., State[Any]], parameters: dict[str, Any]) -> State[Any]:
    """Prefect's UI retries only the runs of a deployment. So if there is one, this process runs a run of it."""
    if flow_run := _run_of_deployment(f"{part.name}/{runtime.deployment.name}", parameters):
        state: Any = run_flow(part, flow_run=flow_run, parameters=parameters, return_type="state")
    else:
        state = part(**parameters, return_state=True)
    assert isinstance(state, State)
    return state


def _run_of_deployment(name: str, parameters: dict[str, Any]) -> FlowRun | None:
    if runtime.deployment.name:
        with suppress(ObjectNotFound), get_client(sync_client=True) as client:
            # Scheduled for later and then taken, so that no worker gets to it first.
            later = datetime.now(UTC) + timedelta(days=1)
            flow_run: Any = run_deployment(name, parameters=parameters, scheduled_time=later, timeout=0)
            client.set_flow_run_state(flow_run.id, Pending(), force=True)
            return client.read_flow_run(flow_run.id)
    return None
