"""The folder that tuning writes. Only its owner can read it, and it keeps what an interrupted run has done."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from chartlake.errors import SettingsError

NOTICE_FILE, REPORT_FILE = "NOTICE.md", "report.json"
NOTICE = (
    "What is in this folder derives from patient data. A tuned model can reproduce text that it was trained on. "
    "Store, copy and delete it as you do the records themselves, and never publish it. "
    "`chartlake forget` does not reach it: after erasing a document that it learnt from, tune again."
)
_UNFINISHED = "unfinished"


@contextmanager
def private_output(out: Path) -> Iterator[Path]:
    """Gives the folder for unfinished work. Whatever this process writes meanwhile is for its owner only."""
    is_ours = (out / NOTICE_FILE).is_file() and (out / _UNFINISHED).is_dir()
    if out.exists() and not is_ours and (not out.is_dir() or any(out.iterdir())):
        raise SettingsError(f"{out} is in use. Give --out a new or empty folder, or that of an interrupted run.")
    mask = os.umask(0o077)
    try:
        try:
            (out / _UNFINISHED).mkdir(parents=True, exist_ok=True)
            out.chmod(0o700)
            (out / NOTICE_FILE).write_text(f"{NOTICE}\n", encoding="utf-8")
        except OSError as error:
            raise SettingsError(f"Cannot write {out}: {error.strerror}. Give another --out.") from None
        with (out / NOTICE_FILE).open("r+b") as notice:
            try:
                fcntl.flock(notice, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SettingsError(f"Another run is tuning into {out}. Wait for it, or give another --out.") from None
            yield out / _UNFINISHED
    finally:
        os.umask(mask)


def finish_output(out: Path, model: Path | None, report: str) -> None:
    """Moves the files of `model` into the folder, and removes the examples and all else that was unfinished."""
    for path in model.iterdir() if model else ():
        path.replace(out / path.name)
    (out / REPORT_FILE).write_text(f"{report}\n", encoding="utf-8")
    for path in out.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    shutil.rmtree(out / _UNFINISHED)
