"""The lake's documents, to be found by file name or patient."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from chartlake.apps.review.searching import file_names, has_text, labels, last_page_from, read_columns, searchable
from chartlake.patient_ids import ID_FIELDS
from chartlake.records.clinical import RowStatus
from chartlake.storage.base import Store
from chartlake.tables import CLINICAL_TABLES, Row, columns_of
from chartlake.tasks.landing.catalog import Catalog
from chartlake.tasks.review.finishing import doubts_of
from chartlake.tasks.review.values import is_open_mention

_SHOWN = ["document_id", "content_sha256", "status", "doc_type", "finished_by"]
_STATES = {
    "open": pc.field("open") > 0,
    "unfinished": pc.field("finished_by").is_null(),
    "finished": pc.field("finished_by").is_valid(),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class DocumentQuery:
    """The filters and range of documents that a reviewer asks for."""

    text: str = ""
    """Text to search for in the file's name and the patient's names and ids. Or a whole id or pseudonym."""
    state: Literal["", "open", "unfinished", "finished"] = ""
    doc_type: str = ""
    offset: Annotated[int, Field(ge=0)] = 0
    limit: Annotated[int, Field(ge=1, le=200)] = 50


class DocumentList:
    """Keeps the list in memory. A refresh reads only the shards whose documents changed."""

    def __init__(self, store: Store) -> None:
        self._read = partial(read_columns, store)
        self._shards: dict[int, tuple[str, pa.Table]] = {}

    def select(self, catalog: Catalog, query: DocumentQuery) -> Row:
        """Documents with something open come first."""
        for number, etag in catalog.shard_etags().items():
            if number not in self._shards or self._shards[number][0] != etag:
                self._shards[number] = etag, self._load(number)
        found = pa.concat_tables([rows for _, rows in self._shards.values()])
        doc_types = sorted(found["doc_type"].drop_null().unique().to_pylist())
        if text := query.text.strip():
            is_named = (pc.field("document_id") == text) | (pc.field("patient_pseudonym") == text)
            found = found.filter(has_text(text) | is_named)
        if query.state:
            found = found.filter(_STATES[query.state])
        if query.doc_type:
            found = found.filter(pc.field("doc_type") == query.doc_type)
        offset = last_page_from(query.offset, query.limit, found.num_rows)
        keys = pa.table([pc.equal(found["open"], 0), found["file"]], ["is_settled", "file"])
        order = pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])
        shown = found.take(order.slice(offset, query.limit)).drop_columns(["words", "patient_pseudonym"])
        return {"items": shown.to_pylist(), "offset": offset, "total": found.num_rows, "doc_types": doc_types}

    def _load(self, number: int) -> pa.Table:
        documents = self._read("documents", number, [*_SHOWN, "source_uri", "site_patient", "patient_pseudonym"])
        fields = self._read("fields", number, ["document_id", "name", "value", "status"])
        is_identity = pc.field("name").isin(["patient_name", *ID_FIELDS]) & pc.field("value").is_valid()
        identities = fields.filter(is_identity & (pc.field("status") != RowStatus.REJECTED.value))
        named: defaultdict[str, list[str]] = defaultdict(list)
        for document, name, value in columns_of(identities, "document_id", "name", "value"):
            named[document].insert(0 if name == "patient_name" else len(named[document]), value)
        told = columns_of(documents, "document_id", "site_patient")
        lines = [" · ".join(dict.fromkeys(filter(None, [*named[document], patient]))) for document, patient in told]
        patients, waiting = pa.array(lines, pa.string()), self._open_counts(number)
        return (
            documents.select([*_SHOWN, "patient_pseudonym"])
            .append_column("file", file_names(documents))
            .append_column("patient", patients)
            .append_column("open", pa.array([waiting[document] for document, _ in told], pa.int64()))
            .append_column("words", searchable(file_names(documents), patients, labels(documents["doc_type"])))
        )

    def _open_counts(self, number: int) -> Counter[str]:
        counts: Counter[str] = Counter()
        is_open = (pc.field("status") != RowStatus.ACCEPTED.value) & pc.field("decision").is_null()
        for table in CLINICAL_TABLES:
            rows = self._read(table, number, ["document_id", "status", "decision"])
            counts.update(rows.filter(is_open)["document_id"].to_pylist())
        mentions = self._read("mentions", number, ["document_id", "assertion", "decision"]).to_pylist()
        pages = self._read("pages", number, ["document_id", "needs_review", "reason_codes"]).to_pylist()
        counts.update(row["document_id"] for row in (*filter(is_open_mention, mentions), *filter(doubts_of, pages)))
        return counts
