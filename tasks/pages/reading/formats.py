"""Detects a file's format from its first bytes, never from its name."""

import codecs
import re

from chartlake.storage import page_folders, zip_files

HEAD_BYTES = 16384
"""A CDA document may start with a long comment."""

_IMAGE_SIGNATURES = {
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0",
    "WEBP": rb"RIFF.{4}WEBP",
    "HEIF": rb".{4}ftyp(?:he[iv][cxms]|m[is]f1)",
}
IMAGE_FORMATS = frozenset(_IMAGE_SIGNATURES)

_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_FIRST_NAME = 30
"""Where the name of a ZIP file's first member starts."""
_TAG = re.compile(r"<(?:\w{1,20}:)?([a-z][a-z0-9]{0,20})[\s/>]")
_HTML_TAGS = frozenset(("head", "body", "meta", "title", "style", "div", "p", "table", "pre", "h1", "h2", "h3"))


def sniff_format(head: bytes) -> str | None:
    """Returns Pillow's name for an image format, or `PDF`, `DICOM`, `CDA`, `HTML`, `PAGES`, `ZIP` or `OLE`.

    `PAGES` is a packed page folder. A DOCX file is a `ZIP`, and an `OLE` once it has a password.
    """
    # What precedes this mark may be a TIFF's header.
    if head[128:132] == b"DICM":
        return "DICOM"
    for image_format, signature in _IMAGE_SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return image_format
    if head.startswith(zip_files.SIGNATURES):
        return "PAGES" if head.startswith(page_folders.PACKED_PREFIX.encode(), _FIRST_NAME) else "ZIP"
    # Some systems put a header of their own before a PDF. An archive that merely holds one is no PDF.
    if b"%PDF-" in head[:1024] and not head.startswith(b"Rar!"):
        return "PDF"
    return "OLE" if head.startswith(_OFFICE_CONTAINER) else _markup_format(head)


def _markup_format(head: bytes) -> str | None:
    is_utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = head.decode("utf-16" if is_utf16 else "utf-8-sig", "replace").lstrip().lower()
    if not text.startswith("<"):
        return None
    uncommented = "".join(part.partition("-->")[2] for part in f"-->{text}".split("<!--"))
    root, *others = [*_TAG.findall(uncommented), ""]
    if root == "clinicaldocument":
        return "CDA"
    return "HTML" if root in _HTML_TAGS or (root == "html" and others[0]) else None
