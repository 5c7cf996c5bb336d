"""Detects a file's format from its first bytes, never from its name."""

import re

HEAD_BYTES = 2048

_IMAGE_SIGNATURES = {
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0",
    "WEBP": rb"RIFF.{4}WEBP",
    "HEIF": rb".{4}ftyp(?:he[iv][cxms]|m[is]f1)",
}


def sniff_format(head: bytes) -> str | None:
    """Returns `PDF`, Pillow's name for an image format, or None for any other file."""
    for image_format, signature in _IMAGE_SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return image_format
    # Some systems put a header of their own before a PDF. An archive that merely holds one is no PDF.
    return "PDF" if b"%PDF-" in head[:1024] and not head.startswith((b"PK\x03\x04", b"Rar!")) else None
