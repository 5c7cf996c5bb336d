"""Exports finished documents as labelled pages, in the forms that `chartlake evaluate` reads."""

import json
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath

from chartlake.apps.evaluation.labels import DOCUMENT_SUFFIXES, EXPORTED_BY
from chartlake.apps.export.selection import ExportSelection
from chartlake.apps.review.scans import NoScan, download_source
from chartlake.errors import ChartlakeError
from chartlake.records.clinical import RowStatus
from chartlake.records.page import PageStatus
from chartlake.settings import Settings
from chartlake.tables import CLINICAL_TABLES, EXTRACTED_TABLES, Row, Rows
from chartlake.tasks.review.finishing import lacks_a_row

_LABELS = {
    "lab_results": {"name": "name", "value": "value", "unit": "unit", "reference": "reference"},
    "medications": {"name": "name", "dose": "dose"},
    "diagnoses": {"text": "text", "code": "printed_code"},
}


def write_labels(selection: ExportSelection, folder: Path, settings: Settings) -> tuple[list[str], list[str]]:
    """Returns the ids of the documents written, and a line for each reason for which others were left out."""
    exported: dict[str, str] = {}
    left_out: Counter[str] = Counter()
    for rows in selection.documents("pages", *EXTRACTED_TABLES):
        document = rows["documents"][0]
        is_touched = any(row["decision"] for table in EXTRACTED_TABLES for row in rows[table])
        if document["content_sha256"] in exported or not (is_touched or document["finished_by"]):
            continue
        if not document["finished_by"]:
            left_out["no reviewer has finished the document"] += 1
        elif any(lacks_a_row(mention, rows) for mention in rows["mentions"]):
            left_out["a reviewer confirmed a value that has no row"] += 1
        elif any(page["status"] == PageStatus.FAILED for page in rows["pages"]):
            left_out["a page could not be read"] += 1
        else:
            try:
                _write(rows, folder, settings)
                exported[document["content_sha256"]] = document["document_id"]
            except NoScan:
                left_out["the source file is gone, changed or unreadable"] += 1
    remarks = [f"Left out because {reason}: {count}." for reason, count in left_out.items()]
    if not exported:
        advice = "No document can be exported as labels. Finish one in `chartlake review`."
        raise ChartlakeError(" ".join([advice, *remarks]))
    return list(exported.values()), remarks


def _write(rows: Rows, folder: Path, settings: Settings) -> None:
    document = rows["documents"][0]
    stem, suffix = folder / document["document_id"], PurePosixPath(document["source_uri"]).suffix.lower()
    # Readers go by a file's content, so any known ending will do for one that has none.
    download_source(document, folder, settings).rename(
        stem.with_suffix(suffix if suffix in DOCUMENT_SUFFIXES else ".pdf")
    )
    labels = json.dumps(_labels(rows), ensure_ascii=False, indent=1)
    stem.with_suffix(".labels.json").write_text(f"{labels}\n", encoding="utf-8")
    pages = sorted(rows["pages"], key=lambda page: page["page_number"])
    stem.with_suffix(".txt").write_text("\f".join(f"{page['text']}\n" for page in pages), encoding="utf-8")


def _labels(rows: Rows) -> Row:
    kept = {table: [row for row in rows[table] if row["status"] == RowStatus.ACCEPTED] for table in CLINICAL_TABLES}
    fields: dict[str, list[str]] = defaultdict(list)
    for row in kept["fields"]:
        if row["value"] not in fields[row["name"]]:
            fields[row["name"]].append(row["value"])
    return {
        "labelled_by": EXPORTED_BY,
        "doc_type": rows["documents"][0]["doc_type"],
        "fields": {name: some if name == "patient_id" and some[1:] else some[0] for name, some in fields.items()},
        **{
            table: [{label: row[column] for label, column in columns.items()} for row in kept[table]]
            for table, columns in _LABELS.items()
        },
    }
