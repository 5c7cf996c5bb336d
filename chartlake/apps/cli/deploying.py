"""The command that sets a Prefect server up."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from chartlake.apps.cli.options import Config
from chartlake.errors import ChartlakeError, SettingsError

if TYPE_CHECKING:
    from prefect.client.orchestration import SyncPrefectClient
    from prefect.client.schemas.objects import DeploymentSchedule

    from chartlake.apps.deploying.deployments import Deployed

_UNITS = {"day": 86400, "hour": 3600, "minute": 60}


def deploy(
    source: Annotated[
        str | None,
        Argument(metavar="[SOURCE]", help="s3://bucket/prefix or a folder. By default, the workers' setting."),
    ] = None,
    lake: Annotated[
        str | None, Argument(metavar="[LAKE]", help="s3://bucket/prefix or a folder. By default, the workers' setting.")
    ] = None,
    cron: Annotated[
        str | None, Option(metavar="TEXT", help='When to ingest, such as "0 2 * * *". Else hourly.')
    ] = None,
    interval: Annotated[str | None, Option(metavar="TIME", help="Ingest this often instead, such as 15m.")] = None,
    timezone: Annotated[str | None, Option(metavar="NAME", help="For every schedule. By default, UTC.")] = None,
    gpu: Annotated[
        bool | None, Option("--gpu/--cpu", help="The pool that ingests on schedule. At first, CPU.", show_default=False)
    ] = None,
    delete: Annotated[bool, Option("--delete", help="Scheduled runs also remove what left the source.")] = False,
    config: Config = None,
) -> None:
    """Ingest on a schedule: create or update the pools, deployments and automations on the Prefect server."""
    from chartlake.apps.deploying.choices import Choices, chosen_schedule, known_timezone, stored_parameters
    from chartlake.settings.loading import CONFIG_VARIABLE, load_settings

    settings = load_settings(config)
    zone = known_timezone(timezone)
    choices = Choices(
        ingest_schedule=chosen_schedule(cron, interval, zone or "UTC"),
        parameters=stored_parameters(source, lake, delete, config or os.environ.get(CONFIG_VARIABLE), settings),
        timezone=zone,
        on_gpu=gpu,
    )
    with _server() as client:
        from chartlake.apps.deploying.automations import apply_automations
        from chartlake.apps.deploying.deployments import apply_deployments

        deployments = list(apply_deployments(client, choices))
        for each in deployments:
            timing = ", ".join(map(_in_words, each.stored.schedules)) or "on demand"
            print(f"Deployment {each.name}: {each.change}. Pool {each.stored.work_pool_name}, {timing}.")
        for name, change in apply_automations(client, settings.failure_webhook):
            print(f"Automation {name}: {change}.")
    if not settings.failure_webhook:
        print("No one is told of a crashed run, as failure_webhook is not set.")
    places_are_known = source or (config and settings.source and settings.lake)
    _print_worker_commands(deployments, "" if places_are_known else "CHARTLAKE_SOURCE, CHARTLAKE_LAKE, ")


@contextmanager
def _server() -> Iterator["SyncPrefectClient"]:
    import httpx
    from prefect.client.orchestration import get_client
    from prefect.settings import get_current_settings

    from chartlake.apps.prefect_server import require_server

    if not get_current_settings().api.url:
        raise SettingsError(
            "No Prefect server is set. Run `prefect server start`, then set PREFECT_API_URL=http://127.0.0.1:4200/api."
        )
    try:
        require_server()
    except ChartlakeError as error:
        # Its own advice, to run without a server, is no use here.
        cause = str(error).partition(". ")[0]
        raise ChartlakeError(
            f"{cause}. Start it, or check PREFECT_API_URL (it ends in /api) and PREFECT_API_AUTH_STRING."
        ) from None
    try:
        with get_client(sync_client=True) as client:
            yield client
    except httpx.HTTPError as error:
        answer = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
        raise ChartlakeError(
            f"The Prefect server failed or refused a request ({answer}). Look at its log, then deploy again."
        ) from None


def _in_words(stored: "DeploymentSchedule") -> str:
    from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule

    timing = stored.schedule
    if not stored.active:
        return "schedule off"
    if isinstance(timing, CronSchedule):
        return f'at "{timing.cron}" {timing.timezone or "UTC"}'
    return f"every {_with_unit(timing.interval)}" if isinstance(timing, IntervalSchedule) else "by its own rule"


def _with_unit(interval: timedelta) -> str:
    seconds = interval.total_seconds()
    unit, size = next((each for each in _UNITS.items() if seconds % each[1] == 0), ("second", 1))
    return unit if seconds == size else f"{seconds / size:.10g} {unit}s"


def _print_worker_commands(deployments: list["Deployed"], places: str) -> None:
    pools = {each.stored.work_pool_name for each in deployments if any(s.active for s in each.stored.schedules)}
    print(f"\nStart a worker where chartlake is installed, with {places}PREFECT_API_URL and any S3 keys set:")
    for pool in sorted(filter(None, pools or {deployments[0].stored.work_pool_name})):
        print(f"  DO_NOT_TRACK=1 prefect worker start --type process --pool {pool}")
