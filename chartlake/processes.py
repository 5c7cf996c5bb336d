"""Child processes that never outlive their parent, and how many of them this machine can run."""

import fcntl
import gc
import math
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from chartlake.errors import ExitCode


def start_child(module: str, channel: socket.socket, variables: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    """Runs `module`, which gets `channel` from `adopt_channel`. Its output is dropped: it might quote a page."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, str(channel.fileno())],
        pass_fds=[channel.fileno()],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path)), **variables},
        # Ctrl-C goes to the parent alone, which then stops its children in order.
        start_new_session=True,
    )


def stop_child(child: "subprocess.Popen[bytes]") -> None:
    child.kill()
    child.wait()
    if child.stdin:
        child.stdin.close()


def adopt_channel() -> int:
    """Called first in the child. Returns the channel's descriptor, and ties this process's life to the parent's."""

    def follow_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    collect_garbage_rarely()
    if sys.platform == "linux":
        # The thread cannot run while a hung stage holds the interpreter's lock, so the kernel watches the pipe too.
        fcntl.fcntl(sys.stdin, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)
    threading.Thread(target=follow_parent, daemon=True).start()
    return int(sys.argv[1])


def end_soon_after_a_signal(seconds: float) -> None:
    """Ends this process if it still runs so long after SIGINT or SIGTERM, as when storage or a server hangs."""
    readable, writable = os.pipe()
    os.set_blocking(writable, False)
    # Python writes each signal's number there, whichever handler a library has put in place.
    signal.set_wakeup_fd(writable, warn_on_full_buffer=False)

    def watch() -> None:
        while os.read(readable, 1)[0] not in (signal.SIGINT, signal.SIGTERM):
            pass
        time.sleep(seconds)
        os._exit(ExitCode.INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()


def collect_garbage_rarely() -> None:
    """At its usual pace, Python's collector walks the libraries' and vocabularies' objects again and again."""
    gc.set_threshold(30_000, 20, 20)


def usable_cores() -> int:
    """A container may see all the host's cores and be allowed few."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return min(cores, math.ceil(int(quota) / int(period)))
    return cores
