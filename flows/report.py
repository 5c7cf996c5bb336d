from datetime import UTC, datetime, timedelta
from typing import Any

from prefect import State, flow
from prefect.states import Completed, Failed

from chartlake.errors import without_details
from chartlake.lake.layout import require_lake
from chartlake.runs.request import place_of
from chartlake.runs.states import show_report
from chartlake.runs.webhook import notify_failure
from chartlake.settings.loading import load_settings
from chartlake.storage import open_store
from chartlake.tasks.discover.periods import parse_period
from chartlake.tasks.report.figures import period_figures
from chartlake.tasks.report.rendering import store_report
from chartlake.tasks.report.words import Messages


@flow(name="chartlake-report", persist_result=False, log_prints=False)
def report(
    lake: str | None = None,
    since: str | None = None,
    until: str | None = None,
    days: float = 7,
    config: str | None = None,
    options: dict[str, Any] | None = None,
) -> State[Any]:
    """Writes the quality report of a period to the lake.

    Args:
        lake: The lake to report on.
        since: From this date or time on.
        until: Up to the end of this date, or before this time. By default, now.
        days: The period's length, where `since` is not given.
        config: The absolute path of a settings file on the worker.
        options: Settings by name.
    """
    settings = None
    try:
        settings = load_settings(config, **options or {})
        store = open_store(place_of("lake", lake, settings), settings)
        require_lake(store)
        start, end = parse_period(since, until)
        end = end or datetime.now(UTC)
        start = start or end - timedelta(days=days)
        figures = period_figures(store, start, end, settings)
        name = "-".join(["period", *(f"{moment.astimezone(UTC):%Y%m%dT%H%MZ}" for moment in (start, end))])
        uri, markdown, _ = store_report(store, name, figures, settings.report_language)
        show_report("chartlake-period-report", markdown)
    except Exception as error:
        message = str(without_details(error))
        notify_failure(settings, message)
        return Failed(message=message)
    return Completed(message=f"{Messages('en').finding(figures['verdict'], 'says')} The report is {uri}", data=uri)
