"""Draws one redacted page. This runs in a worker process."""

import io
import math
from collections.abc import Sequence

import numpy as np
import PIL.Image

from chartlake.models.contract import Image
from chartlake.models.imaging.ink import rescale, to_grey
from chartlake.models.imaging.seals import grey_without_seals
from chartlake.records import Box
from chartlake.tasks.redaction.barcodes import find_barcodes

_MOST_PIXELS = 2480 * 3508
"""A4 at 300 dpi."""
_SHORT_SIDE_INCHES = 8.27
_JPEG_QUALITY = 80


def redacted_page(image: Image, boxes: Sequence[Box]) -> bytes:
    """A PDF of one page that holds one picture. The boxes are black before it is compressed."""
    image = np.array(rescale(image, min(1.0, math.sqrt(_MOST_PIXELS / (image.shape[0] * image.shape[1])))))
    grey, unsealed = to_grey(image), grey_without_seals(image)
    # Reading never saw a seal's text, which can name a doctor.
    sealed = grey != unsealed
    image[sealed] = unsealed[sealed][:, None]
    height, width = grey.shape
    for box in (*boxes, *find_barcodes(unsealed)):
        x0, y0, x1, y1 = np.clip(box, 0, 1) * (width, height, width, height)
        image[math.floor(y0) : math.ceil(y1), math.floor(x0) : math.ceil(x1)] = 0
    file = io.BytesIO()
    PIL.Image.fromarray(image).save(
        file, "PDF", resolution=min(width, height) / _SHORT_SIDE_INCHES, quality=_JPEG_QUALITY
    )
    return file.getvalue()
