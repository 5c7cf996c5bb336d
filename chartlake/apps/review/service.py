"""The operations behind the review page. Whatever is shown or decided enters the audit trail first."""

import threading
from dataclasses import dataclass, field
from functools import partial

from chartlake.apps.review.corrections import Corrector, InvalidDecision
from chartlake.apps.review.queue import AS_A_VALUE, Listing, Queue, QueueQuery
from chartlake.apps.review.scans import Scans
from chartlake.errors import ChartlakeError
from chartlake.records.clinical import Assertion, RowStatus
from chartlake.records.reasons import Reason
from chartlake.settings import Settings
from chartlake.storage.base import Store
from chartlake.tables import EXTRACTED_TABLES
from chartlake.tasks.landing.landing import WITHHELD_STATUSES, Landing
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.review.applying import Applier
from chartlake.tasks.review.log import Action, Decision, Log, Release, append, read_log
from chartlake.tasks.review.printed_text import blocks_at
from chartlake.tasks.review.restoring import is_restored
from chartlake.tasks.review.sampling import record_spot_check, sample_limit
from chartlake.tasks.review.values import EDITABLE, Row, name_column, other_values, seal_of, values_of

_ON_MENTIONS = (Action.CONFIRM, Action.DISMISS)


class StaleDecision(ChartlakeError):
    """The row has changed or gone since the reviewer loaded it."""

    def __init__(self) -> None:
        super().__init__("This value has changed, or someone else has decided it. Nothing was saved; look again.")


@dataclass(frozen=True, slots=True, kw_only=True)
class RowAddress:
    """Identifies one row of a clinical table or of `mentions`."""

    document_id: str
    table: str
    row_id: str


@dataclass(frozen=True, slots=True, kw_only=True)
class DecisionRequest(RowAddress):
    """A reviewer's decision on one row, as the page sends it."""

    seal: str
    """The seal that the row had when it was shown. If it differs now, the decision is stale."""
    action: Action
    values: dict[str, str | None] = field(default_factory=dict)
    confirmed: bool = False


class ReviewService:
    """Lists and shows values for review, and saves decisions. It is safe to share between threads."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._writer = LakeWriter(store)
        self._queue = Queue(store, settings.review_sample)
        self._corrector = Corrector(settings)
        self._applier = Applier(settings)
        self._scans = Scans(store, settings)

    def close(self) -> None:
        self._scans.close()

    def listing(self, reviewer: str, query: QueueQuery) -> Listing:
        with self._lock:
            self._writer.catch_up()
            self._queue.refresh(self._writer.catalog)
            found = self._queue.select(query)
            if found.items:
                self._writer.audit("view", reviewer, sorted({i["document_id"] for i in found.items}), "queue")
            return found

    def item(self, reviewer: str, address: RowAddress) -> Row:
        def plan(landing: Landing) -> Row:
            row = _row_at(landing, address)
            tables = landing.stored_rows([address.document_id], ["documents", "blocks"])
            landing.audit("view", reviewer, [address.document_id], f"{address.table} {address.row_id}")
            return self._describe(address.table, row, tables["documents"].to_pylist()[0], tables["blocks"].to_pylist())

        with self._lock:
            return self._writer.commit(plan)

    def page_image(self, reviewer: str, document_id: str, content_sha256: str, page_number: int) -> bytes:
        def plan(landing: Landing) -> list[Row]:
            if document_id not in landing.catalog.with_content(content_sha256):
                raise StaleDecision
            copies = landing.stored_rows(_copies(landing, document_id), ["documents"])["documents"].to_pylist()
            landing.audit("view", reviewer, [document_id], f"page {page_number}")
            return sorted(copies, key=lambda copy: copy["document_id"] != document_id)

        with self._lock:
            copies = self._writer.commit(plan)
        return self._scans.page(copies, page_number)

    def decide(self, reviewer: str, request: DecisionRequest) -> bool:
        """Saves a decision, and returns whether it released a withheld document."""
        with self._lock:
            return self._writer.commit(partial(self._land, reviewer=reviewer, request=request))

    def _land(self, landing: Landing, reviewer: str, request: DecisionRequest) -> bool:
        row = _row_at(landing, request)
        if seal_of(request.table, row) != request.seal:
            raise StaleDecision
        copies = _copies(landing, request.document_id)
        tables = landing.stored_rows(copies)
        document = _document(tables["documents"].to_pylist(), request.document_id)
        patient = {"language": document["language"]} | {
            each["name"]: each["value"]
            for each in tables["fields"].to_pylist()
            if (each["document_id"], each["part"], each["status"]) == (request.document_id, row["part"], "accepted")
        }
        content, decision = document["content_sha256"], self._decision(reviewer, request, row, patient)
        log = read_log(self._writer.store, content)
        decided = self._applier.apply(tables, {content: [decision, *(e for e in log if isinstance(e, Release))]})
        landing.upsert(decided)
        append(landing, content, decision)
        _tally_spot_check(landing, log, decision)
        status = _document(decided["documents"].to_pylist(), request.document_id)["status"]
        is_freed = document["status"] in WITHHELD_STATUSES and status not in WITHHELD_STATUSES
        detail = f"{decision.action} {request.table} {request.row_id}{', which freed the document' * is_freed}"
        landing.audit("decision", reviewer, copies, detail)
        return is_freed

    def _decision(self, reviewer: str, request: DecisionRequest, row: Row, patient: Row) -> Decision:
        action, changes = request.action, {}
        if (action in _ON_MENTIONS) != (request.table == "mentions"):
            raise InvalidDecision("A mention is confirmed or dismissed. A value is accepted, corrected or rejected.")
        if action is Action.CORRECT:
            changes = self._corrector.changes(request.table, row, request.values, patient, confirmed=request.confirmed)
            if changes.keys().isdisjoint(EDITABLE[request.table]):
                action, changes = Action.ACCEPT, {}
        elif request.values:
            raise InvalidDecision("Only a correction carries values.")
        if action is Action.ACCEPT:
            self._corrector.require_acceptable(request.table, row)
        if is_restored(row) and action is not Action.REJECT:
            changes |= self._corrector.parsed_forms(request.table, row | changes, patient)
        return Decision(
            action=action,
            reviewer=reviewer,
            table=request.table,
            row_id=row["row_id"],
            page_number=row["page_number"],
            bbox=row["bbox"],
            seen=values_of(request.table, row),
            changes=changes,
            others=other_values(request.table, row),
            is_spot_check=self._is_spot_check(row),
            is_on_restored_row=is_restored(row),
        )

    def _is_spot_check(self, row: Row) -> bool:
        is_untouched = row.get("status") == RowStatus.ACCEPTED and not row["decision"]
        return is_untouched and bool(row["row_id"] < sample_limit(self._settings.review_sample))

    def _describe(self, table: str, row: Row, document: Row, blocks: list[Row]) -> Row:
        codes = dict.fromkeys(filter(None, [row.get("code"), *row.get("candidates", ())]))
        shown = ("document_id", "row_id", "page_number", "bbox", "status", "confidence", "reasons", "decision")
        columns = AS_A_VALUE | row if table == "mentions" else row
        around = blocks_at(blocks, row["page_number"], row["bbox"])
        boxes = [box or (0, 0, 1, 1) for box in (row["bbox"], *(block["bbox"] for block in around))]
        return {
            **{column: columns[column] for column in (*shown, "reviewer")},
            "reason_codes": [_worded(code) for code in columns["reason_codes"] or ()],
            "kind": row.get("kind"),
            "table": table,
            "seal": seal_of(table, row),
            "name": row[name_column(table)],
            "values": {column: row[column] for column in EDITABLE.get(table, ())},
            "is_spot_check": self._is_spot_check(row),
            "candidates": [{"code": code, "title": self._corrector.title_of(code, row["edition"])} for code in codes],
            "context": "\n".join(block["text"] for block in around),
            "extent": [min(box[0] for box in boxes), max(box[2] for box in boxes)],
            "document": {column: document[column] for column in ("status", "remedy", "page_count", "content_sha256")}
            | {"file": document["source_uri"].rpartition("/")[2], "engine": document["engine_fingerprint"]},
        }


def _row_at(landing: Landing, address: RowAddress) -> Row:
    if address.table not in EXTRACTED_TABLES or address.document_id not in landing.catalog:
        raise StaleDecision
    rows = landing.stored_rows([address.document_id], [address.table])[address.table].to_pylist()
    row = next((row for row in rows if row["row_id"] == address.row_id), None)
    if row is None or (address.table == "mentions" and row["assertion"] != Assertion.UNEXPLAINED):
        raise StaleDecision
    return dict(row)


def _worded(code: str) -> Row:
    """A code that a later release wrote has no wording here."""
    reason = next((reason for reason in Reason if reason == code), None)
    return {"code": code, "english": reason.english if reason else "", "chinese": reason.chinese if reason else ""}


def _copies(landing: Landing, document_id: str) -> list[str]:
    entry = landing.catalog.entry(document_id)
    if entry is None or entry.content_sha256 is None:
        raise StaleDecision
    return landing.catalog.with_content(entry.content_sha256)


def _document(documents: list[Row], document_id: str) -> Row:
    return next(row for row in documents if row["document_id"] == document_id)


def _tally_spot_check(landing: Landing, log: Log, decision: Decision) -> None:
    """Records whether a spot-checked value was right, by comparing its latest decision with what was accepted."""
    own = [entry for entry in (*log, decision) if isinstance(entry, Decision) and entry.row_id == decision.row_id]
    if first := next((entry for entry in own if entry.is_spot_check), None):
        was_right = decision.action is not Action.REJECT and decision.outcome == first.seen
        record_spot_check(landing, decision.row_id, was_right, first.decided_at)
