"""A local copy of exactly one version of a source object."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from chartlake.errors import DocumentError, ErrorCode
from chartlake.storage.base import Archived, Conflict, Denied, Missing, ObjectInfo, StorageError, Store
from chartlake.storage.folder import file_errors

FAULTS_OF_THE_FILE = frozenset(
    {
        ErrorCode.SOURCE_CHANGED,
        ErrorCode.SOURCE_GONE,
        ErrorCode.SOURCE_DENIED,
        ErrorCode.SOURCE_ARCHIVED,
        ErrorCode.STORAGE_UNAVAILABLE,
        ErrorCode.STORAGE_TIMEOUT,
        ErrorCode.STORAGE_CRASHED,
        ErrorCode.FILE_TOO_LARGE,
    }
)
"""These fail the whole document, even if they are met while one page is read."""


class StoredDocument(NamedTuple):
    """Where a worker finds one version of a document, and its checkpoints."""

    path: Path
    """Of the local copy, which may not exist yet."""
    source_root: str
    info: ObjectInfo
    lake: str
    fingerprint: str
    content_sha256: str | None = None
    """None until it is known."""
    reread_doubtful: bool = False


def download(store: Store, info: ObjectInfo, path: Path, max_bytes: int) -> str:
    """Copies that version to `path` and returns its SHA-256, or raises `DocumentError`."""
    if info.size > max_bytes:
        raise DocumentError(ErrorCode.FILE_TOO_LARGE)
    with _as_document_errors(), file_errors(), path.open("w+b") as file:
        try:
            store.download(info, file)
        except Conflict:
            raise DocumentError(ErrorCode.SOURCE_CHANGED) from None
        except Missing:
            raise DocumentError(ErrorCode.SOURCE_GONE) from None
        except Archived:
            raise DocumentError(ErrorCode.SOURCE_ARCHIVED) from None
        except Denied:
            raise DocumentError(ErrorCode.SOURCE_DENIED) from None
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()


def ensure_local_copy(store: Store, document: StoredDocument, max_bytes: int) -> str:
    """Downloads the document unless a worker has done so, and returns its SHA-256."""
    path = document.path
    if document.content_sha256 and path.exists():
        return document.content_sha256
    with _as_document_errors(), file_errors():
        path.parent.mkdir(exist_ok=True)
        with path.with_suffix(".lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if document.content_sha256 and path.exists():
                return document.content_sha256
            content = download(store, document.info, path.with_suffix(".part"), max_bytes)
            if document.content_sha256 not in (None, content):
                raise DocumentError(ErrorCode.SOURCE_CHANGED)
            path.with_suffix(".part").replace(path)
            return content


@contextmanager
def _as_document_errors() -> Iterator[None]:
    try:
        yield
    except StorageError:
        raise DocumentError(ErrorCode.STORAGE_UNAVAILABLE) from None
