"""Switches to the worker that misbehaves, in this process or in a command."""

import os
from pathlib import Path

PROGRAM = "tests.support.faulty_worker"
_SITECUSTOMIZE = f"""
import sys
if "{PROGRAM}" not in sys.orig_argv:
    from chartlake.tasks.workers import process
    process.PROGRAM = "{PROGRAM}"
"""


class Faults:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE)
        paths = os.pathsep.join([str(folder), str(Path(__file__).parents[2])])
        self.variables = {"FAULTY_WORKER_LOG": str(folder / "worker.log"), "PYTHONPATH": paths}

    def calls(self):
        """The process id, batch size and text of each call that read pages."""
        return [line.split(" ", 2) for line in (self.folder / "worker.log").read_text().splitlines()]

    def take_downloads(self):
        file = self.folder / "downloads"
        names = file.read_text().splitlines() if file.exists() else []
        file.unlink(missing_ok=True)
        return names

    def switch(self, name, on=True):
        """`mended` ends all faults, and `denied` refuses downloads."""
        (self.folder / name).touch() if on else (self.folder / name).unlink()
