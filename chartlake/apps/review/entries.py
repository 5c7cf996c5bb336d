"""Turns a reviewer's request into entries of the document's log, or refuses it."""

import secrets
from dataclasses import replace

from chartlake.apps.review.corrections import Corrector
from chartlake.apps.review.refusals import InvalidDecision, StaleDecision
from chartlake.apps.review.requests import Addition, DecisionRequest, JointAcceptance, MarkRequest, SealedRow
from chartlake.apps.review.reviewed_document import ReviewedDocument
from chartlake.apps.review.wording import DECIDED, Message
from chartlake.records.clinical import RowStatus
from chartlake.records.page import PageStatus
from chartlake.records.reasons import Reason
from chartlake.tables import Row
from chartlake.tasks.review.adding import is_same_row, rows_under
from chartlake.tasks.review.edits import replacements_made
from chartlake.tasks.review.finishing import doubts_of, lacks_a_row, open_count, values_digest
from chartlake.tasks.review.history import decisions_to_undo
from chartlake.tasks.review.log import Action, Decision, Finish, Log, PageCheck, Undo
from chartlake.tasks.review.restoring import empty_row, is_restored
from chartlake.tasks.review.sampling import is_spot_check
from chartlake.tasks.review.values import EDITABLE, main_column, name_column, other_values, values_of

_ON_MENTIONS = (Action.CONFIRM, Action.DISMISS)
_ON_VALUES = (Action.ACCEPT, Action.CORRECT, Action.REJECT)
_VERDICT = ("status", "confidence", "reasons", "reason_codes", "decision")
_SMALLEST_BOX = 0.002
"""As a share of the page's width and height."""


class Entries:
    """Collects the log entries of one request, and the warnings that the reviewer must confirm first."""

    def __init__(self, stored: ReviewedDocument, reviewer: str, corrector: Corrector, sample: float) -> None:
        self.stored = stored
        self.made: Log = []
        self.warnings: list[Message] = []
        self._reviewer, self._corrector, self._sample = reviewer, corrector, sample

    def decide(self, request: DecisionRequest) -> None:
        row = self.stored.row(request)
        decision, doubts = self._decision(request.table, row, request.action, request.values)
        self._ask_before_overruling(request.table, row)
        self.warnings += doubts
        self.made.append(decision)

    def accept_together(self, request: JointAcceptance) -> None:
        """A row that is decided, or that would need confirming, is left to be decided alone."""
        for address in {(each.table, each.row_id): each for each in request.rows}.values():
            row = self.stored.row(address)
            if row.get("status") != RowStatus.REVIEW or row["decision"]:
                continue
            try:
                decision, doubts = self._decision(address.table, row, Action.ACCEPT, {})
            except InvalidDecision:
                continue
            self.made += [] if doubts else [decision]

    def add(self, request: Addition) -> None:
        table, typed, (left, top, right, bottom) = request.table, dict(request.values), request.bbox
        if request.content_sha256 != self.stored.content:
            raise StaleDecision
        if min(right - left, bottom - top) < _SMALLEST_BOX:
            raise InvalidDecision(Message("Draw a box around the value on the page."))
        blank = empty_row(table)
        if table == "fields":
            blank["name"] = typed.pop("name", None)
            if blank["name"] not in self._corrector.field_names:
                raise InvalidDecision(Message("Choose which field it is."))
        elif not (typed.get(name_column(table)) or "").strip():
            raise InvalidDecision(Message("Type the name as it is printed."))
        patient = self.stored.patient(self.stored.page(request.page_number)["part"])
        changes, doubts = self._corrector.judge(table, blank, typed, patient)
        seen = values_of(table, blank | changes)
        decision = Decision(
            action=Action.ADD,
            table=table,
            row_id=secrets.token_hex(12),
            page_number=request.page_number,
            bbox=list(request.bbox),
            seen=seen,
            changes={column: value for column, value in changes.items() if column not in seen},
            is_spot_check=False,
            **self._circumstances(),
        )
        under = rows_under(decision, self.stored.rows)
        if any(is_same_row(decision, row) for row in under):
            raise InvalidDecision(Message("That row is there already. Select it to decide on it."))
        if any(row[name_column(table)] == seen[name_column(table)] for row in under):
            self.warnings.append(Message("A row of that name lies here already, and it stays."))
        self.warnings += doubts
        self.made.append(replace(decision, beside=[values_of(table, row) for row in under]))
        if request.mention:
            mention = self.stored.row(request.mention)
            self._ask_before_overruling(request.mention.table, mention)
            self.made.append(self._decision(request.mention.table, mention, Action.CONFIRM, {})[0])

    def undo(self, request: SealedRow) -> None:
        row = self.stored.row(request)
        decisions = decisions_to_undo(request.table, row, self.stored.log) if row["decision"] else []
        if not decisions:
            raise InvalidDecision(Message("There is no decision to undo."))
        self._ask_before_overruling(request.table, row)
        colleagues = sorted({each.reviewer for each in decisions} - {self._reviewer, row["reviewer"]})
        if colleagues:
            self.warnings.append(Message("It also undoes what {names} decided before.", names=", ".join(colleagues)))
        self.made.append(Undo(reviewer=self._reviewer, undone=[*decisions]))

    def mark(self, request: MarkRequest) -> None:
        if request.version != self.stored.document["version"]:
            raise StaleDecision
        if request.undo:
            self._unmark(request.page_number)
        elif request.page_number is None:
            self._finish()
        else:
            self._check_page(self.stored.page(request.page_number))

    def _check_page(self, page: Row) -> None:
        if page["status"] == PageStatus.FAILED:
            raise InvalidDecision(Message("This page could not be read. Mend the cause, then ingest the file again."))
        if not doubts_of(page):
            raise StaleDecision
        check = PageCheck(
            reviewer=self._reviewer,
            page_number=page["page_number"],
            engine_fingerprint=self.stored.document["engine_fingerprint"],
            reasons=page["reasons"],
            reason_codes=doubts_of(page),
        )
        self.made.append(check)

    def _finish(self) -> None:
        rows = self.stored.rows
        if not rows["pages"] or any(page["status"] == PageStatus.FAILED for page in rows["pages"]):
            raise InvalidDecision(Message("A document with a page that could not be read cannot be finished."))
        if count := open_count(rows):
            raise InvalidDecision(Message("Values, mentions or pages are still open: {count}.", count=count))
        if any(lacks_a_row(mention, rows) for mention in rows["mentions"]):
            self.warnings.append(Message("A confirmed mention has no row, so the document will give no labels."))
        self.made.append(Finish(reviewer=self._reviewer, values_digest=values_digest(rows)))

    def _unmark(self, page_number: int | None) -> None:
        log = self.stored.log
        marks: list[Decision | PageCheck | Finish]
        if page_number is None:
            name, marks = self.stored.document["finished_by"], [each for each in log if isinstance(each, Finish)]
        else:
            name = self.stored.page(page_number)["reviewer"]
            marks = [each for each in log if isinstance(each, PageCheck) and each.page_number == page_number]
        if not name or not marks:
            raise InvalidDecision(Message("There is no decision to undo."))
        if name != self._reviewer:
            self.warnings.append(Message("That overrules {name}, who marked it.", name=name))
        self.made.append(Undo(reviewer=self._reviewer, undone=marks))

    def _decision(self, table: str, row: Row, action: Action, typed: Row) -> tuple[Decision, list[Message]]:
        if action not in (_ON_MENTIONS if table == "mentions" else _ON_VALUES):
            raise InvalidDecision(
                Message("A mention is confirmed or dismissed. A value is accepted, corrected or rejected.")
            )
        if typed and action is not Action.CORRECT:
            raise InvalidDecision(Message("Only a correction carries values."))
        changes: Row = {}
        doubts: list[Message] = []
        if action in (Action.ACCEPT, Action.CORRECT):
            patient = self.stored.patient(row["part"])
            changes, doubts = self._corrector.judge(table, row, typed, patient)
            if changes.keys().isdisjoint(EDITABLE[table]):
                action, changes = Action.ACCEPT, {}
            if is_restored(row) or Reason.DECISION_UNDONE in (row["reason_codes"] or ()):
                changes |= self._corrector.parsed_forms(table, row | changes, patient)
        decision = Decision(
            action=action,
            table=table,
            row_id=row["row_id"],
            page_number=row["page_number"],
            bbox=row["bbox"],
            seen=values_of(table, row),
            changes=changes,
            others=other_values(table, row),
            verdict={column: row[column] for column in _VERDICT if column in row},
            is_spot_check=is_spot_check(row, self._sample),
            is_on_restored_row=is_restored(row),
            **self._circumstances(),
        )
        replacements = replacements_made(decision, row, self.stored.rows) if action is Action.CORRECT else []
        return replace(decision, replacements=replacements), doubts

    def _circumstances(self) -> Row:
        document = self.stored.document
        return {
            "reviewer": self._reviewer,
            "pipeline_version": document["pipeline_version"],
            "document_status": {column: document[column] for column in ("status", "error_code", "remedy")},
        }

    def _ask_before_overruling(self, table: str, row: Row) -> None:
        if row["decision"] and row["reviewer"] != self._reviewer:
            value = row["text"] if table == "mentions" else row[main_column(table)]
            warning = Message(
                "That overrules the decision of {name}: {decision}, {value}.",
                name=row["reviewer"],
                decision=Message(DECIDED[row["decision"]]),
                value=value or "–",
            )
            self.warnings.insert(0, warning)
