"""What reading a page gives, whichever engine ran. This is what a page checkpoint stores."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

from chartlake.errors import ErrorCode
from chartlake.records import Box

# Packed when loaded: as Python floats, the characters of a long chart would take hundreds of megabytes.
PerCharacter = Annotated[
    Sequence[float],
    PlainValidator(lambda values: array("f", values)),
    PlainSerializer(lambda values: [round(float(value), 4) for value in values]),
]


class PageStatus(StrEnum):
    """Whether a page was read, is blank or could not be read."""

    OK = "ok"
    BLANK = "blank"
    FAILED = "failed"


class Method(StrEnum):
    """Where a page's text came from."""

    TEXT_LAYER = "text_layer"
    OCR = "ocr"
    MIXED = "mixed"


@dataclass(slots=True, kw_only=True)
class Line:
    """A run of text on one baseline. Table cells and form fields are usually lines of their own."""

    text: str
    bbox: Box
    char_confidences: PerCharacter = ()
    """A confidence for each character of `text`, spaces included; empty where the engine has none."""
    char_starts: PerCharacter = ()
    """Where each character begins, as a fraction of the page's width (of its height when `vertical`)."""
    char_ends: PerCharacter = ()
    slope: float = 0.0
    """Fractions of page height that the line falls per fraction of page width. Not 0 on a curled photo."""
    vertical: bool = False
    from_text_layer: bool = False
    text_height: float | None = None
    """Height of the type as a fraction of the page's height, comparable between scanned and digital pages."""
    stroke_weight: float | None = None
    """Stroke width over text height. Bold is larger than the body text of the same page."""

    def span_box(self, start: int, end: int) -> Box:
        """Returns the box of `text[start:end]`."""
        x0, y0, x1, y1 = self.bbox
        if start >= end:
            return self.bbox
        if self.char_starts:
            low, high = self.char_starts[start], self.char_ends[end - 1]
        else:
            origin, extent = (y0, y1 - y0) if self.vertical else (x0, x1 - x0)
            low, high = (origin + extent * index / len(self.text) for index in (start, end))
        if self.vertical:
            return x0, low, x1, high
        before, after = abs(self.slope) * (low - x0), abs(self.slope) * (x1 - high)
        above, below = (before, after) if self.slope > 0 else (after, before)
        return low, y0 + above, high, y1 - below


@dataclass(slots=True, kw_only=True)
class Region:
    """An area that a layout model found, or a block that an engine read whole."""

    kind: str
    """A value of `BlockKind`."""
    bbox: Box | None
    confidence: float | None = None
    text: str | None = None
    """Set only by engines that read blocks instead of lines. LaTeX for a formula."""
    html: str | None = None
    level: int | None = None
    witnesses: list[Line] = field(default_factory=list)
    """What another engine read in the same place, in order. It is evidence, and not part of the page's text."""


UNREAD_STYLES = "a style sheet is not in the file, so text that it strikes out or hides was read as ordinary text"
"""A reason for a page's review that also sends its orders to review."""


class MarkKind(StrEnum):
    """What was seen on a page besides its characters."""

    STROKE = "stroke"
    BOX = "box"
    RAISED = "raised"
    SEAL = "seal"
    WATERMARK = "watermark"


@dataclass(frozen=True, slots=True)
class Mark:
    """A tick box, or characters that are struck out, raised, or part of a seal or a watermark."""

    kind: MarkKind
    bbox: Box
    """The tick box, the characters, or the whole line of a seal or a watermark."""
    text: str = ""
    """The symbol that shows a box, or the words of a seal or a watermark."""
    is_sure: bool = True
    """False for a stroke that may be a form's rule, and for a box that may be ticked or empty."""


@dataclass(slots=True, kw_only=True)
class PageReading:
    """The text, regions and marks that were read from one page."""

    page_number: int
    """The page's number, from 1."""
    status: PageStatus
    method: Method | None = None
    engine: str | None = None
    width: int = 0
    """The width of the upright page, in pixels. With `height`, it gives fractions their true proportions."""
    height: int = 0
    transform: tuple[float, ...] = ()
    """The 3 x 3 matrix, row by row, from fractions of the file's page to fractions of the upright page. Empty where
    they are the same."""
    lines: list[Line] = field(default_factory=list)
    """The page's lines, in no particular order."""
    regions: list[Region] = field(default_factory=list)
    rules: list[Box] = field(default_factory=list)
    """Horizontal and vertical ruled lines, as thin boxes."""
    unexplained_ink: list[Box] = field(default_factory=list)
    """Marks that no line accounts for, such as missed handwriting or a lone arrow."""
    marks: list[Mark] = field(default_factory=list)
    marks_revision: int = 0
    """The revision of the search for `marks`, which needs the source file but no OCR. 0 if there was none."""
    is_restored: bool = False
    """The lines were read from a hard scan whose strokes had been redrawn."""
    cleaning_revision: int = 0
    """The revision of the cleaning that hard scans got when the page was read. 0 if they got none."""
    review_reasons: list[str] = field(default_factory=list)
    """Why a person should look at the page, in plain words and without its text."""
    error_code: ErrorCode | None = None
    header_patient: str | None = None
    """The patient's id in the DICOM or CDA header that wraps the file."""

    def lines_and_witnesses(self) -> list[Line]:
        return [*self.lines, *(line for region in self.regions for line in region.witnesses)]


@dataclass(frozen=True, slots=True, kw_only=True)
class Crop:
    """A piece of one text line, to be read a second time."""

    page_number: int
    bbox: Box
    variant: int = 0
    """Each variant is another scale and preparation than the first reading, and than every other variant."""
    whole_block: bool = False
    """The box holds several lines. They come back as one, row by row, joined by spaces."""


SecondReader = Callable[[Sequence[Crop]], list[Line | None]]
"""Reads crops again, in order; None where nothing could be read. Each call renders its pages, so ask in bulk."""
