"""A row and a whole document, in the form in which the page shows them."""

from chartlake.apps.review.codes import CodeBook
from chartlake.apps.review.queue import AS_A_VALUE
from chartlake.apps.review.reviewed_document import ReviewedDocument
from chartlake.records.reasons import Reason
from chartlake.tables import EXTRACTED_TABLES, Row
from chartlake.tasks.review.finishing import doubts_of, open_count
from chartlake.tasks.review.history import history_of
from chartlake.tasks.review.log import Decision, Undo
from chartlake.tasks.review.printed_text import blocks_at
from chartlake.tasks.review.values import EDITABLE, main_column, name_column, seal_of

_OF_A_DOCUMENT = (
    *("document_id", "version", "status", "error_code", "remedy", "page_count", "content_sha256"),
    *("doc_type", "language", "finished_by"),
)
_OF_A_ROW = ("document_id", "row_id", "page_number", "bbox", "decision", "reviewer")


def item_view(stored: ReviewedDocument, table: str, row: Row, codes: CodeBook) -> Row:
    offered = dict.fromkeys(filter(None, [row.get("code"), *row.get("candidates", ())]))
    columns = AS_A_VALUE | row if table == "mentions" else row
    around = blocks_at(stored.rows["blocks"], row["page_number"], row["bbox"])
    boxes = [box or (0, 0, 1, 1) for box in (row["bbox"], *(block["bbox"] for block in around))]
    return {
        **_row_view(table, row),
        **{column: columns[column] for column in ("status", "confidence", "reasons")},
        "reason_codes": [_worded(code) for code in columns["reason_codes"] or ()],
        "values": {column: row[column] for column in EDITABLE.get(table, ())},
        "edition": row.get("edition"),
        "candidates": [codes.described(code, row["edition"]) for code in offered],
        "context": "\n".join(block["text"] for block in around),
        "extent": [min(box[0] for box in boxes), max(box[2] for box in boxes)],
        "history": [_event(entry) for entry in history_of(table, row, stored.whole_log)],
        "document": _document_view(stored.document),
    }


def document_view(stored: ReviewedDocument) -> Row:
    """Rows come in reading order. `order` is that of the block in which each is printed."""
    on_pages: dict[int, list[Row]] = {}
    for block in stored.rows["blocks"]:
        for number in range(block["page_number"], block["page_end"] + 1):
            on_pages.setdefault(number, []).append(block)
    rows = []
    for table in EXTRACTED_TABLES:
        for row in stored.rows[table]:
            blocks = blocks_at(on_pages.get(row["page_number"], []), row["page_number"], row["bbox"])
            rows.append(_row_view(table, row) | {"order": blocks[0]["order"] if blocks else 0})
    rows.sort(key=lambda row: (row["page_number"], row["order"]))
    pages = [
        {column: page[column] for column in ("page_number", "status", "reasons", "reviewer")}
        | {"is_doubtful": bool(doubts_of(page))}
        for page in sorted(stored.rows["pages"], key=lambda page: page["page_number"])
    ]
    return {"document": _document_view(stored.document), "pages": pages, "rows": rows, "open": open_count(stored.rows)}


def _document_view(document: Row) -> Row:
    about = {"file": document["source_uri"].rpartition("/")[2], "engine": document["engine_fingerprint"]}
    return {column: document[column] for column in _OF_A_DOCUMENT} | about


def _row_view(table: str, row: Row) -> Row:
    return {
        **{column: row[column] for column in _OF_A_ROW},
        **{column: row.get(column) for column in ("status", "kind", "assertion")},
        "table": table,
        "seal": seal_of(table, row),
        "name": row[name_column(table)],
        "value": row["kind" if table == "mentions" else main_column(table)],
        "details": [row[column] for column in EDITABLE.get(table, ())[2:] if row[column]],
    }


def _event(entry: Decision | Undo) -> Row:
    event: Row = {"action": "undo", "reviewer": entry.reviewer, "at": entry.decided_at, "changes": []}
    if isinstance(entry, Decision):
        changed = [(column, old, entry.outcome[column]) for column, old in entry.seen.items()]
        event.update(action=entry.action, changes=[change for change in changed if change[1] != change[2]])
    return event


def _worded(code: str) -> Row:
    reason = Reason.known(code)
    return {"code": code, "english": reason.english if reason else "", "chinese": reason.chinese if reason else ""}
