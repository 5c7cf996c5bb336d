"""Lines with characters taken out or put in. Each character that stays keeps its place and its confidence."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from chartlake.records import Box
from chartlake.records.page import Line

STRIKE_SIGN = "~~"
_CELL_GAP = 0.9
"""In text heights. Struck words that are farther apart are shown as struck one by one."""


class Glyph(NamedTuple):
    """A character of a line, with its start and end as fractions of the page."""

    text: str
    start: float
    end: float
    confidence: float = 1.0


def glyphs_of(line: Line) -> list[Glyph]:
    if line.char_starts:
        starts, ends = line.char_starts, line.char_ends
    else:
        boxes = [line.span_box(index, index + 1) for index in range(len(line.text))]
        starts, ends = ([box[edge + line.vertical] for box in boxes] for edge in (0, 2))
    return list(map(Glyph, line.text, starts, ends, line.char_confidences or [1.0] * len(line.text)))


def with_glyphs(line: Line, glyphs: Sequence[Glyph]) -> Line:
    """A line of these characters, on the baseline of the given one."""
    texts, starts, ends, confidences = zip(*glyphs, strict=True)
    span = replace(line, text=" ", char_starts=[starts[0]], char_ends=[ends[-1]])
    return replace(
        line,
        text="".join(texts),
        bbox=span.span_box(0, 1),
        char_starts=starts if line.char_starts else (),
        char_ends=ends if line.char_starts else (),
        char_confidences=confidences if line.char_confidences else (),
    )


def only(line: Line, indices: Iterable[int]) -> Line | None:
    """The line with only these characters, and a space for each stretch that is left out. None if it has no ink."""
    glyphs = glyphs_of(line)
    kept: list[Glyph] = []
    previous = 0
    for index in sorted(index for index in indices if not line.text[index].isspace()):
        if kept and index > previous + 1:
            between = glyphs[previous + 1 : index]
            is_blank = all(glyph.text.isspace() for glyph in between)
            kept += between if is_blank else [Glyph(" ", kept[-1].end, glyphs[index].start)]
        kept.append(glyphs[index])
        previous = index
    return with_glyphs(line, kept) if kept else None


def respelled(line: Line, characters: Mapping[int, str]) -> Line:
    return replace(line, text="".join(characters.get(index, old) for index, old in enumerate(line.text)))


def shown_as_struck(line: Line, struck: set[int], aspect: float) -> Line:
    """The line with `~~`, which takes no room, around each stretch of struck characters."""
    widest = _CELL_GAP * (line.text_height or line.bbox[3] - line.bbox[1]) / aspect
    glyphs = glyphs_of(line)
    inked = [index for index, glyph in enumerate(glyphs) if not glyph.text.isspace()]
    opening, closing = set(), set()
    for is_struck, group in groupby(inked, struck.__contains__):
        if is_struck:
            for first, last in _cells(list(group), glyphs, widest):
                opening.add(first)
                closing.add(last)
    shown: list[Glyph] = []
    for index, glyph in enumerate(glyphs):
        shown += [Glyph(sign, glyph.start, glyph.start) for sign in STRIKE_SIGN if index in opening]
        shown.append(glyph)
        shown += [Glyph(sign, glyph.end, glyph.end) for sign in STRIKE_SIGN if index in closing]
    return replace(with_glyphs(line, shown), bbox=line.bbox)


def _cells(indices: list[int], glyphs: Sequence[Glyph], widest_gap: float) -> Iterator[tuple[int, int]]:
    first = last = indices[0]
    for index in indices[1:]:
        if glyphs[index].start - glyphs[last].end > widest_gap:
            yield first, last
            first = index
        last = index
    yield first, last


def is_level_with(line: Line, box: Box) -> bool:
    """Whether the box lies on the line, which may slope."""
    x0, y0, x1, y1 = line.bbox
    if line.vertical or box[0] >= x1 or box[2] <= x0:
        return False
    middle = (y0 + y1) / 2 + line.slope * (box[0] + box[2] - x0 - x1) / 2
    height = max(y1 - y0 - abs(line.slope) * (x1 - x0), (y1 - y0) / 4)
    return abs((box[1] + box[3]) / 2 - middle) < 0.45 * height


def characters_in(line: Line, box: Box) -> list[int]:
    """The characters whose middles lie in the box."""
    if not is_level_with(line, box):
        return []
    return [index for index, glyph in enumerate(glyphs_of(line)) if box[0] <= (glyph.start + glyph.end) / 2 <= box[2]]
