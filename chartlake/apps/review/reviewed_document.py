"""One document as the lake holds it, for the span of one landing."""

from collections.abc import Sequence
from functools import cached_property

from chartlake.apps.review.refusals import StaleDecision
from chartlake.apps.review.requests import RowAddress, SealedRow
from chartlake.lake.journal import rows_of
from chartlake.records.clinical import Assertion, RowStatus
from chartlake.storage.base import Store
from chartlake.tables import DOCUMENT_TABLES, EXTRACTED_TABLES, Row, Rows
from chartlake.tasks.landing.landing import Landing
from chartlake.tasks.review.log import Log, read_whole_log, without_undone
from chartlake.tasks.review.values import seal_of


class ReviewedDocument:
    """Its rows and its log. Raises StaleDecision for a document or a row that is not there."""

    def __init__(
        self, store: Store, landing: Landing, document_id: str, tables: Sequence[str] = DOCUMENT_TABLES
    ) -> None:
        entry = landing.catalog.entry(document_id)
        if entry is None:
            raise StaleDecision
        self._store = store
        self.content: str = entry.content_sha256 or ""
        self.copies = landing.catalog.with_content(self.content) if self.content else [document_id]
        self.tables = landing.stored_rows(self.copies, tables)
        """The rows of all copies."""
        self.rows: Rows = {name: rows_of(table, [document_id]).to_pylist() for name, table in self.tables.items()}
        self.document: Row = self.rows["documents"][0]

    @cached_property
    def whole_log(self) -> Log:
        return read_whole_log(self._store, self.content)

    @cached_property
    def log(self) -> Log:
        return without_undone(self.whole_log)

    def row(self, address: RowAddress) -> Row:
        """A clinical row or an unexplained mention. If the address has a seal, the row must still have it."""
        rows = self.rows[address.table] if address.table in EXTRACTED_TABLES else []
        row = next((row for row in rows if row["row_id"] == address.row_id), None)
        if row is None or (address.table == "mentions" and row["assertion"] != Assertion.UNEXPLAINED):
            raise StaleDecision
        if isinstance(address, SealedRow) and seal_of(address.table, row) != address.seal:
            raise StaleDecision
        return row

    def page(self, page_number: int) -> Row:
        page = next((page for page in self.rows["pages"] if page["page_number"] == page_number), None)
        if page is None:
            raise StaleDecision
        return page

    def patient(self, part: int) -> Row:
        """The part's fields by name, an accepted one before a doubtful one, and the document's language."""
        fields = [row for row in self.rows["fields"] if row["part"] == part and row["status"] != RowStatus.REJECTED]
        fields.sort(key=lambda row: row["status"] == RowStatus.ACCEPTED)
        return {row["name"]: row["value"] for row in fields if row["value"]} | {"language": self.document["language"]}
