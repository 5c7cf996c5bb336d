"""A source's store, in which the members of archives and page folders are objects too."""

import io
import shutil
from collections.abc import Iterable, Iterator
from typing import BinaryIO
from zipfile import ZipFile, ZipInfo

from chartlake.storage import page_folders
from chartlake.storage.archives import Archives, is_member
from chartlake.storage.base import COPY_BYTES, Conflict, Missing, ObjectInfo, StorageError, Store, Stored


class SourceStore(Store):
    """`walk` lists only the objects of the store itself. Reading a damaged archive raises `DocumentError`."""

    def __init__(self, store: Store) -> None:
        super().__init__(store.settings)
        self.plain, self.uri = store, store.uri
        self.archives = Archives(store)

    def stop_retrying(self) -> None:
        self.plain.stop_retrying()

    def below(self, folder: str) -> Store:
        return SourceStore(self.plain.below(folder))

    def check(self, folder: str = "") -> None:
        self.plain.check(folder)

    def walk(self, folder: str = "", starting_with: str = "") -> Iterator[ObjectInfo]:
        return self.plain.walk(folder, starting_with)

    def stat(self, key: str) -> ObjectInfo | None:
        info = self.archives.stat(key) or self.plain.stat(key)
        # An empty object may only mark a folder.
        pages = [] if info and info.size else self.pages_of(key)
        return page_folders.describe_folder(key, pages) if pages else info

    def read(self, key: str, limit: int | None = None) -> Stored | None:
        if member := self.archives.stat(key):
            with self.archives.open(member) as file:
                return Stored(file.read(limit or member.size + 1), member.etag)
        return self.plain.read(key, limit)

    def read_range(self, info: ObjectInfo, start: int, length: int) -> bytes:
        return self.plain.read_range(info, start, length)

    def download(self, info: ObjectInfo, target: BinaryIO) -> None:
        # An archive is a document only if it cannot be unpacked, and this raises the cause.
        self.archives.members(info)
        if page_folders.is_page_folder(info):
            self._pack(info, target)
        elif is_member(info):
            with self.archives.open(info) as file:
                shutil.copyfileobj(file, target, COPY_BYTES)
        else:
            self.plain.download(info, target)
        target.flush()

    def write(self, key: str, data: bytes, expect: str | None = None) -> str:
        raise StorageError("A source is never written to.")

    def delete(self, keys: Iterable[str]) -> None:
        raise StorageError("A source is never written to.")

    def pages_of(self, key: str) -> list[ObjectInfo]:
        listed = self.archives.beside(f"{key}/") or self.plain.walk(page_folders.path_of(key))
        inside = (info for info in listed if page_folders.folder_key(info.key) == key)
        return page_folders.in_page_order(filter(page_folders.is_page_image, inside))

    def _pack(self, info: ObjectInfo, target: BinaryIO) -> None:
        """The same images in the same order give the same bytes, whatever their names and dates."""
        if not (pages := self.pages_of(info.key)):
            raise Missing
        if page_folders.describe_folder(info.key, pages).etag != info.etag:
            raise Conflict
        with ZipFile(target, "w") as packed:
            for number, page in enumerate(pages, start=1):
                image = io.BytesIO()
                self.download(page, image)
                packed.writestr(ZipInfo(f"{page_folders.PACKED_PREFIX}{number}"), image.getvalue())
