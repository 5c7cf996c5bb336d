"""A release of ICD-10-CM from CMS's own files: the code file, the order file, or the ZIP archive that holds both."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from chartlake.errors import SettingsError
from chartlake.tasks.coding.builtin import CM, cm_edition
from chartlake.tasks.coding.edition import CodeEntry, Edition, Name, NameSource, dotted
from chartlake.text_files import read_user_text

_KEY = r"(?P<key>[A-Z][0-9A-Z]{2,6})"
# The order file has fixed columns: number, code, 1 or 0 for complete, a short title of 60 characters, the long title.
_ORDER_LINE = re.compile(rf"\d{{5}} {_KEY} {{1,5}}(?P<complete>[01]) (?:.{{60}} (?=\S))?(?P<title>\S.*)")
# The code file has complete codes only, each padded to 8 characters.
_CODE_LINE = re.compile(rf"(?=.{{7}} \S){_KEY} {{1,5}}(?P<title>[!-~].*)")
_MEMBER = re.compile(r"(?i)icd-?10-?cm[-_ ]?(?P<kind>order|codes)(?!.{0,20}addend).{0,40}\.txt")
_NAMED_FOR_CM = re.compile(r"(?i)icd-?10-?cm")
_YEAR = re.compile(r"20\d\d")
_FIRST_CODE = "A000"
_LARGEST_MEMBER = 100_000_000
"""Bytes. The order file has about 15 million."""
_SHORTEST_KEY = 3


def load_cms_release(path: Path, encoding: str | None = None) -> Edition | None:
    """The release, or None if the file is some other table."""
    name, text = _read(path, encoding)
    lines = [line.rstrip() for line in text.removesuffix("\x1a").splitlines()]
    first = next(filter(None, lines), "")
    layout = _ORDER_LINE if _ORDER_LINE.fullmatch(first) else _CODE_LINE
    start = layout.fullmatch(first)
    # A site's own table may pad its codes in the same way.
    if not start or (layout is _CODE_LINE and not _NAMED_FOR_CM.search(name) and not _is_first_of_cm(start)):
        if name != path.name or (_NAMED_FOR_CM.search(name) and "addend" in name.lower()):
            raise SettingsError(f"{path} is no list of ICD-10-CM's codes. Give icd10cm_order_YYYY.txt, or its archive.")
        return None
    entries = {}
    for number, line in enumerate(lines, 1):
        if match := layout.fullmatch(line):
            key = match["key"]
            entries[key] = CodeEntry(dotted(key), match["title"], key, match.groupdict().get("complete") != "0")
        elif line:
            raise SettingsError(f"{path}, line {number}: it is not in CMS's layout. Download the file again.")
    if layout is _CODE_LINE:
        entries |= _headings(entries)
    return Edition(CM, f"ICD-10-CM {_release(name)}", entries, partial(_names, entries))


def _is_first_of_cm(line: re.Match[str]) -> bool:
    return line["key"] == _FIRST_CODE and line["title"].startswith("Cholera due to")


def _read(path: Path, encoding: str | None) -> tuple[str, str]:
    """The file's name and text, or those of the archive's order file. A workbook has no text."""
    try:
        data = path.read_bytes()
    except OSError:
        return path.name, ""  # The reader of other tables reports it.
    if not data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return path.name, read_user_text(path, encoding)
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return path.name, ""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            member = _code_list(archive, path)
            text = archive.read(member).decode("utf-8-sig", "replace") if member else ""
    except (zipfile.BadZipFile, zlib.error, RuntimeError):
        raise SettingsError(f"The archive {path} is damaged or locked with a password. Download it again.") from None
    return PurePosixPath(member.filename).name if member else path.name, text


def _code_list(archive: zipfile.ZipFile, path: Path) -> zipfile.ZipInfo | None:
    """The latest order file, or else the latest code file. None in a workbook."""
    found = {
        (match["kind"].lower(), match[0]): member
        for member in archive.infolist()
        if (match := _MEMBER.fullmatch(PurePosixPath(member.filename).name))
    }
    if not found:
        if {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
            raise SettingsError(
                f"The archive {path} holds no icd10cm_order_YYYY.txt. Give CMS's Code Descriptions in Tabular Order."
            )
        return None
    member = found[max(found)]
    if member.file_size > _LARGEST_MEMBER:
        raise SettingsError(f"The code list in {path} is over {_LARGEST_MEMBER:,} bytes. Download the archive again.")
    return member


def _release(name: str) -> str:
    match = _YEAR.search(name)
    if match is None:
        return f"as in {name}"
    return f"of April {match[0]}" if "april" in name.lower() else f"FY{match[0]}"


def _headings(entries: dict[str, CodeEntry]) -> dict[str, CodeEntry]:
    """The code file lists no headings, so they are those of the built-in release that have a code under them."""
    known = cm_edition().entries
    above = {key[:length] for key in entries for length in range(_SHORTEST_KEY, len(key))} - entries.keys()
    return {key: known[key]._replace(is_complete=False) for key in sorted(above) if key in known}


def _names(entries: dict[str, CodeEntry], language: str) -> Iterator[Name]:
    """The built-in release's names for the codes that this one still has, and the titles of its new codes."""
    built_in = cm_edition()
    new = [
        entry
        for key, entry in entries.items()
        if entry.is_complete and not (key in built_in.entries and built_in.entries[key].is_complete)
    ]
    # A code that was divided stands for the last of its parts, which is as a rule the unspecified one.
    last_parts = {entry.key[:length]: entry for entry in new for length in range(_SHORTEST_KEY, len(entry.key))}
    for name in built_in.names(language):
        entry = entries.get(name.entry.key)
        if entry and entry.is_complete:
            yield name._replace(entry=entry)
        elif part := last_parts.get(name.entry.key):
            yield Name(name.text, part, NameSource.STAND_IN)
    if language == "en":
        yield from (Name(entry.title, entry, NameSource.TITLE) for entry in new)
