"""ppocr against RapidOCR's defaults, with the same weights, on one thread, in one run.

    python -m benchmarks.engine_speed PAGES/medical

Times are CPU seconds from the file to its text, after the models have loaded. A lab row counts as found when its
name and its value are both in the page's text.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

import cv2
from rapidocr import RapidOCR

from benchmarks.readings import documents_in
from chartlake.models.registry import load_engine
from chartlake.settings.reading import ReadingSettings
from chartlake.tasks.pages.reading.reader import PageReader
from chartlake.tasks.quality.measures import normalise_name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    images = [path for path in documents_in(parser.parse_args().folder) if path.suffix.lower() != ".pdf"]
    cv2.setNumThreads(1)
    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    rapid = RapidOCR(params={**threads, "Global.log_level": "error"})
    settings = ReadingSettings(device="cpu")
    engine = load_engine(settings)
    reader = PageReader(settings, load=lambda _: engine)

    def read_with_ppocr(path: Path) -> list[str]:
        return [line.text for line in reader.read_pages([(path, 1)])[0].lines]

    def read_with_rapidocr(path: Path) -> list[str]:
        return list(getattr(rapid(path), "txts", None) or ())

    seconds = {"ppocr": 0.0, "RapidOCR": 0.0}
    found: Counter[str] = Counter()
    for path in images:
        rows = _lab_rows(path)
        found["printed"] += len(rows)
        for name, read in (("ppocr", read_with_ppocr), ("RapidOCR", read_with_rapidocr)):
            started = time.process_time()
            text = normalise_name("".join(read(path)))
            taken = time.process_time() - started
            hits = sum(test in text and value in text for test, value in rows)
            seconds[name] += taken
            found[name] += hits
            print(f"{path.name:26} {name:9} {taken:6.2f} s {hits:3} of {len(rows)} lab rows", flush=True)
    for name, total in seconds.items():
        print(f"{name:9} {total / len(images):5.2f} s a page, {found[name]} of {found['printed']} lab rows")
    print(f"ppocr is {seconds['RapidOCR'] / seconds['ppocr']:.2f} times as fast on {len(images)} images")


def _lab_rows(image: Path) -> list[tuple[str, str]]:
    labels = image.with_suffix(".labels.json")
    rows = json.loads(labels.read_text("utf-8")).get("lab_results") if labels.exists() else None
    return [(normalise_name(row["name"]), normalise_name(row.get("value"))) for row in rows or ()]


if __name__ == "__main__":
    main()
