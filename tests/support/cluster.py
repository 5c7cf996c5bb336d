"""A real Dask scheduler and worker processes on loopback."""

import os
import subprocess
import sys
from contextlib import ExitStack

from tests.support.minio import free_port, wait_until


class DaskCluster(ExitStack):
    def __init__(self, folder, **variables):
        super().__init__()
        self.address = f"tcp://127.0.0.1:{free_port()}"
        self.log = folder / "dask.log"
        self._folder = folder
        self._variables = {**os.environ, "TMPDIR": str(folder), **variables}
        self._output = self.enter_context(self.log.open("w"))
        self._workers = 0
        self._dask("scheduler", "--host", self.address)
        wait_until(lambda: "Scheduler at" in self.log.read_text(), what="the scheduler")

    def add_workers(self, count, resources=("--resources", "GPU=1")):
        options = "--host", "127.0.0.1", "--no-nanny", "--nthreads", "4", *resources
        started = [self._dask("worker", self.address, *options) for _ in range(count)]
        self._workers += count
        wait_until(lambda: self.log.read_text().count("Registered to") == self._workers, what="the workers")
        return started

    def _dask(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(command, cwd=self._folder, env=self._variables, stderr=self._output)
        self.enter_context(process)
        self.callback(process.kill)
        return process
