"""What the marks on a page make of its text."""

from dataclasses import dataclass, field
from enum import StrEnum

from chartlake.records.page import Line, PageReading


class Marking(StrEnum):
    """What a mark says about the text that it governs."""

    STRUCK = "struck"
    UNTICKED = "unticked"
    """Its box is empty, or its answer is No."""
    STOPPED = "stopped"
    """It is ticked in a column for what is stopped."""
    HELD = "held"
    OVERLAID = "overlaid"
    """It is slanted, or part of a seal."""
    UNCLEAR = "unclear"
    """It has a mark that could not be read."""
    INCOMPLETE = "incomplete"
    """It has no mark of its own, but may belong to text that has."""

    @property
    def stands(self) -> bool:
        return self in (Marking.UNCLEAR, Marking.INCOMPLETE)


@dataclass(frozen=True, slots=True)
class MarkedText:
    """The text that one mark governs, as pieces of lines in reading order."""

    marking: Marking
    lines: list[Line]


@dataclass(frozen=True, slots=True)
class PageMarks:
    """A page, parted into what stands and what its marks take back or put in doubt."""

    standing: PageReading
    """The page without its boxes, and without the text that does not stand."""
    marked: list[MarkedText] = field(default_factory=list)
