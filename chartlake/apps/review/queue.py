"""The values and mentions that wait for a person, riskiest first."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Annotated, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from chartlake.apps.review.searching import (
    as_lines,
    file_names,
    has_text,
    labels,
    last_page_from,
    read_columns,
    searchable,
    wordings,
)
from chartlake.apps.review.wording import DECIDED, KINDS
from chartlake.lake.journal import rows_of, rows_without
from chartlake.records.clinical import Assertion, RowStatus
from chartlake.records.reasons import Reason
from chartlake.storage.base import Store
from chartlake.tables import CLINICAL_TABLES, Row, schema_of
from chartlake.tasks.landing.catalog import Catalog
from chartlake.tasks.review.sampling import sample_limit
from chartlake.tasks.review.values import main_column, name_column

_RISKS = {"medications": 0, "patient_id": 1, "lab_results": 2, "diagnoses": 3, "fields": 4, "mentions": 5}
_MOST_ITEMS = 200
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
    """Text to search for in all that is shown of an item, in either language. Or a whole document id."""
    offset: Annotated[int, Field(ge=0)] = 0
    limit: Annotated[int, Field(ge=1, le=_MOST_ITEMS)] = 50


class Listing(NamedTuple):
    """One page of a queue's items, with the size of every queue."""

    items: list[Row]
    offset: int
    total: int
    piles: dict[str, int]
    doc_types: list[str]
    """Those of the queued items, among them a site's own."""
    with_others: int = 0
    """How many more items match, but are in documents that colleagues have."""


class Queue:
    """Keeps the review queues in memory. A refresh reads only the shards whose documents changed."""

    def __init__(self, store: Store, sample: float) -> None:
        self._read = partial(read_columns, store)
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

    def sizes(self) -> dict[str, int]:
        return {kind: rows.num_rows for kind, rows in self._queues.items()}

    def select(self, query: QueueQuery, own: Sequence[str] = (), taken: Sequence[str] = ()) -> Listing:
        """The items of the `own` documents come first on every page. Those of the `taken` ones are left out."""
        items = self._queues[query.pile]
        for column, wanted in (("table", query.table), ("doc_type", query.doc_type)):
            if wanted:
                items = items.filter(pc.equal(items[column], wanted))
        if text := query.text.strip():
            items = items.filter(has_text(text) | (pc.field("document_id") == text))
        matching, first = items.num_rows, rows_of(items, list(own))
        if own or taken:
            items = rows_without(items, [*own, *taken])
        # Decisions shorten the queue, so the page that was asked for may have gone.
        offset = last_page_from(query.offset, query.limit, items.num_rows)
        shown = pa.concat_tables([first.slice(0, _MOST_ITEMS), items.slice(offset, query.limit)])
        total = first.num_rows + items.num_rows
        listed = shown.drop_columns(["words", "risk"]).to_pylist()
        return Listing(listed, offset, total, self.sizes(), self._doc_types, matching - total)

    def _load(self, number: int) -> pa.Table:
        pages = self._read("pages", number, ["document_id", "page_number", "doc_type"])
        items = pa.concat_tables([*(self._values(table, number) for table in CLINICAL_TABLES), self._mentions(number)])
        items = items.join(pages, ["document_id", "page_number"], use_threads=False)
        documents = self._read("documents", number, ["document_id", "source_uri"])
        files = file_names(documents).take(pc.index_in(items["document_id"], documents["document_id"]))
        words = as_lines(items["words"], searchable(files, labels(items["doc_type"])))
        return items.set_column(items.column_names.index("words"), "words", words)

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
        keyed = [labels(rows[name])] if table == "fields" else []
        keyed += [labels(rows[value])] if table in ("fields", "mentions") else []
        kind, decision = pa.repeat(KINDS[table], rows.num_rows), labels(rows["decision"], DECIDED)
        words = searchable(rows[name], rows[value], *reasons, *keyed, kind, decision, wordings(rows["reason_codes"]))
        return pa.table(
            {
                **{column: rows[column] for column in _SHARED},
                "table": pa.repeat(table, rows.num_rows),
                "name": rows[name],
                "value": rows[value],
                "risk": pc.if_else(is_id, _RISKS["patient_id"], _RISKS[table]),
                "words": words,
            }
        )
