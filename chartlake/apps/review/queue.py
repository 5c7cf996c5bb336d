"""The values and mentions that wait for a person, riskiest first."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from chartlake.lake import layout
from chartlake.records.clinical import Assertion, RowStatus
from chartlake.records.reasons import Reason
from chartlake.storage.base import Store
from chartlake.tables import CLINICAL_TABLES, schema_of
from chartlake.tasks.landing.catalog import Catalog
from chartlake.tasks.review.sampling import sample_limit
from chartlake.tasks.review.values import Row, main_column, name_column

_RISKS = {"medications": 0, "patient_id": 1, "lab_results": 2, "diagnoses": 3, "fields": 4, "mentions": 5}
_SHARED = ("document_id", "row_id", "page_number", "status", "confidence", "decision")
AS_A_VALUE: Row = {
    "status": RowStatus.REVIEW.value,
    "confidence": 0.0,
    "reasons": [Reason.UNEXPLAINED_MENTION.english],
    "reason_codes": [Reason.UNEXPLAINED_MENTION.value],
}
"""What an unexplained mention is shown with, for the columns that it lacks."""


class QueueKind(StrEnum):
    """One of the lists that a reviewer can work through."""

    DOUBTFUL = "doubtful"
    SPOT_CHECK = "spot_check"
    DECIDED = "decided"


# Spot checks come in random order, so that the ones that get done are a fair sample too.
_ORDERS = {
    QueueKind.DOUBTFUL: ("risk", "confidence", "document_id", "row_id"),
    QueueKind.SPOT_CHECK: ("row_id", "document_id"),
    QueueKind.DECIDED: ("risk", "document_id", "page_number", "row_id"),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class QueueQuery:
    """The queue, filters and range of items that a reviewer asks for."""

    pile: QueueKind = QueueKind.DOUBTFUL
    table: str = ""
    doc_type: str = ""
    text: str = ""
    """Text to search for in names, values, reasons, reason codes and document ids."""
    offset: Annotated[int, Field(ge=0)] = 0
    limit: Annotated[int, Field(ge=1, le=200)] = 50


class Listing(NamedTuple):
    """One page of a queue's items, with the size of every queue."""

    items: list[Row]
    offset: int
    total: int
    piles: dict[str, int]
    doc_types: list[str]
    """Those of the queued items, among them a site's own."""


class Queue:
    """Keeps the review queues in memory. A refresh reads only the shards whose documents changed."""

    def __init__(self, store: Store, sample: float) -> None:
        self._store = store
        self._is_sampled = pc.field("row_id") < sample_limit(sample)
        self._etags: dict[int, str] = {}
        self._shards: dict[int, pa.Table] = {}
        self._queues: dict[QueueKind, pa.Table] = {}
        self._doc_types: list[str] = []

    def refresh(self, catalog: Catalog) -> None:
        etags = catalog.shard_etags()
        if etags == self._etags:
            return
        self._shards |= {number: self._load(number) for number in etags if etags[number] != self._etags.get(number)}
        self._etags = etags
        items = pa.concat_tables(self._shards.values()).combine_chunks()
        self._doc_types = sorted(items["doc_type"].drop_null().unique().to_pylist())
        is_open, is_accepted = pc.field("decision").is_null(), pc.field("status") == RowStatus.ACCEPTED.value
        members = {
            QueueKind.DOUBTFUL: is_open & ~is_accepted,
            QueueKind.SPOT_CHECK: is_open & is_accepted,
            QueueKind.DECIDED: ~is_open,
        }
        self._queues = {
            kind: items.filter(members[kind]).sort_by([(column, "ascending") for column in order])
            for kind, order in _ORDERS.items()
        }

    def select(self, query: QueueQuery) -> Listing:
        items = self._queues[query.pile]
        for column, wanted in (("table", query.table), ("doc_type", query.doc_type)):
            if wanted:
                items = items.filter(pc.equal(items[column], wanted))
        if text := query.text.strip():
            items = items.filter(pc.match_substring(items["words"], text, ignore_case=True))
        # Decisions shorten the queue, so the page that was asked for may have gone.
        offset = min(query.offset, max(items.num_rows - 1, 0) // query.limit * query.limit)
        shown = items.slice(offset, query.limit).drop_columns(["words", "risk"]).to_pylist()
        piles: dict[str, int] = {kind: rows.num_rows for kind, rows in self._queues.items()}
        return Listing(shown, offset, items.num_rows, piles, self._doc_types)

    def _load(self, number: int) -> pa.Table:
        pages = self._read("pages", number, ["document_id", "page_number", "doc_type"])
        items = pa.concat_tables([*(self._values(table, number) for table in CLINICAL_TABLES), self._mentions(number)])
        return items.join(pages, ["document_id", "page_number"], use_threads=False)

    def _values(self, table: str, number: int) -> pa.Table:
        name, value = name_column(table), main_column(table)
        is_queued = (pc.field("status") != RowStatus.ACCEPTED.value) | pc.field("decision").is_valid()
        rows = self._read(table, number, [*_SHARED, "reasons", "reason_codes", name, value])
        return self._items(table, rows.filter(is_queued | self._is_sampled), name, value)

    def _mentions(self, number: int) -> pa.Table:
        """The unexplained ones, in the form of doubtful values."""
        columns = ["document_id", "row_id", "page_number", "decision", "assertion", "kind", "text"]
        rows = self._read("mentions", number, columns).filter(pc.field("assertion") == Assertion.UNEXPLAINED.value)
        for column, value in AS_A_VALUE.items():
            rows = rows.append_column(column, pa.array([value] * rows.num_rows, schema_of("fields").field(column).type))
        return self._items("mentions", rows, "text", "kind")

    def _items(self, table: str, rows: pa.Table, name: str, value: str) -> pa.Table:
        is_id = pc.equal(rows[name], "patient_id")
        reasons = [pc.binary_join(rows[column], "\n") for column in ("reasons", "reason_codes")]
        words = [rows[name], rows[value], *reasons, rows["document_id"]]
        return pa.table(
            {
                **{column: rows[column] for column in _SHARED},
                "table": pa.repeat(table, rows.num_rows),
                "name": rows[name],
                "value": rows[value],
                "risk": pc.if_else(is_id, _RISKS["patient_id"], _RISKS[table]),
                "words": pc.binary_join_element_wise(*words, "\n", null_handling="skip"),
            }
        )

    def _read(self, table: str, number: int, columns: list[str]) -> pa.Table:
        file = layout.shard_file(table, number)
        stored = self._store.read(file)
        rows = layout.decode_shard(file, stored.data, columns).rows if stored else schema_of(table).empty_table()
        return rows.select(columns)
