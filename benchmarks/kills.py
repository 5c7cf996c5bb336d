"""Kills runs at random times while the source changes, and compares the lake with a clean run's.

python -m benchmarks.kills [--kills 50] [--s3]
"""

import argparse
import os
import random
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from chartlake.lake.journal import read_journal
from chartlake.lake.layout import is_lake
from chartlake.storage import open_store
from samples import write_lines
from tests.support.killing import start_run
from tests.support.lakes import assert_changes_lead_to_documents, checkpoints, contents, put, read, remove
from tests.support.minio import Minio
from tests.support.runs import run_pipeline


def scan(folder: Path, number: int) -> bytes:
    pages = [
        ["Laboratory Report", f"MRN: {40000000 + number}", f"Glucose\t{4 + page}.{number % 10}\tmmol/L"]
        for page in range(3)
    ]
    return write_lines(folder / "scan.pdf", *pages, quality="clean").read_bytes()


def trial(folder: Path, source: str, lake: str, clean: str, kills: int) -> None:
    chance = random.Random(1)
    names: list[str] = []
    first_written = {}
    read_again = killed = killed_mid_landing = made = 0
    options = {"delete": True, "allow_mass_delete": True, "batch_documents": 1}
    put(source, "stays.pdf", scan(folder, 999))
    began = time.monotonic()
    start_run(source, lake, **options).join()
    longest = time.monotonic() - began
    while killed < kills:
        made += 1
        names.append(f"{made}.pdf")
        put(source, names[-1], scan(folder, made))
        if made % 3 == 0:
            put(source, chance.choice(names), scan(folder, 1000 + made))
        if made % 5 == 0:
            remove(source, names.pop(chance.randrange(len(names))))
        run, began = start_run(source, lake, **options), time.monotonic()
        run.join(chance.uniform(0.2, 1) * longest)
        if run.exitcode is None:
            run.kill()
            run.join()
            killed += 1
            killed_mid_landing += _is_mid_landing(lake)
        else:
            assert run.exitcode == 0
            # Keeps the kills within the time that a run takes on this machine.
            longest = time.monotonic() - began
        for key, written in checkpoints(lake).items():
            read_again += first_written.setdefault(key, written) != written
    run_pipeline(source, lake, **options)
    read_again += sum(first_written.get(key, written) != written for key, written in checkpoints(lake).items())
    run_pipeline(source, clean)
    assert_changes_lead_to_documents(lake)
    found, expected = contents(lake), contents(clean)
    print(f"{killed} kills, {killed_mid_landing} of them within a landing; {len(read(lake, 'documents'))} documents")
    print(f"rows: {sum(map(len, found.values()))}; in a clean run: {sum(map(len, expected.values()))}")
    print(f"tables equal: {found == expected}; checkpointed pages read again: {read_again}")
    if found != expected or read_again:
        raise SystemExit(1)


def _is_mid_landing(lake: str) -> bool:
    store = open_store(lake)
    return is_lake(store) and read_journal(store)[0].is_pending


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--s3", action="store_true", help="use a MinIO on loopback instead of folders")
    arguments = parser.parse_args()
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        places = [str(folder / name) for name in ("source", "lake", "clean")]
        if arguments.s3:
            minio = held.enter_context(Minio(folder / "minio"))
            os.environ.update(minio.variables)
            places = [minio.new_bucket(name) for name in ("source", "lake", "clean")]
        trial(folder, *places, kills=arguments.kills)


if __name__ == "__main__":
    main()
