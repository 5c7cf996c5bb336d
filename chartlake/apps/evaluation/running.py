"""Runs the whole pipeline, gate included, over labelled documents in a scratch lake, and scores what lands."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from chartlake.apps.evaluation.findings import read_findings
from chartlake.apps.evaluation.labels import Labelled
from chartlake.apps.evaluation.meter import Meter
from chartlake.apps.evaluation.results import EngineResult, gather
from chartlake.flows.pipeline import Pipeline
from chartlake.runs.request import Request
from chartlake.scratch import scratch_folder
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tasks.pages.reading.fingerprint import engine_fingerprint, with_served_engine

# A cluster cannot reach the scratch lake, and the rest changes no score.
_LEFT_OUT = {
    "dask_scheduler": None,
    "embeddings": False,
    "redacted_pdfs": False,
    "metrics_gateway": None,
    "metrics_folder": None,
}


def evaluate_engine(
    documents: Sequence[Labelled], settings: Settings, on_progress: Callable[[int, int], None] = lambda *_: None
) -> EngineResult:
    settings = with_served_engine(settings.model_copy(update=_LEFT_OUT))
    meter = Meter()
    with scratch_folder(settings.scratch_folder) as scratch:
        source, lake = scratch / "source", str(scratch / "lake")
        source.mkdir()
        for number, document in enumerate(documents):
            (source / str(number)).symlink_to(document.path.absolute())
        pipeline = Pipeline(Request(source=str(source), lake=lake, settings=settings))
        pipeline.on_progress = partial(_note_progress, meter, on_progress)
        with meter.running():
            pages = pipeline.run().run.pages_read
        found = {int(Path(each.source_uri).name): each for each in read_findings(open_store(lake)).values()}
    pairs = [(document, found[number]) for number, document in enumerate(documents)]
    return gather(settings.engine, engine_fingerprint(settings), pairs, meter, pages, settings.worker_count)


def _note_progress(meter: Meter, on_progress: Callable[[int, int], None], done: int, expected: int) -> None:
    meter.note_pages(done)
    on_progress(done, expected)
