"""What the gate expects of a table, described without Great Expectations, which takes seconds to import."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from chartlake.records.ledger import Severity
from chartlake.records.reasons import Reason

ROW_TEST = "expect_rows_to_pass_test"
PRESENT = object()
"""In `Rule.where`: any value but null."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    table: str
    name: str
    severity: Severity
    description: str
    """What is expected, for Data Docs."""
    reason: str = ""
    """What a failing row is told. The description, if empty."""
    code: Reason = Reason.FAILED_CHECK
    """What a failing row gets in `reason_codes`, unless the rule is a notice."""
    columns: tuple[str, ...] = ()
    """The columns that it reads."""
    where: Mapping[str, Any] = field(default_factory=dict)
    """It applies to the rows that have one of these values in each of these columns."""
    expectation: str = ROW_TEST
    """The Great Expectations type."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    test: Callable[[Any, Any], bool] | None = None
    """For `ROW_TEST`: whether a row passes, given its document's facts."""
    detail: Callable[[Any, Any], str | None] | None = None
    """A more exact reason for one failing row."""
    repeats_a_stage: bool = False
    """An earlier stage applies it too, so a row that this stage has doubted needs no second reason."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    rule: Rule
    success: bool
    rows_checked: int
    rows_failed: int
    failed_positions: tuple[int, ...] = ()
    """Indexes into the rule's table. Empty for a rule that judges the batch."""
    errored_positions: frozenset[int] = frozenset()
    """The failed rows on which the expectation could not run."""


def warning(table: str, name: str, description: str, reason: str, **details: Any) -> Rule:
    return Rule(table=table, name=name, severity=Severity.WARNING, description=description, reason=reason, **details)
