"""Doubtful pages that a person has checked, and documents that a person has finished."""

import hashlib
import json
from collections.abc import Sequence

from chartlake.records.clinical import RowStatus
from chartlake.records.page import PageStatus
from chartlake.records.reasons import Reason
from chartlake.tables import CLINICAL_TABLES, Row, Rows
from chartlake.tasks.landing.rows import UNEXPLAINED_REASON
from chartlake.tasks.review.log import Action, Finish, PageCheck
from chartlake.tasks.review.places import boxes_overlap
from chartlake.tasks.review.values import is_open_mention, values_of

_CHECKED = "checked by a reviewer"


def doubts_of(page: Row) -> list[str]:
    """The codes that a look at the page settles. Its mentions are decided one by one."""
    codes = page["reason_codes"] or ([Reason.DOUBTFUL_PAGE.value] if page["needs_review"] else [])
    return [code for code in codes if code != Reason.UNEXPLAINED_MENTION]


def check_page(check: PageCheck, rows: Rows) -> list[Row]:
    """Returns the page as a place. Another engine's reading, or a new doubt, has not been checked."""
    page = _page(check, rows)
    is_same_reading = rows["documents"][0]["engine_fingerprint"] == check.engine_fingerprint
    if not page or not is_same_reading or page["status"] == PageStatus.FAILED:
        return []
    if not doubts_of(page) or set(doubts_of(page)) - set(check.reason_codes):
        return []
    return _set_doubts(page, [_CHECKED], [], check.reviewer)


def uncheck_page(check: PageCheck, rows: Rows) -> list[Row]:
    page = _page(check, rows)
    reasons = [reason for reason in check.reasons if reason != UNEXPLAINED_REASON]
    return _set_doubts(page, reasons, check.reason_codes, None) if page else []


def _page(check: PageCheck, rows: Rows) -> Row | None:
    return next((page for page in rows["pages"] if page["page_number"] == check.page_number), None)


def _set_doubts(page: Row, reasons: list[str], codes: list[str], reviewer: str | None) -> list[Row]:
    if Reason.UNEXPLAINED_MENTION in (page["reason_codes"] or ()):
        reasons, codes = [*reasons, UNEXPLAINED_REASON], [*codes, Reason.UNEXPLAINED_MENTION.value]
    page.update(reasons=reasons, reason_codes=codes, needs_review=bool(codes), reviewer=reviewer)
    return [{"page_number": page["page_number"], "bbox": None}]


def open_count(rows: Rows) -> int:
    """How many values, mentions and pages wait for a person."""
    values = [row for table in CLINICAL_TABLES for row in rows[table]]
    waiting = sum(row["status"] != RowStatus.ACCEPTED and not row["decision"] for row in values)
    return waiting + sum(map(is_open_mention, rows["mentions"])) + sum(bool(doubts_of(page)) for page in rows["pages"])


def lacks_a_row(mention: Row, rows: Rows) -> bool:
    """Whether a reviewer confirmed that a value is printed there, and no accepted row holds it."""
    return mention["decision"] == Action.CONFIRM and not any(
        row["status"] == RowStatus.ACCEPTED
        and row["page_number"] == mention["page_number"]
        and (boxes_overlap(row["bbox"], mention["bbox"]) if mention["bbox"] else row["decision"] == Action.ADD)
        for table in CLINICAL_TABLES
        for row in rows[table]
    )


def values_digest(rows: Rows) -> str:
    """Of the accepted values, which are what a person vouches for by finishing."""
    accepted = [
        json.dumps([table, row["page_number"], values_of(table, row)])
        for table in CLINICAL_TABLES
        for row in rows[table]
        if row["status"] == RowStatus.ACCEPTED
    ]
    return hashlib.sha256("\n".join(sorted(accepted)).encode()).hexdigest()[:24]


def mark_finished(rows: Rows, finishes: Sequence[Finish]) -> None:
    """The mark holds while nothing is open and the accepted values are those that the person saw."""
    digest = values_digest(rows) if finishes and not open_count(rows) else None
    names = [finish.reviewer for finish in finishes if finish.values_digest == digest]
    rows["documents"][0]["finished_by"] = names[-1] if names else None
