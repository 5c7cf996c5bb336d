"""Kills `chartlake ingest` while its source changes, and compares each lake with a clean run's.

python -m benchmarks.kills [--kills 300] [--aimed 100] [--s3] [--seed 1]

An aimed kill falls at a random write or delete of a landing or a migration, and counts only if the lake then shows
that work unfinished. The others fall at random times. The first fault ends the trial with exit code 1.
"""

import argparse
import itertools
import json
import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.kills_checks import Observer, stored_rows
from benchmarks.kills_inputs import ChangingSource, format_1_files
from benchmarks.kills_run import DELETION, MIGRATION, UPSERT, Aim, pending_changes, unfinished_work
from chartlake import open_lake
from chartlake.errors import ExitCode
from chartlake.lake import layout
from chartlake.lake.damage import list_shards
from chartlake.lake.journal import read_journal
from chartlake.storage import open_store
from chartlake.tables import columns_of
from tests.support.commands import is_alive
from tests.support.forks import Fork, fork_server
from tests.support.minio import Minio, wait_until

_KILLS_PER_LAKE = 38
_SHARE_AT_MIGRATIONS = 0.4
_LONGEST_OPERATION_SECONDS = 0.005
_STAGES = {
    "download": "reading pages",
    "open": "reading pages",
    "read_pages": "reading pages",
    "extract": "extraction",
    "load_gate": "the gate",
    "gate_batch": "the gate",
    "gate_ledger": "the gate",
}


class Ending(NamedTuple):
    is_killed: bool
    seconds: float
    operations: Counter
    """The writes and deletes that it began, by kind of work."""
    action: str | None
    """What its worker was doing."""


class Trial:
    def __init__(self, folder, root, seed):
        self.aimed, self.timed, self.totals = Counter(), Counter(), Counter()
        self._folder, self._chance = folder, random.Random(seed)
        self._places = (f"{root}/{number}" for number in itertools.count())
        self._scratch = folder / "scratch"
        self._scratch.mkdir()
        # How long a run takes, and how many operations each kind of work has.
        source, lake = self._new_source(), next(self._places)
        source.add()
        self._operations = self._run(source, lake).operations
        source.remove()
        source.change(is_scan=True)
        ending = self._run(source, lake)
        self._seconds, self._operations[DELETION] = ending.seconds, ending.operations[DELETION]

    def kill_migrations(self, kills):
        """Each lake is compared with one whose migration and run were not killed."""
        source, empty, files = self._new_source(), self._new_source(), format_1_files()
        source.add()
        clean = self._lake_of(files)
        earlier_runs = set(open_lake(clean).table("runs").run_id)
        self._operations[MIGRATION] = self._run(source, clean).operations[MIGRATION]
        expected, goal = stored_rows(open_store(clean), earlier_runs), self.aimed.total() + kills
        while self.aimed.total() < goal:
            lake = Observer(self._lake_of(files))
            lake.look()
            times = min(self._chance.randint(1, 6), goal - self.aimed.total())
            # A run with nothing to land migrates too.
            self._kill_repeatedly(self._chance.choice([source, empty]), lake, MIGRATION, times)
            self._run(source, lake.uri)
            self._compare(lake, expected, earlier_runs)

    def kill_runs(self, timed, aimed):
        """Each lake starts as nothing, and is compared with one that a single run made of the last source."""
        while self._kills < timed + aimed:
            source, lake = self._new_source(), Observer(next(self._places))
            source.add()
            goal, changes_at_last_scan = min(self._kills + _KILLS_PER_LAKE, timed + aimed), None
            while self._kills < goal:
                timed_left, aimed_left = timed - self.timed.total(), aimed - self.aimed.total()
                if self._chance.randrange(timed_left + aimed_left) < timed_left:
                    # Mostly, a run takes up what the killed one left.
                    if len(lake.changes) != changes_at_last_scan or self._chance.random() < 0.25:
                        self._chance.choice([source.add, source.change])(is_scan=True)
                        changes_at_last_scan = len(lake.changes)
                    self._kill_at_a_random_time(source, lake)
                else:
                    edit = self._chance.choice([source.add, source.change, source.remove])
                    edit()
                    kills = min(self._chance.choice([1, 1, 1, 2, 3]), aimed_left)
                    self._kill_repeatedly(source, lake, DELETION if edit == source.remove else UPSERT, kills)
            self._run(source, lake.uri)
            clean = self._lake_of({layout.KEY_FILE: lake.store.read(layout.KEY_FILE).data})
            self._run(source, clean)
            self._compare(lake, stored_rows(open_store(clean)))

    @property
    def _kills(self):
        return self.aimed.total() + self.timed.total()

    def _kill_at_a_random_time(self, source, lake):
        ending = self._run(source, lake.uri, seconds=self._chance.uniform(0, self._seconds))
        # About one run in ten ends first, so the kills cover a whole run on a slow or a busy machine too.
        self._seconds *= 1.02 if ending.is_killed else 0.83
        lake.look()
        if ending.is_killed:
            is_landing = ending.operations and unfinished_work(lake.store)
            self.timed["a landing" if is_landing else _STAGES.get(ending.action, "start, plan or report")] += 1

    def _kill_repeatedly(self, source, lake, work, kills):
        """Kills the run that begins `work`, and then each run that takes it up again, at a later operation."""
        done = 0
        for target in sorted(self._chance.sample(range(self._operations[work]), kills)):
            before = _progress(lake.store)
            # With no delay, the kill comes before the operation.
            delay = self._chance.choice([0, self._chance.uniform(0, _LONGEST_OPERATION_SECONDS)])
            ending = self._run(source, lake.uri, aim=Aim(work, max(0, target - done), delay))
            lake.look()
            if not (ending.is_killed and (place := _place_of_kill(lake, work, before))):
                self.totals["kills that missed their aim"] += ending.is_killed
                return
            self.aimed[place] += 1
            done += ending.operations[work] - 1

    def _run(self, source, lake, aim=None, seconds=None):
        notes = self._folder / "notes"
        notes.write_text("")
        arguments = [source.uri, lake, str(notes), json.dumps(aim)]
        settings = {"WORKERS": "1", "BATCH_DOCUMENTS": "3", "SCRATCH_FOLDER": str(self._scratch)}
        variables = {f"CHARTLAKE_{name}": value for name, value in settings.items()}
        with tempfile.TemporaryFile("w+") as log:
            run = Fork("benchmarks.kills_run", arguments, variables, [log] * 3)
            began = time.monotonic()
            try:
                run.wait(600 if seconds is None else seconds)
            except subprocess.TimeoutExpired:
                run.kill()
                assert seconds is not None, "a run hangs"
            code, took = run.wait(), time.monotonic() - began
            is_killed = code == -signal.SIGKILL and (aim, seconds) != (None, None)
            log.seek(0)
            assert is_killed or code in (ExitCode.DONE, ExitCode.DOCUMENTS_NEED_ATTENTION), log.read()
        wait_until(lambda: not _forks(), 20, "the run's processes to end")
        wait_until(lambda: not _scratch_files(self._scratch), 20, "its scratch files to go")
        self.totals["runs"] += 1
        noted = [json.loads(line) for line in notes.read_text().splitlines()]
        actions = [None, *(what for kind, what in noted if kind == "call")]
        return Ending(is_killed, took, Counter(what for kind, what in noted if kind == "operation"), actions[-1])

    def _compare(self, lake, expected, earlier_runs=()):
        self.totals["rows equal to a clean run's"] += lake.require_equal(expected, earlier_runs)
        self.totals["checkpointed pages, none read again"] += len(lake.pages_written)
        self.totals["lakes that pass `chartlake check`"] += 1
        print(f"{self.aimed.total()} aimed kills and {self.timed.total()} at random times: equal", flush=True)

    def _new_source(self):
        return ChangingSource(next(self._places), self._folder, self._chance)

    def _lake_of(self, files):
        store = open_store(next(self._places))
        for key, content in files.items():
            store.write(key, content)
        return store.uri


def _progress(store):
    """The number of the pending landing, and whether a migration has begun."""
    if not layout.is_lake(store):
        return None, False
    journal = read_journal(store)[0]
    last = max(list_shards(store, ["documents"]))
    has_begun = layout.decode_shard(last, store.read(last).data).format_version == layout.FORMAT_VERSION
    return journal.landing if journal.is_pending else None, has_begun


def _place_of_kill(lake, work, before):
    """Where the lake shows that the kill fell, or None if that is not within `work`."""
    landing, has_begun = _progress(lake.store)
    if unfinished_work(lake.store) != work or not has_begun:
        return None
    if work == MIGRATION:
        return "a migration that was killed before" if before[1] else "a migration"
    if landing == before[0]:
        return "the finishing of a killed landing"
    if work == DELETION:
        return "a landing of deletions"
    landed = dict(columns_of(pending_changes(read_journal(lake.store)[0]), "document_id", "version"))
    has_changed = any(landed.get(document, version) != version for _, document, version, _ in lake.changes)
    return "a landing of changed documents" if has_changed else "a landing of new documents"


def _forks():
    """Runs and workers descend from the fork server, which is a child of this process."""
    servers = psutil.Process().children()
    return [each for server in servers for each in server.children(recursive=True) if is_alive(each)]


def _scratch_files(scratch):
    """Downloads and staged rows lie in subfolders. Beside those, a kill can leave a database that has no row yet."""
    return [file for folder, _, files in os.walk(scratch) if folder != str(scratch) for file in files]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=300)
    parser.add_argument("--aimed", type=int, help="how many of them; by default a third")
    parser.add_argument("--s3", action="store_true", help="use a MinIO on loopback instead of folders")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    aimed = arguments.kills // 3 if arguments.aimed is None else arguments.aimed
    if not 0 <= aimed <= arguments.kills:
        parser.error("--aimed must be between 0 and --kills")
    for name in [name for name in os.environ if name.startswith(("CHARTLAKE_", "PREFECT_API_", "AWS_PROFILE"))]:
        del os.environ[name]
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory())).resolve()
        # Runs must not report to the Prefect server of whoever measures.
        os.environ.update(PREFECT_HOME=str(folder / "prefect"), OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        root = str(folder)
        if arguments.s3:
            minio = held.enter_context(Minio(folder / "minio"))
            os.environ.update(minio.variables)
            root = minio.new_bucket("kills")
        (folder / "empty").mkdir()
        held.enter_context(fork_server("benchmarks.kills_server", str(folder / "empty"), f"{root}/warm-up"))
        trial = Trial(folder, root, arguments.seed)
        trial.kill_migrations(round(aimed * _SHARE_AT_MIGRATIONS))
        trial.kill_runs(arguments.kills - aimed, aimed)
    for title, counts in ("Aimed kills", trial.aimed), ("Kills at random times", trial.timed):
        print(f"{title}: {counts.total()}", *(f"  {n:5} in {place}" for place, n in counts.most_common()), sep="\n")
    print("In all:", *(f"  {count:5} {what}" for what, count in trial.totals.items()), sep="\n")
    print(f"CPU seconds, with all servers: {sum(os.times()[:4]):.0f}")


if __name__ == "__main__":
    main()
