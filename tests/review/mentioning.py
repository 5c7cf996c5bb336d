"""Mentions put into the site's lake by hand, so that these tests do not depend on what extraction understands."""

import pyarrow as pa

from chartlake.records.reasons import Reason
from chartlake.storage import open_store
from chartlake.tables import schema_of
from chartlake.tasks.landing.rows import UNEXPLAINED_REASON
from chartlake.tasks.landing.versions import with_versions
from chartlake.tasks.landing.writer import LakeWriter

FIRST, SECOND, HELD = "Quillfeather recovered well.", "Hospital Course", "Warfarin 5mg"


def mention_at(row, text, assertion="unexplained", kind="medication"):
    place = {column: row[column] for column in ("document_id", "page_number", "bbox")}
    undecided = dict.fromkeys(schema_of("mentions").names)
    return (
        undecided | place | {"row_id": f"id of {text}", "part": 1, "kind": kind, "assertion": assertion, "text": text}
    )


def as_tables(rows):
    return with_versions({name: pa.Table.from_pylist(some, schema_of(name)) for name, some in rows.items()})


def add_mentions(site, other_codes=()):
    """The summary's page gets two unexplained mentions and a held drug. Returns the document's rows."""
    (document,) = site.rows("documents", "summary.pdf")

    def plan(landing):
        rows = {name: table.to_pylist() for name, table in landing.stored_rows([document["document_id"]]).items()}
        blocks = {text: next(block for block in rows["blocks"] if text in block["text"]) for text in (FIRST, SECOND)}
        rows["mentions"] = [mention_at(block, text) for text, block in blocks.items()]
        rows["mentions"].append(mention_at(rows["blocks"][0], HELD, "held"))
        codes = [*other_codes, Reason.UNEXPLAINED_MENTION.value]
        rows["pages"][0].update(needs_review=True, reasons=["a remark", UNEXPLAINED_REASON], reason_codes=codes)
        for chunk in rows["chunks"]:
            chunk["needs_review"] = True
        landing.upsert(as_tables(rows))
        return rows

    return LakeWriter(open_store(site.lake)).commit(plan)
