"""One patient's results, orders, diagnoses and allergies over all their documents, each with its source."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from chartlake.lake.gaps import Gap
from chartlake.lake.reader import Lake, read_snapshot
from chartlake.records.clinical import Assertion, MentionKind, RowStatus
from chartlake.records.ledger import PUBLISHED_STATUSES, WITHHELD_STATUSES, DocumentStatus
from chartlake.storage.base import Store
from chartlake.tables import EXTRACTED_TABLES, Row, schema_of

if TYPE_CHECKING:
    import pandas as pd


_FACTS = ("lab_results", "medications", "diagnoses")
_IDENTITY = ("patient_name", "sex", "birth_date")
_SOURCE = ("source_uri", "page_number", "document_id", "row_id")
_ORDER = ("heading", "name", "dose", "strength", "route", "frequency")
_SECTIONS = {
    "results": ("lab_results", "name", "value", "unit", "flag"),
    "orders": ("medications", *_ORDER),
    "earlier_orders": ("medications", *_ORDER),
    "stopped": ("mentions", "assertion", "text"),
    "diagnoses": ("diagnoses", "text", "code"),
    "allergies": ("mentions", "text"),
}
"""Each one's table, and the columns that come first."""
_REVIEW_COLUMNS = ("clinical_date", "table", "read_as", "status", "reasons", "reason_codes", "in_latest_list", *_SOURCE)
_AT_DISCHARGE = re.compile(r"discharge|take.home|\btt[oa]s?\b|出院", re.IGNORECASE)
_BEFORE_DISCHARGE = re.compile(r"admission|prior to|^home med|hospital course|入院|经过|經過", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Timeline:
    """What a lake holds on one patient. Only `review` has rows that are not accepted; `notes` says what is missing."""

    pseudonyms: list[str]
    identity: dict[str, list[str]]
    """The accepted values of `patient_name`, `sex` and `birth_date`, the most frequent first."""
    gaps: dict[Gap, int]
    rows: dict[str, list[Row]]
    """The rows of each DataFrame, by its name."""

    @property
    def notes(self) -> list[str]:
        return [gap.note(count) for gap, count in self.gaps.items()]

    @property
    def results(self) -> "pd.DataFrame":
        """By test, oldest first."""
        return self._frame("results")

    @property
    def orders(self) -> "pd.DataFrame":
        """The lists of the latest date on which any order is listed."""
        return self._frame("orders")

    @property
    def earlier_orders(self) -> "pd.DataFrame":
        """All other orders, newest first and undated ones last."""
        return self._frame("earlier_orders")

    @property
    def stopped(self) -> "pd.DataFrame":
        """Mentions of drugs that are stopped or held, newest first."""
        return self._frame("stopped")

    @property
    def diagnoses(self) -> "pd.DataFrame":
        return self._frame("diagnoses")

    @property
    def allergies(self) -> "pd.DataFrame":
        """Mentions, as printed."""
        return self._frame("allergies")

    @property
    def review(self) -> "pd.DataFrame":
        """Results, orders and diagnoses that are not accepted, and that no reviewer has rejected."""
        import pandas as pd

        return pd.DataFrame(self.rows["review"], columns=list(_REVIEW_COLUMNS))

    @property
    def documents(self) -> "pd.DataFrame":
        frame: pd.DataFrame = pa.Table.from_pylist(self.rows["documents"], schema_of("documents")).to_pandas()
        return frame

    def __repr__(self) -> str:
        counts = ", ".join(f"{name}: {len(rows)}" for name, rows in self.rows.items())
        return "\n".join([f"Timeline({counts})", *self.notes])

    def _frame(self, section: str) -> "pd.DataFrame":
        table, *leading = _SECTIONS[section]
        schema = schema_of(table).append(pa.field("source_uri", pa.string()))
        columns = list(dict.fromkeys(["clinical_date", *leading, *_SOURCE, *schema.names]))
        frame: pd.DataFrame = pa.Table.from_pylist(self.rows[section], schema).select(columns).to_pandas()
        return frame


def read_timeline(store: Store, pseudonyms: Sequence[str]) -> Timeline:
    own, unlinked = _document_ids(store, pseudonyms)
    tables = Lake(store).arrow(["documents", "pages", *EXTRACTED_TABLES], own)
    return _timeline({name: rows.to_pylist() for name, rows in tables.items()}, pseudonyms, len(unlinked - own))


def series_of(result: Row) -> tuple[str, str]:
    """The name and specimen by which results are taken to be of one test."""
    return (result["standard_name"] or result["name"]).casefold(), result["specimen"] or ""


def _document_ids(store: Store, pseudonyms: Sequence[str]) -> tuple[set[str], set[str]]:
    """The patient's documents, and those of no one patient. A bundle of several patients is found by its fields."""
    is_own = pc.field("patient_pseudonym").isin(list(pseudonyms))
    is_unlinked = pc.field("patient_pseudonym").is_null()
    schema = pa.schema(dict.fromkeys(["document_id", "patient_pseudonym"], pa.string()))
    with_site = {"documents": schema.append(pa.field("site_patient", pa.string()))}
    documents = read_snapshot(store, with_site, lambda rows: rows.filter(is_own | is_unlinked))["documents"]
    fields = read_snapshot(store, {"fields": schema}, lambda rows: rows.filter(is_own))["fields"]
    # A file whose pages contradict the site has no pseudonym.
    is_filed = pc.field("site_patient").isin(documents.filter(is_own)["site_patient"].drop_null().combine_chunks())
    own = {*documents.filter(is_own | is_filed)["document_id"].to_pylist(), *fields["document_id"].to_pylist()}
    return own, set(documents.filter(is_unlinked)["document_id"].to_pylist())


def _timeline(tables: dict[str, list[Row]], pseudonyms: Sequence[str], unlinked_documents: int) -> Timeline:
    documents = _one_copy_of_each(tables["documents"])
    uris = {row["document_id"]: row["source_uri"] for row in documents if row["status"] in PUBLISHED_STATUSES}
    withheld = {row["document_id"] for row in documents if row["status"] in WITHHELD_STATUSES}
    own = {
        table: _newest_first(
            row | {"source_uri": uris[row["document_id"]]}
            for row in tables[table]
            if row["document_id"] in uris and row["patient_pseudonym"] in pseudonyms and row["decision"] != "reject"
        )
        for table in EXTRACTED_TABLES
    }
    latest = _latest_orders(own["medications"])
    latest_ids = {row["row_id"] for row in latest}
    rows = {
        "results": sorted(_accepted(own["lab_results"]), key=lambda r: (series_of(r), r["clinical_date"] or date.max)),
        "orders": _accepted(latest),
        "earlier_orders": [row for row in _accepted(own["medications"]) if row["row_id"] not in latest_ids],
        "stopped": [row for row in own["mentions"] if _is_stopped_drug(row)],
        "diagnoses": _accepted(own["diagnoses"]),
        "allergies": [row for row in own["mentions"] if row["assertion"] == Assertion.ALLERGY],
        "review": [
            _for_review(table, row, row["row_id"] in latest_ids)
            for table in _FACTS
            for row in own[table]
            if row["status"] != RowStatus.ACCEPTED
        ],
        "documents": _newest_first(documents),
    }
    clinical = [row for table in (*_FACTS, "mentions") for row in tables[table]]
    gaps = {
        Gap.LATEST_ORDERS_IN_REVIEW: len(latest) - len(rows["orders"]),
        Gap.STOPPED_SINCE: sum(_may_follow(row, latest) for row in rows["stopped"]),
        Gap.UNDATED_ORDERS: sum(not row["clinical_date"] for row in own["medications"]),
        Gap.IN_REVIEW: len(rows["review"]),
        Gap.UNDATED: sum(not row["clinical_date"] for row in (*rows["results"], *rows["diagnoses"])),
        Gap.WITHHELD_DOCUMENTS: len(withheld),
        Gap.WITHHELD_ROWS: sum(row["document_id"] in withheld for row in clinical),
        Gap.UNREAD_DOCUMENTS: sum(
            row["status"] not in (DocumentStatus.LANDED, *WITHHELD_STATUSES) for row in documents
        ),
        Gap.DOUBTFUL_PAGES: sum(page["needs_review"] and page["document_id"] in uris for page in tables["pages"]),
        Gap.UNEXPLAINED: sum(
            row["assertion"] == Assertion.UNEXPLAINED and row["decision"] != "dismiss" for row in own["mentions"]
        ),
        Gap.UNLINKED_ROWS: sum(row["document_id"] in uris and not row["patient_pseudonym"] for row in clinical),
        Gap.UNLINKED_DOCUMENTS: unlinked_documents,
    }
    return Timeline(list(pseudonyms), _identity(own["fields"]), {gap: n for gap, n in gaps.items() if n}, rows)


def _one_copy_of_each(documents: Iterable[Row]) -> list[Row]:
    """A later copy stands in for a first one that is withheld, or is filed under another patient."""
    chosen: dict[str, Row] = {}
    for row in sorted(documents, key=lambda row: (row["status"] not in PUBLISHED_STATUSES, bool(row["duplicate_of"]))):
        chosen.setdefault(row["content_sha256"] or row["document_id"], row)
    return list(chosen.values())


def _latest_orders(orders: Sequence[Row]) -> list[Row]:
    """Orders in review count too, or an older list would pass for the latest."""
    day = max((row["clinical_date"] for row in orders if row["clinical_date"]), default=None)
    of_day = [row for row in orders if day and row["clinical_date"] == day]
    discharges = {(row["document_id"], row["part"]) for row in of_day if _AT_DISCHARGE.search(row["heading"] or "")}

    def is_superseded(row: Row) -> bool:
        heading = row["heading"] or ""
        is_earlier = _BEFORE_DISCHARGE.search(heading) and not _AT_DISCHARGE.search(heading)
        return bool(is_earlier) and (row["document_id"], row["part"]) in discharges

    return [row for row in of_day if not is_superseded(row)]


def _may_follow(mention: Row, latest: Sequence[Row]) -> bool:
    if not latest or any(row["document_id"] == mention["document_id"] for row in latest):
        return False
    return bool((mention["clinical_date"] or date.max) >= latest[0]["clinical_date"])


def _is_stopped_drug(mention: Row) -> bool:
    return mention["kind"] == MentionKind.MEDICATION and mention["assertion"] in (Assertion.STOPPED, Assertion.HELD)


def _for_review(table: str, row: Row, in_latest_list: bool) -> Row:
    parts = (row.get(name) for name in ("name", "text", "value", "unit", "dose", "route", "frequency", "code"))
    more = {"table": table, "read_as": " ".join(filter(None, parts)), "in_latest_list": in_latest_list}
    return {name: (row | more)[name] for name in _REVIEW_COLUMNS}


def _identity(fields: Sequence[Row]) -> dict[str, list[str]]:
    counts = Counter((row["name"], row["value"]) for row in _accepted(fields) if row["value"])
    return {wanted: [value for (name, value), _ in counts.most_common() if name == wanted] for wanted in _IDENTITY}


def _accepted(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row["status"] == RowStatus.ACCEPTED]


def _newest_first(rows: Iterable[Row]) -> list[Row]:
    """The rows of one document keep their order."""
    return sorted(rows, key=lambda row: (row["clinical_date"] or date.min, row["source_uri"]), reverse=True)
