"""What planning and landing cost with many objects. The listing and the lake's `documents` are synthetic.

python -m benchmarks.backfill_cost [planning] [landing] [listing]
"""

import argparse
import hashlib
import multiprocessing
import os
import resource
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import pyarrow as pa

from benchmarks.landing_cost import land
from chartlake.apps.overview.status import lake_status
from chartlake.lake import layout
from chartlake.lake.journal import read_journal
from chartlake.lake.record import ShardEntry, copy_of, digest
from chartlake.records.ledger import RunCounts
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.storage.base import ObjectInfo
from chartlake.tables import schema_of, with_all_columns
from chartlake.tasks.discover.plan import make_plan
from chartlake.tasks.discover.selection import Selection
from chartlake.tasks.discover.site_facts import FactsPlanner
from chartlake.tasks.discover.source import Source
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.landing import CHILD_FOLDERS, SHARD_PAGES
from chartlake.tasks.landing.writer import LakeWriter
from tests.support.minio import Minio

PAGES_EACH = 3
DOCUMENTS_PER_SHARD = SHARD_PAGES // PAGES_EACH + 1
NEW_EACH_NIGHT = 1000
_VERSION = "1.0.0+0123456789ab"
_MOMENT = datetime(2026, 1, 1, tzinfo=UTC)


def _hash(number):
    return hashlib.sha256(str(number).encode()).hexdigest()


def _object(number):
    key = f"archive/{number // 100_000:03d}/patient-{number // 10:08d}/scan-{number:08d}.pdf"
    return ObjectInfo(key, 100_000 + number % 900_000, _hash(number)[32:], _MOMENT)


class SyntheticSource(Source):
    def __init__(self, count):
        super().__init__("s3://scans/archive", Settings())
        self._count = count

    def objects(self, starting_with=""):
        return map(_object, range(self._count))


def make_lake(folder, documents, per_shard=DOCUMENTS_PER_SHARD):
    """Only `documents` is written. The record lists the other tables' shards too, except those that a landing edits."""
    create_lake(store := open_store(folder))
    writer, source, entries = LakeWriter(store), SyntheticSource(0), {}
    for number, first in enumerate(range(0, documents, per_shard)):
        numbers = range(first, min(first + per_shard, documents))
        keys, sizes, etags, times = zip(*map(_object, numbers), strict=True)
        uris = [source.uri_of(key) for key in keys]
        same = {"status": "landed", "pipeline_version": _VERSION, "engine_fingerprint": _hash(0)[:16]}
        same["page_count"] = max(PAGES_EACH, SHARD_PAGES // per_shard)
        columns = {
            "document_id": [writer.keyed_hash(uri) for uri in uris],
            "version": [etag[:16] for etag in etags],
            "content_sha256": [_hash(each) for each in numbers],
            "source_uri": uris,
            "source_size": sizes,
            "source_etag": etags,
            "source_modified": times,
            "read_at": times,
            **{name: [value] * len(uris) for name, value in same.items()},
        }
        file = layout.shard_file("documents", number)
        data = layout.encode_shard(with_all_columns(pa.table(columns), schema_of("documents")), 0)
        (folder / file).write_bytes(data)
        files = [file, copy_of(file), *(layout.shard_file(table, number) for table in CHILD_FOLDERS)]
        entries |= dict.fromkeys(files if len(numbers) == per_shard else [file], ShardEntry(digest(data), etags[0]))
    store.write(layout.JOURNAL_FILE, read_journal(store)[0].finished(entries).encode())


def _scratch_megabytes():
    """Of this process's open files that have no name."""
    sizes = []
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            sizes.append(0 if descriptor.stat().st_nlink else descriptor.stat().st_size)
    return sum(sizes) / 1e6


def _cost(began):
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return f"{time.process_time() - began:.1f} CPU s, {peak:.0f} MB of memory, {_scratch_megabytes():.0f} MB of scratch"


def plan(folder, objects, expected_jobs):
    source, writer = SyntheticSource(objects), LakeWriter(open_store(folder))
    began = time.process_time()
    writer.catch_up()
    catalog = time.process_time() - began
    site = FactsPlanner(Settings(), source, writer.store)
    planned = make_plan(source, writer, Selection(), _VERSION, RunCounts(), site)
    assert sum(1 for _ in planned.jobs) == expected_jobs
    text = _cost(began)
    return text if writer.catalog.is_empty else f"{text}; of that the catalog {catalog:.1f} s. Then {landings(writer)}"


def landings(writer):
    writer.catch_up()
    seconds = statistics.median(land(writer, 200 * repeat, 200) for repeat in range(5))
    journal = writer.store.stat(layout.JOURNAL_FILE).size / 1e6
    return f"landing 200 documents takes {seconds:.2f} CPU s, with a journal of {journal:.1f} MB"


def land_in(folder):
    text = landings(LakeWriter(open_store(folder)))
    return f"{text}; {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB of memory"


def status(folder):
    began = time.process_time()
    lake_status(open_store(folder), 20)
    return _cost(began)


def listing(folder, keys=2000):
    with Minio(folder) as minio, mock.patch.dict(os.environ, minio.variables):
        store = open_store(minio.new_bucket("scans"))
        for number in range(keys):
            store.write(_object(number).key, b"")
        began = time.process_time()
        count = sum(1 for _ in range(3) for _ in store.walk())
        return f"{(time.process_time() - began) / count * 1000:.2f} CPU s in the client for a request of 1,000 keys"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["planning", "landing", "listing"])
    parser.add_argument("--objects", type=int, default=1_000_000, help="For planning, against a tenth as many.")
    parser.add_argument("--shards", type=int, default=10_000_000 // DOCUMENTS_PER_SHARD, help="For landing.")
    options = parser.parse_args()
    # A process for each step, so that each has its own peak of memory.
    processes = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)

    def alone(step, *arguments):
        return processes.submit(step, *arguments).result()

    with tempfile.TemporaryDirectory() as name, processes:
        create_lake(open_store(empty := Path(name) / "empty"))
        for count in (options.objects // 10, options.objects) if "planning" in options.parts else ():
            print(f"{count:,} objects\n  first plan: {alone(plan, empty, count, count)}", flush=True)
            alone(make_lake, lake := Path(name) / str(count), count)
            print(f"  status: {alone(status, lake)}")
            print(f"  a night's plan: {alone(plan, lake, count + NEW_EACH_NIGHT, NEW_EACH_NIGHT)}", flush=True)
        if "landing" in options.parts:
            alone(make_lake, lake := Path(name) / "shards", options.shards, 1)
            print(f"{options.shards:,} shards of one document: {alone(land_in, lake)}")
        if "listing" in options.parts:
            print(f"listing MinIO: {listing(Path(name) / 'minio')}")


if __name__ == "__main__":
    main()
