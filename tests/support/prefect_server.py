"""A real `prefect server start` on loopback, with a home folder and a database of its own."""

import os
import subprocess
import sys

from tests.support.minio import answers, free_port, wait_until


class PrefectServer:
    """`settings` are further variables for the server. `variables` point a child process at it."""

    def __init__(self, home, **settings):
        self._port = free_port()
        self._settings = {"PREFECT_HOME": str(home), **settings}
        self._log = home / "server.log"
        self.url = f"http://127.0.0.1:{self._port}/api"
        self.database = home / "prefect.db"
        self.variables = {"PREFECT_API_URL": self.url}

    def stored_bytes(self):
        """All that the database holds, with what is still in its write-ahead log."""
        return b"".join(file.read_bytes() for file in sorted(self.database.parent.glob("prefect.db*")))

    def __enter__(self):
        from prefect.client.orchestration import SyncPrefectClient

        self._log.parent.mkdir(parents=True, exist_ok=True)
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(self._port)],
                env={**os.environ, "PREFECT_SERVER_UI_ENABLED": "false", **self._settings},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            wait_until(self._is_up, seconds=300, what="the Prefect server")
            self.client = SyncPrefectClient(self.url).__enter__()
        except BaseException:
            self._stop()
            raise
        return self

    def __exit__(self, *_):
        self.client.__exit__(None, None, None)
        self._stop()

    def _is_up(self):
        assert self._process.poll() is None, self._log.read_text()
        return answers(f"{self.url}/health")

    def _stop(self):
        self._process.kill()
        self._process.wait()
