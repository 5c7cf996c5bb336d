"""The whole `chartlake ingest` beside RapidOCR and Tesseract, on the same images and cores.

    python -m benchmarks.peers [PAGES] [--pages 300]

PAGES holds public images in `medical/` and `general/`, with any NAME.txt and NAME.labels.json beside them. Generated
scans make up the number. Each peer gets a one-thread process for every core.
"""

import argparse
import json
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean

import pandas as pd

from benchmarks.running import measure, measure_ingest
from chartlake.processes import usable_cores
from chartlake.tasks.quality.measures import normalise_name, text_distance
from samples import POOR_KINDS, make_records
from tests.support.minio import conda_program

_IMAGES = {".png", ".jpg", ".tif"}
_QUALITIES = [quality for poor in POOR_KINDS for quality in ("ordinary", "ordinary", "clean", "ordinary", poor)]
_ONE_THREAD = {"OMP_NUM_THREADS": 1, "OMP_THREAD_LIMIT": 1, "OPENBLAS_NUM_THREADS": 1, "ORT_DISABLE_TELEMETRY": 1}


@dataclass
class Truth:
    is_public: bool
    text: str | None = None
    lab_rows: list[tuple[str, str | None]] = field(default_factory=list)


def copy_public(pages, folder):
    truths = {}
    for path in sorted(path for kind in ("medical", "general") for path in (pages / kind).iterdir()):
        if path.suffix in _IMAGES:
            shutil.copy(path, folder)
            text, labels = path.with_suffix(".txt"), path.with_suffix(".labels.json")
            rows = json.loads(labels.read_text("utf-8"))["lab_results"] if labels.exists() else []
            is_prose = text.exists() and not path.name.startswith("tab_")
            lab_rows = [(row["name"], row.get("value")) for row in rows]
            truths[path.name] = Truth(True, text.read_text("utf-8") if is_prose else None, lab_rows)
    return truths


def generate(count, folder):
    records = list(islice((each for each in make_records(3 * count, seed=9000) if len(each.pages) == 1), count))
    paths = [folder / f"{record.name}.jpg" for record in records]
    with ProcessPoolExecutor() as processes:
        list(processes.map(_save, records, paths, cycle(_QUALITIES)))
    return {
        path.name: Truth(False, labels.pages[0].text, [(row.name, row.value) for row in labels.lab_results])
        for path, labels in zip(paths, (record.labels for record in records), strict=True)
    }


def _save(record, path, quality):
    record.save(path, quality)


def run_chartlake(source, out):
    cost = measure_ingest(source, out, usable_cores())
    names = pd.read_parquet(out / "documents").set_index("document_id").source_uri.map(lambda uri: Path(uri).name)
    blocks = pd.read_parquet(out / "blocks").sort_values("order")
    blocks["name"] = blocks.document_id.map(names)
    # OmniDocBench's truth leaves these out. The peers cannot tell them from the rest.
    blocks = blocks[~(blocks.name.str.startswith("omni_") & blocks.kind.isin(["header", "footer", "footnote"]))]
    return cost, blocks.groupby("name").text.agg("\n".join).to_dict()


def run_peer(name, source, out):
    out.mkdir()
    program = {"TESSERACT": conda_program("tesseract", "tesseract")} if name == "tesseract" else {}
    command = [sys.executable, "-m", "benchmarks.peer_programs", name, source, out]
    cost = measure(*[command] * usable_cores(), **_ONE_THREAD, **program)
    return cost, {path.stem: path.read_text("utf-8") for path in out.iterdir()}


def scores(truths, texts, is_public):
    pairs = [(truth, texts.get(name, "")) for name, truth in truths.items() if truth.is_public == is_public]
    distances = [text_distance(truth.text, text) for truth, text in pairs if truth.text]
    found = [
        all(normalise_name(part) in normalise_name(text) for part in row)
        for truth, text in pairs
        for row in truth.lab_rows
    ]
    return f"{fmean(distances):.3f} | {sum(found)} of {len(found)}" if pairs else " | "


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public", type=Path, nargs="?")
    parser.add_argument("--pages", type=int, default=300)
    parser.add_argument("--peers", nargs="*", default=["rapidocr", "tesseract"], choices=["rapidocr", "tesseract"])
    parser.add_argument("--earlier", type=Path, help="The chartlake command of another release, to time as well.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (source := Path(name, "source")).mkdir()
        truths = copy_public(options.public, source) if options.public else {}
        truths |= generate(max(0, options.pages - len(truths)), source)
        print(f"{len(truths)} pages, {sum(each.is_public for each in truths.values())} public; {usable_cores()} cores")
        print("| | Seconds | Pages an hour | Peak MB | Public: distance | lab rows | Generated: distance | lab rows |")
        costs = {}
        for tool in ("chartlake", *options.peers):
            out = Path(name, tool)
            cost, texts = run_chartlake(source, out) if tool == "chartlake" else run_peer(tool, source, out)
            costs[tool] = cost
            figures = f"{cost.seconds:.0f} | {3600 * len(truths) / cost.seconds:,.0f} | {cost.peak_megabytes:,.0f}"
            print(
                f"| {tool} | {figures} | {scores(truths, texts, True)} | {scores(truths, texts, False)} |", flush=True
            )
        if options.earlier:
            command = [options.earlier, "ingest", source, Path(name, "earlier"), "--workers", str(usable_cores())]
            costs["the earlier release"] = measure(command)
    ours = costs.pop("chartlake")
    print(f"chartlake's workers were busy for {ours.busy_share:.1%} of its time")
    for tool, cost in costs.items():
        print(f"chartlake takes {ours.seconds / cost.seconds:.2f} of {tool}'s time, {cost.seconds:.0f} s")


if __name__ == "__main__":
    main()
