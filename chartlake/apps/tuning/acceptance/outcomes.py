"""A document's key fields, and whether people found each right."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from chartlake.apps.evaluation.findings import key_field
from chartlake.apps.evaluation.labels import Values
from chartlake.apps.tuning.documents import TuningDocument
from chartlake.records.clinical import ClinicalContent, RowStatus
from chartlake.tables import Row
from chartlake.tasks.clinical.acceptance import Features
from chartlake.tasks.clinical.tuned_acceptance import doubts_of, is_tunable, key_rows
from chartlake.tasks.quality.measures import is_key_field_right, pair_up
from chartlake.tasks.review.log import Action, Decision
from chartlake.tasks.review.places import has_values, rows_at
from chartlake.tasks.review.values import main_column, name_column


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """One key field."""

    document: str
    features: Features
    has_doubt: bool
    is_tunable: bool
    is_accepted: bool
    was_accepted: bool
    """By the model in use."""
    is_right: bool | None
    """None if nobody has checked it."""
    is_sampled: bool
    """It was checked whatever it says. If not, someone may have picked it out because it is wrong."""


def has_outcomes(document: TuningDocument) -> bool:
    return bool(_typed_values(document)) or any(decision.table != "mentions" for decision in document.decisions)


def outcomes_of(document: TuningDocument, before: ClinicalContent, after: ClinicalContent) -> list[Outcome]:
    """`before` is its extraction with the model in use, and `after` that with the model to be judged."""
    accepted = {_identity(table, asdict(row)) for table, row in key_rows(before) if row.status is RowStatus.ACCEPTED}
    found = list(key_rows(after))
    rows = [(table, asdict(row)) for table, row in found]
    decided = dict(_decided(document.decisions, rows))
    values = _typed_values(document)
    labelled_right = _labelled_right(values, rows) if values else None
    outcomes = []
    for index, ((table, row), (_, columns)) in enumerate(zip(found, rows, strict=True)):
        was_accepted = _identity(table, columns) in accepted
        has_doubt, is_right, is_sampled = bool(doubts_of(row)), None, False
        if labelled_right is not None:
            is_right, is_sampled = index in labelled_right, True
        elif decision := decided.get(index):
            is_right = decision.action is not Action.REJECT and has_values(columns, decision.outcome)
            is_sampled = decision.is_spot_check or has_doubt or not was_accepted
        outcomes.append(
            Outcome(
                document=document.content_sha256,
                features=row.features,
                has_doubt=has_doubt,
                is_tunable=is_tunable(row),
                is_accepted=row.status is RowStatus.ACCEPTED,
                was_accepted=was_accepted,
                is_right=is_right,
                is_sampled=is_sampled,
            )
        )
    return outcomes


def _identity(table: str, row: Row) -> str:
    return repr((table, row["page_number"], row["bbox"], row[name_column(table)], row[main_column(table)]))


def _typed_values(document: TuningDocument) -> Values | None:
    """Exported labels take every accepted value as right, so they cannot show that one is wrong."""
    values = document.labelled and document.labelled.values
    return values if values and values.key_fields and not values.is_exported else None


def _labelled_right(values: Values, rows: Sequence[tuple[str, Row]]) -> set[int]:
    truths, keys = values.key_fields, [key_field(table, row) for table, row in rows]
    pairs = pair_up(truths, keys, lambda truth, key: key is not None and is_key_field_right(truth, key))
    # An id is labelled once, however many parts of a bundle print it.
    ids = [(index, key) for index, key in enumerate(keys) if key and key.kind == "patient_id"]
    return {*pairs, *(index for index, key in ids if any(is_key_field_right(truth, key) for truth in truths))}


def _decided(decisions: Sequence[Decision], rows: Sequence[tuple[str, Row]]) -> Iterator[tuple[int, Decision]]:
    """Each decision with the index of its row. Where boxes are coarse, several rows lie at a decision's place."""
    by_page: dict[tuple[str, int], list[Row]] = {}
    for index, (table, row) in enumerate(rows):
        by_page.setdefault((table, row["page_number"]), []).append(row | {"index": index})
    for decision in decisions:
        there = rows_at(decision, by_page.get((decision.table, decision.page_number), []))
        name = name_column(decision.table)
        same = [row for row in there if has_values(row, decision.seen)]
        namesakes = [row for row in there if row[name] == decision.seen[name]]
        if len(candidates := same or namesakes or there) == 1:
            yield candidates[0]["index"], decision
