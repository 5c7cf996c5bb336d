"""The commands that run a flow."""

import json
import sys
from dataclasses import asdict
from datetime import timedelta
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from chartlake.apps.cli.options import AsJson, Config, Engine, IcdEdition, IcdTable, LakeUri, SourceUri, Workers
from chartlake.errors import ChartlakeError, ExitCode

if TYPE_CHECKING:
    from chartlake.runs.request import Request
    from chartlake.runs.summary import Summary


def ingest(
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
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Land what is new or changed in SOURCE."""
    from chartlake.runs.request import Request
    from chartlake.settings.loading import load_settings

    settings = load_settings(config, engine=engine, workers=workers, icd_table=icd_table, icd_edition=icd_edition)
    request = Request(source=source, lake=lake, settings=settings, delete=delete, allow_mass_delete=allow_mass_delete)
    _report(_run_flow("chartlake.flows.ingest:ingest", request), as_json)


def backfill(
    source: SourceUri,
    lake: LakeUri,
    since: Annotated[str | None, Option(metavar="DATE", help="Only objects modified on or after this.")] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="Only objects modified up to and on this date.")] = None,
    prefix: Annotated[str | None, Option(metavar="TEXT", help="Only keys that start with this, within SOURCE.")] = None,
    failed: Annotated[bool, Option("--failed", help="Only failed, partial, held or quarantined documents.")] = False,
    outdated: Annotated[bool, Option("--outdated", help="Only documents made with other rules or settings.")] = False,
    max_duration: Annotated[str | None, Option(metavar="TIME", help="Stop after this long, such as 8h.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Estimate documents, pages and time; change nothing.")] = False,
    engine: Engine = None,
    workers: Workers = None,
    icd_table: IcdTable = None,
    icd_edition: IcdEdition = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Load or redo a selection of SOURCE. Run it again to resume."""
    from chartlake.runs.request import Request
    from chartlake.settings.loading import load_settings
    from chartlake.tasks.discover.periods import parse_duration
    from chartlake.tasks.discover.selection import backfill_selection

    request = Request(
        source=source,
        lake=lake,
        settings=load_settings(config, engine=engine, workers=workers, icd_table=icd_table, icd_edition=icd_edition),
        selection=backfill_selection(since, until, prefix, failed, outdated),
        max_seconds=parse_duration(max_duration),
    )
    if dry_run:
        _print_estimate(request, as_json)
    else:
        _report(_run_flow("chartlake.flows.backfill:backfill", request), as_json)


def _print_estimate(request: "Request", as_json: bool) -> None:
    from chartlake.apps.dry_run import dry_run

    cost = dry_run(request)
    text = (
        f"Documents to take up: {cost.documents}. Pages: about {cost.pages}, {cost.pages_to_read} of them "
        f"without a checkpoint. Estimated time: {timedelta(seconds=cost.seconds)}. Nothing was changed."
    )
    print(json.dumps(asdict(cost)) if as_json else text)


def _run_flow(flow: str, request: "Request") -> "Summary":
    from chartlake.apps.cli.progress import show_progress
    from chartlake.apps.prefect_server import connected, temporary_server
    from chartlake.runs.webhook import notify_failure

    has_started = False
    try:
        request.open_places()
        # The server starts while the stages are imported.
        with temporary_server(request.settings.scratch_folder) as url, show_progress() as on_progress:
            from chartlake.flows.pipeline import Pipeline

            pipeline = Pipeline(request)
            pipeline.on_progress = on_progress
            from chartlake.flows.watching import Handover, handover

            handed = Handover(pipeline)
            handover.set(handed)
            with connected(url) as is_users_server:
                has_started, handed.keeps_history = True, is_users_server
                resolve_name(flow)(return_state=True)
    except ChartlakeError as error:
        if not has_started:
            notify_failure(request.settings, str(error))
        raise
    except KeyboardInterrupt:
        print("Stopped. Finished pages are kept; run the same command again to go on.", file=sys.stderr)
        raise Exit(ExitCode.INTERRUPTED) from None
    if handed.ending is None or isinstance(handed.ending, ChartlakeError):
        raise handed.ending or ChartlakeError(
            "Prefect ended the run early. Look at its UI, then run the command again."
        )
    return handed.ending


def _report(summary: "Summary", as_json: bool) -> None:
    print(summary.as_text(), file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print(json.dumps(summary.as_json()))
    if summary.problem:
        print(f"Error: {summary.problem}", file=sys.stderr)
    raise Exit(summary.exit_code)
