"""The parts of a DOCX file, and the relationships between them."""

import posixpath
from typing import NamedTuple
from urllib.parse import unquote
from zipfile import ZipFile

from chartlake.errors import DocumentError, ErrorCode
from chartlake.settings import Settings
from chartlake.storage.zip_files import read_member
from chartlake.tasks.pages.reading.markup.xml import Element, parse_xml

_LARGEST_PICTURE_BYTES = 128 << 20


class Part(NamedTuple):
    root: Element
    targets: dict[str, str]
    """The names of the parts that it refers to, by the id of the relationship and by its kind."""


class Package:
    """An open DOCX file. All XML that is read counts towards `max_text_bytes`."""

    def __init__(self, archive: ZipFile, settings: Settings) -> None:
        self._archive = archive
        self._members = {member.filename.lower().replace("\\", "/"): member for member in archive.infolist()}
        self._bytes_left: int = settings.max_text_bytes

    def main_part(self) -> Part:
        name = self._targets("").get("officeDocument", "")
        if name not in self._members or (part := self.part(name)).root.find("body") is None:
            raise DocumentError(ErrorCode.UNSUPPORTED_FORMAT)
        return part

    def part(self, name: str) -> Part:
        return Part(self._parsed(name), self._targets(name))

    def picture(self, name: str) -> bytes:
        if name not in self._members or self._members[name].file_size > _LARGEST_PICTURE_BYTES:
            raise DocumentError(ErrorCode.PAGE_UNREADABLE)
        return read_member(self._archive, self._members[name])

    def _parsed(self, name: str) -> Element:
        if name not in self._members:
            raise DocumentError(ErrorCode.CORRUPT_FILE)
        self._bytes_left -= self._members[name].file_size
        if self._bytes_left < 0:
            raise DocumentError(ErrorCode.TEXT_TOO_LARGE)
        return parse_xml(read_member(self._archive, self._members[name]))

    def _targets(self, name: str) -> dict[str, str]:
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        targets = {}
        for each in self._parsed(listing) if listing in self._members else ():
            if each.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join("/", folder, unquote(each.get("Target", "")))).lstrip("/")
                targets[each.get("Id", "")] = targets[each.get("Type", "").rpartition("/")[2]] = target.lower()
        return targets
