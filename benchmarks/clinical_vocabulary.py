"""What a large site vocabulary costs: the time to load it, and to extract with it as against without it.

python -m benchmarks.clinical_vocabulary --terms 1000000
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.clinical_records import records
from benchmarks.readings import read_cached
from chartlake.settings.clinical import ClinicalSettings
from chartlake.tasks.clinical import extract_clinical, load_vocabulary
from chartlake.tasks.structure import build_structure

# Drawn from the characters of real names, so that the invented terms share their beginnings with a page's words.
_CHINESE = "血清红白细胞蛋酸酶素抗原体总尿糖脂胆固醇钠钾氯钙阿莫西林头孢他汀地平沙坦洛尔唑美托普利甲基氨"
_SYLLABLES = "al be ce do fe glu he in lo me ni ox pro ra se tri va zo cy mo".split()  # noqa: SIM905


def write_terms(path: Path, count: int) -> None:
    chance = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        file.write("kind,term\n")
        for index in range(count):
            term = "".join(chance.choices(_CHINESE if index % 2 else _SYLLABLES, k=chance.randint(5, 9)))
            file.write(f"{chance.choice(('test', 'drug'))},{term}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terms", type=int, default=1_000_000)
    count = parser.parse_args().terms
    with tempfile.TemporaryDirectory() as folder:
        documents = [
            read_cached(record.save(Path(folder, f"{record.name}.pdf"))) for record in records("development", 26, 0)
        ]
        structures = [build_structure(readings) for readings in documents]
        write_terms(path := Path(folder, "terms.csv"), count)
        costs = []
        for name, choice in (("built in", None), (f"{count:,} more terms", path)):
            memory, started = psutil.Process().memory_info().rss, time.process_time()
            vocabulary = load_vocabulary(ClinicalSettings(vocabulary=choice))
            times = [started, time.process_time()]
            for _ in range(2):
                for readings, structure in zip(documents, structures, strict=True):
                    extract_clinical(readings, structure, lambda crops: [None] * len(crops), vocabulary)
                times.append(time.process_time())
            costs.append(times[3] - times[2])
            print(
                f"{name}: loads in {times[1] - times[0]:.1f} s,"
                f" {times[2] - times[1] - costs[-1]:.1f} s more on first use, "
                f"{(psutil.Process().memory_info().rss - memory) / 1e6:.0f} MB, "
                f"{1000 * costs[-1] / sum(map(len, documents)):.0f} ms a page"
            )
    print(f"extraction takes {costs[1] / costs[0]:.2f} times as long")


if __name__ == "__main__":
    main()
