"""The CPU time to land 100 new documents in a lake of 100,000, against one of 10,000.

python -m benchmarks.landing_cost
"""

import statistics
import tempfile
import time
from pathlib import Path

from chartlake.storage import open_store
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.writer import LakeWriter
from tests.support.bare_documents import bare_documents

SIZES = (10_000, 100_000)
ROWS_EACH = 3
REPEATS = 9


def land(writer: LakeWriter, first: int, count: int) -> float:
    tables = bare_documents(range(first, first + count), rows_each=ROWS_EACH)
    began = time.process_time()
    writer.commit(lambda landing: landing.upsert(tables))
    return time.process_time() - began


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        stores = {size: open_store(Path(folder) / str(size)) for size in SIZES}
        for size, store in stores.items():
            create_lake(store)
            writer = LakeWriter(store)
            for first in range(0, size, 2000):
                land(writer, first, 2000)
        opening, landing = {size: [] for size in SIZES}, {size: [] for size in SIZES}
        for repeat in range(REPEATS):
            for size, store in stores.items():
                began = time.process_time()
                writer = LakeWriter(store)
                writer.catch_up()
                opening[size].append(time.process_time() - began)
                landing[size].append(land(writer, size + 100 * repeat, 100))
    for name, seconds in {"landing 100 documents": landing, "reading the catalog, once a run": opening}.items():
        small, large = (statistics.median(seconds[size]) for size in SIZES)
        print(f"{name}: {small:.3f} s at {SIZES[0]:,}, {large:.3f} s at {SIZES[1]:,}; ratio {large / small:.2f}")


if __name__ == "__main__":
    main()
