"""The interface of a store, and its errors. They never name a key, since a file name may name a patient."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import BinaryIO, NamedTuple, TypeVar

from tenacity import Retrying, retry_if_exception_type, wait_random_exponential

from chartlake.errors import ChartlakeError
from chartlake.settings.storage import StorageSettings

T = TypeVar("T")

ABSENT = ""
"""The etag to expect of an object that must not exist yet."""
COPY_BYTES = 1 << 20


class StorageError(ChartlakeError):
    """Storage refused or failed."""


class Unavailable(StorageError):
    """A transient fault: no answer, throttling or a full disk."""


class Denied(StorageError):
    """The keys or the user lack a permission."""


class Archived(Denied):
    """An object lies in cold storage, and cannot be read until it is restored."""


class Missing(StorageError):
    """An object that was expected does not exist."""

    def __init__(self, message: str = "An object has gone from storage. Run the command again.") -> None:
        super().__init__(message)


class Conflict(StorageError):
    """An object's etag is not the expected one."""

    def __init__(self, message: str = "An object changed while it was in use. Run the command again.") -> None:
        super().__init__(message)


class ObjectInfo(NamedTuple):
    """An object's key and metadata, as a listing gives them."""

    key: str
    size: int
    etag: str
    modified: datetime


class Stored(NamedTuple):
    """An object's content and its etag."""

    data: bytes
    etag: str


class Store(ABC):
    """Objects under a root, by keys that use `/`. A write is atomic, and transient faults are retried."""

    uri: str

    def __init__(self, settings: StorageSettings) -> None:
        self.settings = settings
        self._retry_seconds = settings.storage_retry_seconds

    def uri_of(self, key: str) -> str:
        return f"{self.uri.rstrip('/')}/{key}" if key else self.uri

    def stop_retrying(self) -> None:
        """Makes calls that are waiting to retry fail at their next attempt."""
        self._retry_seconds = 0

    def _retrying(self, action: Callable[[], T]) -> T:
        return Retrying(
            retry=retry_if_exception_type(Unavailable),
            stop=lambda attempt: (attempt.seconds_since_start or 0) >= self._retry_seconds,
            wait=wait_random_exponential(multiplier=0.2, max=5),
            reraise=True,
        )(action)

    @abstractmethod
    def below(self, folder: str) -> "Store": ...

    @abstractmethod
    def check(self, folder: str = "") -> None:
        """Fails within seconds, without retries, if `folder` cannot be listed."""

    @abstractmethod
    def walk(self, folder: str = "", starting_with: str = "") -> Iterator[ObjectInfo]:
        """Lists the objects under `folder`, at any depth, whose key continues with `starting_with`."""

    @abstractmethod
    def stat(self, key: str) -> ObjectInfo | None: ...

    @abstractmethod
    def read(self, key: str, limit: int | None = None) -> Stored | None:
        """Returns the object, or its first `limit` bytes, or None if it does not exist."""

    @abstractmethod
    def read_range(self, info: ObjectInfo, start: int, length: int) -> bytes:
        """Reads within exactly the version that `info` describes, or raises `Conflict` or `Missing`."""

    @abstractmethod
    def download(self, info: ObjectInfo, target: BinaryIO) -> None:
        """Copies exactly the version that `info` describes, or raises `Conflict` or `Missing`."""

    @abstractmethod
    def write(self, key: str, data: bytes, expect: str | None = None) -> str:
        """Returns the new etag. Raises `Conflict` if `expect` is given and is not the current etag."""

    @abstractmethod
    def delete(self, keys: Iterable[str]) -> None: ...

    def delete_folder(self, folder: str) -> None:
        self.delete([info.key for info in self.walk(folder)])
