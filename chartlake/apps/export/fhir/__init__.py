"""Exports accepted rows as FHIR R4 NDJSON: all of them, or what has changed since an earlier export."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import TextIO

from chartlake.apps.export.fhir.elements import Resource
from chartlake.apps.export.fhir.index import INDEX_FILE, open_index
from chartlake.apps.export.fhir.patients import patient_resource, traits_of
from chartlake.apps.export.fhir.resources import RESOURCE_TYPES, resources_of
from chartlake.apps.export.selection import ExportSelection
from chartlake.lake.layout import CHANGES_PER_SHARD
from chartlake.records.clinical import RowStatus
from chartlake.records.ledger import PUBLISHED_STATUSES
from chartlake.tables import EXTRACTED_TABLES, Rows, columns_of
from chartlake.tasks.landing.catalog import read_shard
from chartlake.tasks.landing.writer import LakeWriter

_DELETIONS_PER_BUNDLE = 500


def write_fhir(
    writer: LakeWriter, chosen: Sequence[str] | None, folder: Path, since: Path | None
) -> tuple[list[str], list[str]]:
    """Returns the ids of the documents whose data was written, and lines that count resources and what is left out."""
    # Before any row is read, so that what lands meanwhile is in the next export.
    sequence = writer.catch_up()[0].sequence
    written, left_out = Counter[str](), Counter[str]()
    with ExitStack() as held:
        index = held.enter_context(open_index(folder / INDEX_FILE, since))
        start = index.advance(writer.keyed_hash("\0fhir"), sequence)
        changed = (
            _changed(writer, start, sequence) if since else chosen or [each for each, _ in writer.catalog.entries()]
        )
        files = {kind: held.enter_context(_ndjson(folder, kind)) for kind in RESOURCE_TYPES}

        def write(resource: Resource) -> None:
            files[resource["resourceType"]].write(_line(resource))
            written[resource["resourceType"]] += 1

        index.retract(changed)
        for rows in ExportSelection(writer, changed).documents("pages", *EXTRACTED_TABLES):
            if _is_exported(rows, left_out):
                for resource in resources_of(rows):
                    write(resource)
                    index.add(rows["documents"][0]["document_id"], resource)
        # A Patient is made from all of its documents, changed or not.
        exported = index.documents_of_changed_patients()
        for rows in ExportSelection(writer, exported).documents("fields"):
            index.add_traits(traits_of(rows))
        for identity, traits in index.changed_patients():
            write(patient_resource(identity, traits))
        deleted = _write_deletions(folder, index.deletions()) if since else 0
    if chosen:
        # It would pass for that of a whole lake.
        (folder / INDEX_FILE).unlink()
    counts = ", ".join(f"{kind} {written[kind]}" for kind in RESOURCE_TYPES)
    remarks = [f"Resources: {counts}.", *([f"Resources to delete: {deleted}."] if since else [])]
    return exported, remarks + [f"Left out, {what}: {count}." for what, count in left_out.items() if count]


def _changed(writer: LakeWriter, start: int, end: int) -> list[str]:
    changed: set[str] = set()
    for number in range(start // CHANGES_PER_SHARD, end // CHANGES_PER_SHARD + 1):
        if rows := read_shard(writer.store, "changes", number):
            changes = columns_of(rows, "sequence", "document_id")
            changed.update(document for sequence, document in changes if sequence > start)
    return sorted(changed)


def _is_exported(rows: Rows, left_out: Counter[str]) -> bool:
    """Also counts what is not."""
    document = rows["documents"][0]
    if document["duplicate_of"]:
        left_out["second copies of a file"] += 1
    elif document["status"] not in PUBLISHED_STATUSES:
        left_out[f"{document['status']} documents"] += 1
    else:
        values = (row for table in ("lab_results", "medications", "diagnoses") for row in rows[table])
        left_out["rows that are not accepted"] += sum(row["status"] != RowStatus.ACCEPTED for row in values)
        return True
    return False


def _write_deletions(folder: Path, references: Iterable[str]) -> int:
    """As the Bulk Data specification does: transaction Bundles, apart from the resources."""
    (folder / "deleted").mkdir()
    count, remaining = 0, iter(references)
    with _ndjson(folder / "deleted", "Bundle") as file:
        while some := list(islice(remaining, _DELETIONS_PER_BUNDLE)):
            entries = [{"request": {"method": "DELETE", "url": reference}} for reference in some]
            file.write(_line({"resourceType": "Bundle", "type": "transaction", "entry": entries}))
            count += len(some)
    return count


def _ndjson(folder: Path, kind: str) -> TextIO:
    return (folder / f"{kind}.ndjson").open("w", encoding="utf-8", newline="\n")


def _line(resource: Resource) -> str:
    return json.dumps(resource, ensure_ascii=False, allow_nan=False, separators=(",", ":")) + "\n"
