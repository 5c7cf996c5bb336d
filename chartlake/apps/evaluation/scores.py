"""Scores one document's findings against its labels."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from chartlake.apps.evaluation.findings import Findings
from chartlake.apps.evaluation.labels import Values
from chartlake.records.structure import BlockKind
from chartlake.tables import Row
from chartlake.tasks.quality.measures import (
    KeyFieldScore,
    Share,
    character_errors,
    lab_rows_right,
    lab_rows_whole,
    score_key_fields,
    table_rows_right,
    text_distance,
)

_NOTHING, _NO_KEY_FIELDS = Share(), KeyFieldScore()
_MARGINS = (BlockKind.HEADER, BlockKind.FOOTER)
_OMISSIONS = ((), _MARGINS, (*_MARGINS, BlockKind.FOOTNOTE))


@dataclass(frozen=True, slots=True, kw_only=True)
class Score:
    """Scores add up over documents."""

    documents: int = 0
    pages: int = 0
    text_distances: tuple[float, ...] = ()
    """One for each page that has a true text."""
    character_errors: Share = _NOTHING
    table_rows_right: Share = _NOTHING
    lab_rows_right: Share = _NOTHING
    lab_rows_whole: Share = _NOTHING
    doc_type_right: Share = _NOTHING
    key_fields: KeyFieldScore = _NO_KEY_FIELDS

    def __add__(self, other: Self) -> "Score":
        names = [field.name for field in dataclasses.fields(self)]
        return Score(**{name: getattr(self, name) + getattr(other, name) for name in names})


def score_document(found: Findings, values: Values | None, text: str | None) -> Score:
    """A document that could not be read has no findings, and so misses all that its labels hold."""
    score = Score(documents=1, pages=len(found.pages))
    if values is not None:
        score += Score(
            lab_rows_right=lab_rows_right(values.lab_rows, found.lab_rows),
            lab_rows_whole=lab_rows_whole(values.lab_rows, found.lab_rows),
            doc_type_right=Share(int(values.doc_type == found.doc_type), 1) if values.doc_type else Share(),
            key_fields=score_key_fields(values.key_fields, [row.key for row in found.key_rows]),
        )
    if text is not None:
        score += Score(table_rows_right=table_rows_right(_rows(text), _rows(_joined(found.blocks))))
        for truth, pages in _stretches(text, found):
            score += _score_text(truth, pages, found)
    return score


def _score_text(truth: str, pages: Sequence[Row], found: Findings) -> Score:
    numbers = {page["page_number"] for page in pages}
    blocks = [block for block in found.blocks if block["page_number"] in numbers]
    # A text file does not say whether it omits headers, footers and footnotes, so the best fit tells.
    candidates = {_joined([block for block in blocks if block["kind"] not in omitted]) for omitted in _OMISSIONS}
    distance = min(text_distance(truth, candidate) for candidate in candidates)
    return Score(
        text_distances=(distance,) * max(1, len(pages)), character_errors=character_errors(truth, _joined(pages))
    )


def _stretches(text: str, found: Findings) -> Iterator[tuple[str, Sequence[Row]]]:
    """Each page with its true text. Pages that share a block, or that the text does not part, come together."""
    texts = text.split("\f")
    if len(texts) == len(found.pages) + 1 and not texts[-1].strip():
        texts.pop()
    if len(texts) != len(found.pages):
        yield text, found.pages
        return
    continued = {number for block in found.blocks for number in range(block["page_number"], block["page_end"])}
    start = 0
    for number in range(1, len(texts) + 1):
        if number not in continued:
            yield "\n".join(texts[start:number]), found.pages[start:number]
            start = number


def _rows(text: str) -> list[list[str]]:
    """Lines of several cells. An indented paragraph is none."""
    return [line.split("\t") for line in text.splitlines() if "\t" in line.strip()]


def _joined(rows: Sequence[Row]) -> str:
    return "\n".join(row["text"] for row in rows)
