"""Decisions on unexplained mentions, and the flag that these put on their page."""

from chartlake.records.clinical import Assertion, MentionKind, RowStatus
from chartlake.records.reasons import Reason
from chartlake.tables import Row, Rows
from chartlake.tasks.landing.rows import UNEXPLAINED_REASON
from chartlake.tasks.review.log import Action, Decision
from chartlake.tasks.review.places import overlaps, rows_at
from chartlake.tasks.review.restoring import restore
from chartlake.tasks.review.values import is_open_mention, send_back

_TABLES = {
    MentionKind.LAB_RESULT: "lab_results",
    MentionKind.MEDICATION: "medications",
    MentionKind.DIAGNOSIS: "diagnoses",
    MentionKind.IDENTIFIER: "fields",
}


def apply_to_mention(decision: Decision, rows: Rows) -> list[Row]:
    """Returns the clinical rows whose status it set. A mention that now reads otherwise stays open."""
    there = rows_at(decision, rows["mentions"])
    clinical = [row for row in rows[_TABLES[decision.seen["kind"]]] if overlaps(row, decision)]
    if decision.action is Action.CONFIRM and not there and not clinical:
        there = [restore(decision, rows)]
    if mention := next((mention for mention in there if _is_as_seen(mention, decision.seen)), None):
        mention.update(decision=decision.action.value, reviewer=decision.reviewer)
    if there or decision.action is Action.CONFIRM:
        return []
    # The reviewer saw no value here, and extraction now accepts one.
    disputed = [row for row in clinical if row["status"] == RowStatus.ACCEPTED and not row["decision"]]
    for row in disputed:
        send_back(row)
    return disputed


def settle_flags(rows: Rows) -> list[Row]:
    """Gives the reason to the pages that have an open mention, and to no others. Returns those changed, as places."""
    still_open = {mention["page_number"] for mention in rows["mentions"] if is_open_mention(mention)}
    changed = []
    for page in rows["pages"]:
        is_open, codes = page["page_number"] in still_open, page["reason_codes"] or []
        if (Reason.UNEXPLAINED_MENTION in codes) == is_open:
            continue
        if is_open:
            page["reasons"] = [*page["reasons"], UNEXPLAINED_REASON]
            page["reason_codes"] = [*codes, Reason.UNEXPLAINED_MENTION.value]
        else:
            page["reasons"] = [reason for reason in page["reasons"] if reason != UNEXPLAINED_REASON]
            page["reason_codes"] = [code for code in codes if code != Reason.UNEXPLAINED_MENTION]
        page["needs_review"] = bool(page["reason_codes"])
        changed.append({"page_number": page["page_number"], "bbox": None})
    return changed


def _is_as_seen(mention: Row, seen: Row) -> bool:
    is_same_text = "".join(mention["text"].split()) == "".join(seen["text"].split())
    return is_same_text and (mention["kind"], mention["assertion"]) == (seen["kind"], Assertion.UNEXPLAINED)
