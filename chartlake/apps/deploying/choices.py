"""Validates an operator's deployment options, which add to prefect.yaml, before the server is touched."""

import logging
import mimetypes
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule

from chartlake.errors import ChartlakeError, SettingsError
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tasks.discover.periods import parse_duration
from chartlake.tasks.discover.source import Source

logger = logging.getLogger(__name__)

_LONGEST_INTERVAL = timedelta(days=366)


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The options that an operator gives for the deployments."""

    parameters: dict[str, Any]
    """Flow parameters. Each is passed to every flow that takes it."""
    ingest_schedule: CronSchedule | IntervalSchedule | None
    timezone: str | None
    on_gpu: bool | None
    """Whether the ingest schedule runs on the GPU pool or the CPU pool. None leaves both as they are."""


def stored_parameters(
    source: str | None, lake: str | None, delete: bool, config: str | Path | None, settings: Settings
) -> dict[str, Any]:
    """Returns the flow parameters to store. Paths become absolute, because a run starts in a temporary folder."""
    parameters: dict[str, Any] = {"delete": True} if delete else {}
    if config:
        parameters["config"] = str(Path(config).expanduser().absolute())
    if source is None:
        return parameters
    if lake is None:
        raise SettingsError("Give both SOURCE and LAKE, or neither if the workers have them as settings.")
    inbox, store = Source(source, settings), open_store(lake, settings)
    inbox.check_apart_from(store)
    if _is_one_file(inbox):
        raise SettingsError(
            "SOURCE is one file. Prefect would store its name, which may be a patient's. Give its folder or prefix."
        )
    return parameters | {"source": inbox.uri, "lake": store.uri}


def known_timezone(name: str | None) -> str | None:
    if name is None:
        return None
    if zone := {zone.lower(): zone for zone in available_timezones()}.get(name.strip().lower()):
        return zone
    raise SettingsError(f"{name!r} is no time zone. Give its IANA name, such as Asia/Shanghai.")


def chosen_schedule(cron: str | None, interval: str | None, timezone: str) -> CronSchedule | IntervalSchedule | None:
    if cron is not None and interval is not None:
        raise SettingsError("Give --cron or --interval, not both.")
    if cron is not None:
        try:
            return CronSchedule(cron=" ".join(cron.split()), timezone=timezone)
        except ValueError:
            raise SettingsError(f'{cron!r} is no cron schedule. Write five fields, such as "0 2 * * *".') from None
    if interval is None:
        return None
    seconds = parse_duration(interval) or 0
    if not 1 <= seconds <= _LONGEST_INTERVAL.total_seconds():
        raise SettingsError("--interval must lie between a second and a year. Write 15m or 6h.")
    # Counted from a fixed midnight, so that deploying again does not shift the runs.
    midnight = datetime(2025, 1, 1, tzinfo=ZoneInfo(timezone))
    return IntervalSchedule(interval=timedelta(seconds=seconds), anchor_date=midnight, timezone=timezone)


def _is_one_file(source: Source) -> bool:
    key = source.key_of(source.uri)
    try:
        source.check()
        first = next(source.objects(), None)
    except ChartlakeError as error:
        # Only the workers need to reach the source. Where this machine cannot, the name has to tell.
        kind = mimetypes.guess_type(f"/{key}", strict=False)[0] or ""
        if kind == "application/pdf" or kind.startswith("image/"):
            return True
        logger.warning("Warning: runs will fail unless the workers can read SOURCE. From here: %s", error)
        return False
    return first is not None and first.key == key
