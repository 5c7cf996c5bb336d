"""What each archive of a source held when it was last listed, so that an unchanged one is not opened again."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from pydantic import TypeAdapter

from chartlake.lake.layout import ARCHIVES
from chartlake.storage.base import ObjectInfo
from chartlake.tasks.discover.source import Source
from chartlake.tasks.landing.writer import LakeWriter

_Entries = dict[str, list[tuple[str, int, str]]]
"""By a hash of the archive's version: each member's hashed URI, size and etag."""
_ENTRIES = TypeAdapter(_Entries)


class ArchiveIndex:
    """It stores no name, which would outlast `forget`. Names come from the lake's documents and its skipped files."""

    def __init__(self, source: Source, writer: LakeWriter, known_uris: Iterable[str]) -> None:
        self._source, self._writer = source, writer
        self._known_uris = [uri for uri in known_uris if ".zip" in uri.lower()]
        self._file = f"{ARCHIVES}/{writer.keyed_hash(source.uri)}"
        self._found: _Entries = {}

    def members(self, archive: ObjectInfo) -> list[ObjectInfo] | None:
        """None if the archive has changed, or if the lake no longer knows every name."""
        entries = self._stored.get(version := self._version(archive))
        if not entries or any(name not in self._uris for name, _, _ in entries):
            return None
        self._found[version], start = entries, len(self._source.uri_of(archive.key))
        return [
            ObjectInfo(archive.key + self._uris[name][start:], size, etag, archive.modified)
            for name, size, etag in entries
        ]

    def note(self, archive: ObjectInfo, members: Sequence[ObjectInfo]) -> None:
        self._found[self._version(archive)] = [
            (self._writer.keyed_hash(self._source.uri_of(key)), size, etag) for key, size, etag, _ in members
        ]

    def remember(self, whole_listing: bool) -> None:
        if self._found or self._known_uris:
            entries = self._found if whole_listing else self._stored | self._found
            if entries != self._stored:
                self._writer.store.write(self._file, _ENTRIES.dump_json(entries))

    def _version(self, archive: ObjectInfo) -> str:
        given = self._source.store.settings
        choices = given.max_archive_members, given.max_archive_bytes, given.max_archive_depth, given.page_folders
        return self._writer.keyed_hash(f"{self._source.uri_of(archive.key)} {archive.etag} {choices}")

    @cached_property
    def _stored(self) -> _Entries:
        with suppress(ValueError):
            return _ENTRIES.validate_json(stored.data) if (stored := self._writer.store.read(self._file)) else {}
        return {}

    @cached_property
    def _uris(self) -> dict[str, str]:
        return {self._writer.keyed_hash(uri): uri for uri in self._known_uris}
