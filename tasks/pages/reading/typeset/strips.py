"""A strip is a line of a paragraph, a picture or a row of a table: what a page break never cuts."""

from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from chartlake.records import Box
from chartlake.tasks.pages.reading.typeset.content import Picture, TextStyle
from chartlake.tasks.pages.reading.typeset.font import advance


class PlacedText(NamedTuple):
    """Characters on one baseline, without a wide gap."""

    left: float
    baseline: float
    text: str
    styles: list[TextStyle]
    """One for each character."""
    is_fixed_width: bool

    def edges(self) -> list[float]:
        """Where each character starts, and where the last one ends."""
        pairs = zip(self.text, self.styles, strict=True)
        return list(accumulate((advance(*pair, self.is_fixed_width) for pair in pairs), initial=self.left))


class PlacedPicture(NamedTuple):
    picture: Picture
    box: Box


@dataclass(slots=True)
class Strip:
    """Its places are in points from its top left corner. A page is a strip too."""

    width: float = 0
    height: float = 0
    texts: list[PlacedText] = field(default_factory=list)
    pictures: list[PlacedPicture] = field(default_factory=list)
    rules: list[Box] = field(default_factory=list)
    starts_page: bool = False

    @property
    def is_empty(self) -> bool:
        return not (self.texts or self.pictures or self.rules)

    def place(self, other: "Strip", left: float, top: float) -> None:
        def moved(box: Box) -> Box:
            return box[0] + left, box[1] + top, box[2] + left, box[3] + top

        self.texts += [text._replace(left=text.left + left, baseline=text.baseline + top) for text in other.texts]
        self.pictures += [PlacedPicture(picture, moved(box)) for picture, box in other.pictures]
        self.rules += map(moved, other.rules)

    def stack(self, other: "Strip") -> None:
        """Adds a strip at the bottom."""
        self.place(other, 0, self.height)
        self.width, self.height = max(self.width, other.width), self.height + other.height
