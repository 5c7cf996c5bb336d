"""A bucket prefix, a folder or one file."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from chartlake.errors import ChartlakeError, SettingsError
from chartlake.lake.layout import PRIVATE, REPORTS
from chartlake.settings.storage import StorageSettings
from chartlake.storage import locate
from chartlake.storage.archives import is_named_archive
from chartlake.storage.base import Denied, ObjectInfo, Store
from chartlake.storage.folder import FolderStore, file_errors
from chartlake.storage.source_store import SourceStore
from chartlake.tables import ROW_TYPES


class Source:
    def __init__(self, uri: str, settings: StorageSettings) -> None:
        store, self._key = locate(uri, settings)
        self.store = SourceStore(store)
        self.uri = self.uri_of(self._key)

    def uri_of(self, key: str) -> str:
        """Bytes of a local name that are not UTF-8 are written as escapes, so that the lake can store it."""
        return os.fsencode(self.store.uri_of(key)).decode(errors="backslashreplace")

    def key_of(self, uri: str) -> str:
        return uri.removeprefix(self.store.uri).removeprefix("/")

    def name_within(self, key: str) -> str:
        return key[len(self._key) :].removeprefix("/") if key != self._key else key.rpartition("/")[2]

    def check(self) -> None:
        """Fails within seconds if the source cannot be listed."""
        if isinstance(self.store.plain, FolderStore):
            with file_errors():
                path = Path(self.store.uri_of(self._key))
                if not path.exists():
                    raise ChartlakeError("The source does not exist. Check its path, and that its volume is mounted.")
                if not path.is_dir():
                    return
        self.store.check(self._key)

    def check_apart_from(self, lake: Store) -> None:
        source_folder, lake_folder = f"{self.uri.rstrip('/')}/", f"{lake.uri.rstrip('/')}/"
        if lake_folder.startswith(source_folder):
            raise SettingsError("The lake lies inside its own source, and would be ingested. Put it somewhere else.")
        if source_folder.startswith(tuple(f"{lake_folder}{name}/" for name in (*ROW_TYPES, PRIVATE, REPORTS))):
            raise SettingsError("The source lies in one of the lake's own folders. Put the lake somewhere else.")

    def objects(self, starting_with: str = "") -> Iterator[ObjectInfo]:
        # A policy may allow the prefix `scans/` and deny the key `scans`.
        with suppress(Denied):
            single = self.store.plain.stat(self._key) if self._key else None
            if single and (is_named_archive(single.key) or self.name_within(single.key).startswith(starting_with)):
                is_folder_marker = not single.size and next(self.store.walk(self._key), None)
                if not is_folder_marker:
                    yield single
        yield from self.store.walk(self._key, starting_with)
