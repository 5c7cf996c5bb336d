"""What the gate expects of a table, described without Great Expectations, which takes seconds to import."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from chartlake.records.ledger import Severity
from chartlake.records.reasons import Reason

PRESENT = object()
"""In `Rule.where`: any value but null."""

Derivation = Callable[[Any, Any], Any]
"""Computes a row's value in a derived column, from the row and its document's facts."""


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
    """The stored columns that it reads."""
    where: Mapping[str, Any] = field(default_factory=dict)
    """It applies to the rows that have one of these values in each of these columns."""
    derived: Mapping[str, Derivation] = field(default_factory=dict)
    """The columns that are computed for it, by a name that no other column of the table has."""
    expectation: str
    """The Great Expectations type."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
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


def is_among(values: list[Any], **derived: Derivation) -> dict[str, Any]:
    """Returns the parts of a rule that expects one derived column to have one of `values`."""
    [column] = derived
    arguments = {"column": column, "value_set": values}
    return {"derived": derived, "expectation": "expect_column_values_to_be_in_set", "arguments": arguments}


def is_null(**derived: Derivation) -> dict[str, Any]:
    """Returns the parts of a rule that expects one derived column to be null."""
    [column] = derived
    return {"derived": derived, "expectation": "expect_column_values_to_be_null", "arguments": {"column": column}}


def all_true(**derived: Derivation) -> dict[str, Any]:
    """Returns the parts of a rule that expects several derived true/false columns to be true."""
    arguments = {"column_list": list(derived), "sum_total": len(derived)}
    return {"derived": derived, "expectation": "expect_multicolumn_sum_to_equal", "arguments": arguments}
