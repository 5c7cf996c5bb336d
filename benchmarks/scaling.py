"""How the whole `chartlake ingest`, start-up included, scales. Each figure is a ratio within one run.

python -m benchmarks.scaling [workers] [digital] [documents] [unchanged] [flow] [convert] [startup]
"""

import argparse
import os
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

from benchmarks.running import CHARTLAKE, cpu_seconds, measure, measure_ingest
from chartlake.processes import usable_cores
from samples import make_record, make_records, write_lines
from tests.support.lakes import checkpoints

_EMPTY_FLOW = "from prefect import flow\nflow(name='empty')(lambda: None)()"


def _save(folder, quality, record):
    record.save(folder / f"{record.name}.pdf", quality)
    return len(record.pages)


def records_in(folder, count, quality):
    """Returns the number of pages."""
    with ProcessPoolExecutor() as processes:
        return sum(processes.map(partial(_save, folder, quality), make_records(count, seed=9000)))


def steady_pace(lake):
    """Pages a second once start-up is over: of the last three quarters, by when their checkpoints were written."""
    written = sorted(moment.timestamp() for moment in checkpoints(lake).values())
    start = len(written) // 4
    return (len(written) - 1 - start) / (written[-1] - written[start])


def workers(folder, count):
    pages = records_in(folder / "scans", count, "ordinary")
    one, two = (measure_ingest(folder / "scans", folder / f"lake-{number}", number) for number in (1, 2))
    print(f"{pages} scanned pages: {one.seconds:.0f} s with one worker, {two.seconds:.0f} s with two")
    print(f"  ratio {one.seconds / two.seconds:.2f}; busy {one.busy_share:.1%} and {two.busy_share:.1%}")
    paces = [steady_pace(folder / f"lake-{number}") for number in (1, 2)]
    print(
        f"  past start-up {paces[0]:.2f} and {paces[1]:.2f} pages a second, ratio {paces[1] / paces[0]:.2f}", flush=True
    )
    return pages, two


def digital(folder, count, scanned=None):
    if scanned is None:
        pages = records_in(folder / "scans", count, "ordinary")
        scanned = pages, measure_ingest(folder / "scans", folder / "lake-scans", usable_cores())
    paces = [scanned[1].seconds / scanned[0]]
    # Ten times as many too, so that the two runs are about as long and start-up weighs the same in each.
    for documents in (count, 10 * count):
        pages = records_in(source := folder / f"digital-{documents}", documents, "digital")
        cost = measure_ingest(source, folder / f"lake-digital-{documents}", usable_cores())
        paces.append(cost.seconds / pages)
        print(f"{pages} digital pages: {cost.seconds:.1f} s, {paces[0] / paces[-1]:.1f} times the scans' pace")


def _save_slip(folder, number):
    write_lines(
        folder / f"{number % 100}/{number}.pdf", [f"MRN: {40000000 + number}", f"Glucose\t5.{number % 10}\tmmol/L"]
    )


def _slips(folder, count):
    """The source and the lake of so many documents."""
    source = folder / f"slips-{count}"
    with ProcessPoolExecutor() as processes:
        list(processes.map(partial(_save_slip, source), range(count), chunksize=50))
    return source, folder / f"lake-slips-{count}"


def more_documents(folder, count):
    # The first run only fills the start-up cache. The second shows what start-up costs, which flatters the ratio.
    _, start_up, few, many = (
        measure_ingest(*_slips(folder, each), usable_cores()) for each in (1, 2, count // 10, count)
    )
    for number, cost in ((2, start_up), (count // 10, few), (count, many)):
        print(f"{number} documents: {cost.seconds:.1f} s, {cost.peak_megabytes:.0f} MB")
    past_start_up = (many.seconds - start_up.seconds) / (few.seconds - start_up.seconds)
    print(f"  ratio of time {many.seconds / few.seconds:.1f}, or {past_start_up:.1f} without start-up")
    print(f"  ratio of memory {many.peak_megabytes / few.peak_megabytes:.2f}", flush=True)


def unchanged(folder, count):
    source, lake = folder / f"slips-{count}", folder / f"lake-slips-{count}"
    if not lake.exists():
        measure_ingest(*_slips(folder, count), usable_cores())
    empty = min(_empty_flow_seconds(folder) for _ in range(3))
    again = min(measure_ingest(source, lake, usable_cores()).seconds for _ in range(2))
    print(f"{count} unchanged: {again:.1f} s; an empty flow: {empty:.1f} s; ratio {again / empty:.2f}")


def flow_share(folder):
    """What the one flow process and the one gate worker pay for a page bounds a run's pace on any cluster."""
    records = iter(make_records(2000, seed=9000))
    source, pages, costs = folder / "growing", 0, []
    for wanted in (50, 1050):
        while pages < wanted:
            pages += _save(source, "digital", next(records))
        own, total, log = cpu_seconds([CHARTLAKE, "ingest", source, folder / f"lake-{wanted}", "--workers", "1", "-v"])
        lines = re.findall(r"gate_batch took (.*)", log)
        gate = sum(float(seconds) for seconds in re.findall(r"([\d.]+) s in (?:gate|storage)", " ".join(lines)))
        costs.append((pages, own, gate, total))
    pages, own, gate, total = (large - small for small, large in zip(*costs, strict=True))
    print(f"{pages} more digital pages: {1000 * total / pages:.1f} ms of CPU each")
    print(
        f"  the flow's process {1000 * own / pages:.1f} ms ({own / total:.1%}), the gate {1000 * gate / pages:.1f} ms"
    )
    print(f"  a run would level off at {pages / max(own, gate):.0f} pages a second", flush=True)


def _one_digital_page(folder, language="zh"):
    return make_record(9002, "prescription", language).save(folder / f"page-{language}.pdf", "digital")


def startup(folder):
    for language in ("zh", "en"):
        file = _one_digital_page(folder, language)
        with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(folder / f"cache-{language}")):
            first, later = (cpu_seconds([CHARTLAKE, "ingest", file, folder / f"{language}-{n}"])[1] for n in range(2))
        print(f"one digital page ({language}) into a new lake, CPU: {first:.1f} s at first, then {later:.1f} s")


def convert(folder):
    file = _one_digital_page(folder)
    rounds = [(measure([CHARTLAKE, "convert", file]).seconds, _empty_flow_seconds(folder)) for _ in range(3)]
    ours, empty = map(min, zip(*rounds, strict=True))
    print(f"convert, one digital page: {ours:.1f} s; an empty flow: {empty:.1f} s; ratio {ours / empty:.2f}")


def _empty_flow_seconds(folder):
    """Take the least of several: the first also builds Prefect's database, which would flatter us."""
    return measure([sys.executable, "-c", _EMPTY_FLOW], PREFECT_HOME=folder / "prefect").seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=["workers", "digital", "documents", "unchanged", "flow", "convert", "startup"]
    )
    parser.add_argument("--records", type=int, default=250, help="For workers and digital.")
    parser.add_argument("--objects", type=int, default=5000, help="For documents and unchanged.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scanned = workers(Path(name), options.records) if "workers" in options.parts else None
        if "digital" in options.parts:
            digital(Path(name), options.records, scanned if usable_cores() == 2 else None)
        if "documents" in options.parts:
            more_documents(Path(name), options.objects)
        if "unchanged" in options.parts:
            unchanged(Path(name), options.objects)
        if "flow" in options.parts:
            flow_share(Path(name))
        if "convert" in options.parts:
            convert(Path(name))
        if "startup" in options.parts:
            startup(Path(name))


if __name__ == "__main__":
    main()
