"""Opens ZIP files with `zipfile`, and turns its errors, which quote names, into codes."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from chartlake.errors import DocumentError, ErrorCode

SIGNATURES = b"PK\x03\x04", b"PK\x05\x06"
"""The second starts an archive without members."""

_NAME_ENCODINGS = "utf-8", "gb18030", "cp437"
"""For names that are not marked as UTF-8. They follow from the archive alone, since a name decides a document's id."""
_DIRECTORY_BYTES_PER_MEMBER = 1024
_DIRECTORY_SIZE = 5
"""Its place in the record that ends an archive."""
_ENCRYPTED = 0b1
_DAMAGE = zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, OverflowError, NotImplementedError


def open_zip(file: IO[bytes] | Path, most_members: int) -> zipfile.ZipFile:
    """Reads only the directory."""
    with _damage_as_error():
        # ZipFile would load a directory of any size before its members could be counted.
        with file.open("rb") if isinstance(file, Path) else nullcontext(file) as opened:
            end = zipfile._EndRecData(opened)  # type: ignore[attr-defined]
        if end is None:
            raise DocumentError(ErrorCode.TRUNCATED_FILE)
        if end[_DIRECTORY_SIZE] > most_members * _DIRECTORY_BYTES_PER_MEMBER:
            raise DocumentError(ErrorCode.ARCHIVE_TOO_LARGE)
        for encoding in _NAME_ENCODINGS:
            with suppress(UnicodeDecodeError):
                archive = zipfile.ZipFile(file, metadata_encoding=encoding)
                if sum(not member.filename.endswith("/") for member in archive.infolist()) > most_members:
                    raise DocumentError(ErrorCode.ARCHIVE_TOO_LARGE)
                # What ends a file that is cut short may be an archive within it.
                if min((member.header_offset for member in archive.infolist()), default=0):
                    raise DocumentError(ErrorCode.TRUNCATED_FILE)
                return archive
    raise DocumentError(ErrorCode.CORRUPT_FILE)


def is_locked(member: zipfile.ZipInfo) -> bool:
    return bool(member.flag_bits & _ENCRYPTED)


@contextmanager
def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    """It gives no more bytes than the directory states. Read it with a size, which bounds what is inflated at once."""
    if is_locked(member):
        raise DocumentError(ErrorCode.PASSWORD_REQUIRED)
    # zipfile inflates bzip2 and LZMA without a bound.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DocumentError(ErrorCode.UNSUPPORTED_FORMAT)
    with _damage_as_error(), archive.open(member) as file:
        yield file


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with open_member(archive, member) as file:
        return file.read(member.file_size + 1)


@contextmanager
def _damage_as_error() -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise DocumentError(ErrorCode.CORRUPT_FILE) from None
