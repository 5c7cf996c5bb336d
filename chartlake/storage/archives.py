"""The members of a store's ZIP archives, under keys such as `scans/june.zip/ward/a.pdf`.

An archive is read in ranges, so that listing it takes only its directory, and reading a member only that member.
"""

import io
import re
import shutil
import tempfile
import threading
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from typing import IO, Any, NamedTuple
from zipfile import ZipFile, ZipInfo

from chartlake.errors import DocumentError, ErrorCode
from chartlake.settings.running import RunSettings
from chartlake.storage.base import COPY_BYTES, Conflict, Missing, ObjectInfo, Store
from chartlake.storage.folder import file_errors
from chartlake.storage.zip_files import SIGNATURES, is_locked, open_member, open_zip

_MEMBER_ETAG = "zip-"
_ARCHIVE_END = re.compile(r"\.zip(?=/)", re.IGNORECASE)
_OFFICE_FILE = "[Content_Types].xml"
_ARCHIVES_KEPT = 4
_READ_AHEAD_BYTES = 1 << 18


def is_named_archive(key: str) -> bool:
    """Only then are an object's first bytes fetched to see whether it is one."""
    return key.lower().endswith(".zip") and not key.rpartition("/")[2].startswith("._")


def is_member(info: ObjectInfo) -> bool:
    return info.etag.startswith(_MEMBER_ETAG)


def archives_above(key: str) -> Iterator[str]:
    """The keys of the archives that it may lie in, the outermost first."""
    return (key[: found.end()] for found in _ARCHIVE_END.finditer(key))


class _Archive(NamedTuple):
    info: ObjectInfo
    file: ZipFile
    members: dict[str, ZipInfo]
    """By key."""
    depth: int

    def describe(self, key: str) -> ObjectInfo:
        member = self.members[key]
        etag = f"{_MEMBER_ETAG}{member.CRC:08x}-{member.file_size:x}{'-locked' * is_locked(member)}"
        return ObjectInfo(key, member.file_size, etag, self.info.modified)


class Archives:
    """Keeps the last few archives open. Thread-safe."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._run = store.settings if isinstance(store.settings, RunSettings) else RunSettings()
        self._lock = threading.RLock()
        self._open: OrderedDict[tuple[str, str], _Archive | None] = OrderedDict()

    def members(self, info: ObjectInfo) -> list[ObjectInfo] | None:
        """None if it is no archive. Raises `DocumentError` if it is damaged, empty or past a limit.

        An archive within it gives way to its own members, unless it cannot be read.
        """
        archive = self._opened(info, self._holder_of(info) if is_member(info) else None)
        if archive is None:
            return None
        found = list(self._unpacked(archive, Counter()))
        if not found:
            raise DocumentError(ErrorCode.EMPTY_FILE)
        return found

    def stat(self, key: str) -> ObjectInfo | None:
        archive = self._innermost(key)
        return archive.describe(key) if archive and key in archive.members else None

    def beside(self, key: str) -> list[ObjectInfo]:
        """The members of the innermost archive that a key leads into."""
        archive = self._innermost(key)
        return list(map(archive.describe, archive.members)) if archive else []

    def open(self, info: ObjectInfo) -> AbstractContextManager[IO[bytes]]:
        """Exactly that version of a member."""
        archive = self._holder_of(info)
        return open_member(archive.file, archive.members[info.key])

    def _unpacked(self, archive: _Archive, totals: Counter[str]) -> Iterator[ObjectInfo]:
        settings = self._store.settings
        totals.update(members=len(archive.members), bytes=sum(each.file_size for each in archive.members.values()))
        if totals["members"] > settings.max_archive_members or totals["bytes"] > settings.max_archive_bytes:
            raise DocumentError(ErrorCode.ARCHIVE_TOO_LARGE)
        for info in map(archive.describe, archive.members):
            inner = None
            with suppress(DocumentError):
                inner = self._opened(info, archive)
            if inner and inner.members:
                yield from (each for each in self._unpacked(inner, totals) if each.key not in archive.members)
            else:
                yield info

    def _holder_of(self, info: ObjectInfo) -> _Archive:
        archive = self._innermost(info.key)
        if archive is None or info.key not in archive.members:
            raise Missing
        if archive.describe(info.key).etag != info.etag:
            raise Conflict
        return archive

    def _innermost(self, key: str) -> _Archive | None:
        archive = None
        for above in archives_above(key):
            if archive is None:
                info = self._store.stat(above)
            else:
                info = archive.describe(above) if above in archive.members and key not in archive.members else None
            with suppress(DocumentError):
                archive = (info and self._opened(info, archive)) or archive
        return archive

    def _opened(self, info: ObjectInfo, holder: _Archive | None) -> _Archive | None:
        if not (is_named_archive(info.key) and info.size):
            return None
        with self._lock:
            version = info.key, info.etag
            if version not in self._open:
                self._open[version] = self._load(info, holder)
            self._open.move_to_end(version)
            if len(self._open) > _ARCHIVES_KEPT:
                self._open.popitem(last=False)
            return self._open[version]

    def _load(self, info: ObjectInfo, holder: _Archive | None) -> _Archive | None:
        file = self._unpacked_copy(info, holder) if holder else _RangeReader(self._store, info)
        file.seek(0)
        if not (file.read(4) or b"").startswith(SIGNATURES):
            return None
        buffered: Any = file if holder else io.BufferedReader(_RangeReader(self._store, info), _READ_AHEAD_BYTES)
        archive = open_zip(buffered, self._store.settings.max_archive_members)
        if _OFFICE_FILE in archive.NameToInfo:
            return None
        return _Archive(info, archive, _by_key(info.key, archive), holder.depth + 1 if holder else 1)

    def _unpacked_copy(self, info: ObjectInfo, holder: _Archive) -> IO[bytes]:
        """A compressed member cannot be read in ranges. The copy has no name, and goes when it is collected."""
        if holder.depth >= self._store.settings.max_archive_depth:
            raise DocumentError(ErrorCode.ARCHIVE_TOO_LARGE)
        if info.size > self._run.max_file_bytes:
            raise DocumentError(ErrorCode.FILE_TOO_LARGE)
        with file_errors(), open_member(holder.file, holder.members[info.key]) as member:
            copy = tempfile.TemporaryFile(dir=self._run.scratch_folder)  # noqa: SIM115
            shutil.copyfileobj(member, copy, COPY_BYTES)
        return copy


def _by_key(archive_key: str, archive: ZipFile) -> dict[str, ZipInfo]:
    """No name leads out of its archive, and a name that recurs gets a number."""
    members: dict[str, ZipInfo] = {}
    uses: Counter[str] = Counter()
    for member in archive.infolist():
        parts = member.filename.replace("\\", "/").split("/")
        if parts[-1] or member.file_size:
            name = "/".join("_" if part == ".." else part for part in parts if part not in ("", ".")) or "_"
            key = first_choice = f"{archive_key}/{name}"
            while key in members:
                uses[first_choice] += 1
                key = f"{first_choice} ({uses[first_choice] + 1})"
            members[key] = member
    return members


class _RangeReader(io.RawIOBase):
    """One version of an object, as a file."""

    def __init__(self, store: Store, info: ObjectInfo) -> None:
        self._store, self._info, self._position = store, info, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._info.size)[whence]
        if position < 0:
            raise OSError("The position is before the start.")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._take(self._info.size)

    def _take(self, count: int) -> bytes:
        count = min(count, self._info.size - self._position)
        data = self._store.read_range(self._info, self._position, count) if count > 0 else b""
        self._position += len(data)
        return data
