"""Takes seals and watermarks off a page. They become blocks of their own, so that they join no row."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from rapidfuzz import fuzz

from chartlake.models.rows import around
from chartlake.records.page import Line, MarkKind, PageReading
from chartlake.records.structure import BlockKind, Span
from chartlake.tasks.structure.drafts import DraftBlock

_SLANTED, _LEANING = 0.3, 0.1
"""Rise over run, against the page's other lines. A leaning line is a watermark only if it has a watermark's words."""
_SAME_WORDS = 75
_LEAST_TILES = 3
_SEAL_REACH = 12
"""In ems: a seal's characters are no farther apart."""
_CANCELS = re.compile(
    r"作[废廢]|[撤注][销銷]|取消|[无無]效|停用|已停|已退"
    r"|\b(?i:void(?:ed)?|cancell?ed|discontinued|ceased|superseded|(?:entered )?in error|invalid|revoked)\b"
)


@dataclass(slots=True)
class Overlays:
    """The text that lies over a page, and is no part of its layout."""

    watermarks: list[Line] = field(default_factory=list)
    """Words that are repeated across the page."""
    stamps: list[list[Line]] = field(default_factory=list)
    """The lines of each seal, and each slanted line that is not repeated."""
    cancel_the_page: bool = False

    def drafts(self, page_number: int) -> list[DraftBlock]:
        drafts = [_draft(BlockKind.FIGURE, lines, page_number) for lines in self.stamps]
        if self.watermarks:
            drafts.append(replace(_draft(BlockKind.FOOTER, self.watermarks, page_number), running=True))
        return drafts


def lift_overlays(reading: PageReading) -> tuple[PageReading, Overlays]:
    """The page without its seals and watermarks, and those."""
    seen = [mark for mark in reading.marks if mark.kind in (MarkKind.SEAL, MarkKind.WATERMARK)]
    kinds = {(mark.bbox, mark.text): mark.kind for mark in seen}
    lines = sorted(reading.lines, key=lambda line: (line.bbox[1], line.bbox, line.text))
    proportion = reading.height / reading.width if reading.width else 1.414
    level = median([line.slope for line in lines] or [0])

    def lean(line: Line) -> float:
        return abs(line.slope - level) * proportion

    sealed = [line for line in lines if kinds.get((line.bbox, line.text)) is MarkKind.SEAL]
    slanted = [
        line
        for line in lines
        if kinds.get((line.bbox, line.text)) is MarkKind.WATERMARK or (lean(line) > _SLANTED and len(line.text) > 1)
    ]
    words = [mark.text for mark in seen] + [line.text for line in slanted]
    overlays = Overlays(cancel_the_page=any(map(_CANCELS.search, words)))
    if not sealed and not slanted:
        return reading, overlays
    tiles = _tiles(slanted)
    taken = {id(line) for line in (*sealed, *slanted)}
    leaning = [line for line in lines if id(line) not in taken and lean(line) > _LEANING]
    overlays.watermarks = [line for line in (*slanted, *leaning) if _is_one_of(line.text, tiles)]
    repeated = {id(line) for line in overlays.watermarks}
    overlays.stamps = [*_seals(sealed, proportion), *([line] for line in slanted if id(line) not in repeated)]
    taken |= repeated
    return replace(reading, lines=[line for line in reading.lines if id(line) not in taken]), overlays


def _tiles(slanted: Sequence[Line]) -> list[str]:
    """The words that return. OCR reads each a little differently, and some only in part."""
    texts = Counter(line.text for line in slanted if len(line.text) > 1)
    return [
        text
        for text, _ in texts.most_common(8)
        if sum(count for other, count in texts.items() if _is_one_of(other, [text])) >= _LEAST_TILES
    ]


def _is_one_of(text: str, tiles: Sequence[str]) -> bool:
    return len(text) > 1 and any(fuzz.partial_ratio(text[:100], tile[:100]) >= _SAME_WORDS for tile in tiles)


def _seals(lines: Sequence[Line], proportion: float) -> list[list[Line]]:
    """The lines by seal, each seal's clockwise from its foot."""
    seals: dict[tuple[float, float], list[Line]] = {}
    for line in lines:
        place, reach = (line.bbox[0] / proportion, line.bbox[1]), _SEAL_REACH * (line.text_height or 0.015)
        first = next((first for first in seals if math.dist(first, place) < reach), place)
        seals.setdefault(first, []).append(line)
    return [_clockwise(seal) for seal in seals.values()]


def _clockwise(lines: list[Line]) -> list[Line]:
    x0, _, x1, y1 = around([line.bbox for line in lines])

    def angle(line: Line) -> tuple[bool, float]:
        left, top, right, bottom = line.bbox
        return len(line.text) > 1, math.atan2(left + right - x0 - x1, 2 * y1 - top - bottom)

    return sorted(lines, key=angle)


def _draft(kind: BlockKind, lines: Sequence[Line], page_number: int) -> DraftBlock:
    draft = DraftBlock(kind=kind, page_number=page_number, bbox=around([line.bbox for line in lines]))
    for line in lines:
        draft.append(
            line.text, [Span(0, len(line.text), page_number, line.bbox)], kind is BlockKind.FOOTER and bool(draft.text)
        )
    return draft
