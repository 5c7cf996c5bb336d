"""Writes rules as Great Expectations suites, one for each table, in the library's JSON format."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from chartlake.records.ledger import Severity
from chartlake.tables import DOCUMENT_TABLES, schema_of
from chartlake.tasks.quality.integrity_rules import SCHEMA
from chartlake.tasks.quality.rule import PRESENT, Rule

_LIBRARY_SEVERITIES = {
    Severity.NOTICE: "info",
    Severity.WARNING: "warning",
    Severity.CRITICAL: "critical",
    Severity.BATCH: "critical",
}


def suite_files(rules: Sequence[Rule]) -> dict[str, bytes]:
    """Returns the suites by file name."""
    files = {}
    for table in DOCUMENT_TABLES:
        suite = {"name": table, "expectations": [_expectation(rule) for rule in rules if rule.table == table]}
        files[f"{table}.json"] = f"{json.dumps(suite, ensure_ascii=False, indent=1)}\n".encode()
    return files


def _expectation(rule: Rule) -> dict[str, Any]:
    arguments = dict(rule.arguments)
    if rule.name == SCHEMA:
        # The gate compares Arrow types too, which a data frame no longer has.
        arguments["column_set"] = schema_of(rule.table).names
    if rule.where:
        arguments["row_condition"] = _row_condition(rule.where)
    return {
        "type": rule.expectation,
        "kwargs": arguments,
        "description": rule.description,
        "severity": _LIBRARY_SEVERITIES[rule.severity],
        "meta": {"name": rule.name, "severity": rule.severity, "derived_columns": list(rule.derived)},
    }


def _row_condition(where: Mapping[str, Any]) -> dict[str, Any]:
    conditions = [{"column": {"name": column}, **_condition(values)} for column, values in where.items()]
    return conditions[0] if len(conditions) == 1 else {"type": "and", "conditions": conditions}


def _condition(values: Any) -> dict[str, Any]:
    if values is PRESENT:
        return {"type": "nullity", "is_null": False}
    # The library takes no list of true and false, but pandas finds them by 1 and 0.
    plain = [int(value) if isinstance(value, bool) else value for value in values]
    return {"type": "comparison", "operator": "IN", "parameter": plain}
