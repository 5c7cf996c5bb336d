from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import Any

from prefect import State, flow
from prefect.client.orchestration import get_client
from prefect.client.schemas import filters
from prefect.client.schemas.objects import TERMINAL_STATES
from prefect.exceptions import ObjectNotFound
from prefect.states import Completed, Failed

from chartlake.errors import without_details
from chartlake.runs.request import place_of
from chartlake.runs.webhook import notify_failure
from chartlake.settings.loading import load_settings
from chartlake.storage import open_store
from chartlake.tasks.landing.retention import apply_retention
from chartlake.tasks.landing.writer import LakeWriter


@flow(name="chartlake-retention", persist_result=False, log_prints=False)
def retention(lake: str | None = None, config: str | None = None, options: dict[str, Any] | None = None) -> State[Any]:
    """Removes old reports, checkpoints that nothing refers to, and old runs from Prefect's database.

    Args:
        lake: The lake to tidy.
        config: The absolute path of a settings file on the worker.
        options: Settings by name.
    """
    settings = None
    try:
        settings = load_settings(config, **options or {})
        removed = apply_retention(LakeWriter(open_store(place_of("lake", lake, settings), settings)), settings)
        pruned = _prune_prefect_runs(datetime.now(UTC) - timedelta(days=settings.prefect_history_days))
    except Exception as error:
        message = str(without_details(error))
        notify_failure(settings, message)
        return Failed(message=message)
    return Completed(
        message=f"{removed} Prefect runs removed: {pruned}.", data=asdict(removed) | {"prefect_runs": pruned}
    )


def _prune_prefect_runs(before: datetime) -> int:
    ours = filters.FlowFilter(name=filters.FlowFilterName(like_="chartlake-"))
    old = filters.FlowRunFilter(
        state=filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=list(TERMINAL_STATES))),
        expected_start_time=filters.FlowRunFilterExpectedStartTime(before_=before),
    )
    pruned = 0
    with get_client(sync_client=True) as client:
        while runs := client.read_flow_runs(flow_filter=ours, flow_run_filter=old, limit=100):
            # Prefect keeps the artifacts of a deleted run.
            theirs = filters.ArtifactFilter(flow_run_id=filters.ArtifactFilterFlowRunId(any_=[run.id for run in runs]))
            for artifact in client.read_artifacts(artifact_filter=theirs):
                with suppress(ObjectNotFound):
                    client.delete_artifact(artifact.id)
            for run in runs:
                with suppress(ObjectNotFound):
                    client.delete_flow_run(run.id)
            pruned += len(runs)
    return pruned
