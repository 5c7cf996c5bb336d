"""The lake's lists of the files that runs skipped, one for each source."""

from contextlib import suppress
from enum import StrEnum

from pydantic import TypeAdapter

from chartlake.lake.layout import SKIPPED
from chartlake.storage.base import Denied, Store


class NoDocument(StrEnum):
    """Why a file is skipped. The values are stored in the lake."""

    FOLDER_MARKER = "folder_marker"
    UNFINISHED_UPLOAD = "unfinished_upload"
    TEXT_FILE = "text_file"
    OTHER_FILE = "other_file"
    DIAGNOSTIC_IMAGE = "diagnostic_image"
    NAME_TAKEN = "name_taken"

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    NoDocument.FOLDER_MARKER: "It only marks a folder.",
    NoDocument.UNFINISHED_UPLOAD: "Its name marks an upload in progress. It is read once it is renamed.",
    NoDocument.TEXT_FILE: "It is plain text. Set text_notes to read such files.",
    NoDocument.OTHER_FILE: "It is an empty, hidden, system or data file.",
    NoDocument.DIAGNOSTIC_IMAGE: "It is a DICOM image, signal or directory, not a document.",
    NoDocument.NAME_TAKEN: "A member of an archive has the same address. Rename it to have it read.",
}

SkippedFiles = dict[str, tuple[str, NoDocument]]
"""The etag and the reason, by source URI."""

_LIST = TypeAdapter(SkippedFiles)


def load_skipped(lake: Store, file: str) -> SkippedFiles:
    """A damaged list, or one of a release that kept no names, is empty. The next run writes it anew."""
    with suppress(ValueError):
        return _LIST.validate_json(stored.data) if (stored := lake.read(file)) else {}
    return {}


def save_skipped(lake: Store, file: str, skipped: SkippedFiles) -> None:
    lake.write(file, _LIST.dump_json(skipped))


def all_skipped(lake: Store) -> SkippedFiles:
    """Nothing, for a reader whose keys are limited to the tables."""
    found: SkippedFiles = {}
    with suppress(Denied):
        for info in sorted(lake.walk(SKIPPED), key=lambda info: info.modified):
            found |= load_skipped(lake, info.key)
    return found
