"""Knows a few lone marks by their shape. Without neighbours, a recogniser takes an arrow for a 1 and misses a dash."""

import cv2
import numpy as np

from chartlake.models.imaging.ink import Plane, bordered, morph, runs_of

SHAPE_CONFIDENCE = 0.95
_AFTER_MOUTH, _BEFORE_MOUTH = "服腔唇干渴齿角苦咽鼻周含述罩", "切伤创户人入出开瘘造合端刀窗宫漱忌进张闭缺"


def is_mouth(text: str, index: int) -> bool:
    """Whether the square at this index is the character 口, as in 口服, and no tick box."""
    starts_word = text[index + 1 : index + 2] in [*_AFTER_MOUTH] and not text.startswith(("服用", "腔镜"), index + 1)
    return starts_word or text[index - 1 : index] in [*_BEFORE_MOUTH]


def read_shape(mask: Plane, text_size: float) -> str | None:
    """The character that the mask's ink depicts: a dash, an arrow or a tick box."""
    x, y, width, height = cv2.boundingRect(mask)
    mask = mask[y : y + height, x : x + width] > 0
    if not mask.size:
        return None
    if height <= 0.3 * text_size:
        is_dash = max(1.7 * height, 0.22 * text_size) <= width <= 2 * text_size and mask.mean() > 0.6
        return "-" if is_dash and mask.any(axis=0).all() else None
    if not 0.55 * text_size <= height <= 2.2 * text_size:
        return None
    if 0.75 * height < width < 1.35 * height:
        return _tick_box(mask)
    if width < 0.75 * height and mask.any(axis=1).mean() > 0.9:
        return "↑" if _points_up(mask) else "↓" if _points_up(mask[::-1]) else None
    return None


def is_ticked_by_hand(mask: Plane) -> bool:
    """Whether this is a box whose tick or cross runs over its frame."""
    x, y, width, height = cv2.boundingRect(mask)
    mask = mask[y : y + height, x : x + width]
    if not 0.6 * height < width < 1.8 * height:
        return False
    side = 0.5 * min(width, height)
    rows, columns = (
        np.flatnonzero(morph(bordered(mask, 1, 1), cv2.MORPH_OPEN, *size)[1:-1, 1:-1].any(axis=axis))
        for size, axis in (((side, 1), 1), ((1, side), 0))
    )
    if not all(len(found) and np.ptp(found) > side for found in (rows, columns)):
        return False
    frame = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    edge, third = max(2, round(0.1 * min(frame.shape))), min(frame.shape) // 3
    # A bold 0 or 8 has straight strokes too, but round corners.
    corners = sum(bool(np.rot90(frame, turns)[:edge, :edge].any()) for turns in range(4))
    return corners >= 3 and bool(frame[third:-third, third:-third].any()) and not roman_numeral(mask)


def roman_numeral(mask: Plane) -> str | None:
    """Ⅱ or Ⅲ: bare upright stems, with serifs that reach past them on both sides."""
    x, y, width, height = cv2.boundingRect(mask)
    mask = mask[y : y + height, x : x + width] > 0
    waist = mask[height // 4 : height - height // 4]
    if height < 8 or waist[:, [0, -1]].any():
        return None
    stems = runs_of(waist.any(axis=0))
    is_bare = all(end - start < 0.3 * height and waist[:, start:end].all(axis=0).any() for start, end in stems)
    return {2: "Ⅱ", 3: "Ⅲ"}.get(len(stems)) if is_bare else None


def _points_up(mask: Plane) -> bool:
    mask = mask[mask.any(axis=1)]
    height, width = mask.shape
    left, right = mask.argmax(axis=1), width - mask[:, ::-1].argmax(axis=1)
    spans, shaft = right - left, slice(int(0.62 * height), None)
    stem, axis = float(np.median(spans[shaft])), float(np.median((left + right)[shaft])) / 2
    barbs = axis - left[: shaft.start].min() - stem / 2, right[: shaft.start].max() - axis - stem / 2
    widest = int(spans.argmax())
    return bool(
        spans[shaft].max() <= stem + max(1, 0.4 * stem)
        and min(barbs) >= max(1, 0.35 * stem, 0.45 * max(barbs))
        and spans[0] <= 0.6 * spans[widest]
        and widest >= 0.15 * height
        # An arrow's head widens gradually; the bar of a dagger or a cross starts at once.
        and np.diff(spans[: widest + 1]).max() <= max(2, 0.6 * (spans[widest] - stem))
    )


def _tick_box(mask: Plane) -> str | None:
    height, width = mask.shape
    edge = max(2, round(0.16 * min(height, width)))
    sides = mask[:edge].any(axis=0), mask[-edge:].any(axis=0), mask[:, :edge].any(axis=1), mask[:, -edge:].any(axis=1)
    inside = mask[edge + 1 : -edge - 1, edge + 1 : -edge - 1]
    if min(side.mean() for side in sides) < 0.9 or not inside.size:
        return None
    if inside.mean() < 0.03:
        return "☐"
    # 田, 回 and 国 are framed too, but hold level strokes.
    return "☑" if inside.mean() < 0.7 and inside.mean(axis=1).max() < 0.85 else None
