"""Finds the entries of a log that concern one row."""

from collections.abc import Iterator, Sequence

from chartlake.tables import Row
from chartlake.tasks.review.log import Decision, Entry, Undo
from chartlake.tasks.review.places import has_values, rows_at
from chartlake.tasks.review.values import name_column


def history_of(table: str, row: Row, log: Sequence[Entry]) -> list[Decision | Undo]:
    """Oldest first. Where boxes are coarse, only its name tells a row's decisions from its neighbours'."""
    name = name_column(table)
    names = {row[name]}
    found: list[Decision | Undo] = []
    for entry in reversed(log):
        decision = entry.undone[-1] if isinstance(entry, Undo) else entry
        if not isinstance(decision, Decision) or decision.table != table or not rows_at(decision, [row]):
            continue
        own = {decision.seen[name], decision.outcome[name]}
        if not names.isdisjoint(own) and isinstance(entry, Decision | Undo):
            names |= own
            found.append(entry)
    return found[::-1]


def decisions_to_undo(table: str, row: Row, log: Sequence[Entry]) -> list[Decision]:
    """Those that have been made since the row was last undecided, oldest first. `log` has no undone entries."""
    return list(_chain(row, [entry for entry in history_of(table, row, log) if isinstance(entry, Decision)]))[::-1]


def _chain(row: Row, decisions: Sequence[Decision]) -> Iterator[Decision]:
    values = row
    for decision in reversed(decisions):
        if has_values(values, decision.outcome):
            yield decision
            if decision.verdict and not decision.verdict["decision"]:
                return
            values = decision.seen
