"""Kills a run just before one of its writes or deletes, whichever of its processes makes that."""

import fcntl
import os
import signal
from pathlib import Path

from chartlake.storage.folder import FolderStore
from chartlake.storage.s3 import S3Store

STEPS_LEFT = "STEPS_BEFORE_THE_KILL"
"""Names a file that holds their number."""
_RUN = "PROCESS_OF_THE_RUN"


def count_steps():
    if not (counter := os.environ.get(STEPS_LEFT)):
        return
    # A forked worker is no child of its run, so the run leaves its id in the environment.
    processes = [int(os.environ.setdefault(_RUN, str(os.getpid()))), os.getpid()]

    def counted(change):
        def step(*arguments, **keywords):
            with Path(counter).open("r+") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                if not (left := int(file.read())):
                    for process in processes:
                        os.kill(process, signal.SIGKILL)
                Path(counter).write_text(str(left - 1))
                return change(*arguments, **keywords)

        return step

    for store in (FolderStore, S3Store):
        store.write, store.delete = counted(store.write), counted(store.delete)
