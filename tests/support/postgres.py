"""A real PostgreSQL with pgvector on loopback, installed from conda-forge."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.minio import conda_install


@contextmanager
def running_postgres(port):
    """Gives its address. It refuses to run as root, so it lies in a folder that `nobody` can reach and own."""
    user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        folder, data = Path(name), Path(name) / "data"
        conda_install(folder / "programs", "postgresql", "pgvector")
        if user:
            shutil.chown(folder, "nobody")

        def run(program, *arguments):
            subprocess.run([folder / "programs/bin" / program, "-D", data, *arguments], check=True, cwd=folder, **user)

        run("initdb", "--username=test", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "--log", folder / "log", "--options", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield f"postgresql://test@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
