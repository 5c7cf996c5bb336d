"""Carries corrections into a document's blocks, page texts and chunks."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any

from chartlake.records.clinical import ClinicalContent, DocType, RowStatus
from chartlake.records.structure import Structure
from chartlake.settings import Settings
from chartlake.tables import CLINICAL_TABLES, ROW_TYPES
from chartlake.tasks.privacy.document import DocumentIdentifiers, is_identifying
from chartlake.tasks.privacy.spans import replace
from chartlake.tasks.review.log import Decision
from chartlake.tasks.review.printed_text import as_block, blocks_at, blocks_on, locate, rewrite, rewrite_copy
from chartlake.tasks.review.values import EDITABLE, Row, Rows, name_column

# A chunk that still holds a misreading, beside its correction, keeps `needs_review`.
_CORRECTED, _ADDED = "[Corrected by a reviewer:", "[Added by a reviewer:"


class Passages:
    def __init__(self, rows: Rows, settings: Settings) -> None:
        self._rows = rows
        self._settings = settings
        self._before = [(chunk["text"], chunk["heading_path"]) for chunk in rows["chunks"]]

    def correct(self, decision: Decision, row: Row) -> None:
        """`row` gives the place and the raw readings. Call it once the clinical rows are corrected."""
        table, seen, outcome = decision.table, decision.seen, decision.outcome
        is_hidden = self._settings.deidentify and table == "fields" and is_identifying(seen["name"])
        as_read = [each | seen if each is row else each for each in self._rows["fields"]]
        earlier = self._identifiers(self._rows | {"fields": as_read}) if is_hidden else None
        blocks = blocks_at(self._rows["blocks"], row["page_number"], row["bbox"])
        chunks = [] if is_hidden else self._chunks_of(blocks, row["page_number"])
        name = name_column(table)
        done = set()
        # The name comes last, as the others are found by it.
        for column in sorted(set(EDITABLE[table]) - {"flag"}, key=lambda column: (column == name, column)):
            old, new = seen[column], outcome[column]
            if old == new or (column == "strength" and (old, new) in done):
                continue
            done.add((old, new))
            if column == "code":
                # The page prints no such code, so there is nothing to replace.
                if outcome["printed_code"] and decision.changes.get("method", row.get("method")) != "printed":
                    self._note(chunks, seen[name], _ADDED, f"{outcome[name]}, code {new or 'none'}")
                continue
            raw = row.get("raw_text") or (row.get("raw_name") if column == name else None)
            if not self._replace([old, raw] if old else [], new or "", table, row, seen[name], blocks, chunks):
                opening = _CORRECTED if old else _ADDED
                self._note(chunks, seen[name], opening, f"{outcome[name]}, {column} {new or 'none'}")
        if earlier:
            self._remove_newly_known(earlier)

    def finish(self, decided: Sequence[Row]) -> None:
        """Gives changed chunks a new id and no embedding, and settles `needs_review` where `decided` rows lie."""
        for chunk, before in zip(self._rows["chunks"], self._before, strict=True):
            if (chunk["text"], chunk["heading_path"]) != before:
                chunk["chunk_id"] = _new_id(chunk, self._rows["chunks"])
                chunk["embedding"] = None
        doubtful_pages = {page["page_number"] for page in self._rows["pages"] if page["needs_review"]}
        doubtful = [
            row for table in CLINICAL_TABLES for row in self._rows[table] if row["status"] != RowStatus.ACCEPTED
        ]
        for chunk in self._rows["chunks"]:
            pages = range(chunk["page_start"], chunk["page_end"] + 1)
            if _CORRECTED in chunk["text"]:
                chunk["needs_review"] = True
            elif self._holds_any(chunk, [row for row in decided if row["page_number"] in pages]):
                nearby = [row for row in doubtful if row["page_number"] in pages]
                chunk["needs_review"] = not doubtful_pages.isdisjoint(pages) or self._holds_any(chunk, nearby)

    def _replace(
        self,
        readings: list[str | None],
        new: str,
        table: str,
        row: Row,
        name: str,
        blocks: list[Row],
        chunks: list[Row],
    ) -> bool:
        """Whether the chunks now have the new text in place of the old."""
        page_number, column = row["page_number"], name_column(table)
        others = [each[column] for each in self._rows[table] if each["page_number"] == page_number and each is not row]
        names = [name, *filter(None, others)] if table != "fields" and name.strip() else []
        for old in filter(None, readings):
            if old.strip() and (place := locate(old, blocks, page_number, row["bbox"], names)):
                own = [chunk for chunk in chunks if place.block["order"] in chunk["block_orders"]]
                orders = {order for chunk in own for order in chunk["block_orders"]}
                in_chunks = [block for block in self._rows["blocks"] if block["order"] in orders]
                is_copied = bool(own) and rewrite_copy(place, in_chunks, own, self._deidentify(new))
                page = [page for page in self._rows["pages"] if page["page_number"] == page_number]
                rewrite_copy(place, blocks_on(self._rows["blocks"], page_number), page, new)
                rewrite(place, new)
                return is_copied
        return False

    def _note(self, chunks: list[Row], name: str, opening: str, note: str) -> None:
        for chunk in [chunk for chunk in chunks if name in chunk["text"]] or chunks:
            chunk["text"] += f"\n{opening} {self._deidentify(note)}]"

    def _chunks_of(self, blocks: Sequence[Row], page_number: int) -> list[Row]:
        orders = {block["order"] for block in blocks}
        return [
            chunk
            for chunk in self._rows["chunks"]
            if chunk["page_start"] <= page_number <= chunk["page_end"] and orders.intersection(chunk["block_orders"])
        ]

    def _holds_any(self, chunk: Row, rows: Sequence[Row]) -> bool:
        """The lake keeps a chunk's blocks but not its lines, so all parts of a split paragraph hold its values."""
        boxes = list(self._boxes_of(chunk)) if rows else []
        return any(page == row["page_number"] and _overlap(box, row["bbox"]) for row in rows for page, box in boxes)

    def _boxes_of(self, chunk: Row) -> Iterator[tuple[int, list[float] | None]]:
        for block in self._rows["blocks"]:
            if block["order"] not in chunk["block_orders"]:
                continue
            sharers = [other for other in self._rows["chunks"] if block["order"] in other["block_orders"]]
            if block["cells"] and len(sharers) > 1:
                lines = block["text"].split("\n")
                elsewhere = {line.strip() for other in sharers for line in other["text"].split("\n")}
                elsewhere -= {line.strip() for line in chunk["text"].split("\n")}
                cells = [cell for cell in block["cells"] if lines[cell["row"]].strip() not in elsewhere]
                yield from ((cell["page_number"], cell["bbox"]) for cell in cells)
            else:
                yield block["page_number"], block["bbox"]
                yield from ((page + 1, None) for page in range(block["page_number"], block["page_end"]))

    def _deidentify(self, typed: str) -> str:
        return self._identifiers(self._rows).remove(typed) if self._settings.deidentify else typed

    def _remove_newly_known(self, earlier: DocumentIdentifiers) -> None:
        """Only what the correction reveals: a second whole pass would take labels' neighbours for their values."""
        now = self._identifiers(self._rows)

        def remove(text: str) -> str:
            return replace(text, set(now.find(text)) - set(earlier.find(text)))

        for chunk in self._rows["chunks"]:
            chunk.update(text=remove(chunk["text"]), heading_path=list(map(remove, chunk["heading_path"])))

    def _identifiers(self, rows: Rows) -> DocumentIdentifiers:
        clinical: dict[str, Any] = {table: [_record(table, row) for row in rows[table]] for table in CLINICAL_TABLES}
        content = ClinicalContent(doc_type=DocType.OTHER, language=None, pages={}, **clinical)
        structure = Structure(
            blocks=[as_block(block) for block in rows["blocks"]],
            page_texts={page["page_number"]: page["text"] for page in rows["pages"]},
        )
        site_ids = [document[name] for document in rows["documents"] for name in ("site_patient", "encounter")]
        return DocumentIdentifiers(content, structure, site_ids, self._settings.exempt_phrases)


def _new_id(chunk: Row, chunks: Sequence[Row]) -> str:
    """Follows from the text, however many corrections led to it."""
    rank = next(rank for rank, each in enumerate(c for c in chunks if c["text"] == chunk["text"]) if each is chunk)
    return hashlib.sha256(f"{chunk['document_id']}\n{rank + 1}\n{chunk['text']}".encode()).hexdigest()[:32]


def _record(table: str, row: Row) -> Any:
    columns = {field.name: row[field.name] for field in fields(ROW_TYPES[table]) if field.init and field.name in row}
    return ROW_TYPES[table](**{**columns, "status": RowStatus(row["status"])})


def _overlap(a: Sequence[float] | None, b: Sequence[float] | None) -> bool:
    return not a or not b or (max(a[0], b[0]) <= min(a[2], b[2]) and max(a[1], b[1]) <= min(a[3], b[3]))
