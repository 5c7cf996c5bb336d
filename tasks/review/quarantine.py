"""Decides whether a document is still withheld, once people have corrected or released it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import pyarrow as pa

from chartlake.errors import ErrorCode
from chartlake.patient_ids import ID_FIELDS
from chartlake.records.clinical import RowStatus
from chartlake.records.ledger import WITHHELD_STATUSES, DocumentStatus, Severity
from chartlake.settings import Settings
from chartlake.tables import CLINICAL_TABLES, Row, Rows, schema_of
from chartlake.tasks.clinical import load_vocabulary
from chartlake.tasks.coding import Coder
from chartlake.tasks.context.contradictions import is_contradicted
from chartlake.tasks.landing.rows import status_by_pages
from chartlake.tasks.quality.gate import Gate
from chartlake.tasks.review.log import Action, Decision, Release, failed_checks, release_of


class Quarantine:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def settle(self, rows: Rows, releases: Sequence[Release]) -> None:
        document = rows["documents"][0]
        ids, sure_ids = _ids(rows)
        if document["status"] not in WITHHELD_STATUSES and _any_corrected(ids) and _are_mixed(sure_ids):
            _set_status(document, DocumentStatus.QUARANTINED, ErrorCode.MIXED_PATIENTS)
        if document["status"] not in WITHHELD_STATUSES and _any_decided(ids) and self._is_misfiled(rows, sure_ids):
            _set_status(document, DocumentStatus.QUARANTINED, ErrorCode.PATIENT_MISMATCH)
        if document["status"] in WITHHELD_STATUSES and (release_of(document) in releases or self._is_mended(rows, ids)):
            faults = [page["error_code"] and ErrorCode(page["error_code"]) for page in rows["pages"]]
            _set_status(document, *status_by_pages(faults))

    def take_back(self, rows: Rows, decision: Decision) -> None:
        """Undoes what the decision may have done to the document's status. `settle` then applies the others."""
        document, before = rows["documents"][0], decision.document_status
        ids, sure_ids = _ids(rows)
        is_of_an_id = decision.table == "fields" and decision.seen["name"] in ID_FIELDS
        if document["status"] in WITHHELD_STATUSES:
            was_published = before and before["status"] not in WITHHELD_STATUSES
            is_of_its_making = document["error_code"] in (ErrorCode.MIXED_PATIENTS, ErrorCode.PATIENT_MISMATCH)
            is_of_its_making &= is_of_an_id and decision.pipeline_version == document["pipeline_version"]
            if was_published and is_of_its_making and not _are_mixed(ids) and not self._is_misfiled(rows, sure_ids):
                document.update(before)
        elif is_of_an_id and self._is_misfiled(rows, sure_ids):
            _set_status(document, DocumentStatus.QUARANTINED, ErrorCode.PATIENT_MISMATCH)
        # Copies of a file share their decisions, but each is filed under its own patient.
        elif before.get("status") == DocumentStatus.QUARANTINED and before["error_code"] != ErrorCode.PATIENT_MISMATCH:
            document.update(before)
        elif not before and is_of_an_id and _are_mixed(ids):
            _set_status(document, DocumentStatus.QUARANTINED, ErrorCode.MIXED_PATIENTS)

    def _is_mended(self, rows: Rows, ids: list[Row]) -> bool:
        """Only a correction mends. Rejecting a second patient's id leaves that patient's pages where they are."""
        code = rows["documents"][0]["error_code"]
        if self._is_misfiled(rows, [row | {"status": RowStatus.ACCEPTED} for row in ids if _was_sure(row)]):
            return False
        if code in (ErrorCode.MIXED_PATIENTS, ErrorCode.PATIENT_MISMATCH):
            return _any_corrected(ids) and not _are_mixed(ids) and self._passes_gate(rows)
        is_corrected = any(_any_corrected(rows[table]) for table in CLINICAL_TABLES)
        return code == ErrorCode.FAILED_CHECK and is_corrected and self._passes_gate(rows)

    def _is_misfiled(self, rows: Rows, ids: list[Row]) -> bool:
        return is_contradicted(rows["documents"][0], ids, self._settings.patient_id_kind)

    def _passes_gate(self, rows: Rows) -> bool:
        tables = {name: pa.Table.from_pylist(some, schema_of(name)) for name, some in rows.items()}
        tables["chunks"] = tables["chunks"].append_column("places", pa.nulls(len(rows["chunks"])))
        checks = self._gate.check(tables, schema_of("checks").empty_table(), "").checks
        critical = {f"{c.table}.{c.expectation}": c.success for c in checks if c.severity is Severity.CRITICAL}
        # A review that was started without the site's rules must not free what one of them stopped.
        return all(critical.values()) and critical.keys() >= set(failed_checks(rows["documents"][0]))

    @cached_property
    def _gate(self) -> Gate:
        return Gate(self._settings, Coder(self._settings, site_codes=load_vocabulary(self._settings).diagnoses))


def _ids(rows: Rows) -> tuple[list[Row], list[Row]]:
    """The fields that hold an id, and the accepted ones among them."""
    ids = [row for row in rows["fields"] if row["name"] in ID_FIELDS and row["value"]]
    return ids, [row for row in ids if row["status"] == RowStatus.ACCEPTED]


def _any_corrected(rows: Sequence[Row]) -> bool:
    return any(row["decision"] in (Action.CORRECT, Action.ADD) for row in rows)


def _any_decided(rows: Sequence[Row]) -> bool:
    return any(row["decision"] for row in rows)


def _was_sure(row: Row) -> bool:
    return bool(row["status"] == RowStatus.ACCEPTED or row["decision"])


def _are_mixed(ids: Sequence[Row]) -> bool:
    values = defaultdict(set)
    for row in ids:
        values[row["part"], row["name"], row["id_kind"]].add(re.sub(r"\W", "", row["value"]).upper())
    return any(len(some) > 1 for some in values.values())


def _set_status(document: Row, status: DocumentStatus, code: ErrorCode | None) -> None:
    document.update(status=status.value, error_code=code and code.value, remedy=code and code.remedy)
