"""The installed `chartlake` command, run as a user runs it."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil


def start(*arguments, **variables):
    return subprocess.Popen(
        [Path(sys.executable).with_name("chartlake"), *map(str, arguments)],
        env={**os.environ, "CHARTLAKE_WORKERS": "1", **{name: str(value) for name, value in variables.items()}},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
    )


def run(*arguments, stdin="", **variables):
    with start(*arguments, **variables) as process:
        out, err = process.communicate(stdin, timeout=600)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
