"""Lands the log entries of one request, with the rows that they change and their audit entries."""

from chartlake.apps.review.entries import Entries
from chartlake.lake.journal import rows_of
from chartlake.records.ledger import WITHHELD_STATUSES
from chartlake.tasks.landing.landing import Landing
from chartlake.tasks.review.applying import Applier
from chartlake.tasks.review.log import Decision, Entry, Finish, PageCheck, Release, Undo, append, without_undone
from chartlake.tasks.review.sampling import tally_spot_check


def land_entries(landing: Landing, entries: Entries, reviewer: str, applier: Applier) -> bool:
    """Returns whether they released a withheld document."""
    stored = entries.stored
    log = without_undone([*stored.whole_log, *entries.made])
    lasting = [entry for entry in log if isinstance(entry, Release | Finish) and entry not in entries.made]
    decided = applier.apply(stored.tables, {stored.content: [*lasting, *entries.made]})
    landing.upsert(decided)
    status = rows_of(decided["documents"], [stored.document["document_id"]])["status"][0].as_py()
    is_freed = stored.document["status"] in WITHHELD_STATUSES and status not in WITHHELD_STATUSES
    for entry in entries.made:
        append(landing, stored.content, entry)
        tally_spot_check(landing, log, entry)
        detail = f"{_summary(entry)}{', which freed the document' * is_freed}"
        landing.audit("decision", reviewer, stored.copies, detail)
    return is_freed


def _summary(entry: Entry) -> str:
    """For the audit trail, so without any value."""
    match entry:
        case Undo():
            return f"undo {_summary(entry.undone[-1])}"
        case Decision():
            return f"{entry.action} {entry.table} {entry.row_id}"
        case PageCheck():
            return f"check page {entry.page_number}"
    return "finish document"
