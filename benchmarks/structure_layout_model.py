"""Scores the same pages as `structure_pages`, with the regions of rapid-layout's bundled model added to the readings.

It measured no better than the rules alone, so chartlake does not use it.

pip install --no-deps rapid-layout      (its opencv-python would overwrite opencv-python-headless)
python -m benchmarks.structure_layout_model FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from rapid_layout import RapidLayout

from benchmarks.readings import read_cached
from benchmarks.structure_pages import report
from chartlake.records.page import PageReading, Region
from chartlake.settings import Settings
from chartlake.tasks.pages.reading.reader import PageReader

KINDS = {
    "title": "heading",
    "figure": "figure",
    "figure_caption": "caption",
    "table_caption": "caption",
    "header": "header",
    "footer": "footer",
    "equation": "formula",
}


def main(folder: Path) -> None:
    model, reader = RapidLayout(), PageReader(Settings())

    def read_with_regions(path: Path) -> list[PageReading]:
        readings = read_cached(path)
        for reading in readings:
            image = reader.render(path, reading)
            found = model(np.ascontiguousarray(image[..., ::-1]))
            height, width = image.shape[:2]
            reading.regions = [
                Region(kind=KINDS[name], bbox=(x0 / width, y0 / height, x1 / width, y1 / height))
                for name, (x0, y0, x1, y1) in zip(found.class_names, found.boxes, strict=True)
                if name in KINDS
            ]
        return readings

    report(folder, read_with_regions)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
