"""Redraws damaged print with a small network: specks go, and broken or dotted strokes are joined.

`benchmarks/restorer_fit.py` trains it, on generated pages only.
"""

from functools import cache
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from chartlake.models.imaging.ink import Plane
from chartlake.models.onnx_sessions import cpu_session

WEIGHTS = Path(__file__).with_name("data") / "restorer.onnx"
WIDEST_STROKE = 31
"""In pixels, for `darkness_of`."""
STROKE_SHARE = 0.9
"""The darkness that this share of the ink does not exceed counts as full."""
_TILE, _MARGIN, _SIDE_STEP = 576, 32, 4


def restored(darkness: Plane, full: float) -> Plane:
    """The darkness of the page as it was probably printed. `full` is that of its strokes."""
    height, width = darkness.shape
    padded = np.pad(darkness, ((_MARGIN, _MARGIN + -height % _SIDE_STEP), (_MARGIN, _MARGIN + -width % _SIDE_STEP)))
    result = np.zeros_like(darkness)
    for top, left in product(range(0, height, _TILE), range(0, width, _TILE)):
        tile = padded[top : top + _TILE + 2 * _MARGIN, left : left + _TILE + 2 * _MARGIN]
        if tile.max() > 0.3 * full:
            (drawn,) = _network().run(None, {"darkness": tile[None, None].astype(np.float32) / np.float32(full)})
            ink = drawn[0, 0, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
            result[top : top + _TILE, left : left + _TILE] = 255 * ink[: height - top, : width - left]
    return result


@cache
def _network() -> onnxruntime.InferenceSession:
    return cpu_session(WEIGHTS, cv2.getNumThreads())
