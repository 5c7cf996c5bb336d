from chartlake.flows.pipeline import Pipeline
from chartlake.runs.request import Request
from chartlake.settings import Settings
from chartlake.tasks.discover.selection import Selection


def request_for(source, lake, delete=False, allow_mass_delete=False, selection=None, max_seconds=None, **settings):
    return Request(
        source=str(source),
        lake=str(lake),
        settings=Settings(**{"workers": 1, **settings}),
        selection=selection or Selection(),
        delete=delete,
        allow_mass_delete=allow_mass_delete,
        max_seconds=max_seconds,
    )


def run_pipeline(source, lake, **options):
    return Pipeline(request_for(source, lake, **options)).run()
