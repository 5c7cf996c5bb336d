"""What a DOCX, HTML, CDA or text file holds, before it is put on pages. Lengths are in points."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from chartlake.records import Box

BODY_SIZE = 10.0
MOST_COLUMNS = 64
PAGE_NUMBER, PAGE_COUNT = "\ufdd0", "\ufdd1"
"""Noncharacters, which stand for these numbers in a header or a footer."""
UNKNOWN_SIGN = "\ufffd"
"""Stands for a symbol that could not be read."""

UNREAD_PICTURE = "a picture was not read: it is not in the file, is damaged, or is in an unknown format"
UNREAD_OBJECT = "the file has a drawing, a chart or an embedded object, which was not read"
UNREAD_SIGN = "a symbol in the text could not be read"

Alignment = Literal["left", "center", "right"]


class TextStyle(NamedTuple):
    size: float = BODY_SIZE
    is_bold: bool = False
    is_struck: bool = False
    is_raised: bool = False
    may_be_struck: bool = False
    """It is struck or hidden under a condition that cannot be judged."""


class Span(NamedTuple):
    """Text in one style. It may hold tabs and line breaks."""

    text: str
    style: TextStyle = TextStyle()


@dataclass(slots=True)
class Paragraph:
    spans: list[Span]
    alignment: Alignment = "left"
    indent: float = 0
    tab_stops: tuple[float, ...] = ()
    is_fixed_width: bool = False
    """Its columns are lined up with spaces."""


@dataclass(slots=True)
class Picture:
    load: Callable[[], bytes]
    width: float
    height: float
    crop: Box = (0, 0, 1, 1)
    """The part that is shown, in fractions."""


@dataclass(slots=True)
class Cell:
    blocks: "list[Block]"
    columns: int = 1
    is_continued: bool = False
    """It is merged with the cell above it."""


@dataclass(slots=True)
class Table:
    rows: list[list[Cell]]
    is_ruled: bool = True


class PageBreak:
    pass


Block = Paragraph | Picture | Table | PageBreak


@dataclass(slots=True)
class Section:
    """Blocks that start on a new page."""

    blocks: list[Block]
    headers: dict[str, list[Block]] = field(default_factory=dict)
    """For the `first` page, for `even` pages, and the `default` for the others."""
    footers: dict[str, list[Block]] = field(default_factory=dict)


@dataclass(slots=True)
class Content:
    sections: list[Section]
    review_reasons: list[str] = field(default_factory=list)
    """What the file holds that is not in the sections."""
