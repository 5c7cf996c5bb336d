"""The documents that a model can learn from, and their split into those for training and those held back."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from chartlake.apps.evaluation.labels import Labelled, read_folder
from chartlake.errors import ChartlakeError
from chartlake.lake.reader import Lake
from chartlake.storage.base import Store
from chartlake.tables import Row
from chartlake.tasks.review.log import Decision, contents_with_logs, read_log

LEAST_DOCUMENTS = 5
_HELD_BACK_SHARE, _LEAST_HELD_BACK = 0.2, 2


@dataclass(frozen=True, slots=True)
class TuningDocument:
    """One file's content with all that people have said of it. Copies of a file are one document."""

    content_sha256: str
    labelled: Labelled | None = None
    copies: tuple[Row, ...] = ()
    """Its rows in the lake's `documents`."""
    decisions: tuple[Decision, ...] = ()
    """The last decision on each of its values and mentions. A revised spot check is still one."""

    @property
    def identity(self) -> str:
        """Changes with the content, the labels and the decisions."""
        labels = self.labelled and (self.labelled.text, self.labelled.values)
        return hashlib.sha256(repr((self.content_sha256, labels, self.decisions)).encode()).hexdigest()


class Split(NamedTuple):
    training: list[TuningDocument]
    held_back: list[TuningDocument]


def find_documents(lake: Store | None, labels: Path | None) -> list[TuningDocument]:
    found = {document.content_sha256: document for document in (_reviewed(lake) if lake else ())}
    for labelled in read_folder(labels).documents if labels else ():
        with labelled.path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
        found[content] = replace(found.get(content, TuningDocument(content)), labelled=labelled)
    return [found[content] for content in sorted(found)]


def split_documents(documents: Sequence[TuningDocument]) -> Split:
    """Whole documents are held back, since one's pages share their type and their words. Hashes make the choice."""
    if len(documents) < LEAST_DOCUMENTS:
        raise ChartlakeError(
            f"Too few labels: {len(documents)} documents have any that this model can learn from, and it takes "
            f"{LEAST_DOCUMENTS}. Review more with `chartlake review`, or add labelled pages with --labels."
        )
    ordered = sorted(documents, key=lambda document: document.content_sha256)
    count = max(_LEAST_HELD_BACK, math.ceil(_HELD_BACK_SHARE * len(ordered)))
    return Split(ordered[count:], ordered[:count])


def _reviewed(lake: Store) -> Iterator[TuningDocument]:
    decided = contents_with_logs(lake)
    copies: dict[str, list[Row]] = {}
    for batch in Lake(lake).arrow(["documents"])["documents"].to_batches():
        for row in batch.to_pylist():
            if row["content_sha256"] in decided:
                copies.setdefault(row["content_sha256"], []).append(row)
    for content, rows in copies.items():
        log = [entry for entry in read_log(lake, content) if isinstance(entry, Decision)]
        spot_checked = {entry.row_id for entry in log if entry.is_spot_check}
        last = {
            (entry.table, entry.row_id): replace(entry, is_spot_check=entry.row_id in spot_checked) for entry in log
        }
        if last:
            yield TuningDocument(content, copies=tuple(rows), decisions=tuple(last.values()))
