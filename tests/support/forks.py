"""Starts workers and commands as forks of a warm server. A new one takes seconds, and the tests start hundreds."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from pathlib import Path

from chartlake import processes
from chartlake.scratch import scratch_folder
from chartlake.tasks.workers import process as worker_process

_ADDRESS = "TESTS_FORK_SERVER"
_FORKED = ("chartlake.tasks.workers.worker_main", "tests.")


@contextmanager
def fork_server(program="tests.support.fork_server", *arguments):
    """The server is started by the first request, so tests that need none do not pay for it."""
    with scratch_folder() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := str(folder / "forks"))
        listener.listen(128)
        paths = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
        variables = {**os.environ, **worker_process._MALLOC, "PYTHONPATH": paths}
        ended, end = os.pipe()
        command = [sys.executable, "-P", "-m", program, str(listener.fileno()), *arguments]
        thread = threading.Thread(target=_serve_on_demand, args=(command, listener, ended, variables), daemon=True)
        thread.start()
        os.environ[_ADDRESS] = address
        try:
            yield
        finally:
            del os.environ[_ADDRESS]
            os.close(end)
            thread.join()
            os.close(ended)


def _serve_on_demand(command, listener, ended, variables):
    if ended not in wait([listener, ended]):
        subprocess.run(command, stdin=ended, stdout=subprocess.DEVNULL, pass_fds=[listener.fileno()], env=variables)
        # If the server failed, requests must fail too instead of waiting.
        listener.close()


def can_fork(variables):
    """A fork has read the variables of Python itself already."""
    return _ADDRESS in os.environ and not any(name.startswith("PYTHON") for name in variables)


def fork_workers():
    worker_process.start_child = _start_worker


def _start_worker(module, channel, variables):
    if not module.startswith(_FORKED) or not can_fork(variables):
        return processes.start_child(module, channel, variables)
    theirs, ours = os.pipe()
    with os.fdopen(theirs) as stdin, Path(os.devnull).open("wb") as nowhere:
        worker = Fork(module, [], variables, [stdin, nowhere, nowhere, channel])
    worker.stdin = os.fdopen(ours, "wb")
    return worker


class Fork:
    """A process that runs a module, with the methods of `subprocess.Popen` that its parent needs."""

    def __init__(self, module, arguments, variables, files):
        request = module, arguments, os.environ | variables, str(Path.cwd())
        self._connection = socket.socket(socket.AF_UNIX)
        self._connection.connect(os.environ[_ADDRESS])
        socket.send_fds(self._connection, [b"\0"], [file.fileno() for file in files])
        self._connection.sendall(json.dumps(request).encode())
        self._connection.shutdown(socket.SHUT_WR)
        self._answers = self._connection.makefile("rb", buffering=0)
        self._lock = threading.Lock()
        self.pid = int(self._answers.readline())
        self.returncode = None

    def poll(self):
        with self._lock:
            if self.returncode is None and wait([self._connection], 0):
                self.returncode = int(self._answers.readline())
        return self.returncode

    def wait(self, timeout=None):
        if not wait([self._connection], timeout):
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def __del__(self):
        self._connection.close()
