"""Measures the ranges for int8 on generated scans, and writes them over those that ship.

python -m benchmarks.int8_ranges [--records 16]
"""

import argparse
import tempfile
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

from chartlake.models.onnx_sessions import cpu_session
from chartlake.models.ppocr.engine import PPOCREngine
from chartlake.models.ppocr.networks import FULL_HEIGHT, LOW_HEIGHT
from chartlake.models.ppocr.quantising import RANGES, measured_tensors
from chartlake.models.ppocr.rewriting import rewritten_detector, rewritten_recogniser
from chartlake.models.ppocr.runtime import OnnxNetworks, as_input
from chartlake.models.ppocr.weights import find_weights
from chartlake.settings import Settings
from chartlake.tasks.pages.reading.reader import PageReader
from samples import POOR_KINDS, make_records


class MeasuringNetworks(OnnxNetworks):
    def __init__(self, settings):
        weights = find_weights(None)
        super().__init__(weights, settings)
        models = {rows: rewritten_recogniser(weights.recogniser, rows) for rows in (LOW_HEIGHT, FULL_HEIGHT)}
        models["detector"] = rewritten_detector(weights.detector)
        self._probes = {kind: _probe(model) for kind, model in models.items()}
        self.seen = defaultdict(list)

    def detect(self, tile):
        self._measure("detector", self._probes["detector"], tile)
        return super().detect(tile)

    def recognise(self, lines):
        for line in lines[::3]:
            self._measure("recogniser", self._probes[len(line)], line)
        return super().recognise(lines)

    def _measure(self, model, probe, image):
        session, names = probe
        for index, tensor in enumerate(session.run(names, {"x": as_input(image[None])})):
            axes = (0, 2, 3) if tensor.ndim == 4 else (0, 1)
            self.seen[f"{model} {index}"].append((abs(tensor).max(axis=axes), tensor.mean(axis=axes)))


def _probe(model):
    names = measured_tensors(model)
    model.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names)
    return cpu_session(model.SerializeToString()), names


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=16)
    count = parser.parse_args().records
    settings = Settings(device="cpu", ppocr_int8=False)
    networks = MeasuringNetworks(settings)
    reader = PageReader(settings, load=lambda _: PPOCREngine(settings, networks))
    qualities = cycle(("clean", "ordinary", *POOR_KINDS, "ordinary"))
    with tempfile.TemporaryDirectory() as folder:
        for record, quality in zip(make_records(count, seed=64000), qualities, strict=False):
            record.save(path := Path(folder, f"{record.name}.pdf"), quality)
            reader.read_pages([(path, 1)])
    ranges = {key: (np.max(seen, axis=0)[0], np.mean(seen, axis=0)[1]) for key, seen in networks.seen.items()}
    np.savez_compressed(RANGES, **{key: np.array(pair, np.float16) for key, pair in ranges.items()})


if __name__ == "__main__":
    main()
