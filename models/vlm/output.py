"""What a parser makes of a model's text."""

from dataclasses import dataclass, field

from chartlake.records.page import Region


@dataclass(slots=True)
class ParsedPage:
    regions: list[Region] = field(default_factory=list)
    """In reading order."""
    turn_degrees: int = 0
    """The model wants the image turned this far counter-clockwise, and to be asked again."""
