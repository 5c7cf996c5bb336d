"""Formats one document as Markdown: its status and doubts, then its text."""

from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter

from chartlake.lake.reader import Lake
from chartlake.records.clinical import Assertion, RowStatus
from chartlake.records.structure import Block, BlockKind
from chartlake.tables import CLINICAL_TABLES, EXTRACTED_TABLES
from chartlake.tasks.structure.markdown import to_markdown

# The text's own words show the other assertions.
_NOT_PLAIN_FROM_TEXT = (Assertion.UNEXPLAINED, Assertion.STRUCK, Assertion.UNTICKED)


def document_markdown(lake: Lake, document_id: str) -> str:
    tables = lake.arrow(["documents", "pages", "blocks", *EXTRACTED_TABLES], [document_id])
    return rows_as_markdown({name: rows.to_pylist() for name, rows in tables.items()}, all_mentions=True)


def rows_as_markdown(
    tables: dict[str, list[dict[str, Any]]], first_notes: Sequence[str] = (), *, all_mentions: bool = False
) -> str:
    notes = list(first_notes)
    for document in tables["documents"]:
        notes += [
            f"Document {document['document_id']}, from {document['source_uri']}",
            f"{document['status']}, {document['doc_type'] or 'type unknown'}, pages: {document['page_count']}",
        ]
        if document["error_code"]:
            notes.append(f"{document['error_code']}: {document['remedy']}")
    notes += [
        f"Page {page['page_number']} needs review: {' '.join(page['reasons'])}"
        for page in tables["pages"]
        if page["needs_review"]
    ]
    # The text below shows a doubtful value like any other, so it is named here.
    notes += [
        f"Not accepted, page {row['page_number']}: {row.get('name') or row.get('text')} "
        f"{row.get('value') or row.get('dose') or row.get('code') or ''}. {' '.join(row['reasons'])}"
        for table in CLINICAL_TABLES
        for row in tables[table]
        if row["status"] != RowStatus.ACCEPTED
    ]
    notes += [
        _mention_note(row)
        for row in tables["mentions"]
        if (all_mentions or row["assertion"] in _NOT_PLAIN_FROM_TEXT) and row["decision"] != "dismiss"
    ]
    preface = [Block(page_number=1, page_end=1, order=0, kind=BlockKind.LIST_ITEM, text=note) for note in notes]
    blocks = TypeAdapter(list[Block]).validate_python(sorted(tables["blocks"], key=lambda block: block["order"]))
    return "\n---\n\n".join(filter(None, [to_markdown(preface).replace("\n\n", "\n"), to_markdown(blocks)]))


def _mention_note(row: dict[str, Any]) -> str:
    state = "Not understood" if row["assertion"] == Assertion.UNEXPLAINED else f"No current fact ({row['assertion']})"
    return f"{state}, page {row['page_number']}: {' '.join(row['text'].split())}"
