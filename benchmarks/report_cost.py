"""The CPU time of a run's report, and of a report on everything, in a lake of 100,000 documents and in one of 10,000.

python -m benchmarks.report_cost
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.landing_cost import ROWS_EACH, SIZES, land
from chartlake.storage import open_store
from chartlake.storage.base import Store
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.report.figures import Figures, period_figures, run_figures
from chartlake.tasks.report.rendering import store_report
from tests.support.bare_documents import bare_documents

REPEATS = 5


def cost(store: Store, figures: Callable[[], Figures]) -> float:
    seconds = []
    for _ in range(REPEATS):
        began = time.process_time()
        store_report(store, "benchmark", figures(), "en")
        seconds.append(time.process_time() - began)
    return statistics.median(seconds)


def costs(folder: Path, size: int) -> dict[str, float]:
    create_lake(store := open_store(folder))
    filler, busy = LakeWriter(store), LakeWriter(store)
    for first in range(0, size, 2000):
        land(filler, first, 2000)
    tables = bare_documents(range(size, size + 100), rows_each=ROWS_EACH, run_id=busy.run_id)
    busy.commit(lambda landing: landing.upsert(tables))
    return {
        "an unchanged run": cost(store, partial(run_figures, LakeWriter(store))),
        "a run of 100 documents": cost(store, partial(run_figures, busy)),
        "all time": cost(store, partial(period_figures, store, None, None)),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (costs(Path(folder) / str(size), size) for size in SIZES)
    for name in small:
        times = f"{small[name]:.3f} s at {SIZES[0]:,}, {large[name]:.3f} s at {SIZES[1]:,}"
        print(f"{name}: {times}; ratio {large[name] / small[name]:.2f}")


if __name__ == "__main__":
    main()
