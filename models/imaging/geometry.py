"""Moves images, boxes and lines between a file's page and the upright page."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from chartlake.models.imaging.ink import Plane, resize
from chartlake.records import Box
from chartlake.records.page import Line

Matrix = NDArray[Any]
"""A 3 x 3 projective map. Pixel i covers i to i + 1."""
Points = NDArray[Any]


def scaling(x: float, y: float) -> Matrix:
    return np.diag([x, y, 1.0])


def shift(x: float, y: float) -> Matrix:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1.0]])


def quarter_turns(count: int) -> Matrix:
    """Turns the unit square anticlockwise, as `numpy.rot90` turns an image."""
    return np.linalg.matrix_power(np.array([[0, 1, 0], [-1, 0, 1], [0, 0, 1.0]]), count % 4)


def as_matrix(transform: Sequence[float]) -> Matrix:
    return np.array(transform).reshape(3, 3) if transform else np.eye(3)


def as_transform(matrix: Matrix) -> tuple[float, ...]:
    """The form that `PageReading.transform` stores."""
    return () if np.allclose(matrix, np.eye(3)) else tuple((matrix / matrix[2, 2]).round(8).ravel().tolist())


def map_points(points: ArrayLike, matrix: Matrix) -> Points:
    return np.asarray(cv2.perspectiveTransform(np.array(points, dtype=np.float64)[None], matrix)[0])


def box_around(points: Points) -> Box:
    """The box of points that are fractions, cut to the page."""
    corners = np.concatenate([points.min(axis=0), points.max(axis=0)])
    x0, y0, x1, y1 = np.minimum(np.maximum(corners, 0), 1).round(5).tolist()
    return x0, y0, x1, y1


def map_box(box: Box, matrix: Matrix) -> Box:
    x0, y0, x1, y1 = box
    return box_around(map_points([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], matrix))


def map_line(line: Line, matrix: Matrix, proportion: float = 1) -> Line:
    """`proportion` is the old page's height over its width. It matters only if the matrix turns the line."""
    x0, y0, x1, y1 = line.bbox

    def along(positions: Sequence[float]) -> Points:
        points = [((x0 + x1) / 2, at) if line.vertical else (at, (y0 + y1) / 2) for at in positions]
        return map_points(points, matrix)

    direction = np.diff(along((y0, y1) if line.vertical else (x0, x1)), axis=0)[0]
    is_turned = abs(matrix[1, 0]) > abs(matrix[1, 1])
    vertical = line.vertical != is_turned
    runs_forward = bool(line.char_starts) and direction[int(vertical)] > 0
    height_scale = abs(matrix[1, 0]) * proportion if is_turned else abs(matrix[1, 1])
    return replace(
        line,
        bbox=map_box(line.bbox, matrix),
        char_starts=along(line.char_starts)[:, int(vertical)].clip(0, 1).tolist() if runs_forward else (),
        char_ends=along(line.char_ends)[:, int(vertical)].clip(0, 1).tolist() if runs_forward else (),
        vertical=bool(vertical),
        slope=0.0 if is_turned else line.slope,
        text_height=line.text_height and float(line.text_height * height_scale),
    )


def warp(image: Plane, matrix: Matrix, width: int, height: int) -> Plane:
    """Maps pixels by a matrix. What lay outside the image becomes paper."""
    between_centres = shift(-0.5, -0.5) @ matrix @ shift(0.5, 0.5)
    paper = float(np.quantile(image[::16, ::16], 0.7))
    return cv2.warpPerspective(image, between_centres, (width, height), flags=cv2.INTER_CUBIC, borderValue=(paper,) * 3)


def upright(source: Plane, transform: Sequence[float], width: int, height: int) -> Plane:
    """The page that a reading's boxes refer to, from the image that was read."""
    if not transform:
        return source if not width or source.shape[:2] == (height, width) else resize(source, width, height)
    matrix = scaling(width, height) @ as_matrix(transform) @ scaling(1 / source.shape[1], 1 / source.shape[0])
    return warp(source, matrix, width, height)
