"""The real worker, which misbehaves on documents whose text tells it to, and logs what it reads and downloads.

`Note hang.` acts while the page is read, and `Note hang in clinical.` in that stage.
"""

import os
import re
import signal
import time
from pathlib import Path

from chartlake.storage.base import Denied
from chartlake.storage.folder import FolderStore
from chartlake.storage.s3 import S3Store
from chartlake.tasks.coding import Coder
from chartlake.tasks.extraction import stages
from chartlake.tasks.extraction.actions import ExtractionActions
from chartlake.tasks.pages.reading.reader import PageReader
from chartlake.tasks.quality.gate import Gate
from chartlake.tasks.review.applying import Applier
from chartlake.tasks.workers import worker_main
from tests.support.open_gate import OpenGate

LOG = Path(os.environ["FAULTY_WORKER_LOG"])
current = ""


def misbehave(text, stage=None):
    if LOG.with_name("mended").exists():
        return
    for fault in re.findall(rf"Note (\w+){f' in {stage}' if stage else '(?: [ab])?'}\.", text):
        if fault == "hang":
            time.sleep(600)
        if fault == "spin":
            LOG.with_name("spinning").write_text(str(os.getpid()))
            # It never lets go of the interpreter's lock.
            re.fullmatch("(_+)+x", "_" * 100)
        if fault == "crash" or (fault == "once" and is_first(f"once-{stage}")):
            os.kill(os.getpid(), signal.SIGSEGV)
        if fault == "killed" or (fault == "interrupted" and is_first(f"interrupted-{stage}")):
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "raise":
            raise ValueError(text)


def is_first(name):
    seen = LOG.with_name(name).exists()
    LOG.with_name(name).touch()
    return not seen


def text_of(readings):
    return " ".join(line.text for reading in readings for line in reading.lines)


def before(owner, name, act):
    real = getattr(owner, name)
    setattr(owner, name, lambda *arguments: (act(*arguments), real(*arguments))[1])


def read_and_misbehave(self, pages, read_pages=PageReader.read_pages):
    readings = read_pages(self, pages)
    with LOG.open("a") as file:
        print(os.getpid(), len(pages), text_of(readings), file=file)
    misbehave(text_of(readings))
    return readings


def start_document(readings):
    global current
    current = text_of(readings)
    misbehave(current, "structure")


def note_download(store, info, target):
    with LOG.with_name("downloads").open("a") as file:
        print(info.key.rpartition("/")[2], file=file)
    if LOG.with_name("denied").exists():
        raise Denied("No.")


def in_tables(stage):
    return lambda self, tables, *_: misbehave(" ".join(tables["pages"]["text"].to_pylist()), stage)


PageReader.read_pages = read_and_misbehave
before(PageReader, "read_crops", lambda self, path, reading, crops: misbehave(text_of([reading]), "rereading"))
before(stages, "build_structure", start_document)
before(stages, "extract_clinical", lambda *_: misbehave(current, "clinical"))
before(Coder, "code_diagnoses", lambda *_: misbehave(current, "coding"))
before(stages, "cut_chunks", lambda *_: misbehave(current, "chunking"))
before(Applier, "apply", in_tables("review"))
for store in (FolderStore, S3Store):
    before(store, "download", note_download)
if os.environ.get("FAULTY_WORKER_GATE") == "open":
    ExtractionActions._gate = OpenGate()
else:
    before(Gate, "check", in_tables("gate"))
    before(Gate, "check_document", in_tables("gate"))
worker_main.serve()
