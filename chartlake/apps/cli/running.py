"""The commands that run a flow."""

import json
import sys
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Context, Exit, Option

from chartlake.apps.cli.options import (
    AsJson,
    Config,
    Engine,
    IcdEdition,
    IcdTable,
    LakeUri,
    Manifest,
    PatientLinks,
    PatientPattern,
    SourceUri,
    Verbose,
    Workers,
)
from chartlake.errors import ChartlakeError, ExitCode, without_details
from chartlake.processes import end_soon_after_a_signal

if TYPE_CHECKING:
    from chartlake.flows.pipeline import Pipeline
    from chartlake.runs.request import Request
    from chartlake.runs.summary import Summary
    from chartlake.settings import Settings

_SECONDS_TO_STOP = 20
_SETTING_FLAGS = ("engine", "workers", "icd_table", "icd_edition", "patient_pattern", "manifest", "patient_links")


def ingest(
    context: Context,
    source: SourceUri,
    lake: LakeUri,
    delete: Annotated[bool, Option("--delete", help="Also remove the documents that left the source.")] = False,
    allow_mass_delete: Annotated[
        bool, Option("--allow-mass-delete", help="With --delete: go ahead even if most or all of the source has gone.")
    ] = False,
    engine: Engine = None,
    workers: Workers = None,
    icd_table: IcdTable = None,
    icd_edition: IcdEdition = None,
    patient_pattern: PatientPattern = None,
    manifest: Manifest = None,
    patient_links: PatientLinks = None,
    config: Config = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Read what is new or changed in SOURCE into the tables of LAKE."""
    from chartlake.runs.request import Request

    settings = _settings(context)
    request = Request(source=source, lake=lake, settings=settings, delete=delete, allow_mass_delete=allow_mass_delete)
    _report(_run(request), as_json)


def backfill(
    context: Context,
    source: SourceUri,
    lake: LakeUri,
    since: Annotated[str | None, Option(metavar="DATE", help="Only objects modified on or after this.")] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="Only objects modified up to and on this date.")] = None,
    clinical_since: Annotated[str | None, Option(metavar="DATE", help="Only clinical dates from this one on.")] = None,
    clinical_until: Annotated[str | None, Option(metavar="DATE", help="Only clinical dates up to this one.")] = None,
    prefix: Annotated[str | None, Option(metavar="TEXT", help="Only keys that start with this, within SOURCE.")] = None,
    failed: Annotated[bool, Option("--failed", help="Only failed, partial, held or quarantined documents.")] = False,
    outdated: Annotated[bool, Option("--outdated", help="Only documents made with other rules or settings.")] = False,
    doubtful: Annotated[bool, Option("--doubtful", help="Read again the scans that an older release doubted.")] = False,
    max_duration: Annotated[str | None, Option(metavar="TIME", help="Stop after this long, such as 8h.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Estimate documents, pages and time; change nothing.")] = False,
    engine: Engine = None,
    workers: Workers = None,
    icd_table: IcdTable = None,
    icd_edition: IcdEdition = None,
    patient_pattern: PatientPattern = None,
    manifest: Manifest = None,
    patient_links: PatientLinks = None,
    config: Config = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Load or redo a selection of SOURCE. Run it again to resume."""
    from chartlake.runs.request import Request
    from chartlake.tasks.discover.periods import parse_duration
    from chartlake.tasks.discover.selection import backfill_selection

    request = Request(
        source=source,
        lake=lake,
        settings=_settings(context),
        selection=backfill_selection(since, until, prefix, failed, outdated, clinical_since, clinical_until, doubtful),
        max_seconds=parse_duration(max_duration),
    )
    if dry_run:
        _print_estimate(request, as_json)
    else:
        _report(_run(request), as_json)


def _settings(context: Context) -> "Settings":
    from chartlake.settings.loading import load_settings

    return load_settings(context.params["config"], **{name: context.params[name] for name in _SETTING_FLAGS})


def _print_estimate(request: "Request", as_json: bool) -> None:
    from chartlake.apps.dry_run import dry_run

    cost = dry_run(request)
    time = timedelta(seconds=cost.seconds) if cost.seconds >= 60 else "under a minute"
    changed = "Nothing was changed."
    if cost.finished_landing:
        changed = "Another run's last landing was finished. Nothing else was changed."
    text = (
        f"Documents to take up: {cost.documents}. Pages: about {cost.pages}, {cost.pages_to_read} of them "
        f"without a checkpoint. Estimated time: {time}. {changed}"
    )
    print(json.dumps(asdict(cost)) if as_json else text)


def _run(request: "Request") -> "Summary":
    from chartlake.apps.cli.progress import show_progress
    from chartlake.apps.prefect_server import has_server, require_server
    from chartlake.runs.webhook import notify_failure

    is_flow = False
    end_soon_after_a_signal(_SECONDS_TO_STOP)
    try:
        request.open_places()
        from chartlake.flows.pipeline import Pipeline

        pipeline = Pipeline(request)
        with show_progress() as pipeline.on_progress:
            if has_server():
                require_server()
                # From here on, the flow notifies the webhook.
                is_flow = True
                return _run_flow(pipeline)
            summary = pipeline.run()
    except Exception as error:
        if not is_flow:
            notify_failure(request.settings, str(without_details(error)))
        raise
    except KeyboardInterrupt:
        print("Stopped. Finished pages are kept; run the same command again to go on.", file=sys.stderr)
        raise Exit(ExitCode.INTERRUPTED) from None
    if summary.failure:
        notify_failure(request.settings, summary.failure)
    return summary


def _run_flow(pipeline: "Pipeline") -> "Summary":
    from chartlake.apps.prefect_server import reporting_quietly
    from chartlake.flows.backfill import backfill, run_in_parts
    from chartlake.flows.ingest import ingest
    from chartlake.flows.running import in_place_of, run_in_flow, run_whole

    endings: list[Summary | ChartlakeError] = []
    flow, run = (backfill, run_in_parts) if pipeline.request.selection.backfill else (ingest, run_whole)
    with reporting_quietly():
        # Prefect stores a flow's parameters, and a path may name a patient.
        in_place_of(flow, partial(run_in_flow, lambda: pipeline, run, endings.append))(return_state=True)
    if not endings:
        raise ChartlakeError("Prefect ended the run early. Look at its UI, then run it again.")
    if isinstance(endings[0], ChartlakeError):
        raise endings[0]
    return endings[0]


def _report(summary: "Summary", as_json: bool) -> None:
    print(summary.as_text(), file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print(json.dumps(summary.as_json()))
    if summary.problem:
        print(f"Error: {summary.problem}", file=sys.stderr)
    raise Exit(summary.exit_code)
