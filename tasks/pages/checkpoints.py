"""Page readings and kept page images in the lake, keyed by content, page and engine fingerprint."""

import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import groupby
from typing import TypeVar

from pydantic import TypeAdapter

from chartlake.lake.layout import CHECKPOINTS, checkpoint_set
from chartlake.records.page import Crop, Line, PageReading
from chartlake.storage.base import ObjectInfo, Store

T = TypeVar("T")

SecondReadings = dict[str, Line | None]

_READING = TypeAdapter(PageReading)
_SECOND_READINGS = TypeAdapter(SecondReadings)
_PAGE_FILE = re.compile(r"([0-9]+)\.(?:json\.gz|jpg)")


class PageOutcome(StrEnum):
    """How a page came by its checkpoint."""

    READ = "read"
    REUSED = "reused"


class Checkpoints:
    """The checkpoints of one file's content under one engine fingerprint."""

    def __init__(self, store: Store, content_sha256: str, fingerprint: str) -> None:
        self.content_sha256 = content_sha256
        self.fingerprint = fingerprint
        self._store = store
        self._folder = f"{CHECKPOINTS}/{content_sha256}/{fingerprint}"

    def count(self) -> int:
        return sum(
            info.key.endswith(".json.gz") and ".second." not in info.key for info in self._store.walk(self._folder)
        )

    def load(self, page_number: int) -> PageReading | None:
        return self._load(f"{page_number}.json.gz", _READING)

    def save(self, reading: PageReading) -> None:
        self._save(f"{reading.page_number}.json.gz", _READING.dump_json(reading))

    def is_whole(self, page_number: int) -> bool:
        """Whether the page's reading can be loaded, and its second readings too if it has any."""
        second = f"{page_number}.second.json.gz"
        return self.load(page_number) is not None and (
            not self._store.stat(f"{self._folder}/{second}") or self._load(second, _SECOND_READINGS) is not None
        )

    def delete_derived(self, page_number: int) -> None:
        """Deletes what fits only the page's present reading: its second readings and its upright image."""
        self._store.delete([f"{self._folder}/{page_number}.{suffix}" for suffix in ("second.json.gz", "jpg")])

    def load_second_readings(self, page_number: int) -> SecondReadings:
        return self._load(f"{page_number}.second.json.gz", _SECOND_READINGS) or {}

    def save_second_readings(self, page_number: int, readings: SecondReadings) -> SecondReadings:
        """Returns them as a later run will load them."""
        encoded = _SECOND_READINGS.dump_json(readings)
        self._save(f"{page_number}.second.json.gz", encoded)
        return _SECOND_READINGS.validate_json(encoded)

    def load_image(self, page_number: int) -> bytes | None:
        stored = self._store.read(f"{self._folder}/{page_number}.jpg")
        return stored.data if stored else None

    def save_image(self, page_number: int, jpeg: bytes) -> None:
        self._store.write(f"{self._folder}/{page_number}.jpg", jpeg)

    def delete_images(self) -> None:
        self._store.delete([info.key for info in self._store.walk(self._folder) if info.key.endswith(".jpg")])

    def pages_without_image(self) -> list[int]:
        return sorted(_without_image(self._store.walk(self._folder)))

    def _save(self, name: str, data: bytes) -> None:
        self._store.write(f"{self._folder}/{name}", gzip.compress(data, compresslevel=3, mtime=0))

    def _load(self, name: str, shape: TypeAdapter[T]) -> T | None:
        stored = self._store.read(f"{self._folder}/{name}")
        try:
            return shape.validate_json(gzip.decompress(stored.data)) if stored else None
        except (OSError, EOFError, ValueError, zlib.error):
            # A damaged checkpoint costs one more reading, and nothing else.
            return None


def sets_lacking_images(store: Store) -> Iterator[str]:
    """The sets of checkpoints in which a page has a reading and no kept image."""
    return (name for name, files in groupby(store.walk(CHECKPOINTS), checkpoint_set) if _without_image(files))


def _without_image(files: Iterable[ObjectInfo]) -> set[int]:
    pages: set[int] = set()
    for info in files:
        if file := _PAGE_FILE.fullmatch(info.key.rpartition("/")[2]):
            # A page's reading and its image cancel out, in whichever order they are listed.
            pages ^= {int(file[1])}
    return pages


def crop_key(crop: Crop) -> str:
    return " ".join([str(crop.variant), *(f"{edge:.4f}" for edge in crop.bbox)])
