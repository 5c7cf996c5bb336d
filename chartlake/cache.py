"""A cache on disk of what is slow to build from code and vocabularies. It never holds anything from a document."""

import gzip
import hashlib
import json
import logging
import os
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

logger = logging.getLogger(__name__)

T = TypeVar("T")

_UNUSED_SECONDS = 30 * 24 * 3600
_ACCESS_OF_OTHERS = 0o077


def cached(name: str, inputs: Iterable[bytes], build: Callable[[], T]) -> T:
    """What `build` returns, which must be JSON. Its tuples may come back as lists.

    `inputs` are all that it depends on, its code included. A cache that cannot be used only costs time.
    """
    key = hashlib.sha256(sys.version.encode())
    for each in inputs:
        key.update(hashlib.sha256(each).digest())
    if not (folder := _private_folder()):
        return build()
    file = folder / f"{name}-{key.hexdigest()[:32]}.json.gz"
    # The checksum of gzip finds damage.
    with suppress(OSError, EOFError, zlib.error, ValueError):
        value: T = json.loads(gzip.decompress(file.read_bytes()))
        with suppress(OSError):
            os.utime(file)
        return value
    value = build()
    try:
        _write(file, gzip.compress(json.dumps(value, separators=(",", ":")).encode(), compresslevel=1))
        _remove_unused(folder)
    except OSError as error:
        logger.debug("Cannot write to the cache in %s: %s.", folder, error.strerror)
    return value


def _private_folder() -> Path | None:
    """None unless it is this user's alone, since whoever can write to it could change codes."""
    with suppress(OSError, RuntimeError):
        parent = Path(os.environ.get("XDG_CACHE_HOME", ""))
        folder = (parent if parent.is_absolute() else Path.home() / ".cache") / "chartlake" / "startup"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
        if status.st_uid == os.geteuid() and not status.st_mode & _ACCESS_OF_OTHERS:
            return folder
    logger.debug("The cache is not used: its folder cannot be made, or is open to other users.")
    return None


def _write(file: Path, content: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=file.parent) as aside:
        (new := Path(aside) / file.name).write_bytes(content)
        new.replace(file)


def _remove_unused(folder: Path) -> None:
    for file in folder.glob("**/*.json.gz"):
        if time.time() - file.stat().st_mtime > _UNUSED_SECONDS:
            file.unlink(missing_ok=True)
