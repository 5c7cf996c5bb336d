"""An evaluation's results, as JSON and as a table with a column for each engine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from chartlake.apps.evaluation.findings import Findings
from chartlake.apps.evaluation.labels import Labelled
from chartlake.apps.evaluation.meter import Meter
from chartlake.apps.evaluation.scores import Score, score_document
from chartlake.tasks.quality.measures import Share

_NO_TYPE = "no doc_type"
_MOST_LISTED = 20


@dataclass(frozen=True, slots=True)
class EngineResult:
    engine: str
    fingerprint: str
    overall: Score
    by_type: dict[str, Score]
    by_document: dict[str, Score]
    unread: dict[str, str]
    """The error code of each document with pages that could not be read."""
    cost: dict[str, float | None]

    def as_json(self) -> dict[str, Any]:
        return {
            "engine": self.engine,
            "engine_fingerprint": self.fingerprint,
            "overall": _plain(self.overall),
            "by_doc_type": {name: _plain(score) for name, score in self.by_type.items()},
            "by_document": {name: _plain(score) for name, score in self.by_document.items()},
            **self.cost,
            "unread": self.unread,
            "accepted_but_wrong": [
                {"document": name, "kind": key.kind, "name": key.name, "value": key.value}
                for name, score in self.by_document.items()
                for key in score.key_fields.wrong
            ],
        }


def gather(
    engine: str, fingerprint: str, pairs: Sequence[tuple[Labelled, Findings]], meter: Meter, pages: int, workers: int
) -> EngineResult:
    by_document = {labelled.name: score_document(found, labelled.values, labelled.text) for labelled, found in pairs}
    by_type: defaultdict[str, Score] = defaultdict(Score)
    for labelled, _ in pairs:
        by_type[(labelled.values and labelled.values.doc_type) or _NO_TYPE] += by_document[labelled.name]
    unread = {
        labelled.name: found.error_code or found.status
        for labelled, found in pairs
        if not found.pages or any(page["status"] == "failed" for page in found.pages)
    }
    cost = {
        "workers": workers,
        "pages_per_minute": round(60 * pages / meter.reading_seconds, 1) if pages else None,
        "cpu_seconds_per_page": round(meter.cpu_seconds / pages, 2) if pages else None,
        "peak_worker_memory_mb": round(meter.peak_bytes / 1e6),
    }
    overall = sum(by_type.values(), Score())
    return EngineResult(engine, fingerprint, overall, dict(sorted(by_type.items())), by_document, unread, cost)


def results_text(results: Sequence[EngineResult]) -> str:
    sections = {name: [_measures(result.by_type[name]) for result in results] for name in results[0].by_type}
    sections["all documents"] = [_measures(result.overall) for result in results]
    sections["speed and memory"] = [result.cost for result in results]
    rows = []
    for title, columns in sections.items():
        rows.append([title, *(result.engine for result in results)])
        for name in columns[0]:
            cells = [_cell(column[name]) for column in columns]
            if any(cells):
                rows.append([f"  {name.replace('_', ' ')}", *(cell or "-" for cell in cells)])
        rows.append([""] * (len(results) + 1))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["   ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
    return "\n".join([*table, *(line for result in results for line in _remarks(result))]).rstrip()


def _remarks(result: EngineResult) -> Iterator[str]:
    if (precision := result.overall.key_fields.accepted_precision).total:
        yield "{}: accepted precision lies between {:.1%} and {:.1%} (95% interval).".format(
            result.engine, *precision.interval
        )
    yield from (f"{result.engine} could not read all of {name}: {code}." for name, code in result.unread.items())
    wrong = result.as_json()["accepted_but_wrong"]
    for each in wrong[:_MOST_LISTED]:
        what = " ".join(filter(None, [each["kind"], each["name"], each["value"]]))
        yield f"{result.engine} accepted what the labels of {each['document']} lack: {what}"
    if len(wrong) > _MOST_LISTED:
        yield f"And {len(wrong) - _MOST_LISTED} more; --json lists all."


def _measures(score: Score) -> dict[str, Any]:
    return {
        "documents": score.documents,
        "pages": score.pages,
        "text_distance": round(fmean(score.text_distances), 4) if score.text_distances else None,
        "character_error_rate": score.character_errors,
        "table_rows_right": score.table_rows_right,
        "lab_rows_right": score.lab_rows_right,
        "lab_rows_whole": score.lab_rows_whole,
        "accepted_precision": score.key_fields.accepted_precision,
        "coverage": score.key_fields.coverage,
        "doc_type_right": score.doc_type_right,
    }


def _plain(score: Score) -> dict[str, Any]:
    return {name: value.as_json() if isinstance(value, Share) else value for name, value in _measures(score).items()}


def _cell(value: Share | float | None) -> str:
    return "" if value is None or value == Share() else str(value)
