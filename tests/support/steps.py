"""Kills a run just before one of its writes or deletes, whichever of its processes makes that."""

import fcntl
import os
import signal
from pathlib import Path

from chartlake.storage.folder import FolderStore
from chartlake.storage.s3 import S3Store

STEPS_LEFT = "STEPS_BEFORE_THE_KILL"
"""Names a file that holds their number."""


def count_steps(parent=False):
    if not (counter := os.environ.get(STEPS_LEFT)):
        return

    def counted(change):
        def step(*arguments, **keywords):
            with Path(counter).open("r+") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                if not (left := int(file.read())):
                    for process in [os.getppid()] * parent + [os.getpid()]:
                        os.kill(process, signal.SIGKILL)
                Path(counter).write_text(str(left - 1))
                return change(*arguments, **keywords)

        return step

    for store in (FolderStore, S3Store):
        store.write, store.delete = counted(store.write), counted(store.delete)
