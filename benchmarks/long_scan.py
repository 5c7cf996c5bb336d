"""Peak memory and time per page of `chartlake ingest` on a 1,000-page scan, against a 100-page one.

python -m benchmarks.long_scan [--pages 100 1000] [--full-pages]
"""

import argparse
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pypdfium2

from samples import make_record, write_lines
from tests.support import commands
from tests.support.lakes import by_name

DIFFERENT_PAGES = 10


def make_scan(folder: Path, pages: int, full_pages: bool) -> Path:
    """Each page has an image of its own in the file, and checkpoints go by page number, so all are read."""
    singles = []
    for number in range(DIFFERENT_PAGES):
        path = folder / f"page-{number}.pdf"
        if full_pages:
            make_record(1, "lab_report", "zh").save(path, "ordinary")
        else:
            rows = [f"Glucose\t{4 + row}.{number}\tmmol/L\t3.9-6.1" for row in range(3)]
            write_lines(path, ["MRN: 40000123", "Test\tResult\tUnit\tRange", *rows], quality="ordinary")
        singles.append(path)
    whole = pypdfium2.PdfDocument.new()
    for number in range(pages):
        whole.import_pages(pypdfium2.PdfDocument(singles[number % DIFFERENT_PAGES]), [0])
    whole.save(folder / f"{pages}.pdf")
    return folder / f"{pages}.pdf"


def measure(scan: Path, lake: Path) -> tuple[dict[str, float], float]:
    """Peak resident megabytes by process and in all, and the CPU seconds that the workers spent."""
    peaks: dict[str, float] = {}
    worker_seconds: dict[int, float] = {}
    with commands.start("ingest", scan, lake) as command:
        flow = psutil.Process(command.pid)
        while command.poll() is None:
            with suppress(psutil.Error):
                now = {"flow": flow.memory_info().rss / 1e6, "worker": 0.0, "others": 0.0}
                for child in flow.children():
                    is_worker = "chartlake.tasks.workers.worker_main" in child.cmdline()
                    now["worker" if is_worker else "others"] += child.memory_info().rss / 1e6
                    if is_worker:
                        worker_seconds[child.pid] = sum(child.cpu_times()[:2])
                for name, megabytes in (now | {"all": sum(now.values())}).items():
                    peaks[name] = max(peaks.get(name, 0), megabytes)
            time.sleep(0.1)
    assert by_name(lake) == {scan.name: "landed"}
    return peaks, sum(worker_seconds.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs=2, default=[100, 1000])
    parser.add_argument("--full-pages", action="store_true", help="whole lab reports instead of five-line slips")
    arguments = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as name:
        for pages in arguments.pages:
            peaks, seconds = measure(make_scan(Path(name), pages, arguments.full_pages), Path(name) / f"lake-{pages}")
            results.append((peaks["all"], seconds / pages))
            sizes = ", ".join(f"{process} {megabytes:.0f}" for process, megabytes in peaks.items())
            print(f"{pages} pages: peak MB: {sizes}; worker CPU seconds a page: {seconds / pages:.3f}", flush=True)
    (short_peak, short_pace), (long_peak, long_pace) = results
    print(f"ratio of peak memory: {long_peak / short_peak:.2f}; of time per page: {long_pace / short_pace:.2f}")


if __name__ == "__main__":
    main()
