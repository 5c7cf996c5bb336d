"""Files that are plainly no documents. In doubt a file is taken, and fails in plain view."""

from contextlib import suppress
from pathlib import PurePosixPath

from chartlake.lake.layout import SKIPPED
from chartlake.storage.base import Denied, Missing, ObjectInfo, Unavailable
from chartlake.tasks.discover.source import Source
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.pages.reading.formats import sniff_format

_UNFINISHED_UPLOADS = {".part", ".partial", ".filepart", ".crdownload"}
_OTHER_SUFFIXES = {
    *(".txt", ".md", ".json", ".jsonl", ".xml", ".csv", ".tsv", ".yaml", ".yml", ".toml", ".log", ".ini", ".cfg"),
    *(".db", ".lnk", ".url", ".lock", ".tmp", ".bak", ".md5", ".sha1", ".sha256", ".crc", ".done", ".idx"),
}
_OTHER_NAMES = {"readme", "license", "_success", "sha256sums", "md5sums", "icon\r"}
_HEAD_BYTES = 2048


class Skipper:
    """A name only raises suspicion; the first bytes decide. The verdict is kept, so they are fetched once."""

    def __init__(self, source: Source, writer: LakeWriter) -> None:
        self._source = source
        self._writer = writer
        self._file = f"{SKIPPED}/{writer.keyed_hash(source.uri)}"
        stored = writer.store.read(self._file)
        self._known = set(stored.data.decode(errors="replace").split()) if stored else set()
        self._found: set[str] = set()

    def skips(self, info: ObjectInfo) -> bool:
        path = PurePosixPath(info.key.lower())
        if info.key.endswith(("/", "_$folder$")) or path.suffix in _UNFINISHED_UPLOADS:
            return True
        if not (path.suffix in _OTHER_SUFFIXES or path.name in _OTHER_NAMES or path.name.startswith((".", "~$"))):
            return False
        mark = self._writer.keyed_hash(f"{info.key} {info.etag}")
        if mark in self._known or not info.size or self._is_no_document(info):
            self._found.add(mark)
        return mark in self._found

    def remember(self, whole_listing: bool) -> None:
        marks = self._found if whole_listing else self._found | self._known
        if marks != self._known:
            self._writer.store.write(self._file, "\n".join(sorted(marks)).encode())

    def _is_no_document(self, info: ObjectInfo) -> bool:
        with suppress(Denied, Missing, Unavailable):
            head = self._source.store.read(info.key, limit=_HEAD_BYTES)
            return head is None or sniff_format(head.data) is None
        return False
