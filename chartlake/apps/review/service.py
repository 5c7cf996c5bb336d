"""The operations behind the review page. Whatever is shown or decided enters the audit trail first."""

import threading
from collections.abc import Callable
from typing import TypeVar

from chartlake.apps.review.corrections import Corrector
from chartlake.apps.review.document_list import DocumentList, DocumentQuery
from chartlake.apps.review.entries import Entries
from chartlake.apps.review.leases import Leases, Reviewer
from chartlake.apps.review.queue import Listing, Queue, QueueKind, QueueQuery
from chartlake.apps.review.refusals import StaleDecision, UnusualDecision
from chartlake.apps.review.requests import (
    Addition,
    CodeQuery,
    DocumentAddress,
    JointAcceptance,
    MarkRequest,
    Place,
    RowAddress,
    SealedRow,
)
from chartlake.apps.review.reviewed_document import ReviewedDocument
from chartlake.apps.review.saving import land_entries
from chartlake.apps.review.scans import Scans
from chartlake.apps.review.views import document_view, item_view
from chartlake.apps.review.wording import Message
from chartlake.settings import Settings
from chartlake.storage.base import Store
from chartlake.tables import EXTRACTED_TABLES, Row
from chartlake.tasks.landing.landing import Landing
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.review.applying import Applier
from chartlake.tasks.review.log import Decision
from chartlake.tasks.review.printed_text import text_under
from chartlake.tasks.review.sampling import is_spot_check

Request = TypeVar("Request", bound=SealedRow | JointAcceptance | Addition | MarkRequest)


class ReviewService:
    """Lists and shows values and documents for review, and saves decisions. It is safe to share between threads."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._writer = LakeWriter(store)
        self._queue = Queue(store, settings.review_sample)
        self._documents = DocumentList(store)
        self._leases = Leases(store, settings.review_lease_seconds)
        self._corrector = Corrector(settings)
        self._applier = Applier(settings)
        self._scans = Scans(store, settings)

    def close(self) -> None:
        self._scans.close()

    def listing(self, reviewer: Reviewer, query: QueueQuery) -> Listing:
        with self._lock:
            self._writer.catch_up()
            self._queue.refresh(self._writer.catalog)
            own: list[str] = []
            taken: list[str] = []
            for lease in self._leases.current() if reviewer.session and query.pile is not QueueKind.DECIDED else ():
                copies = self._writer.catalog.with_content(lease.content_sha256)
                (own if lease.is_of(reviewer) else taken).extend(copies)
            # Spot checks keep their random order.
            found = self._queue.select(query, own if query.pile is QueueKind.DOUBTFUL else (), taken)
            self._audit_listing(reviewer, found.items, "queue")
            return found

    def documents(self, reviewer: Reviewer, query: DocumentQuery) -> Row:
        with self._lock:
            self._writer.catch_up()
            found = self._documents.select(self._writer.catalog, query)
            self._audit_listing(reviewer, found["items"], "documents")
        others = {each.content_sha256: each.reviewer for each in self._leases.current() if not each.is_of(reviewer)}
        return found | {"items": [item | {"held_by": others.get(item["content_sha256"])} for item in found["items"]]}

    def item(self, reviewer: Reviewer, address: RowAddress) -> Row:
        def view(stored: ReviewedDocument) -> Row:
            row = stored.row(address)
            shown = item_view(stored, address.table, row, self._corrector.codes)
            return shown | {"is_spot_check": is_spot_check(row, self._settings.review_sample)}

        if address.table not in EXTRACTED_TABLES:
            raise StaleDecision
        return self._show(reviewer, address, ["blocks", address.table], f"{address.table} {address.row_id}", view)

    def document(self, reviewer: Reviewer, address: DocumentAddress) -> Row:
        shown = self._show(reviewer, address, ["pages", "blocks", *EXTRACTED_TABLES], "document", document_view)
        with self._lock:
            self._queue.refresh(self._writer.catalog)
            return shown | {"field_names": self._corrector.field_names, "piles": self._queue.sizes()}

    def text_at(self, reviewer: Reviewer, place: Place) -> Row:
        def view(stored: ReviewedDocument) -> Row:
            return {"text": text_under(stored.rows["blocks"], place.page_number, place.bbox)}

        return self._show(reviewer, place, ["blocks"], f"page {place.page_number}", view)

    def page_image(self, reviewer: Reviewer, document_id: str, content_sha256: str, page_number: int) -> bytes:
        def plan(landing: Landing) -> list[Row]:
            ids = landing.catalog.with_content(content_sha256)
            if document_id not in ids:
                raise StaleDecision
            copies = landing.stored_rows(ids, ["documents"])["documents"].to_pylist()
            landing.audit("view", reviewer.name, [document_id], f"page {page_number}")
            return sorted(copies, key=lambda copy: copy["document_id"] != document_id)

        with self._lock:
            copies = self._writer.commit(plan)
        return self._scans.page(copies, page_number)

    def codes(self, query: CodeQuery) -> Row:
        codes = self._corrector.codes
        return codes.search(query.text, codes.edition(query.edition, query.language))

    def leave(self, reviewer: Reviewer) -> None:
        self._leases.take(reviewer, None)

    def save(self, reviewer: Reviewer, request: Request, make: Callable[[Entries, Request], None]) -> Row:
        """Returns the ids of the rows that were decided, and whether that released a withheld document."""

        def plan(landing: Landing) -> Row:
            stored = ReviewedDocument(self._writer.store, landing, request.document_id)
            entries = Entries(stored, reviewer.name, self._corrector, self._settings.review_sample)
            make(entries, request)
            if lease := self._leases.take(reviewer, stored.content):
                entries.warnings.append(Message("{name} is working on this document.", name=lease.reviewer))
            if entries.warnings and not request.confirmed:
                raise UnusualDecision(*entries.warnings)
            is_freed = bool(entries.made) and land_entries(landing, entries, reviewer.name, self._applier)
            return {"freed": is_freed, "row_ids": [each.row_id for each in entries.made if isinstance(each, Decision)]}

        with self._lock:
            return self._writer.commit(plan)

    def _audit_listing(self, reviewer: Reviewer, items: list[Row], detail: str) -> None:
        if items:
            self._writer.audit("view", reviewer.name, sorted({item["document_id"] for item in items}), detail)

    def _show(
        self,
        reviewer: Reviewer,
        address: DocumentAddress,
        tables: list[str],
        detail: str,
        view: Callable[[ReviewedDocument], Row],
    ) -> Row:
        """Whoever is shown a part of a document gets the lease on it, unless a colleague has it."""

        def plan(landing: Landing) -> tuple[str, Row]:
            stored = ReviewedDocument(self._writer.store, landing, address.document_id, ["documents", *tables])
            shown = view(stored)
            landing.audit("view", reviewer.name, [address.document_id], detail)
            return stored.content, shown

        with self._lock:
            content, shown = self._writer.commit(plan)
            lease = self._leases.take(reviewer, content)
        return shown | {"held_by": lease and lease.reviewer}
