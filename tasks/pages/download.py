"""A local copy of exactly one version of a source object."""

import hashlib
import secrets
import threading
from pathlib import Path
from typing import BinaryIO

from chartlake.errors import DocumentError, ErrorCode
from chartlake.storage.base import Conflict, Denied, Missing, ObjectInfo, StorageError, Store
from chartlake.storage.folder import file_errors


class Download:
    """Fetched on first use, since redoing a document from its checkpoints needs no file."""

    def __init__(self, store: Store, info: ObjectInfo, scratch: Path, max_bytes: int) -> None:
        self.info = info
        self._store = store
        self._max_bytes = max_bytes
        self._path = scratch / secrets.token_hex(8)
        self._lock = threading.Lock()
        self._sha256: str | None = None
        self._fault: ErrorCode | None = None

    def path(self) -> Path:
        self.sha256()
        return self._path

    def sha256(self) -> str:
        with self._lock:
            if not self._sha256 and not self._fault:
                self._fault = self._fetch()
            if self._fault:
                raise DocumentError(self._fault)
            assert self._sha256
            return self._sha256

    def close(self) -> None:
        with self._lock:
            self._fault = ErrorCode.SOURCE_GONE
            self._path.unlink(missing_ok=True)

    def _fetch(self) -> ErrorCode | None:
        if self.info.size > self._max_bytes:
            return ErrorCode.FILE_TOO_LARGE
        try:
            with file_errors(), self._path.open("w+b") as file:
                self._download_into(file)
                file.seek(0)
                self._sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        except DocumentError as error:
            return error.code
        except StorageError:
            return ErrorCode.STORAGE_UNAVAILABLE
        return None

    def _download_into(self, file: BinaryIO) -> None:
        try:
            self._store.download(self.info, file)
        except Conflict:
            raise DocumentError(ErrorCode.SOURCE_CHANGED) from None
        except Missing:
            raise DocumentError(ErrorCode.SOURCE_GONE) from None
        except Denied:
            raise DocumentError(ErrorCode.SOURCE_DENIED) from None
