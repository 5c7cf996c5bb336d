"""Runs extraction and coding on a file, and scores the rows against labels."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import Path

from benchmarks.readings import read_cached, second_reader
from chartlake.records.clinical import ClinicalContent, ClinicalRow, RowStatus
from chartlake.records.page import Crop, Line
from chartlake.settings.clinical import ClinicalSettings
from chartlake.settings.coding import CodingSettings
from chartlake.tasks.clinical import extract_clinical, load_vocabulary
from chartlake.tasks.coding import Coder
from chartlake.tasks.quality.measures import KeyField, ScoredLabRow, Share, is_key_field_right, pair_up
from chartlake.tasks.structure import build_structure
from samples import Labels


@dataclass(slots=True)
class Cost:
    pages: int = 0
    crops: int = 0
    seconds: float = 0.0
    """CPU time of extraction itself, without second readings."""

    def __str__(self) -> str:
        pages = max(self.pages, 1)
        return f"{self.pages} pages, {self.crops / pages:.1f} crops and {1000 * self.seconds / pages:.0f} ms a page"


@dataclass(slots=True)
class Calibration:
    """Each key field that has a value: its confidence, and whether it is right."""

    outcomes: list[tuple[float, bool]] = field(default_factory=list)

    def add(self, labels: Labels, content: ClinicalContent) -> None:
        truth = labels.key_fields
        found = sorted(((row, key) for row, key in key_rows(content) if key.value), key=lambda f: -f[0].confidence)
        pairs = pair_up(truth, [key for _, key in found], is_key_field_right)
        self.outcomes += [(row.confidence, index in pairs) for index, (row, _) in enumerate(found)]

    def lines(self) -> Iterator[str]:
        edges = (0.0, 0.5, 0.8, 0.95, 0.99, 1.01)
        error = 0.0
        for low, high in pairwise(edges):
            if inside := [outcome for outcome in self.outcomes if low <= outcome[0] < high]:
                stated = sum(confidence for confidence, _ in inside) / len(inside)
                right = Share(sum(is_right for _, is_right in inside), len(inside))
                error += abs(stated - right.rate) * len(inside) / len(self.outcomes)
                yield f"  confidence {low:.2f} to {min(high, 1):.2f}: stated {stated:.2%}, right {right}"
        yield f"  expected calibration error {error:.4f}"


@cache
def _coder(edition: str | None) -> Coder:
    return Coder(CodingSettings.model_validate({"icd_edition": edition}))


def extract(path: Path, cost: Cost, edition: str | None = None) -> ClinicalContent:
    readings = read_cached(path)
    structure, vocabulary = build_structure(readings), load_vocabulary(ClinicalSettings())
    read_again = second_reader(path, readings)

    def counted(crops: Sequence[Crop]) -> list[Line | None]:
        before = time.process_time()
        lines = read_again(crops)
        cost.crops += len(crops)
        cost.seconds -= time.process_time() - before
        return lines

    started = time.process_time()
    content = extract_clinical(readings, structure, counted, vocabulary)
    cost.seconds += time.process_time() - started
    cost.pages += len(readings)
    _coder(edition).code_diagnoses(content)
    return content


def key_rows(content: ClinicalContent) -> list[tuple[ClinicalRow, KeyField]]:
    rows: list[tuple[ClinicalRow, str, str | None, str]] = [
        *((row, "patient_id", row.value, "") for row in content.fields if row.name == "patient_id"),
        *((row, "lab_value", row.value, row.name) for row in content.lab_results),
        *((row, "dose", row.dose, row.name) for row in content.medications),
        *((row, "printed_code", row.printed_code, "") for row in content.diagnoses if row.printed_code),
    ]
    return [(row, KeyField(kind, value, name, row.status is RowStatus.ACCEPTED)) for row, kind, value, name in rows]


def key_fields(content: ClinicalContent) -> list[KeyField]:
    return [key for _, key in key_rows(content)]


def lab_rows(content: ClinicalContent) -> list[ScoredLabRow]:
    return [ScoredLabRow(row.name, row.value, row.unit, row.reference) for row in content.lab_results]


def with_interval(share: Share) -> str:
    low, high = share.interval
    return f"{share}, 95% interval {low:.2%} to {high:.2%}"
