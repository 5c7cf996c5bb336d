"""Reads the pages that people have labelled or reviewed, and gives their lines with the true text."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from chartlake.apps.tuning.documents import TuningDocument
from chartlake.apps.tuning.true_text import from_decisions, from_page_text
from chartlake.models.contract import EngineReading, Image
from chartlake.models.imaging.geometry import as_matrix, map_box, upright
from chartlake.models.imaging.ink import Plane
from chartlake.models.ppocr.engine import PPOCREngine
from chartlake.models.rows import holds, row_by_row
from chartlake.processes import usable_cores
from chartlake.records import Box
from chartlake.records.page import Line
from chartlake.settings import Settings
from chartlake.storage.base import Store
from chartlake.tasks.pages.checkpoints import Checkpoints
from chartlake.tasks.pages.reading.files import open_document
from chartlake.tasks.review.log import Decision


@dataclass(frozen=True, slots=True)
class Example:
    """One line and its true text."""

    text: str
    read: str
    """What ppocr made of it."""
    bbox: Box
    image: Plane
    """Grey and cleaned, as the recogniser saw it."""


@dataclass(frozen=True, slots=True)
class LabelledPage:
    """An upright page, and those of its lines whose true text is known."""

    number: int
    image: Image
    text: str | None
    """All of its true text, if that was typed page by page."""
    examples: list[Example]
    lines: list[Line]
    """All that ppocr read."""


def has_true_text(document: TuningDocument) -> bool:
    return bool(document.labelled and document.labelled.text) or bool(_on_values(document.decisions))


class ExampleReader:
    """Reads with ppocr, in this process."""

    def __init__(self, settings: Settings, lake: Store | None) -> None:
        self._settings, self._lake = settings, lake
        self._engine = PPOCREngine(settings.model_copy(update={"device": "cpu", "engine_threads": usable_cores()}))

    def pages(self, document: TuningDocument, path: Path) -> Iterator[LabelledPage]:
        """Raises `DocumentError` if the file cannot be read."""
        typed = document.labelled.text if document.labelled else None
        decisions = _on_values(document.decisions)
        with closing(open_document(path, self._settings)) as file:
            numbers = range(1, file.page_count + 1)
            parts = typed.removesuffix("\n").split("\f") if typed else []
            is_by_page = len(parts) >= len(numbers) and not "".join(parts[len(numbers) :]).strip()
            for number in numbers if typed else sorted({decision.page_number for decision in decisions}):
                image = file.render(number)
                reading, line_images = self._engine.read_with_line_images(image)
                images = {id(line): pixels for line, pixels in line_images}
                lines = row_by_row(line for line, _ in line_images)
                text = parts[number - 1] if is_by_page else None
                if typed:
                    truths = from_page_text([line.text for line in lines], typed if text is None else text)
                else:
                    truths = self._reviewed(document, number, reading, lines)
                examples = [
                    Example(true, line.text, line.bbox, images[id(line)])
                    for line, true in zip(lines, truths, strict=True)
                    if true
                ]
                page = upright(image, reading.transform, reading.width, reading.height)
                yield LabelledPage(number, page, text, examples, reading.lines)

    def _reviewed(
        self, document: TuningDocument, number: int, reading: EngineReading, lines: Sequence[Line]
    ) -> list[str | None]:
        assert self._lake
        stored = Checkpoints(self._lake, document.content_sha256, document.copies[0]["engine_fingerprint"]).load(number)
        # The lake's engine may have turned the page otherwise.
        matrix = as_matrix(reading.transform) @ np.linalg.inv(as_matrix(stored.transform if stored else ()))
        placed = [
            (decision, map_box((box[0], box[1], box[2], box[3]), matrix))
            for decision in _on_values(document.decisions)
            if decision.page_number == number and (box := decision.bbox)
        ]
        return [from_decisions(line, [each for each, box in placed if holds(line.bbox, box)]) for line in lines]


def _on_values(decisions: Sequence[Decision]) -> list[Decision]:
    return [decision for decision in decisions if decision.table != "mentions" and decision.bbox]
