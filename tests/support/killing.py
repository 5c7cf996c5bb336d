"""Runs that are really killed. They are forked from a process that has done the slow imports once."""

import multiprocessing
import os
from pathlib import Path

from chartlake.flows.pipeline import Pipeline
from chartlake.tasks.workers import process as worker_process
from tests.support.forks import fork_workers
from tests.support.runs import request_for
from tests.support.steps import STEPS_LEFT, count_steps

_forks = multiprocessing.get_context("forkserver")


def start_run(source, lake, die_at_step=None, counter=None, **options):
    """A step is one write or delete; the run gets SIGKILL just before it. They are counted in the file `counter`."""
    # The fork server of Python 3.11 does not inherit the module search path.
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[2])
    _forks.set_forkserver_preload([__name__, "pandas"])
    variables = dict(os.environ)
    if die_at_step is not None:
        counter.write_text(str(die_at_step))
        variables[STEPS_LEFT] = str(counter)
    process = _forks.Process(target=_run, args=(variables, worker_process.PROGRAM, source, lake, options))
    process.start()
    return process


def _run(variables, program, source, lake, options):
    os.environ.update(variables)
    worker_process.PROGRAM = program
    fork_workers()
    count_steps()
    Pipeline(request_for(source, lake, **options)).run()
