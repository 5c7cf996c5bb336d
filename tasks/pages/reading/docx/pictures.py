"""The size and the cropping with which a picture is shown."""

import re

from chartlake.tasks.pages.reading.markup.xml import Element, attribute, number

_EMUS, _CROP_UNITS = 12700, 100_000
_VML_SIZE = re.compile(r"\b(width|height):([0-9.]{1,9})(pt|in)")


def size_of(picture: Element) -> tuple[float, float]:
    for parent in picture.iterancestors("inline", "anchor", "shape"):
        sizes = {
            name: number(size) * (72 if unit == "in" else 1)
            for name, size, unit in _VML_SIZE.findall(parent.get("style", ""))
        }
        width, height = (number(attribute(parent, "extent", side)) / _EMUS for side in ("cx", "cy"))
        width, height = width or sizes.get("width", 0), height or sizes.get("height", 0)
        if min(width, height) > 0:
            return width, height
    return 400, 400


def crop_of(picture: Element) -> tuple[float, float, float, float]:
    left, top, right, bottom = (max(0, number(attribute(picture, "../srcRect", side)) / _CROP_UNITS) for side in "ltrb")
    return left, top, 1 - right, 1 - bottom
