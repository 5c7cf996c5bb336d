"""Writes a folder that times ppocr's models on a machine with only torch and numpy.

    python -m benchmarks.gpu_folder FOLDER
    python FOLDER                             on the machine with the GPU

It holds the weights, the lines of generated scans with ONNX Runtime's reading of each, and the code.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

import chartlake
from chartlake.models.ppocr.engine import PPOCREngine
from chartlake.models.ppocr.networks import LOW_HEIGHT
from chartlake.models.ppocr.on_torch.onnx_layers import read_layers
from chartlake.models.ppocr.runtime import OnnxNetworks
from chartlake.models.ppocr.weights import find_weights
from chartlake.settings import Settings
from chartlake.tasks.pages.reading.reader import PageReader
from samples import make_records

_MODULES = (
    "errors",
    *(f"models/ppocr/{name}" for name in ("networks", "scores")),
    *(f"models/ppocr/on_torch/{name}" for name in ("architecture", "packing", "padding", "runtime")),
)


class RecordingNetworks(OnnxNetworks):
    """Keeps the tiles, and the lines of the first reading with the best class of each step."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(find_weights(None), settings)
        self.tiles, self.lines, self.best = [], [], []

    def detect(self, tile):
        self.tiles.append(tile)
        return super().detect(tile)

    def recognise(self, lines):
        for index, scores in super().recognise(lines):
            if len(lines[index]) == LOW_HEIGHT:
                self.lines.append(lines[index])
                self.best.append(scores.best)
            yield index, scores


def write_folder(folder: Path, pages: list[Path]) -> None:
    settings, weights = Settings(device="cpu", ppocr_int8=False), find_weights(None)
    seen = RecordingNetworks(settings)
    PageReader(settings, load=lambda _: PPOCREngine(settings, seen)).read_pages([(page, 1) for page in pages])
    for module in _MODULES:
        (copy := folder / "chartlake" / f"{module}.py").parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(chartlake.__file__).parent / f"{module}.py", copy)
    for package in list((folder / "chartlake").glob("**/")):
        (package / "__init__.py").touch()
    shutil.copy(Path(__file__).with_name("gpu_lines.py"), folder / "__main__.py")
    for name in ("tiles", "lines", "best"):
        np.savez_compressed(folder / name, *getattr(seen, name))
    for name in ("detector", "recogniser"):
        layers = read_layers(getattr(weights, name))
        np.savez(folder / name, *(() if part is None else part for layer in layers for part in layer))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=16)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scans:
        records = make_records(options.pages)
        write_folder(options.folder, [each.save(Path(scans, f"{each.name}.tiff"), "ordinary") for each in records])
    size = sum(path.stat().st_size for path in options.folder.rglob("*") if path.is_file())
    print(f"Wrote {size / 1e6:.0f} MB. Copy the folder to the machine with the GPU, and run: python {options.folder}")


if __name__ == "__main__":
    main()
