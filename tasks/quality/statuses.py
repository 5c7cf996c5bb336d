"""Writes the gate's results into the rows. A status is only ever lowered."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import pyarrow as pa

from chartlake.errors import ErrorCode
from chartlake.models.height_index import HeightIndex
from chartlake.records.clinical import RowStatus
from chartlake.records.ledger import DocumentStatus, Severity
from chartlake.records.reasons import Reason
from chartlake.tables import CLINICAL_TABLES, Tables, columns_of, with_column
from chartlake.tasks.quality.facts import Facts
from chartlake.tasks.quality.rule import Result

Places = Sequence[Sequence[Mapping[str, Any]] | None]
"""For each chunk, the page number and box of what it holds."""


class _Mark(NamedTuple):
    position: int
    reason: str
    code: Reason | None
    """None for a notice, which changes no status."""


def mark_rows(tables: Tables, results: Iterable[Result], facts: Mapping[str, Facts]) -> dict[str, pa.Table]:
    """Gives each failing row its reason, and unless the rule is a notice, its code and the status `review`."""
    marks: defaultdict[str, list[_Mark]] = defaultdict(list)
    page_rows = {page: row for row, page in enumerate(columns_of(tables["pages"], "document_id", "page_number"))}
    for result in results:
        rule = result.rule
        if not result.failed_positions:
            continue
        wanted = {"document_id", "page_number", "status", "reasons", *rule.columns}
        columns = [name for name in tables[rule.table].column_names if name in wanted]
        rows = tables[rule.table].select(columns).take(list(result.failed_positions)).to_pylist()
        for position, row in zip(result.failed_positions, rows, strict=True):
            is_explained = rule.repeats_a_stage and row["status"] != RowStatus.ACCEPTED and row["reasons"]
            if is_explained:
                continue
            mark = _reason(result, position, row, facts), _code(result, position)
            if rule.table not in ("documents", "blocks", "mentions"):
                marks[rule.table].append(_Mark(position, *mark))
            # These have no reasons of their own, so the page, or the first page, carries the mark.
            elif (page_row := page_rows.get((row["document_id"], row.get("page_number", 1)))) is not None:
                marks["pages"].append(_Mark(page_row, *mark))
    return {name: _marked(table, marks[name]) for name, table in tables.items()}


def _reason(result: Result, position: int, row: dict[str, Any], facts: Mapping[str, Facts]) -> str:
    rule = result.rule
    if position in result.errored_positions:
        return f"the check {rule.name} could not run"
    detail = rule.detail(SimpleNamespace(**row), facts[row["document_id"]]) if rule.detail else None
    return detail or rule.reason or f"the check {rule.name} failed"


def _code(result: Result, position: int) -> Reason | None:
    if result.rule.severity is Severity.NOTICE:
        return None
    return Reason.FAILED_CHECK if position in result.errored_positions else result.rule.code


def _marked(table: pa.Table, marks: list[_Mark]) -> pa.Table:
    if not marks:
        return table
    is_page_like = "needs_review" in table.column_names
    state = "needs_review" if is_page_like else "status"
    names = (state, "reasons", "reason_codes", "lowered_by_gate")
    changed = {name: table[name].to_pylist() for name in names if name in table.column_names}
    for position, reason, code in marks:
        for name, item in (("reasons", reason), ("reason_codes", code and code.value)):
            if item and name in changed and item not in (items := changed[name][position] or []):
                changed[name][position] = [*items, item]
        if code and is_page_like:
            changed[state][position] = True
        elif code and changed[state][position] != RowStatus.REJECTED:
            if changed[state][position] == RowStatus.ACCEPTED:
                changed["lowered_by_gate"][position] = True
            changed[state][position] = RowStatus.REVIEW.value
    return _replaced(table, changed)


def decide_documents(tables: Tables, results: Sequence[Result]) -> pa.Table:
    """Quarantines the documents that fail a critical rule, and holds the others if the batch fails one."""
    breaches: defaultdict[str, list[str]] = defaultdict(list)
    for result in results:
        if result.rule.severity is Severity.CRITICAL and result.failed_positions:
            for document_id in set(
                tables[result.rule.table]["document_id"].take(list(result.failed_positions)).to_pylist()
            ):
                breaches[document_id].append(_label(result))
    batch_breaches = [_label(result) for result in results if breaches_batch(result)]
    documents = tables["documents"]
    changed = {name: documents[name].to_pylist() for name in ("status", "error_code", "remedy")}
    for row, (document_id, status) in enumerate(columns_of(documents, "document_id", "status")):
        if status in (DocumentStatus.FAILED, DocumentStatus.QUARANTINED):
            continue
        if failed := breaches[document_id]:
            status, code = DocumentStatus.QUARANTINED, ErrorCode.FAILED_CHECK
        elif failed := batch_breaches:
            status, code = DocumentStatus.HELD, ErrorCode.BATCH_HELD
        else:
            continue
        changed["status"][row], changed["error_code"][row] = status.value, code.value
        changed["remedy"][row] = f"{code.remedy} Failed: {', '.join(failed)}."
    return _replaced(documents, changed)


def breaches_batch(result: Result) -> bool:
    return result.rule.severity is Severity.BATCH and not result.success


def _label(result: Result) -> str:
    return f"{result.rule.table}.{result.rule.name}"


def decide_chunks(tables: Tables, places: Places) -> pa.Table:
    """Flags the chunks that hold something doubtful."""
    pages = columns_of(tables["pages"], "document_id", "page_number", "needs_review")
    doubtful_pages = {(document_id, page) for document_id, page, needs_review in pages if needs_review}
    doubtful_boxes: defaultdict[tuple[str, int], list[Sequence[float] | None]] = defaultdict(list)
    for name in CLINICAL_TABLES:
        for document_id, page, box, status in columns_of(tables[name], "document_id", "page_number", "bbox", "status"):
            if status != RowStatus.ACCEPTED:
                doubtful_boxes[document_id, page].append(box)
    doubts = {page: HeightIndex(boxes, _extent) for page, boxes in doubtful_boxes.items()}

    def holds_doubt(document_id: str, page: int, own_places: Sequence[Mapping[str, Any]]) -> bool:
        own_boxes = [place["bbox"] for place in own_places if place["page_number"] == page] or [None]
        on_page = doubts.get((document_id, page))
        return (document_id, page) in doubtful_pages or (
            on_page is not None
            and any(may_overlap(box, own) for own in own_boxes for box in on_page.near(*_extent(own)))
        )

    chunks = tables["chunks"]
    spans = columns_of(chunks, "document_id", "page_start", "page_end", "needs_review")
    flags = [
        bool(flagged) or any(holds_doubt(document_id, page, own or ()) for page in range(first or 1, (last or 0) + 1))
        for (document_id, first, last, flagged), own in zip(spans, places, strict=True)
    ]
    return with_column(chunks, "needs_review", flags)


def _extent(box: Sequence[float] | None) -> tuple[float, float]:
    return (min(box[1], box[3]), max(box[1], box[3])) if box else (-math.inf, math.inf)


def may_overlap(a: Sequence[float] | None, b: Sequence[float] | None) -> bool:
    """Without a box, a thing could be anywhere on its page."""
    return not a or not b or (a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3])


def _replaced(table: pa.Table, columns: Mapping[str, list[Any]]) -> pa.Table:
    for name, values in columns.items():
        table = with_column(table, name, values)
    return table
