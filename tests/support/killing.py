"""Runs that are really killed. They are forked from a process that has done the slow imports once."""

import itertools
import multiprocessing
import os
import signal
import threading
from pathlib import Path

from chartlake.flows import pipeline
from chartlake.storage.folder import FolderStore
from chartlake.storage.s3 import S3Store
from chartlake.tasks.quality.gate import Gate
from tests.support.runs import run_pipeline

_forks = multiprocessing.get_context("forkserver")


def start_run(source, lake, die_at_step=None, **options):
    """A step is one write or delete in the lake; the run gets SIGKILL just before it."""
    # The fork server of Python 3.11 does not inherit the module search path.
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[2])
    _forks.set_forkserver_preload([__name__, *(["chartlake.tasks.quality.engine"] if pipeline.Gate is Gate else [])])
    process = _forks.Process(target=_run, args=(dict(os.environ), pipeline.Gate, source, lake, die_at_step, options))
    process.start()
    return process


def _run(variables, gate, source, lake, die_at_step, options):
    os.environ.update(variables)
    pipeline.Gate = gate
    steps, one_at_a_time = itertools.count(), threading.Lock()

    def counted(change):
        def step(*arguments, **keywords):
            with one_at_a_time:
                if next(steps) == die_at_step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return change(*arguments, **keywords)

        return step

    for store in (FolderStore, S3Store):
        store.write, store.delete = counted(store.write), counted(store.delete)
    run_pipeline(source, lake, **options)
