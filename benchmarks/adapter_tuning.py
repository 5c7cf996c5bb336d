"""Trains an adapter on granite-docling's real weights, and has `ingest` read a further page if it is kept.

python -m benchmarks.adapter_tuning WORK_FOLDER

The pages are poor scans of short fictional medication lists. The same command continues an interrupted run.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from random import Random

from chartlake import open_lake
from chartlake.tasks.quality.measures import character_errors
from samples import write_lines

_DOCUMENTS, _LINES, _STEPS = 8, 8, 24
_DRUGS = ("Amlodipine", "Bisoprolol", "Citalopram", "Doxazosin", "Enalapril", "Furosemide", "Gliclazide", "Ramipril")
_TIMES = ("every morning", "twice daily", "at night", "with the evening meal", "on alternate days")


def _write_list(path: Path, seed: int) -> str:
    random = Random(seed)
    orders = [
        f"{drug} {random.choice((2.5, 5, 10, 20, 40))} mg by mouth {random.choice(_TIMES)}"
        for drug in random.sample(_DRUGS, _LINES - 1)
    ]
    write_lines(
        path, lines := ["Current medications, as this fictional patient takes them", *orders], quality="poor", size=8
    )
    return "\n".join(lines)


def _chartlake(*arguments: object, **variables: str) -> None:
    command = [sys.executable, "-m", "chartlake.apps.cli", *map(str, arguments), "--engine", "granite-docling"]
    if code := subprocess.run(command, env=os.environ | variables, check=False).returncode:
        sys.exit(code)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    work = parser.parse_args().work.absolute()
    (labels := work / "labels").mkdir(parents=True, exist_ok=True)
    for seed in range(_DOCUMENTS):
        (labels / f"{seed}.txt").write_text(_write_list(labels / f"{seed}.png", seed), encoding="utf-8")
    truth = _write_list(work / "other.png", _DOCUMENTS)
    if not (work / "adapter" / "adapter_config.json").exists():
        _chartlake("tune", "adapter", "--labels", labels, "--steps", _STEPS, "--out", work / "adapter")
    _chartlake("ingest", work / "other.png", work / "lake", CHARTLAKE_VLM_ADAPTER=str(work / "adapter"))
    [page] = open_lake(work / "lake").arrow(["pages"])["pages"].to_pylist()
    print(f"A further page, read by {page['engine']}: {character_errors(truth, page['text'])} character errors")


if __name__ == "__main__":
    main()
