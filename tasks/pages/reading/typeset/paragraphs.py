"""Breaks a paragraph into lines."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, repeat

from chartlake.models.imaging.typography import is_wide
from chartlake.tasks.pages.reading.typeset.content import BODY_SIZE, Paragraph, TextStyle
from chartlake.tasks.pages.reading.typeset.font import advance
from chartlake.tasks.pages.reading.typeset.strips import PlacedText, Strip

_LINE_HEIGHT, _BASELINE, _TAB_GAP = 1.35, 1.0, 1.5
"""In ems."""
_TAB_STEP, _TAB_SPACES = 36, 8
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060\ufe0e\ufe0f\ufeff]")
_SPELLINGS = str.maketrans(
    {"\u2011": "-", "\u2028": "\n", "\u2029": "\n", "\u3000": "    ", "\u2003": "    ", "□": "☐"}
    | dict.fromkeys("\xa0\u2000\u2001\u2002\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f", " ")
)
_PARTS = re.compile(r"[\t\n]|[^\t\n]+")
# A wider gap parts two cells, as it does on a printed page.
_PHRASE, _FIXED_WIDTH_PHRASE = re.compile(r"[^ ]+(?: {1,4}[^ ]+)*"), re.compile(r"[^ ]+(?: [^ ]+)*")
_CLOSING_MARKS = "，。、；：）》】％"
_ALIGNMENT_SHARES = {"left": 0, "center": 0.5, "right": 1}


def paragraph_strips(paragraph: Paragraph, width: float) -> Iterator[Strip]:
    """Its lines. `width` may be infinite, to learn how wide it is without wrapping."""
    for line, size in _Lines(paragraph, width):
        shift = (width - line.width) * _ALIGNMENT_SHARES[paragraph.alignment] if width < float("inf") else 0
        strip = Strip(line.width, _LINE_HEIGHT * size)
        strip.place(line, max(0, shift), _BASELINE * size)
        yield strip


def widest_word(paragraph: Paragraph) -> float:
    lines = _Lines(paragraph, 0)
    words = re.finditer(r"[^\s\u2e80-\uffff]+|\S", lines.text)
    return max((lines.edges[word.end()] - lines.edges[word.start()] for word in words), default=0)


class _Lines:
    """Yields each line, with its baseline at 0, and the size of its type."""

    def __init__(self, paragraph: Paragraph, width: float) -> None:
        self._paragraph, self._width = paragraph, width
        self._indent = min(max(0, paragraph.indent), width / 4)
        texts = [_INVISIBLE.sub("", span.text).translate(_SPELLINGS) for span in paragraph.spans]
        self.text = "".join(texts)
        self._styles: list[TextStyle] = []
        for text, span in zip(texts, paragraph.spans, strict=True):
            self._styles += [span.style] * len(text)
        advances = map(advance, self.text, self._styles, repeat(paragraph.is_fixed_width))
        self.edges = list(accumulate(advances, initial=0.0))

    def __iter__(self) -> Iterator[tuple[Strip, float]]:
        line, cursor = Strip(), self._indent
        for part in _PARTS.finditer(self.text):
            start, end = part.span()
            if part[0] == "\n":
                yield line, _size_of(line)
                line, cursor = Strip(), self._indent
            elif part[0] == "\t":
                cursor = self._next_stop(cursor, self._styles[start])
            else:
                # Text at a tab stop near the margin moves left before it wraps.
                cursor = max(min(cursor, self._width - self._between(start, end)), self._after(line))
                while start < end:
                    stop = self._line_end(start, end, self._width - cursor, must_advance=not line.texts)
                    self._put(line, start, stop, cursor)
                    cursor += self._between(start, stop)
                    start = stop
                    while start < end and self.text[start] == " ":
                        start += 1
                    if start < end:
                        yield line, _size_of(line)
                        line, cursor = Strip(), self._indent
        yield line, _size_of(line)

    def _between(self, start: int, end: int) -> float:
        return self.edges[end] - self.edges[start]

    def _after(self, line: Strip) -> float:
        return line.width + _TAB_GAP * line.texts[-1].styles[-1].size if line.texts else self._indent

    def _next_stop(self, cursor: float, style: TextStyle) -> float:
        step = _TAB_SPACES * advance(" ", style, True) if self._paragraph.is_fixed_width else _TAB_STEP
        later = (stop for stop in self._paragraph.tab_stops if stop > cursor)
        return min(later, default=((cursor + 0.01) // step + 1) * step)

    def _line_end(self, start: int, end: int, room: float, must_advance: bool) -> int:
        last = bisect_right(self.edges, self.edges[start] + room + 0.01, start, end + 1) - 1
        if last >= end:
            return end
        breaks = [index for index in range(last, start, -1) if self._may_break(index)]
        # A number stays with its unit.
        unparted = (index for index in breaks if not self.text[max(start, index - 3) : index].rstrip()[-1:].isdigit())
        return next(unparted, breaks[0] if breaks else max(last, start + 1) if must_advance else start)

    def _may_break(self, index: int) -> bool:
        before, after = self.text[index - 1], self.text[index]
        return " " in (before, after) or ((is_wide(before) or is_wide(after)) and after not in _CLOSING_MARKS)

    def _put(self, line: Strip, start: int, end: int, cursor: float) -> None:
        is_fixed = self._paragraph.is_fixed_width
        for phrase in (_FIXED_WIDTH_PHRASE if is_fixed else _PHRASE).finditer(self.text, start, end):
            left = cursor + self._between(start, phrase.start())
            line.texts.append(PlacedText(left, 0, phrase[0], self._styles[phrase.start() : phrase.end()], is_fixed))
            line.width = cursor + self._between(start, phrase.end())


def _size_of(line: Strip) -> float:
    return max((style.size for text in line.texts for style in text.styles), default=0.7 * BODY_SIZE)
