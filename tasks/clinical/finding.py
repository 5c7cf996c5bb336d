"""A row as extraction found it, with the printed characters that verification judges it by."""

from dataclasses import dataclass, field
from typing import Generic, TypedDict, TypeVar

from chartlake.records import Box
from chartlake.records.clinical import Assertion, ClinicalRow, RowStatus
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.text import Text

RowType = TypeVar("RowType", bound=ClinicalRow, covariant=True)


@dataclass(slots=True)
class Finding(Generic[RowType]):
    """An extracted row before verification, with its printed text and the doubts about it."""

    row: RowType
    value: Text
    """The printed value. Empty when it was seen but could not be read."""
    name: Text = field(default_factory=Text)
    """The test, drug or diagnosis that the value belongs to."""
    doubts: list[Reason] = field(default_factory=list)
    """What speaks against it."""
    assertion: Assertion | None = None
    """Why it is no current fact. With one, it becomes a mention and no clinical row."""
    whole: Text = field(default_factory=Text)
    """All that is printed as part of it and was accounted for. Empty where that is only the name and the value."""
    is_key: bool = False
    is_name_known: bool = False
    """The vocabulary has the name just as it was read."""
    is_vouched_for: bool = False
    """Something besides its characters speaks for the value, such as a checksum."""
    is_partly_read: bool = False
    """Its row may not show all the values that are printed with it, so it is also an unexplained mention."""
    lead: str | None = None
    """For a lab result in running text: the words of its sentence before its name."""


class Unjudged(TypedDict):
    """The columns that all clinical rows share."""

    page_number: int
    bbox: Box | None
    confidence: float
    status: RowStatus


def unjudged(text: Text, box: Box | None = None) -> Unjudged:
    """The columns that all rows share, as they stand until the row is verified."""
    return {"page_number": text.page_number, "bbox": box or text.box, "confidence": 0.0, "status": RowStatus.REVIEW}
