"""Checks the streams that a page is drawn from. PDFium reports no damage in them and has no way to ask."""

import logging
import re
import zlib
from typing import Any

from pypdf import PdfReader
from pypdf.filters import ASCII85Decode
from pypdf.generic import ArrayObject, DictionaryObject, StreamObject

from chartlake.tasks.pages.reading.file_data import FileData, open_data

# Its warnings can quote the file.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)

_DRAWN_OBJECT = re.compile(rb"(/[^\s/#]+)\s+Do\s")
_DEEPEST_FORM = 8
_PIECE = 1 << 20
_KEPT_CONTENT = 32 * _PIECE


class _Damage(Exception):
    pass


class StreamChecker:
    def __init__(self, data: FileData, password: str | None) -> None:
        self._file = open_data(data)
        self._reader: PdfReader | None
        try:
            self._reader = PdfReader(self._file)
            if self._reader.is_encrypted:
                self._reader.decrypt(password or "")
            self._pages = list(self._reader.pages)
        except Exception:  # PDFium opened the file, so a second parser's failure proves nothing about it.
            self._reader = None

    def is_sound(self, page_number: int, page_count: int) -> bool:
        if self._reader is None or len(self._pages) != page_count:
            return True
        page = self._pages[page_number - 1]
        try:
            if "/Contents" in page:
                contents = page["/Contents"]
                streams = contents if isinstance(contents, ArrayObject) else [page.raw_get("/Contents")]
                _check_drawing(streams, page, set(), depth=0)
        except _Damage:
            return False
        except Exception:  # As above.
            return True
        finally:
            self._reader.resolved_objects.clear()
        return True

    def close(self) -> None:
        self._file.close()


def _check_drawing(streams: list[Any], owner: DictionaryObject, seen: set[int], depth: int) -> None:
    content = b"\n".join(_checked_content(stream.get_object()) for stream in streams) + b"\n"
    resources = _entry(_entry(owner, "/Resources"), "/XObject")
    for name in {name.decode("latin-1") for name in _DRAWN_OBJECT.findall(content)} & set(resources):
        reference = resources.raw_get(name)
        if reference.idnum in seen:
            continue
        seen.add(reference.idnum)
        drawn = reference.get_object()
        if isinstance(drawn, StreamObject) and drawn.get("/Subtype") == "/Form" and depth < _DEEPEST_FORM:
            _check_drawing([drawn], drawn, seen, depth + 1)
        else:
            _checked_content(drawn)


def _entry(owner: DictionaryObject, key: str) -> DictionaryObject:
    found = owner[key] if key in owner else None  # noqa: SIM401  `get` does not follow references.
    return found if isinstance(found, DictionaryObject) else DictionaryObject()


def _checked_content(stream: object) -> bytes:
    if stream is None:
        raise _Damage
    if not isinstance(stream, StreamObject):
        return b""
    data = StreamObject.get_data(stream)  # The base class gives the bytes as stored.
    filters = stream["/Filter"] if "/Filter" in stream else ArrayObject()
    for name in filters if isinstance(filters, ArrayObject) else [filters]:
        if name == "/ASCII85Decode":
            data = ASCII85Decode.decode(data)
        elif name == "/FlateDecode" and data.strip():
            data = _inflated(data)
        else:
            is_jpeg = name == "/DCTDecode" and len(data) < _KEPT_CONTENT
            if is_jpeg and not 0 <= data.rfind(b"\xff\xda") < data.rfind(b"\xff\xd9"):
                raise _Damage
            return b""
    return data


def _inflated(data: bytes) -> bytes:
    """Inflates all of it, piece by piece, and keeps only the start."""
    inflater, kept, checksum = zlib.decompressobj(-zlib.MAX_WBITS), bytearray(), zlib.adler32(b"")
    pending = data[2:]
    try:
        while not inflater.eof and (piece := inflater.decompress(pending, 8 * _PIECE)):
            pending, checksum = inflater.unconsumed_tail, zlib.adler32(piece, checksum)
            kept += piece[: max(0, _KEPT_CONTENT - len(kept))]
    except zlib.error:
        raise _Damage from None
    # Some producers flush without finishing, or leave the checksum out.
    stored = inflater.unused_data[:4]
    is_complete = inflater.eof or data.rstrip(b"\r\n").endswith(b"\0\0\xff\xff")
    if not is_complete or (len(stored) == 4 and int.from_bytes(stored) not in (0, checksum)):
        raise _Damage
    return bytes(kept)
