"""Loads once what every worker and command would load for itself, and then forks them on request."""

import gc
import json
import os
import runpy
import select
import signal
import socket
import sys
import tempfile
import traceback
from contextlib import suppress
from importlib import import_module

from chartlake.processes import collect_garbage_rarely

_MODULES = (
    "apps.cli",
    "flows.pipeline",
    "lake.reader",
    "storage.s3",
    "tasks.quality.data_docs",
    "tasks.review.applying",
    "tasks.workers.engines",
)
_MOST_REQUEST_BYTES = 1 << 20


def warm_up():
    from chartlake.settings import Settings
    from chartlake.tasks.coding import Coder
    from chartlake.tasks.extraction.actions import warm_up_rows
    from chartlake.tasks.quality.gate import Gate

    for module in _MODULES:
        import_module(f"chartlake.{module}")
    gate = Gate(Settings(), Coder(Settings()))
    for tables in warm_up_rows(Settings()):
        gate.check_document(tables)
    gc.freeze()


def serve(listener):
    """Ends when its standard input does."""
    signal.signal(signal.SIGCHLD, reap)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            if not os.fork():
                try:
                    listener.close()
                    supervise(connection)
                finally:
                    os._exit(0)


def reap(*_):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def supervise(connection):
    """Answers with the id of the new process, and later with its exit code."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _, files, _, _ = socket.recv_fds(connection, 1, 4)
    request = json.loads(connection.recv(_MOST_REQUEST_BYTES, socket.MSG_WAITALL))
    if not (pid := os.fork()):
        connection.close()
        try:
            run(files, *request)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    for file in files:
        os.close(file)
    connection.sendall(f"{pid}\n".encode())
    connection.sendall(f"{os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])}\n".encode())


def run(files, module, arguments, variables, folder):
    """The first three files become the standard streams. The number of a fourth is the last argument."""
    from tests.support.forks import fork_workers

    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    tempfile.tempdir = None
    for stream, file in enumerate(files[:3]):
        os.dup2(file, stream)
        os.close(file)
    sys.argv = [module, *arguments, *map(str, files[3:])]
    fork_workers()
    runpy.run_module(module, run_name="__main__")


if __name__ == "__main__":
    collect_garbage_rarely()
    warm_up()
    serve(socket.socket(fileno=int(sys.argv[1])))
