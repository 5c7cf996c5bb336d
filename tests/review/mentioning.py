"""Mentions and misreadings put into a lake directly, so that tests do not depend on what extraction understands."""

import pyarrow as pa

from chartlake.records.reasons import Reason
from chartlake.storage import open_store
from chartlake.tables import schema_of
from chartlake.tasks.context.dates import with_dates
from chartlake.tasks.landing.rows import UNEXPLAINED_REASON
from chartlake.tasks.landing.versions import with_versions
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.pages.reading.doubts import UNEXPLAINED_INK

FIRST, SECOND, HELD = "Quillfeather recovered well.", "Hospital Course", "Warfarin 5mg"
RUN_TOGETHER = "苯磺酸氨氯地平片5mgpoqd"


def mention_at(row, text, assertion="unexplained", kind="medication"):
    place = {column: row[column] for column in ("document_id", "page_number", "bbox")}
    undecided = dict.fromkeys(schema_of("mentions").names)
    return (
        undecided | place | {"row_id": f"id of {text}", "part": 1, "kind": kind, "assertion": assertion, "text": text}
    )


def as_tables(rows):
    return with_versions(with_dates({name: pa.Table.from_pylist(some, schema_of(name)) for name, some in rows.items()}))


def add_mentions(site, other_codes=()):
    """The summary's page gets two unexplained mentions and a held drug. Returns the document's rows."""

    def change(rows):
        blocks = {text: next(block for block in rows["blocks"] if text in block["text"]) for text in (FIRST, SECOND)}
        rows["mentions"] = [mention_at(block, text) for text, block in blocks.items()]
        rows["mentions"].append(mention_at(rows["blocks"][0], HELD, "held"))
        codes = [*other_codes, Reason.UNEXPLAINED_MENTION.value]
        rows["pages"][0].update(needs_review=True, reasons=["a remark", UNEXPLAINED_REASON], reason_codes=codes)
        for chunk in rows["chunks"]:
            chunk["needs_review"] = True

    return change_rows(site, "summary.pdf", change)


def change_rows(site, file, change):
    """Lands a document's rows as `change` leaves them, as if extraction had built them so."""
    (document,) = site.rows("documents", file)

    def plan(landing):
        rows = {name: table.to_pylist() for name, table in landing.stored_rows([document["document_id"]]).items()}
        change(rows)
        landing.upsert(as_tables(rows))
        return rows

    return LakeWriter(open_store(site.lake)).commit(plan)


def run_order_together(rows):
    """The ward's first order, as it was read from a scan."""
    rows["medications"][0].update(name=RUN_TOGETHER, raw_name=RUN_TOGETHER, dose=None, dose_amount=None)
    rows["medications"][0].update(route=None, frequency=None)
    rows["medications"][0].update(
        status="review", reasons=[Reason.NO_DOSE.english], reason_codes=[Reason.NO_DOSE.value]
    )


def doubt_last_page(rows):
    rows["pages"][-1].update(needs_review=True, reasons=[UNEXPLAINED_INK], reason_codes=[Reason.DOUBTFUL_PAGE.value])
    for chunk in rows["chunks"]:
        chunk["needs_review"] |= chunk["page_end"] == rows["pages"][-1]["page_number"]
