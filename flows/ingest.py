"""The flow that lands what is new or changed."""

from typing import Any

from prefect import State, flow

from chartlake.flows.pipeline import Pipeline
from chartlake.flows.running import run_in_flow
from chartlake.runs.request import Request, place_of
from chartlake.settings.loading import load_settings


@flow(name="chartlake-ingest", persist_result=True, result_serializer="json", log_prints=False)
def ingest(
    source: str | None = None,
    lake: str | None = None,
    delete: bool = False,
    allow_mass_delete: bool = False,
    config: str | None = None,
    options: dict[str, Any] | None = None,
) -> State[Any]:
    """Lands what is new or changed in the source.

    Args:
        source: A bucket prefix or a folder. Prefect stores it, so do not name a single patient's file.
        lake: Where the tables go.
        delete: Also remove the documents that left the source.
        allow_mass_delete: Delete even if most or all of the source has gone.
        config: The absolute path of a settings file on the worker.
        options: Settings by name. Prefect stores them, so give secrets to the worker instead.
    """

    def prepare() -> Pipeline:
        settings = load_settings(config, **options or {})
        request = Request(
            source=place_of("source", source, settings),
            lake=place_of("lake", lake, settings),
            settings=settings,
            delete=delete,
            allow_mass_delete=allow_mass_delete,
        )
        return Pipeline(request)

    return run_in_flow(prepare)
