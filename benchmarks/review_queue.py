"""How quickly review answers on a long queue, beside a short one: python -m benchmarks.review_queue [VALUES]"""

import hashlib
import itertools
import random
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from chartlake import open_lake
from chartlake.apps.review.leases import Reviewer
from chartlake.apps.review.queue import QueueQuery
from chartlake.apps.review.requests import DecisionRequest, RowAddress
from chartlake.apps.review.service import ReviewService
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tables import CLINICAL_TABLES, DOCUMENT_TABLES, with_column
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.review.log import Action
from samples import make_records
from tests.support.runs import run_pipeline

ROUNDS = 9


def fill(store, template, values):
    """Lands copies of the template's documents, with every other value doubtful, until that many are."""
    create_lake(store)
    writer, chance, copies = LakeWriter(store), random.Random(0), itertools.count()
    while values > 0:
        parts = []
        while values > 0 and len(parts) < 50:
            copy, doubtful = copy_of(template, next(copies), chance)
            parts.append(copy)
            values -= doubtful
        batch = {name: pa.concat_tables([part[name] for part in parts]).combine_chunks() for name in template}
        writer.commit(lambda landing, batch=batch: landing.upsert(batch))


def copy_of(template, number, chance):
    copy, doubtful = dict(template), 0
    for name, column in itertools.product(template, ("document_id", "content_sha256", "row_id")):
        if column in copy[name].column_names:
            ids = [
                hashlib.sha256(f"{old} {number}".encode()).hexdigest()[:32] for old in copy[name][column].to_pylist()
            ]
            copy[name] = with_column(copy[name], column, ids)
    for name in CLINICAL_TABLES:
        statuses = chance.choices(["accepted", "review"], k=copy[name].num_rows)
        copy[name] = with_column(copy[name], "status", statuses)
        doubtful += statuses.count("review")
    return copy, doubtful


def measure(store):
    seconds = {}

    def timed(step, action, *arguments):
        began = time.process_time()
        result = action(Reviewer("benchmark", "tab"), *arguments)
        seconds.setdefault(step, []).append(time.process_time() - began)
        return result

    with closing(ReviewService(store, Settings())) as reviews:
        total = timed("first listing", reviews.listing, QueueQuery()).total
        for _ in range(ROUNDS):
            timed("last page", reviews.listing, QueueQuery(offset=total))
            timed("filter", reviews.listing, QueueQuery(table="lab_results", doc_type="lab_report"))
            entry = timed("search", reviews.listing, QueueQuery(text="mg")).items[0]
            address = {key: entry[key] for key in ("document_id", "table", "row_id")}
            item = timed("open a value", reviews.item, RowAddress(**address))
            timed("decide", reviews.decide, DecisionRequest(**address, seal=item["seal"], action=Action.REJECT))
            timed("listing after it", reviews.listing, QueueQuery())
    return total, {step: statistics.median(some) for step, some in seconds.items()}


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "source").mkdir()
        for number, record in enumerate(make_records(16)):
            record.save(folder / "source" / f"{number}.pdf")
        run_pipeline(folder / "source", folder / "template")
        template = open_lake(folder / "template").arrow(DOCUMENT_TABLES)
        longest = int(sys.argv[1]) if sys.argv[1:] else 100_000
        for values in (longest // 10, longest):
            store = open_store(folder / str(values))
            fill(store, template, values)
            total, medians = measure(store)
            print(f"{total} doubtful values, CPU ms:", *(f"{step} {s * 1000:.0f}," for step, s in medians.items()))


if __name__ == "__main__":
    main()
