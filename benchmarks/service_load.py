"""The OCR service at twice its capacity, beside a bulk job.

    python -m benchmarks.service_load [--minutes 20 | --soak]

It starts its own service, which takes the CHARTLAKE_* settings of this shell. Each upload is one of 120
fictional one-page scans with a patient id of its own. Before the run, it asks at half the capacity for a tenth as long.
"""

import argparse
import random
import re
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pypdf

from chartlake.processes import usable_cores
from samples import make_records
from tests.support.service import RunningService

_SCANS, _JOB_PAGES = 120, 40
_LEVEL = 1.15


def make_scans(folder):
    """By patient id."""
    scans = {}
    for record in make_records(10 * _SCANS, seed=7000):
        ids = [field.value for field in record.labels.fields if field.name == "patient_id"]
        if len(record.pages) == 1 and ids and len(scans) < _SCANS:
            scans[ids[0]] = record.save(folder / f"{len(scans)}.pdf", "clean")
        if len(scans) == _SCANS:
            break
    with pypdf.PdfWriter() as bundle:
        for path in list(scans.values())[:_JOB_PAGES]:
            bundle.append(path)
        bundle.write(folder / "job.pdf")
    return scans, folder / "job.pdf"


class InteractiveClient:
    """Asks for single pages, and notes what comes back."""

    def __init__(self, service, scans):
        self._service, self._scans = service, scans
        self._random = random.Random(1)
        self.statuses, self.seconds, self.foreign = Counter(), [], 0
        self._first_texts, self._lock = {}, threading.Lock()

    def ask(self, own):
        began = time.monotonic()
        try:
            response = self._service.post(self._scans[own])
        except httpx.HTTPError as error:
            self.statuses[type(error).__name__] += 1
            return
        with self._lock:
            self.statuses[response.status_code] += 1
            if response.is_success:
                self.seconds.append(time.monotonic() - began)
                text = response.json()["markdown"]
                others = set(re.findall(r"[\w-]+", text, re.ASCII)) & set(self._scans) - {own}
                # Any text that strays in also makes the answer differ from this scan's first.
                self.foreign += bool(others) or self._first_texts.setdefault(own, text) != text

    def ask_steadily(self, per_second, seconds, each_tick):
        """At random moments, and however many are still unanswered."""
        self.seconds, due, end = [], time.monotonic(), time.monotonic() + seconds
        with ThreadPoolExecutor(256) as threads:
            while (due := due + self._random.expovariate(per_second)) < end:
                time.sleep(max(0, due - time.monotonic()))
                threads.submit(self.ask, self._random.choice(list(self._scans)))
                each_tick()

    def percentiles(self):
        p50, p95, p99 = np.percentile(self.seconds, [50, 95, 99])
        return f"{len(self.seconds):5} answers, P50 {p50:.2f} s, P95 {p95:.2f} s, P99 {p99:.2f} s"


class Beside:
    """Keeps one bulk job going, and notes the service's memory."""

    def __init__(self, service, file):
        self._service, self._file, self._due = service, file, 0
        self._job = service.post(file).json()
        self.finished, self.memory = Counter(), []

    def tick(self):
        if time.monotonic() > self._due:
            self._due = time.monotonic() + 5
            self.memory.append(self._service.metric("memory_bytes") / 1e6)
            job = self._service.client.get(self._job["url"]).json()
            if job["expires_at"] and (new := self._service.post(self._file, job=True)).status_code == 202:
                self.finished[job["status"]] += 1
                self._job = new.json()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--soak", action="store_const", const=12 * 60, dest="minutes", help="Run for 12 hours.")
    seconds = 60 * parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as folder:
        scans, bundle = make_scans(Path(folder))
        settings = {"workers": usable_cores(), "service_requests_per_minute": 10**6, "lake": f"{folder}/audit"}
        with RunningService(Path(folder, "service"), **settings) as service:
            client, ids = InteractiveClient(service, scans), list(scans)
            for own in ids[:20]:
                client.ask(own)
            print(f"one at a time, idle:            {client.percentiles()}", flush=True)
            began = time.monotonic()
            with ThreadPoolExecutor(2 * service.client.get("/v1/health").json()["pages_at_once"]) as threads:
                list(threads.map(client.ask, ids[20:60]))
            capacity = 40 / (time.monotonic() - began)
            print(f"capacity: {capacity:.2f} pages a second", flush=True)
            beside = Beside(service, bundle)
            client.ask_steadily(capacity / 2, seconds / 10, beside.tick)
            print(f"half of it, beside a bulk job:  {client.percentiles()}", flush=True)
            beside.memory.clear()
            client.ask_steadily(2 * capacity, seconds, beside.tick)
            print(f"twice it, beside   a bulk job:  {client.percentiles()}", flush=True)
    quarters = [float(np.median(quarter)) for quarter in np.array_split(beside.memory, 4)]
    print(
        f"statuses: {dict(client.statuses)}; answers with foreign text: {client.foreign}; jobs: {dict(beside.finished)}"
    )
    print(
        f"memory by quarter, MB: {[round(each) for each in quarters]}; last over second {quarters[3] / quarters[1]:.3f}"
    )
    is_clean = set(client.statuses) <= {200, 429} and not client.foreign and set(beside.finished) <= {"done"}
    return int(not is_clean or quarters[3] > _LEVEL * quarters[1])


if __name__ == "__main__":
    sys.exit(main())
