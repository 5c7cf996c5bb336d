"""ppocr on torch against ONNX Runtime, and the CPU time that a page takes outside the models.

    python -m benchmarks.ppocr_on_torch PAGES/medical [--device cuda]

Each page that needs OCR is read by both, and its rows are extracted, second readings included. Times are CPU
seconds on one thread, after everything has loaded.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import torch

from benchmarks.readings import documents_in
from chartlake.models.ppocr.engine import PPOCREngine
from chartlake.models.ppocr.runtime import OnnxNetworks
from chartlake.models.ppocr.weights import find_weights
from chartlake.models.registry import load_networks
from chartlake.records.page import Method
from chartlake.settings import Settings
from chartlake.tasks.extraction.requests import standalone_document
from chartlake.tasks.extraction.stages import Extraction
from chartlake.tasks.pages.reading.reader import PageReader
from chartlake.tasks.quality.measures import Share, character_errors
from chartlake.tasks.structure import build_structure
from samples import make_records


class TimedPipeline:
    """Reads and extracts first pages. It stands between the engine and the models, to time them."""

    def __init__(self, networks, settings: Settings, extraction: Extraction) -> None:
        self._networks, self._extraction = networks, extraction
        self._reader = PageReader(settings, load=partial(PPOCREngine, networks=self))
        self._reader.warm_up()
        self.in_models = self.in_all = 0.0

    def detect(self, tile):
        return self._timed(lambda: self._networks.detect(tile))

    def recognise(self, lines):
        return self._timed(lambda: list(self._networks.recognise(lines)))

    def text_of(self, path: Path) -> str | None:
        """None for a page with a text layer, which is not timed."""
        started, in_models = time.process_time(), self.in_models
        (reading,) = self._reader.read_pages([(path, 1)])
        again = partial(self._reader.read_crops, path, reading)
        self._extraction.rows("0" * 32, standalone_document(path.name, "", "", ""), [reading], again)
        if reading.method is not Method.OCR:
            self.in_models = in_models
            return None
        self.in_all += time.process_time() - started
        return build_structure([reading]).page_texts[1]

    def _timed(self, run):
        started = time.process_time()
        result = run()
        self.in_models += time.process_time() - started
        return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    torch.set_num_threads(1)
    settings = Settings(device="cpu", ppocr_int8=False)
    extraction = Extraction(settings)
    on_torch = TimedPipeline(load_networks(Settings(device=options.device)), settings, extraction)
    on_onnx = TimedPipeline(OnnxNetworks(find_weights(None), settings), settings, extraction)
    by_default = TimedPipeline(OnnxNetworks(find_weights(None), Settings(device="cpu")), settings, extraction)
    with tempfile.TemporaryDirectory() as folder:
        # Patterns and the ICD-10 index load when they are first needed.
        for record in make_records(4, doc_types=["discharge_summary", "lab_report"]):
            on_onnx.text_of(record.save(Path(folder, f"{record.name}.pdf")))
    on_onnx.in_models = 0
    pages, differing, rounded = 0, Share(), Share()
    for path in documents_in(options.folder):
        if (found := on_torch.text_of(path)) is not None:
            errors = character_errors(expected := on_onnx.text_of(path), found)
            rounded += character_errors(expected, by_default.text_of(path))
            pages, differing = pages + 1, differing + errors
            print(f"{path.name:26} {errors.count:3} of {errors.total:5} characters differ", flush=True)
    print(f"{1 - differing.rate:.3%} of {differing.total:,} characters on {pages} pages are the same")
    outside = (on_torch.in_all - on_torch.in_models) / pages
    print(f"CPU seconds a page: {outside:.2f} outside the models")
    print(f"In the models: {on_onnx.in_models / pages:.2f} on ONNX Runtime, {on_torch.in_models / pages:.2f} on torch")
    print(
        f"With int8, if this processor has it: {by_default.in_models / pages:.2f}; {rounded} of the characters differ"
    )


if __name__ == "__main__":
    main()
