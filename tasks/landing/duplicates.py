"""Chooses the first among the copies of a file, which the others name in `documents.duplicate_of`."""

from collections import defaultdict
from typing import Any

import pyarrow as pa

from chartlake.records.ledger import DocumentStatus
from chartlake.tables import Row

COLUMNS = ["document_id", "content_sha256", "duplicate_of", "status", "source_size", "source_modified", "source_uri"]
# Whoever counts only first copies must lose no result, so the copy with the most to show is the first.
_RANKS = {DocumentStatus.LANDED: 0, DocumentStatus.PARTIAL: 1, DocumentStatus.FAILED: 3}
_RANK_OF_WITHHELD = 2


def first_copies(before: pa.Table, after: pa.Table) -> dict[str, str | None]:
    """`duplicate_of` by id, for the rows of `after`. Both hold all copies of some files, around one landing."""
    earlier = {(row["document_id"], row["content_sha256"]): row["duplicate_of"] for row in before.to_pylist()}
    firsts: dict[str, str | None] = dict.fromkeys(after["document_id"].to_pylist())
    by_content: dict[str, list[Row]] = defaultdict(list)
    for row in after.to_pylist():
        # All empty files have one content, and are no copies of each other.
        if row["content_sha256"] and row["source_size"] != 0:
            by_content[row["content_sha256"]].append(row)

    def precedence(row: Row) -> tuple[Any, ...]:
        key = row["document_id"], row["content_sha256"]
        rank = _RANKS.get(row["status"], _RANK_OF_WITHHELD)
        return rank, key not in earlier, earlier.get(key) is not None, row["source_modified"], row["source_uri"]

    for copies in by_content.values():
        first = min(copies, key=precedence)["document_id"]
        firsts.update({row["document_id"]: first for row in copies if row["document_id"] != first})
    return firsts
