"""A store on a local or mounted file system."""

import errno
import fcntl
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from chartlake.settings.storage import StorageSettings
from chartlake.storage.base import (
    ABSENT,
    COPY_BYTES,
    Conflict,
    Denied,
    Missing,
    ObjectInfo,
    StorageError,
    Store,
    Stored,
    Unavailable,
)

_TRANSIENT = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EMFILE, errno.ENFILE}
# A volume's own folders hold no records, and are closed to ordinary users.
_SYSTEM_FOLDERS = {"lost+found", "system volume information", "$recycle.bin"}


class FolderStore(Store):
    """A store whose objects are the files under a folder."""

    def __init__(self, root: Path, settings: StorageSettings) -> None:
        super().__init__(settings)
        self.root = root
        self.uri = str(root)

    def below(self, folder: str) -> Store:
        return FolderStore(self.root / folder, self.settings)

    def check(self, folder: str = "") -> None:
        with file_errors(), suppress(FileNotFoundError):
            os.scandir(self.root / folder).close()

    def walk(self, folder: str = "", starting_with: str = "") -> Iterator[ObjectInfo]:
        wanted = f"{folder}/{starting_with}" if folder else starting_with
        # An unreadable subfolder must not hide its neighbours, so it is reported last.
        faults: list[OSError] = []
        yield from self._walk(folder, wanted, frozenset(), faults)
        if faults:
            raise _storage_error(faults[0])

    def _walk(
        self, folder: str, wanted: str, parents: frozenset[tuple[int, int]], faults: list[OSError]
    ) -> Iterator[ObjectInfo]:
        path = self.root / folder
        try:
            here = path.stat()
            # Only the names, since one folder may hold millions of files.
            names = sorted(each.name for each in path.iterdir() if each.name.lower() not in _SYSTEM_FOLDERS)
        except OSError as error:
            if parents or error.errno not in (errno.ENOENT, errno.ENOTDIR):
                faults.append(error)
            return
        if (here.st_dev, here.st_ino) in parents:
            return
        for name in names:
            key = f"{folder}/{name}" if folder else name
            try:
                status = _status_of(path / name)
            except FileNotFoundError:
                continue
            except OSError as error:
                faults.append(error)
                continue
            if not stat.S_ISDIR(status.st_mode):
                if key.startswith(wanted) and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
                    yield _describe(key, status)
            elif key.startswith(wanted) or wanted.startswith(f"{key}/"):
                yield from self._walk(key, wanted, parents | {(here.st_dev, here.st_ino)}, faults)

    def stat(self, key: str) -> ObjectInfo | None:
        with file_errors(), suppress(FileNotFoundError, NotADirectoryError):
            status = (self.root / key).stat()
            return _describe(key, status) if stat.S_ISREG(status.st_mode) else None
        return None

    def read(self, key: str, limit: int | None = None) -> Stored | None:
        def attempt() -> Stored | None:
            with file_errors(), suppress(FileNotFoundError, NotADirectoryError), (self.root / key).open("rb") as file:
                etag = _etag(os.fstat(file.fileno()))
                return Stored(file.read(limit), etag)
            return None

        return self._retrying(attempt)

    def read_range(self, info: ObjectInfo, start: int, length: int) -> bytes:
        def attempt() -> bytes:
            with self._opened(info) as file:
                file.seek(start)
                return file.read(length)

        return self._retrying(attempt)

    def download(self, info: ObjectInfo, target: BinaryIO) -> None:
        def attempt() -> None:
            with self._opened(info) as file:
                target.seek(0)
                target.truncate()
                shutil.copyfileobj(file, target, COPY_BYTES)
                target.flush()

        self._retrying(attempt)

    def write(self, key: str, data: bytes, expect: str | None = None) -> str:
        def attempt() -> str:
            path = self.root / key
            with self._write_lock():
                if expect is not None and expect != (_etag(path.stat()) if path.exists() else ABSENT):
                    raise Conflict
                _make_private_folder(path.parent)
                # One name for all writes: what a killed run leaves is overwritten by the next.
                aside = self.root / ".write.tmp"
                with open(aside, "wb", opener=_private) as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                aside.replace(path)
                _sync_folder(path.parent)
                return _etag(path.stat())

        return self._retrying(attempt)

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            with self._write_lock():
                (self.root / key).unlink(missing_ok=True)
                with suppress(OSError):
                    for emptied in Path(key).parents[:-1]:
                        (self.root / emptied).rmdir()

    @contextmanager
    def _opened(self, info: ObjectInfo) -> Iterator[BinaryIO]:
        """Checks the version last, since the file may change while it is read."""
        with file_errors(), (self.root / info.key).open("rb") as file:
            yield file
            if _etag(os.fstat(file.fileno())) != info.etag:
                raise Conflict

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        """Holds the write lock, which makes compare-and-replace atomic. The kernel frees it when its holder dies."""
        with file_errors():
            self._make_root()
            lock_file = self.root / ".write.lock"
            if not lock_file.exists() and not any(self.root.iterdir()):
                with suppress(PermissionError):
                    self.root.chmod(0o700)
            with open(lock_file, "ab", opener=_private) as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield

    def _make_root(self) -> None:
        try:
            _make_private_folder(self.root)
        except OSError as error:
            if error.errno in _TRANSIENT:
                raise
            kind = Denied if isinstance(_storage_error(error), Denied) else StorageError
            raise kind(
                f"A folder cannot be made ({error.strerror}). Check its path, and that this user may write there."
            ) from None


@contextmanager
def file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _storage_error(error) from None


def _storage_error(error: OSError) -> StorageError:
    cause = os.strerror(error.errno) if error.errno else type(error).__name__
    if isinstance(error, FileNotFoundError):
        return Missing()
    if isinstance(error, PermissionError) or error.errno == errno.EROFS:
        return Denied(
            f"A file or folder is closed to this user ({cause}). Grant access; `find . ! -readable` shows where."
        )
    if error.errno in _TRANSIENT:
        return Unavailable(f"The disk failed ({cause}). Free space or check the mount, then run the command again.")
    return StorageError(f"A path cannot be used ({cause}). Check that it names a folder.")


def _status_of(path: Path) -> os.stat_result:
    try:
        return path.stat()
    except OSError:
        # A broken link is listed too, so that it fails in plain view.
        return path.lstat()


def _describe(key: str, status: os.stat_result) -> ObjectInfo:
    return ObjectInfo(key, status.st_size, _etag(status), datetime.fromtimestamp(status.st_mtime, UTC))


def _etag(status: os.stat_result) -> str:
    # The change time catches a copy that keeps size and modification time.
    return f"{status.st_size:x}-{status.st_mtime_ns:x}-{status.st_ctime_ns:x}"


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        # Some network file systems cannot sync a folder.
        with suppress(OSError):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
