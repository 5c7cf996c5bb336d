"""The installed `chartlake` command, run as a user runs it."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from tests.support.forks import Fork, can_fork


def start(*arguments, **variables):
    return subprocess.Popen(
        [Path(sys.executable).with_name("chartlake"), *map(str, arguments)],
        env=os.environ | _variables(variables),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
    )


def run(*arguments, stdin="", **variables):
    """As a fork, unless a variable is one of Python's own."""
    if not can_fork(variables):
        return run_anew(*arguments, stdin=stdin, **variables)
    arguments = list(map(str, arguments))
    with ExitStack() as held:
        streams = [held.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(3)]
        streams[0].write(stdin)
        streams[0].seek(0)
        process = Fork("chartlake.apps.cli", arguments, _variables(variables), streams)
        held.callback(process.kill)
        process.wait(600)
        for stream in streams:
            stream.seek(0)
        return subprocess.CompletedProcess(arguments, process.returncode, streams[1].read(), streams[2].read())


def run_anew(*arguments, stdin="", **variables):
    """In a new interpreter, with new workers."""
    with start(*arguments, **variables) as process:
        out, err = process.communicate(stdin, timeout=600)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _variables(given):
    return {"CHARTLAKE_WORKERS": "1", **{name: str(value) for name, value in given.items()}}
