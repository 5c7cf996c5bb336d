"""Finds tick boxes by their shape, in the ink that no surely read character explains."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from chartlake.models.height_index import HeightIndex
from chartlake.models.imaging.ink import Blob, Plane, above, level_below, morph, runs_of
from chartlake.models.imaging.shapes import is_mouth, roman_numeral
from chartlake.models.imaging.typography import is_wide
from chartlake.records import Box
from chartlake.records.page import Line, Mark, MarkKind

_SMALLEST, _LARGEST, _LARGEST_WITH_TICK = 0.5, 1.9, 3.0
"""A box's side, in ems."""
_CAPITAL = 0.78
"""In ems. A frame that is lower, and not quite square, is a letter such as D."""
_BOX_SIGNS = frozenset("☐□☑☒■√✓✔○●◎◉⊙©")
_NO_WORD_ALONE = frozenset("区図凶冈Xx×Oo")
_LOOK_ALIKES = _NO_WORD_ALONE | frozenset("口图回囗ロDQ0E日白")
_FRAMED = frozenset("日白目田回国图因园四同")
_SURE_CHARACTER = 0.9
_WIDEST_LETTER, _WIDEST_HAN = 1.2, 1.55
"""In ems. A character that spans more was read beside ink that the recogniser passed over."""
_FAINTEST = 45
_EMPTY, _TICKED, _SOLID = 0.025, 0.08, 0.72
"""Shares of a box's inside that are inked."""
_MOST_CANDIDATES = 1500


def find_boxes(page: Plane, lines: Sequence[Line], em: float) -> Iterator[Mark]:
    """`page` does not show the lines of a text layer. `em` is in pixels."""
    height, width = page.shape
    level = HeightIndex((line for line in lines if not line.vertical), lambda line: (line.bbox[1], line.bbox[3]))
    ink = _ink(page, em)
    if not cv2.countNonZero(ink):
        return
    unexplained = ink.copy()
    for x0, y0, x1, y1 in (
        box for line in lines if not line.from_text_layer for box in _surely_read(line, width / height)
    ):
        unexplained[round(y0 * height) : round(y1 * height) + 1, round(x0 * width) : round(x1 * width) + 1] = 0
    for blob in _candidates(unexplained, em)[:_MOST_CANDIDATES]:
        found = _box_in(ink[blob.window], em)
        if found is None:
            continue
        (left, top, right, bottom), symbol, is_sure = found
        x0, x1 = (round((blob.x + column) / width, 5) for column in (left, right))
        y0, y1 = (round((blob.y + row) / height, 5) for row in (top, bottom))
        if _stands_in_a_row((x0, y0, x1, y1), level.near(2 * y0 - y1, 2 * y1 - y0)):
            yield Mark(MarkKind.BOX, (x0, y0, x1, y1), symbol, is_sure)


def _ink(page: Plane, em: float) -> Plane:
    """The paper's level is found at a small scale, which is enough and many times quicker."""
    step = max(1, round(em / 3))
    paper = morph(np.ascontiguousarray(page[::step, ::step]), cv2.MORPH_CLOSE, 9, 9)
    paper = cv2.resize(paper, page.shape[::-1], interpolation=cv2.INTER_NEAREST)
    darkness = cv2.subtract(paper, page)
    strongest = level_below(darkness[::3].max(axis=1), 0.9)
    return above(darkness, min(max(_FAINTEST, 0.35 * strongest), 70))


def _surely_read(line: Line, aspect: float) -> Iterator[Box]:
    text = line.text
    if line.vertical or not line.char_starts or not line.char_confidences:
        yield line.bbox
        return
    if len(text) == 1 and is_wide(text) and text not in _FRAMED:
        return
    em = (line.text_height or line.bbox[3] - line.bbox[1]) / aspect
    spans = np.subtract(line.char_ends, line.char_starts) / em
    is_read = [
        letter not in _BOX_SIGNS
        and (letter not in _LOOK_ALIKES or _is_in_word(text, index, line.char_confidences[index]))
        and spans[index] < (_WIDEST_HAN if is_wide(letter) else 0.6 if letter == " " else _WIDEST_LETTER)
        for index, letter in enumerate(text)
    ]
    for start, end in runs_of(is_read):
        if text[start:end].strip():
            yield line.span_box(start + text[start:end].startswith(" "), end - text[start:end].endswith(" "))


def _is_in_word(text: str, index: int, confidence: float) -> bool:
    """Whether a character that looks like a box is truly that character."""
    if text[index] == "口":
        return is_mouth(text, index)
    before, after = text[index - 1 : index], text[index + 1 : index + 2]
    is_joined = any(letter.isalnum() and is_wide(letter) == is_wide(text[index]) for letter in before + after)
    is_sure = confidence >= _SURE_CHARACTER and (is_joined or text[index] not in _NO_WORD_ALONE)
    return is_sure or (index > 0 and (before + text[index]).encode().isalnum())


def _candidates(ink: Plane, em: float) -> list[Blob]:
    """Blobs of a box's size, also inside the cells of a table."""
    outlines, nesting = cv2.findContours(ink, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = (outline for index, outline in enumerate(outlines) if nesting[0, index, 3] < 0)
    return [
        Blob(x, y, width, height, 0)
        for x, y, width, height in map(cv2.boundingRect, outer)
        if min(width, height) >= max(7, _SMALLEST * em) and max(width, height) <= _LARGEST_WITH_TICK * em
    ]


def _box_in(ink: Plane, em: float) -> tuple[tuple[int, int, int, int], str, bool] | None:
    """The frame's corners, its symbol, and whether that is sure."""
    frame = _frame(ink, em)
    if frame is None:
        return _round_box(ink, em)
    if roman_numeral(ink):
        return None
    left, top, right, bottom = frame
    box = ink[top:bottom, left:right]
    side = min(box.shape)
    middles = (box[:, side // 4], box[::-1, -side // 4], box[side // 4], box[-side // 4, ::-1])
    edge = min(sorted(int(np.argmin(np.append(line[1:], 0))) + 1 for line in middles)[1] + 1, side // 3)
    inside = box[edge + 1 : -edge - 1, edge + 1 : -edge - 1]
    if min(inside.shape) < 2:
        return None
    share = float(inside.mean())
    if share > _SOLID or box.mean() > 0.8:
        return frame, "■", True
    # 田, 回, 国 and 日 are framed too, but hold level strokes.
    if share < 0.6 and max(inside.mean(axis=1)) > 0.85 and min(inside.shape) > 3 and _has_level_strokes(inside):
        return None
    runs_over = int(ink.sum()) - int(box.sum()) > 0.6 * side
    is_sure = share > _TICKED or (share < _EMPTY and not runs_over)
    return frame, "☑" if share > _EMPTY else "☐", is_sure


def _has_level_strokes(inside: Plane) -> bool:
    """A cross that fills a small box has a full row too, at its waist."""
    corners = inside[:2, :2], inside[:2, -2:], inside[-2:, :2], inside[-2:, -2:]
    return not all(corner.any() for corner in corners)


def _frame(ink: Plane, em: float) -> tuple[int, int, int, int] | None:
    """The square that straight strokes form. A tick may run over it."""
    length = int(max(0.4 * em, 0.5 * min(ink.shape), 5))
    padded = cv2.copyMakeBorder(ink, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=[0])
    rows, columns = (
        np.flatnonzero(morph(padded, cv2.MORPH_ERODE, *size)[1:-1, 1:-1].any(axis=axis))
        for size, axis in (((length, 1), 1), ((1, length), 0))
    )
    if not len(rows) or not len(columns):
        return None
    left, top, right, bottom = int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1
    box = ink[top:bottom, left:right]
    height, width = box.shape
    if not (0.75 * height < width < 1.35 * height and max(7, _SMALLEST * em) <= height <= _LARGEST * em):
        return None
    if height < _CAPITAL * em and width < 0.9 * height:
        return None
    edge = max(2, round(0.12 * height))
    sides = box[:edge].any(axis=0), box[-edge:].any(axis=0), box[:, :edge].any(axis=1), box[:, -edge:].any(axis=1)
    return (left, top, right, bottom) if min(side.mean() for side in sides) >= 0.88 else None


def _round_box(ink: Plane, em: float) -> tuple[tuple[int, int, int, int], str, bool] | None:
    """A radio button."""
    height, width = ink.shape
    if abs(width - height) > 0.1 * height or not 0.75 * em <= height <= _LARGEST * em:
        return None
    y, x = np.nonzero(ink)
    radii = np.hypot(x + 0.5 - width / 2, y + 0.5 - height / 2) / (height / 2)
    sectors = np.unique((np.arctan2(y - height / 2, x - width / 2)[radii > 0.8] * 8 / np.pi).astype(int))
    if radii.max() > 1.15 or len(sectors) < 15:
        return None
    core = ink[round(0.35 * height) : round(0.65 * height), round(0.35 * width) : round(0.65 * width)].mean()
    return None if 0.05 < core < 0.7 else ((0, 0, width, height), "●" if core > 0.5 else "○", True)


def _stands_in_a_row(box: Box, lines: Sequence[Line]) -> bool:
    """Whether text stands beside it. A frame around typed characters is a form's field, and no tick box."""
    x0, y0, x1, y1 = box
    level = [line for line in lines if line.bbox[1] < y1 and line.bbox[3] > y0]
    for line in (line for line in level if line.from_text_layer and line.bbox[0] < x1 and line.bbox[2] > x0):
        places = zip(line.text, line.char_starts, line.char_ends, strict=False)
        if any(
            x0 < (start + end) / 2 < x1 and letter.isalnum() and letter not in "xX" for letter, start, end in places
        ):
            return False
    return bool(level)
