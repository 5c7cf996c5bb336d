"""Files that are plainly no documents. In doubt a file is taken, and fails in plain view."""

from contextlib import suppress
from pathlib import PurePosixPath

from chartlake.errors import DocumentError
from chartlake.lake.layout import SKIPPED
from chartlake.lake.skipped import NoDocument, SkippedFiles, load_skipped, save_skipped
from chartlake.settings.reading import ReadingSettings
from chartlake.storage.base import Conflict, Denied, Missing, ObjectInfo, Unavailable
from chartlake.storage.page_folders import is_page_folder
from chartlake.tasks.discover.source import Source
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.pages.reading.formats import HEAD_BYTES, sniff_format

_UNFINISHED_UPLOADS = {".part", ".partial", ".filepart", ".crdownload"}
_OTHER_SUFFIXES = {
    *(
        ".md",
        ".json",
        ".jsonl",
        ".xml",
        ".csv",
        ".tsv",
        ".yaml",
        ".yml",
        ".toml",
        ".log",
        ".ini",
        ".cfg",
        ".css",
        ".js",
    ),
    *(".db", ".lnk", ".url", ".lock", ".tmp", ".bak", ".md5", ".sha1", ".sha256", ".crc", ".done", ".idx", ".xsl"),
}
_OTHER_NAMES = {"readme", "readme.txt", "license", "license.txt", "_success", "sha256sums", "md5sums", "icon\r"}
_DICOM_SUFFIXES = {"", ".dcm", ".dicom", ".dic", ".ima"}


class Skipper:
    """A name only raises suspicion; the first bytes decide. The verdict is kept, so they are fetched once."""

    def __init__(self, source: Source, writer: LakeWriter) -> None:
        self._source = source
        self._lake = writer.store
        self._file = f"{SKIPPED}/{writer.keyed_hash(source.uri)}"
        settings = source.store.settings
        self._takes_text = isinstance(settings, ReadingSettings) and settings.text_notes
        self.known = load_skipped(self._lake, self._file)
        """What earlier runs skipped."""
        self._found: SkippedFiles = {}
        self._taken: set[str] = set()

    def skips(self, info: ObjectInfo) -> bool:
        if reason := self._reason(info):
            self.note(info, reason)
        elif (uri := self._source.uri_of(info.key)) in self.known:
            self._taken.add(uri)
        return reason is not None

    def note(self, info: ObjectInfo, reason: NoDocument) -> None:
        self._found[self._source.uri_of(info.key)] = info.etag, reason

    def remember(self, whole_listing: bool) -> None:
        earlier = {} if whole_listing else {uri: each for uri, each in self.known.items() if uri not in self._taken}
        skipped = earlier | self._found
        if skipped != self.known:
            save_skipped(self._lake, self._file, skipped)

    def _reason(self, info: ObjectInfo) -> NoDocument | None:
        if is_page_folder(info):
            return None
        if info.key.endswith(("/", "_$folder$")):
            return NoDocument.FOLDER_MARKER
        suspicion = self._suspicion(PurePosixPath(info.key.lower()))
        if suspicion in (None, NoDocument.UNFINISHED_UPLOAD):
            return suspicion
        if not info.size:
            return None if suspicion is NoDocument.DIAGNOSTIC_IMAGE else NoDocument.OTHER_FILE
        etag, reason = self.known.get(self._source.uri_of(info.key), (None, None))
        if etag == info.etag and reason in (suspicion, NoDocument.DIAGNOSTIC_IMAGE):
            return reason
        with suppress(Denied, Missing, Unavailable, Conflict, DocumentError):
            head = self._source.store.read(info.key, limit=HEAD_BYTES)
            return _verdict(head.data if head else b"", suspicion)
        return None

    def _suspicion(self, path: PurePosixPath) -> NoDocument | None:
        if path.suffix in _UNFINISHED_UPLOADS:
            return NoDocument.UNFINISHED_UPLOAD
        if path.suffix in _OTHER_SUFFIXES or path.name in _OTHER_NAMES or path.name.startswith((".", "~$")):
            return NoDocument.OTHER_FILE
        if path.suffix == ".txt":
            return None if self._takes_text else NoDocument.TEXT_FILE
        return NoDocument.DIAGNOSTIC_IMAGE if may_be_dicom(path.name) else None


def may_be_dicom(key: str) -> bool:
    suffix = PurePosixPath(key.lower()).suffix
    # An archive of images names its files by their UIDs, which end in digits.
    return suffix in _DICOM_SUFFIXES or suffix[1:].isdigit()


def _verdict(head: bytes, suspicion: NoDocument | None) -> NoDocument | None:
    file_format = sniff_format(head)
    if file_format == "DICOM":
        from chartlake.tasks.pages.reading.dicom import is_diagnostic

        return NoDocument.DIAGNOSTIC_IMAGE if is_diagnostic(head) else None
    is_confirmed = suspicion is not NoDocument.DIAGNOSTIC_IMAGE and file_format in (None, "HTML", "ZIP", "OLE")
    return suspicion if is_confirmed else None
