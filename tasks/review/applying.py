"""Lays decisions over a document's rows: as each is made, and again whenever a run builds the rows anew."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from chartlake.lake.journal import rows_of, rows_without
from chartlake.records.clinical import RowStatus
from chartlake.records.reasons import Reason
from chartlake.settings import Settings
from chartlake.tables import Row, Rows, Tables
from chartlake.tasks.chunks.embedding import with_embeddings
from chartlake.tasks.clinical import Vocabulary, load_vocabulary
from chartlake.tasks.context.dates import with_dates
from chartlake.tasks.context.links import with_links
from chartlake.tasks.landing.versions import with_versions
from chartlake.tasks.review.adding import ADDED, add_row, is_added
from chartlake.tasks.review.derived_columns import derived_columns
from chartlake.tasks.review.finishing import check_page, mark_finished, uncheck_page
from chartlake.tasks.review.log import Action, Decision, Entry, Finish, Log, PageCheck, Release, Undo
from chartlake.tasks.review.mentions import apply_to_mention, settle_flags
from chartlake.tasks.review.passages import Passages
from chartlake.tasks.review.places import has_values, moved_rows, overlaps, rows_at
from chartlake.tasks.review.quarantine import Quarantine
from chartlake.tasks.review.restoring import is_restored, restore_for_review
from chartlake.tasks.review.undoing import take_back
from chartlake.tasks.review.values import DOUBTED_CONFIDENCE, EDITABLE, add_reason, main_column, name_column, send_back


class Applier:
    """Applies reviewers' decisions to rows."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._quarantine = Quarantine(settings)

    def apply(self, tables: Tables, logs: Mapping[str, Log]) -> Tables:
        """`logs` are by content hash. The documents that they concern get a new version."""
        documents = tables["documents"].select(["document_id", "content_sha256"]).to_pylist()
        concerned = {row["document_id"]: log for row in documents if (log := logs.get(row["content_sha256"]))}
        if not concerned:
            return tables
        changed: Rows = {name: [] for name in tables}
        for document_id, log in concerned.items():
            rows = {name: rows_of(table, [document_id]).to_pylist() for name, table in tables.items()}
            self._apply_log(rows, log, tables)
            for name, some in rows.items():
                changed[name] += some
        decided = with_versions(with_embeddings(with_dates(_as_tables(changed, tables)), self._settings))
        return {
            name: pa.concat_tables([rows_without(table, concerned), decided[name]]) for name, table in tables.items()
        }

    def _apply_log(self, rows: Rows, log: Log, tables: Tables) -> None:
        passages = Passages(rows, self._settings)
        decided = [place for entry in log for place in self._apply_entry(entry, rows, passages)]
        passages.finish([*decided, *settle_flags(rows)])
        fields = _as_tables({name: rows[name] for name in ("documents", "fields")}, tables)
        rows["fields"] = with_links(fields, self._settings)["fields"].to_pylist()
        for undo in (entry for entry in log if isinstance(entry, Undo)):
            if isinstance(undo.undone[0], Decision):
                self._quarantine.take_back(rows, undo.undone[0])
        self._quarantine.settle(rows, [entry for entry in log if isinstance(entry, Release)])
        mark_finished(rows, [entry for entry in log if isinstance(entry, Finish)])

    def _apply_entry(self, entry: Entry, rows: Rows, passages: Passages) -> list[Row]:
        """Returns the rows and pages whose status it set."""
        vocabulary = load_vocabulary(self._settings)
        match entry:
            case Decision(action=Action.ADD):
                added, *rivals = add_row(entry, rows, vocabulary)
                passages.add(entry, added)
                return [added, *rivals]
            case Decision():
                return _apply(entry, rows, passages, vocabulary)
            case PageCheck():
                return check_page(entry, rows)
            case Undo(undone=[*_, PageCheck() as check]):
                return uncheck_page(check, rows)
            case Undo(undone=[Decision(), *_]):
                decisions = [each for each in entry.undone if isinstance(each, Decision)]
                return take_back(decisions, rows, passages, vocabulary)
        return []


def _as_tables(rows: Rows, like: Tables) -> Tables:
    return {name: pa.Table.from_pylist(some, like[name].schema) for name, some in rows.items()}


def _apply(decision: Decision, rows: Rows, passages: Passages, vocabulary: Vocabulary) -> list[Row]:
    """Returns the rows whose status it set."""
    if decision.table == "mentions":
        return apply_to_mention(decision, rows)
    there = rows_at(decision, rows[decision.table])
    if row := _with_values(there, decision.seen):
        return [_carry_out(decision, row, passages, vocabulary)]
    # A later engine may read by itself what the reviewer typed.
    if row := _with_values(there, decision.outcome):
        _mark(row, decision, vocabulary)
        return [row]
    is_mention = any(overlaps(mention, decision) for mention in rows["mentions"])
    rivals = _rivals(decision, there, is_mention)
    if not rivals:
        return _apply_to_vacant_place(decision, rows, passages, vocabulary, is_mention)
    for row in rivals:
        send_back(row)
    return rivals


def _rivals(decision: Decision, there: Sequence[Row], is_mention: bool) -> list[Row]:
    """The rows that may be another reading of the decided one. Where boxes are coarse, its neighbours lie there too."""
    name = name_column(decision.table)
    namesakes = [row for row in there if row[name] in (decision.seen[name], decision.outcome[name])]
    if is_mention:
        return namesakes
    with_its_id = [row for row in there if row["row_id"] == decision.row_id]
    return with_its_id or [row for row in there if not row["decision"]] or namesakes


def _apply_to_vacant_place(
    decision: Decision, rows: Rows, passages: Passages, vocabulary: Vocabulary, is_mention: bool
) -> list[Row]:
    """The row has moved, become a mention or gone. An equal row elsewhere may be another line, so it is not decided."""
    moved = [] if is_mention else moved_rows(decision, rows[decision.table])
    if not moved and decision.action is not Action.REJECT:
        return [_carry_out(decision, restore_for_review(decision, rows), passages, vocabulary)]
    if decision.changes:
        # The text may still hold the misreading.
        passages.correct(decision, {"page_number": decision.page_number, "bbox": decision.bbox})
    column = main_column(decision.table)
    is_rejected = decision.action is Action.REJECT
    disputed = [row for row in moved if is_rejected or not has_values(row, _corrected(decision, column))]
    for row in disputed:
        send_back(row)
    return disputed


def _corrected(decision: Decision, main: str) -> Row:
    """The main value and whatever else the reviewer typed."""
    return {column: value for column, value in decision.outcome.items() if column == main or column in decision.changes}


def _with_values(rows: Sequence[Row], values: Row) -> Row | None:
    return next((row for row in rows if has_values(row, values)), None)


def _carry_out(decision: Decision, row: Row, passages: Passages, vocabulary: Vocabulary) -> Row:
    _mark(row, decision, vocabulary)
    if decision.changes:
        passages.correct(decision, row)
    return row


def _mark(row: Row, decision: Decision, vocabulary: Vocabulary) -> None:
    before = dict(row)
    row.update(decision.changes)
    if decision.action is not Action.REJECT:
        # Not kept with the decision, because they follow the vocabulary and the release.
        row.update(derived_columns(decision.table, row, before, vocabulary))
    if is_restored(row) and not decision.is_on_restored_row and decision.action is not Action.REJECT:
        if row["decision"]:
            row.update(status=RowStatus.REVIEW.value, confidence=DOUBTED_CONFIDENCE, decision=None, reviewer=None)
            row.update(reasons=[Reason.NO_LONGER_EXTRACTED.english], reason_codes=[Reason.NO_LONGER_EXTRACTED.value])
        return
    columns = ", ".join(column for column in EDITABLE[decision.table] if column in decision.changes)
    status, confidence, reason = {
        Action.ACCEPT: (RowStatus.ACCEPTED, 1.0, "accepted by a reviewer"),
        Action.CORRECT: (RowStatus.ACCEPTED, 1.0, f"corrected by a reviewer: {columns}"),
        Action.REJECT: (RowStatus.REJECTED, 0.0, Reason.REJECTED.english),
    }[decision.action]
    # A rejected row stays marked as restored, so that an earlier change of mind cannot accept it.
    codes = [Reason.REJECTED.value] if status is RowStatus.REJECTED else []
    stays_restored = bool(codes) and is_restored(row)
    reasons = [ADDED, reason] if is_added(row) else [reason]
    row.update(status=status.value, confidence=confidence, reasons=reasons, reason_codes=codes)
    row.update(decision=decision.action.value, reviewer=decision.reviewer)
    if stays_restored:
        add_reason(row, Reason.NO_LONGER_EXTRACTED)
