"""What every OCR engine offers. An engine lives in one worker process and is called from one thread."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from chartlake.records import Box
from chartlake.records.page import Line, Region

Image = NDArray[np.uint8]
"""Height x width x RGB."""


@dataclass(slots=True, kw_only=True)
class EngineReading:
    """Lines or blocks, with boxes as fractions of the upright page. The fields are those of `PageReading`."""

    width: int
    height: int
    transform: tuple[float, ...] = ()
    """From the image that the engine was given to the upright page; empty if the engine neither turned nor bent it."""
    lines: list[Line] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    rules: list[Box] = field(default_factory=list)
    unexplained_ink: list[Box] = field(default_factory=list)
    engine: str | None = None
    """Set if another engine's reading stands in for the chosen one's."""
    review_reasons: list[str] = field(default_factory=list)
    is_restored: bool = False


class Engine(Protocol):
    name: str

    def read_pages(self, images: Sequence[Image], follows: Sequence[bool] = ()) -> list[EngineReading]:
        """One reading for each image. The images may come from several documents.

        `follows` says for each image whether it is the next page of the image before it.
        """

    def read_lines(self, crops: Sequence[Image]) -> list[Line | None]:
        """Reads crops that each hold a single line."""

    def read_blocks(self, crops: Sequence[Image]) -> list[list[Line]]:
        """Reads crops that hold several lines. Like `read_lines`, it gives confidences."""
