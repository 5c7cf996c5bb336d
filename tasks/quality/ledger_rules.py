"""Rules on the tables that describe runs. No document is to blame for a breach, so it is only recorded."""

from collections.abc import Iterator
from typing import Any

import pyarrow.compute as pc

from chartlake.records.ledger import Severity
from chartlake.tables import Tables
from chartlake.tasks.quality.rule import Rule


def ledger_rules(ledger: Tables) -> Iterator[Rule]:
    for table, key in (("runs", "run_id"), ("changes", "sequence")):
        yield _notice(table, "unique_key", f"No {key} occurs twice.", "expect_column_values_to_be_unique", column=key)
    first = pc.min(ledger["changes"]["sequence"]).as_py() or 1
    yield _notice(
        "changes",
        "no_gaps",
        "No number is missing from the sequence.",
        "expect_column_values_to_be_between",
        column="sequence",
        max_value=first + ledger["changes"].num_rows - 1,
    )
    yield _notice(
        "checks",
        "counts_add_up",
        "No more rows failed than were checked.",
        "expect_column_pair_values_a_to_be_greater_than_b",
        column_A="rows_checked",
        column_B="rows_failed",
        or_equal=True,
    )


def _notice(table: str, name: str, description: str, expectation: str, **arguments: Any) -> Rule:
    return Rule(
        table=table,
        name=name,
        severity=Severity.NOTICE,
        description=description,
        columns=tuple(value for key, value in arguments.items() if key.startswith("column")),
        expectation=expectation,
        arguments=arguments,
    )
