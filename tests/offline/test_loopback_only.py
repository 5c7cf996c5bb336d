"""Python's audit hook watches everywhere. Where they work, a namespace cuts the network and strace sees native code."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from samples import write_lines
from tests.support.lakes import by_name, put, read, record

RAISE_LOOPBACK = (
    "import fcntl, os, socket, struct, sys;"
    "fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 0x41));"  # SIOCSIFFLAGS: up and running
    "os.execvp(sys.argv[1], sys.argv[1:])"
)


def if_it_works(*wrapper):
    works = shutil.which(wrapper[0]) and subprocess.run([*wrapper, "true"], capture_output=True).returncode == 0
    return wrapper if works else ()


def test_a_whole_ingest_needs_and_tries_nothing_but_loopback(source, lake, tmp_path):
    put(source, "digital.pdf", record("offline"))
    write_lines(source / "scan.png", ["Discharge Summary", "MRN: 40000123", "Diagnosis: Essential hypertension"])
    log, calls = tmp_path / "hosts", tmp_path / "calls"
    namespace = if_it_works("unshare", "--map-root-user", "--net", sys.executable, "-c", RAISE_LOOPBACK)
    traced = "trace=connect,sendto,sendmsg,sendmmsg"
    tracer = if_it_works("strace", "--follow-forks", "--seccomp-bpf", "-s0", "-e", traced, "-o", calls)
    paths = [str(Path(__file__).with_name("watch")), *filter(None, [os.environ.get("PYTHONPATH")])]

    done = subprocess.run(
        [*namespace, *tracer, Path(sys.executable).with_name("chartlake"), "ingest", source, lake, "--workers", "1"],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths), "WATCH_LOG": str(log)},
        capture_output=True,
        text=True,
        timeout=600,
    )

    assert done.returncode == 0, done.stderr
    assert by_name(lake) == {"digital.pdf": "landed", "scan.png": "landed"}
    assert (set(read(lake, "pages").method), list(read(lake, "diagnoses").code)) == ({"ocr", "text_layer"}, ["I10"])
    assert len(list(lake.glob("reports/*/**/*.html"))) == 2
    seen = log.read_text()
    assert all(process in seen for process in ("chartlake ingest", "chartlake.tasks.workers"))
    assert "socket.connect" not in seen
    assert set(re.findall(r"(?m)^socket\.\w+ (.*)", seen)) <= {"127.0.0.1", "::1"}
    if tracer:
        # A name lookup would show as an address too.
        assert "exited with 0" in calls.read_text()
        assert re.findall(r"sin6?_port=.*", calls.read_text()) == []
