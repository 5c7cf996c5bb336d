"""Peak memory and CPU time of `chartlake check` on a lake of 100,000 bare documents, against one of 10,000.

python -m benchmarks.check_cost
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.landing_cost import SIZES, land
from chartlake.storage import open_store
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.writer import LakeWriter

# A child's own usage starts at its parent's peak memory, so a small process stands between the two.
MEASURING = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "chartlake.apps.cli", "check", sys.argv[1]], check=True, stdout=sys.stderr)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_maxrss / 1000, usage.ru_utime + usage.ru_stime)
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        create_lake(store := open_store(Path(folder) / "lake"))
        writer, landed = LakeWriter(store), 0
        for size in SIZES:
            for first in range(landed, size, 2000):
                land(writer, first, 2000)
            landed = size
            megabytes, seconds = map(
                float, subprocess.check_output([sys.executable, "-c", MEASURING, store.uri]).split()
            )
            print(f"{size:,} documents: {megabytes:.0f} MB at the peak, {seconds:.1f} CPU seconds")


if __name__ == "__main__":
    main()
