"""Outputs that only their owner can read, and that appear whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from chartlake.errors import ChartlakeError, SettingsError


@contextmanager
def private_file(out: Path) -> Iterator[Path]:
    if out.exists() and not out.is_file():
        raise SettingsError(f"{out} is not a plain file. Give --out a file's name.")
    with _draft_of(out) as draft:
        draft.touch(0o600)
        yield draft


@contextmanager
def private_folder(out: Path) -> Iterator[Path]:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise SettingsError(f"{out} is in use. Give --out a new or empty folder.")
    with _draft_of(out) as draft:
        draft.mkdir(0o700)
        yield draft
        for path in draft.rglob("*"):
            path.chmod(0o700 if path.is_dir() else 0o600)


@contextmanager
def _draft_of(out: Path) -> Iterator[Path]:
    target = out.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=".chartlake-export-", dir=target.parent))
        try:
            yield folder / "draft"
            (folder / "draft").replace(target)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    except OSError as error:
        raise ChartlakeError(f"Cannot write {out}: {error.strerror}. Give another --out.") from None
