"""A page as rows of characters, on which to note what its marks govern. Lengths are in pixels."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from chartlake.records.marks import Marking
from chartlake.records.page import Line, PageReading
from chartlake.tasks.structure.fragments import geometry_of
from chartlake.tasks.structure.marks.lines import glyphs_of
from chartlake.tasks.structure.rows import Row, rows_of

_CELL_GAP, _WORD_GAP = 0.95, 0.15
"""In ems."""
_CELL = re.compile(r"[^\t]+")


class Character(NamedTuple):
    """The character `line.text[position]`, and where it lies."""

    line: Line
    position: int
    x0: float
    x1: float


@dataclass(slots=True, eq=False)
class SheetRow:
    """A printed row. In its text, a tab stands for a wide gap or a rule, and white space has no character."""

    number: int
    y: float
    em: float
    text: str
    characters: list[Character | None]

    @property
    def whole(self) -> "Stretch":
        return Stretch(self, 0, len(self.text))


class Stretch(NamedTuple):
    """`row.text[start:end]`."""

    row: SheetRow
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.row.text[self.start : self.end]

    @property
    def characters(self) -> list[Character]:
        return [character for character in self.row.characters[self.start : self.end] if character]

    @property
    def x0(self) -> float:
        return next(filter(None, (self.row.characters[index] for index in range(self.start, self.end)))).x0

    @property
    def x1(self) -> float:
        return next(filter(None, (self.row.characters[index] for index in range(self.start, self.end)[::-1]))).x1

    def part(self, start: int, end: int | None = None) -> "Stretch":
        return Stretch(self.row, self.start + start, self.end if end is None else self.start + end)

    def stripped(self) -> "Stretch":
        text = self.text
        start = len(text) - len(text.lstrip())
        return self.part(start, max(start, len(text.rstrip())))

    def cells(self) -> list["Stretch"]:
        cells = (self.part(*match.span()).stripped() for match in _CELL.finditer(self.text))
        return [cell for cell in cells if cell.text]


@dataclass(slots=True)
class Note:
    """What a mark governs. Without a marking, it is the mark itself, which says nothing more once it is read."""

    marking: Marking | None
    stretches: list[Stretch]
    keeps_its_place: bool = False
    """The text does not stand, but is left on the page, where a table needs it to tell its rows apart."""


class Sheet:
    """A page's rows from the top, and the notes on them."""

    def __init__(self, reading: PageReading) -> None:
        self.geometry = geometry_of(reading)
        level = [fragment for fragment in self.geometry.fragments if not fragment.line.vertical]
        self.rows = [self._row(number, row) for number, row in enumerate(rows_of(level))]
        self.right = max((fragment.x1 for fragment in level), default=0.0)
        self.notes: list[Note] = []

    def note(self, marking: Marking | None, stretches: Iterable[Stretch], *, keeps_its_place: bool = False) -> None:
        if inked := [stretch for stretch in map(Stretch.stripped, stretches) if stretch.text]:
            self.notes.append(Note(marking, inked, keeps_its_place))

    def _row(self, number: int, row: Row) -> SheetRow:
        width = self.geometry.width
        walls = [rule.x for rule in self.geometry.down_by_height.around(row.y) if rule.y0 < row.y0 < row.y1 < rule.y1]
        characters: list[Character | None] = []
        text: list[str] = []
        previous: Character | None = None
        for _, current in sorted(_characters(row, width), key=itemgetter(0)):
            if previous:
                gap = (current.x0 - previous.x1) / row.height
                is_next = current.line is previous.line and current.position == previous.position + 1
                is_walled = not is_next and any(previous.x1 <= wall <= current.x0 for wall in walls)
                if gap > _CELL_GAP or is_walled:
                    text.append("\t")
                elif not is_next and (current.line is previous.line or gap > _WORD_GAP):
                    text.append(" ")
                characters += [None] * (len(text) - len(characters))
            text.append(current.line.text[current.position])
            characters.append(previous := current)
        return SheetRow(number, row.y, row.height, "".join(text), characters)


def _characters(row: Row, width: float) -> Iterator[tuple[float, Character]]:
    """With the key that orders them. A box can lie in a gap of a line, so lines do not simply follow each other."""
    for fragment in row.fragments:
        key = 0.0
        for index, glyph in enumerate(glyphs_of(fragment.line)):
            if not glyph.text.isspace():
                key = max(key, glyph.start + glyph.end)
                yield key, Character(fragment.line, index, glyph.start * width, glyph.end * width)
