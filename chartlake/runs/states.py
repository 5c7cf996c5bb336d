"""Shows how a run went in Prefect. All that passes here ends up in its database, so it is ids, counts and codes."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any
from uuid import UUID

from prefect import State, get_run_logger
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import ArtifactFilter, ArtifactFilterFlowRunId, ArtifactFilterKey
from prefect.client.schemas.objects import FlowRun
from prefect.states import Completed, Failed

from chartlake.errors import ChartlakeError, describe_fault
from chartlake.logs import PACKAGE_LOGGER
from chartlake.records.ledger import Outcome
from chartlake.runs.summary import Summary

_SUMMARY_KEY = "chartlake-run-summary"
_STATE_NAMES = {Outcome.NEEDS_ATTENTION: "NeedsAttention", Outcome.STOPPED: "OutOfTime"}


def run_summary(flow_run: FlowRun | UUID | str) -> dict[str, Any]:
    """What `--json` would print for a finished ingest or backfill, read from the Prefect server."""
    run_id = flow_run.id if isinstance(flow_run, FlowRun) else UUID(str(flow_run))
    wanted = ArtifactFilter(
        key=ArtifactFilterKey(any_=[_SUMMARY_KEY]), flow_run_id=ArtifactFilterFlowRunId(any_=[run_id])
    )
    with get_client(sync_client=True) as client:
        found = client.read_artifacts(artifact_filter=wanted)
    if not found:
        raise ChartlakeError("This flow run has no summary. It has not ended, or its state says why it could not run.")
    # A run that was retried has several.
    rows = json.loads(str(max(found, key=lambda artifact: str(artifact.created)).data))
    return {row["name"]: json.loads(row["value"]) for row in rows}


def show_ending(ending: Summary | ChartlakeError) -> State[Any]:
    """Logs the summary and attaches it to the flow run. Returns the run's final state."""
    if isinstance(ending, ChartlakeError):
        get_run_logger().error(str(ending))
        return Failed(message=str(ending))
    get_run_logger().info(ending.as_text())
    rows = [{"name": name, "value": json.dumps(value, ensure_ascii=False)} for name, value in ending.as_json().items()]
    _attach(lambda: create_table_artifact(rows, key=_SUMMARY_KEY, description="Run summary"))
    if ending.report:
        show_report("chartlake-run-report", ending.report.markdown)
    if ending.failure:
        return Failed(name="Failed" if ending.problem else "Held", message=ending.failure)
    name = _STATE_NAMES.get(ending.run.outcome, "Completed")
    return Completed(name=name, message=ending.headline(), data=ending.as_json())


def show_report(key: str, markdown: str) -> None:
    _attach(lambda: create_markdown_artifact(markdown, key=key, description="Quality summary · 质量摘要"))


@contextmanager
def logs_in_prefect() -> Iterator[None]:
    """Repeats chartlake's log lines, the workers' included, in the log of the current flow run."""
    handler, level, propagates = _RunLogHandler(), PACKAGE_LOGGER.level, PACKAGE_LOGGER.propagate
    PACKAGE_LOGGER.addHandler(handler)
    PACKAGE_LOGGER.setLevel(min(PACKAGE_LOGGER.getEffectiveLevel(), logging.INFO))
    # The run's logger prints them too.
    PACKAGE_LOGGER.propagate = False
    try:
        yield
    finally:
        PACKAGE_LOGGER.removeHandler(handler)
        PACKAGE_LOGGER.setLevel(level)
        PACKAGE_LOGGER.propagate = propagates


class _RunLogHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._run_logger = get_run_logger()
        # Lines come from the pool's threads, which lack the settings that name the server.
        self._context = copy_context()

    def emit(self, record: logging.LogRecord) -> None:
        # Prefect's own level would drop the lines that `verbose` asks for.
        self._context.copy().run(self._run_logger.log, max(record.levelno, logging.INFO), "%s", record.getMessage())


def _attach(create: Callable[[], object]) -> None:
    """The lake has it already, so a server that refuses an artifact does not fail the run."""
    try:
        create()
    except Exception as error:
        get_run_logger().warning("Prefect did not take the summary: %s", describe_fault(error))
