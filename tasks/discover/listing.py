"""A source's documents: its objects, with archives unpacked and the images of page folders put together."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import chain

from chartlake.errors import DocumentError
from chartlake.lake.skipped import NoDocument
from chartlake.on_disk import DiskGroups, DiskSet
from chartlake.storage import page_folders
from chartlake.storage.archives import archives_above, is_named_archive
from chartlake.storage.base import Conflict, Denied, Missing, ObjectInfo, StorageError
from chartlake.tasks.discover.archive_index import ArchiveIndex
from chartlake.tasks.discover.skipping import Skipper
from chartlake.tasks.discover.source import Source
from chartlake.tasks.landing.document_ids import document_id_of
from chartlake.tasks.landing.writer import LakeWriter


class Listing:
    """One pass over a source."""

    def __init__(self, source: Source, writer: LakeWriter) -> None:
        self.skipper = Skipper(source, writer)
        self._source, self._writer, self._forgotten = source, writer, writer.catalog.forgotten_ids
        known = (uri for _, uri in writer.catalog.under(source.uri))
        self._index = ArchiveIndex(source, writer, chain(known, self.skipper.known))
        self._settings = settings = source.store.settings
        self._pattern = settings.page_folders
        self._unpacked = DiskSet(settings)
        self._unopened = DiskSet(settings)
        self._members = DiskSet(settings)
        self._folders = DiskSet(settings)

    def objects(self, prefix: str = "") -> Iterator[ObjectInfo]:
        """It may give more than what starts with `prefix`."""
        stored = self._source.objects(next(archives_above(prefix), prefix))
        for info in self._grouped(self._with_members(stored)):
            if page_folders.is_page_folder(info):
                self._folders.add(info.key)
            elif is_named_archive(info.key):
                self._unopened.add(info.key)
            yield info

    def remember(self, whole_listing: bool) -> None:
        self.skipper.remember(whole_listing)
        self._index.remember(whole_listing)

    def may_hide(self, key: str) -> bool:
        """Whether the key lies in an archive that could not be opened, so that its absence proves nothing."""
        return any(archive in self._unopened for archive in archives_above(key))

    def was_unpacked(self, key: str) -> bool:
        return key in self._unpacked

    def has_replaced(self, info: ObjectInfo) -> bool:
        """Whether what was a document is still in the source, but is now listed in another form."""
        if page_folders.is_page_folder(info):
            return not self._is_chosen(info.key)
        is_page = page_folders.is_page_image(info) and page_folders.folder_key(info.key) in self._folders
        return is_page or self.was_unpacked(info.key)

    def _with_members(self, objects: Iterable[ObjectInfo]) -> Iterator[ObjectInfo]:
        for info in objects:
            if info.key in self._members:
                self.skipper.note(info, NoDocument.NAME_TAKEN)
            elif is_named_archive(info.key) and not self._is_forgotten(info.key):
                members = self._index.members(info) or self._list_archive(info)
                inside = [member.key for member in members if member.key != info.key]
                self._members.update(inside)
                self._unpacked.update({above for key in inside for above in archives_above(key)})
                yield from members
            else:
                yield info

    def _list_archive(self, archive: ObjectInfo) -> list[ObjectInfo]:
        """One that cannot be unpacked is a document itself, which then fails with the cause."""
        try:
            members = list(self._grouped(self._source.store.archives.members(archive) or [archive]))
        except DocumentError:
            members = [archive]
        except (Denied, Missing, Conflict):
            return [archive]
        self._index.note(archive, members)
        return members

    def _grouped(self, objects: Iterable[ObjectInfo]) -> Iterator[ObjectInfo]:
        if not (self._pattern or self._forgotten):
            yield from objects
            return
        images: DiskGroups[ObjectInfo] = DiskGroups(self._settings)
        files = DiskSet(self._settings)
        fault = None
        try:
            for info in objects:
                folder = page_folders.folder_key(info.key)
                if page_folders.is_page_image(info) and (self._is_chosen(folder) or self._is_forgotten(folder)):
                    images.add(folder, info)
                else:
                    files.add(info.key)
                    yield info
        except StorageError as error:
            # An unreadable folder must not hold up its neighbours.
            fault = error
        for folder, group in images:
            pages = list(group)
            if folder in files or any(self._is_forgotten(page.key) for page in pages):
                yield from pages
            else:
                yield page_folders.describe_folder(folder, page_folders.in_page_order(pages))
        if fault:
            raise fault

    def _is_forgotten(self, key: str) -> bool:
        """What was forgotten must not return in another form."""
        return bool(self._forgotten) and document_id_of(self._writer, self._source.uri_of(key)) in self._forgotten

    def _is_chosen(self, folder: str) -> bool:
        path = page_folders.path_of(folder)
        is_within = bool(path) and f"{self._source.uri_of(path)}/".startswith(f"{self._source.uri.rstrip('/')}/")
        return bool(self._pattern and is_within and fnmatchcase(self._source.name_within(path), self._pattern))
