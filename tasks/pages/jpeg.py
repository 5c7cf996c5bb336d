"""A page image as a JPEG."""

import io

from PIL import Image

from chartlake.models.contract import Image as Pixels

_QUALITY = 88


def as_jpeg(pixels: Pixels) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "JPEG", quality=_QUALITY, optimize=True)
    return encoded.getvalue()


def is_whole(jpeg: bytes) -> bool:
    try:
        Image.open(io.BytesIO(jpeg), formats=["JPEG"]).load()
    except OSError:
        return False
    return True
