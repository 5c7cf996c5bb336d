"""A private folder for downloads, which does not outlast its run however that ends."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from chartlake.errors import SettingsError

_PREFIX = "chartlake-scratch-"
_IN_USE = "in-use"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    try:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    except OSError as error:
        raise SettingsError(f"Cannot make a scratch folder ({error.strerror}). Check scratch_folder.") from None
    # The janitor's input closes when this process ends, even by kill -9.
    janitor = ["/bin/sh", "-c", 'read _; command -p rm -rf -- "$0"', str(folder)]
    with (
        subprocess.Popen(janitor, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True),
        (folder / "new").open("wb") as mark,
    ):
        fcntl.flock(mark, fcntl.LOCK_EX)
        (folder / "new").rename(folder / _IN_USE)
        _sweep(folder.parent)
        yield folder


def _sweep(parent: Path) -> None:
    """Removes what is left when a run and its janitor die together, as in a power cut."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError), (folder / _IN_USE).open("r+b") as mark:
            if folder.stat().st_uid == os.getuid():
                fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
