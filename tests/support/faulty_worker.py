"""The real worker, which misbehaves on pages whose text tells it to."""

import os
import signal
import time
from pathlib import Path

from chartlake.tasks.pages.reading.reader import PageReader
from chartlake.tasks.workers import worker_main

read_pages = PageReader.read_pages


def read_and_misbehave(self, pages):
    readings = read_pages(self, pages)
    text = " ".join(line.text for reading in readings for line in reading.lines)
    log = Path(os.environ["FAULTY_WORKER_LOG"])
    with log.open("a") as file:
        print(os.getpid(), len(pages), text, file=file)
    if "hang" in text:
        time.sleep(600)
    if "crash" in text or ("once" in text and log.read_text().count("once") == 1):
        os.kill(os.getpid(), signal.SIGSEGV)
    if "killed" in text:
        os.kill(os.getpid(), signal.SIGKILL)
    if "raise" in text:
        raise ValueError(text)
    return readings


PageReader.read_pages = read_and_misbehave
worker_main.serve()
