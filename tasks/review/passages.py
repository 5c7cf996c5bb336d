"""Carries corrections into a document's blocks, page texts and chunks."""

from collections.abc import Iterator, Sequence
from typing import Any

from chartlake.records.clinical import ClinicalContent, DocType, RowStatus
from chartlake.records.structure import Structure
from chartlake.settings import Settings
from chartlake.tables import CLINICAL_TABLES, ROW_TYPES, Row, Rows
from chartlake.tasks.chunks import chunk_id
from chartlake.tasks.privacy.document import DocumentIdentifiers, is_identifying
from chartlake.tasks.privacy.spans import replace
from chartlake.tasks.quality.statuses import may_overlap
from chartlake.tasks.review.adding import is_added
from chartlake.tasks.review.edits import Found, Note, locate, names_around, plan_edits
from chartlake.tasks.review.log import Action, Decision
from chartlake.tasks.review.printed_text import (
    as_block,
    blocks_at,
    blocks_on,
    occurrences,
    rewrite,
    rewrite_copy,
    text_of_row,
    text_under,
)
from chartlake.tasks.review.values import EDITABLE, as_record, main_column, name_column


class Passages:
    def __init__(self, rows: Rows, settings: Settings) -> None:
        self._rows = rows
        self._settings = settings
        self._before = [(chunk["text"], chunk["heading_path"]) for chunk in rows["chunks"]]

    def correct(self, decision: Decision, row: Row) -> None:
        """`row` gives the place and the raw readings. Call it once the clinical rows are corrected."""
        table, seen, outcome = decision.table, decision.seen, decision.outcome
        as_read = [each | seen if each is row else each for each in self._rows["fields"]]
        earlier = self._identifiers(self._rows | {"fields": as_read}) if self._is_hidden(decision) else None
        if not self._swap_added_line(decision, row, seen, outcome):
            # The page prints no such code, so there is nothing to replace.
            method = decision.changes.get("method", row.get("method"))
            is_overruled = outcome.get("printed_code") and method != "printed"
            if is_overruled and seen["code"] != outcome["code"]:
                self._note(decision, row, self._line(table, outcome, Note.ADDED, ["code"]))
            for column, replacements, note in plan_edits(decision, row, self._rows):
                found = locate(replacements, decision, row, self._rows)
                if not (found and self._replace(found, decision, row)):
                    self._note(decision, row, self._line(table, outcome, note, [column]))
        if earlier:
            self._remove_newly_known(earlier)

    def add(self, decision: Decision, row: Row) -> None:
        """Writes an added row into the nearest chunk, unless the text at its place has its name and its value."""
        table, blocks = decision.table, blocks_at(self._rows["blocks"], row["page_number"], row["bbox"])
        if self._is_hidden(decision):
            fields = [each for each in self._rows["fields"] if each is not row]
            self._remove_newly_known(self._identifiers(self._rows | {"fields": fields}))
            return
        names = names_around(table, row[name_column(table)], row, self._rows)
        text = text_of_row(blocks, row, names) if names else text_under(blocks, row["page_number"], row["bbox"])
        printed = row["text" if table == "diagnoses" else main_column(table)]
        if printed and occurrences(printed, text):
            return
        chunks = self._chunks_for(decision, row)
        for block in sorted(blocks, key=lambda block: _distance(block["bbox"], row["bbox"])):
            if chunk := next((chunk for chunk in chunks if block["order"] in chunk["block_orders"]), None):
                chunk["text"] += f"\n{self._added_line(table, decision.seen)}"
                return

    def revert(self, decision: Decision, row: Row) -> None:
        """Takes back what `correct` or `add` did. Identifiers that they removed stay removed."""
        table, seen, outcome = decision.table, decision.seen, decision.outcome
        changed = [column for column in EDITABLE[table] if seen[column] != outcome[column]]
        if changed and self._swap_added_line(decision, row, outcome, seen):
            return
        lines = {self._line(table, outcome, note, [column]) for note in Note for column in changed}
        if decision.action is Action.ADD:
            lines.add(self._added_line(table, seen))
        for chunk in self._chunks_for(decision, row):
            chunk["text"] = "\n".join(line for line in chunk["text"].split("\n") if line not in lines)
        replacements = decision.replacements
        if replacements is None:
            replacements = [(seen[column], outcome[column]) for column in changed if seen[column] and outcome[column]]
        for old, new in reversed(replacements):
            if found := locate([(new, old)], decision, row, self._rows):
                self._replace(found, decision, row)
            elif any(occurrences(new, chunk["text"]) for chunk in self._chunks_for(decision, row)):
                self._note(decision, row, self._line(table, seen, Note.CORRECTED, changed))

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
            if Note.CORRECTED.value in chunk["text"]:
                chunk["needs_review"] = True
            elif self._holds_any(chunk, [row for row in decided if row["page_number"] in pages]):
                nearby = [row for row in doubtful if row["page_number"] in pages]
                chunk["needs_review"] = not doubtful_pages.isdisjoint(pages) or self._holds_any(chunk, nearby)

    def _replace(self, found: Found, decision: Decision, row: Row) -> bool:
        """Returns whether the chunks now have the new text in place of the old."""
        (place, new), page_number, chunks = found, row["page_number"], self._chunks_for(decision, row)
        own = [chunk for chunk in chunks if place.block["order"] in chunk["block_orders"]]
        orders = {order for chunk in own for order in chunk["block_orders"]}
        in_chunks = [block for block in self._rows["blocks"] if block["order"] in orders]
        is_copied = bool(own) and rewrite_copy(place, in_chunks, own, self._deidentify(new))
        page = [page for page in self._rows["pages"] if page["page_number"] == page_number]
        rewrite_copy(place, blocks_on(self._rows["blocks"], page_number), page, new)
        rewrite(place, new)
        return is_copied

    def _note(self, decision: Decision, row: Row, line: str) -> None:
        chunks, name = self._chunks_for(decision, row), decision.seen[name_column(decision.table)]
        for chunk in [chunk for chunk in chunks if name in chunk["text"]] or chunks:
            chunk["text"] += f"\n{line}"

    def _swap_added_line(self, decision: Decision, row: Row, old: Row, new: Row) -> bool:
        """Corrects the line of an added row. Returns whether a chunk has one."""
        if not is_added(row):
            return False
        before, after = (self._added_line(decision.table, values) for values in (old, new))
        holders = [chunk for chunk in self._chunks_for(decision, row) if before in chunk["text"]]
        for chunk in holders:
            chunk["text"] = chunk["text"].replace(before, after, 1)
        return bool(holders)

    def _added_line(self, table: str, values: Row) -> str:
        columns = [column for column in EDITABLE[table] if values[column] and column != name_column(table)]
        return self._line(table, values, Note.ADDED, columns)

    def _line(self, table: str, values: Row, note: Note, columns: Sequence[str]) -> str:
        parts = [values[name_column(table)], *(f"{column} {values[column] or 'none'}" for column in columns)]
        return f"{note.value} {self._deidentify(', '.join(parts))}]"

    def _is_hidden(self, decision: Decision) -> bool:
        return self._settings.deidentify and decision.table == "fields" and is_identifying(decision.seen["name"])

    def _chunks_for(self, decision: Decision, row: Row) -> list[Row]:
        """Those that hold the row's place, and may be given its values."""
        if self._is_hidden(decision):
            return []
        page_number = row["page_number"]
        orders = {block["order"] for block in blocks_at(self._rows["blocks"], page_number, row["bbox"])}
        return [
            chunk
            for chunk in self._rows["chunks"]
            if chunk["page_start"] <= page_number <= chunk["page_end"] and orders.intersection(chunk["block_orders"])
        ]

    def _holds_any(self, chunk: Row, rows: Sequence[Row]) -> bool:
        """The lake keeps a chunk's blocks but not its lines, so all parts of a split paragraph hold its values."""
        boxes = list(self._boxes_of(chunk)) if rows else []
        return any(page == row["page_number"] and may_overlap(box, row["bbox"]) for row in rows for page, box in boxes)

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


def _distance(block: Sequence[float] | None, box: Sequence[float]) -> float:
    """From the middle of the box to the block, up or down the page."""
    middle = (box[1] + box[3]) / 2
    return max(block[1] - middle, middle - block[3], 0) if block else 1


def _new_id(chunk: Row, chunks: Sequence[Row]) -> str:
    """Follows from the text, however many corrections led to it."""
    rank = next(rank for rank, each in enumerate(c for c in chunks if c["text"] == chunk["text"]) if each is chunk)
    return chunk_id(chunk["document_id"], rank + 1, chunk["text"])


def _record(table: str, row: Row) -> Any:
    return as_record(ROW_TYPES[table], row | {"status": RowStatus(row["status"])})
