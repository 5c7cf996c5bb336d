"""Turns a site's expectations and severities into rules, finding their faults before any page is read."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import pyarrow as pa
from pydantic import ConfigDict, Field, JsonValue, ValidationError

from chartlake.records.ledger import Severity
from chartlake.tables import DOCUMENT_TABLES, schema_of
from chartlake.tasks.quality.batch_rules import BATCH_RULE_NAMES
from chartlake.tasks.quality.rule import Rule
from chartlake.tasks.quality.site_file import Fraction, Pattern, RulesError, RulesSection, explain, unknown

_OFF = "off"
_Scalar = str | bool | int | float
_BOUNDS = ("min_value", "max_value", "strict_min", "strict_max")
_TEXT, _NUMBER, _FLAG = "text", "number", "true or false"
# These types are checked here in full, and `site_trial` checks all others.
# Each has the kind of column that it needs, and its arguments beside the columns.
COMMON_TYPES: dict[str, tuple[str | None, tuple[str, ...]]] = {
    "expect_column_values_to_not_be_null": (None, ()),
    "expect_column_values_to_be_null": (None, ()),
    "expect_column_values_to_be_in_set": (None, ("value_set",)),
    "expect_column_values_to_not_be_in_set": (None, ("value_set",)),
    "expect_column_values_to_be_between": (_NUMBER, _BOUNDS),
    "expect_column_values_to_match_regex": (_TEXT, ("regex",)),
    "expect_column_values_to_not_match_regex": (_TEXT, ("regex",)),
    "expect_column_value_lengths_to_be_between": (_TEXT, _BOUNDS),
}
# These judge each row by itself, so that a row's status does not depend on the rest of its batch.
_ROW_TYPES = {
    *COMMON_TYPES,
    "expect_column_pair_values_a_to_be_greater_than_b",
    "expect_column_pair_values_to_be_equal",
    "expect_column_pair_values_to_be_in_set",
    "expect_column_value_lengths_to_equal",
    "expect_column_values_to_be_dateutil_parseable",
    "expect_column_values_to_be_json_parseable",
    "expect_column_values_to_match_json_schema",
    "expect_column_values_to_match_regex_list",
    "expect_column_values_to_match_strftime_format",
    "expect_column_values_to_not_match_regex_list",
    "expect_multicolumn_sum_to_equal",
    "expect_multicolumn_values_to_be_equal",
    "expect_select_column_values_to_be_unique_within_record",
}
# The gate decides which rows an expectation sees and what it returns.
_RESERVED = (
    *("row_condition", "condition_parser", "result_format", "catch_exceptions"),
    *("batch_id", "id", "meta", "rendered_content", "windows"),
)


class _SiteExpectation(RulesSection):
    """An entry of `expectations`. Keys that are not named here are further arguments of its type."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue]

    name: Annotated[str, Field(pattern=r"^\w+$")]
    table: str
    type: str
    column: str | None = None
    column_A: str | None = None
    column_B: str | None = None
    column_list: list[str] | None = None
    severity: Severity = Severity.WARNING
    reason: str | None = None
    where: dict[str, _Scalar | list[_Scalar]] = Field(default_factory=dict)
    mostly: Fraction | None = None
    value_set: list[_Scalar] | None = None
    regex: Pattern | None = None
    min_value: int | float | None = None
    max_value: int | float | None = None
    strict_min: bool | None = None
    strict_max: bool | None = None


def with_site_changes(
    rules: Iterable[Rule], severities: Mapping[str, str], entries: Sequence[Mapping[str, Any]]
) -> list[Rule]:
    built_in = list(rules)
    taken = {*BATCH_RULE_NAMES, *(rule.name for rule in built_in)}
    changed = _with_severities(built_in, severities)
    for number, entry in enumerate(entries, start=1):
        try:
            rule = _rule(_SiteExpectation.model_validate(entry))
            if rule.name in taken:
                raise RulesError(f"the name {rule.name!r} is taken")
        except ValidationError as error:
            raise RulesError(f"expectation {number}: {explain(error, _SiteExpectation.model_fields)}") from None
        except RulesError as error:
            raise RulesError(f"expectation {number}: {error}") from None
        taken.add(rule.name)
        changed.append(rule)
    return changed


def _with_severities(rules: list[Rule], severities: Mapping[str, str]) -> list[Rule]:
    adjustable = {rule.name for rule in rules if rule.severity is not Severity.CRITICAL}
    choices = (_OFF, Severity.NOTICE.value, Severity.WARNING.value, Severity.CRITICAL.value)
    for name, severity in severities.items():
        if name not in adjustable:
            raise RulesError(f"severities: {unknown('adjustable expectation', name, adjustable)}")
        if severity not in choices:
            raise RulesError(f"severities.{name}: {unknown('severity', severity, choices)}")
    return [
        dataclasses.replace(rule, severity=Severity(severities.get(rule.name, rule.severity)))
        for rule in rules
        if severities.get(rule.name) != _OFF
    ]


def _rule(entry: _SiteExpectation) -> Rule:
    if entry.table not in DOCUMENT_TABLES:
        raise RulesError(unknown("table", entry.table, DOCUMENT_TABLES))
    if entry.type not in _native_types():
        raise RulesError(unknown("type", entry.type, _native_types()))
    given = entry.model_dump(exclude={"name", "table", "type", "severity", "reason", "where"}, exclude_none=True)
    if entry.type in COMMON_TYPES:
        _check_common_type(entry, given)
    _check_arguments(entry, given)
    columns = tuple(filter(None, [entry.column, entry.column_A, entry.column_B, *(entry.column_list or ())]))
    if entry.type.startswith("expect_table_"):
        columns = tuple(schema_of(entry.table).names)
    else:
        for column in columns:
            _kind_of_column(entry.table, column)
    where = {column: tuple(value) if isinstance(value, list) else (value,) for column, value in entry.where.items()}
    value_sets = [(entry.column, tuple(entry.value_set))] if entry.column and entry.value_set else []
    for column, values in (*where.items(), *value_sets):
        kind = _kind_of_column(entry.table, column)
        if any(_kind_of_value(value) != kind for value in values):
            raise RulesError(f"the values given for {column!r} must be {kind}, as the column is")
    return Rule(
        table=entry.table,
        name=entry.name,
        severity=entry.severity,
        description=entry.reason or f"The site's expectation on {', '.join(columns)}.",
        reason=entry.reason or f"it fails the site's check {entry.name}",
        columns=columns,
        where=where,
        expectation=entry.type,
        arguments=given,
    )


@cache
def _native_types() -> list[str]:
    """Lists the library's modules, each of which is named after its type, without importing it."""
    library = find_spec("great_expectations")
    assert library and library.origin
    return [file.stem for file in Path(library.origin).parent.glob("expectations/core/expect_*.py")]


def _check_common_type(entry: _SiteExpectation, given: Mapping[str, Any]) -> None:
    needed_kind, allowed = COMMON_TYPES[entry.type]
    if entry.model_extra:
        raise RulesError(unknown("key", next(iter(entry.model_extra)), _SiteExpectation.model_fields))
    if entry.column is None:
        raise RulesError("column: Field required")
    if needed_kind not in (None, _kind_of_column(entry.table, entry.column)):
        raise RulesError(f"{entry.type} needs a {needed_kind} column, which {entry.column!r} is not")
    if stray := sorted(given.keys() - {"column", "mostly", *allowed}):
        raise RulesError(f"{entry.type} takes no {stray[0]}")
    if allowed and not given.keys() & set(allowed[:2]):
        raise RulesError(f"{entry.type} needs {' or '.join(allowed[:2])}")


def _check_arguments(entry: _SiteExpectation, given: Mapping[str, Any]) -> None:
    if reserved := next((key for key in _RESERVED if key in given), None):
        raise RulesError(f"the gate sets {reserved} itself; choose rows with where")
    if given.get("value_set") == []:
        raise RulesError("value_set is empty")
    if entry.min_value is not None and entry.max_value is not None and entry.min_value > entry.max_value:
        raise RulesError("min_value is above max_value")
    if entry.severity is not Severity.BATCH and entry.mostly is not None:
        raise RulesError('mostly judges a whole batch, so it needs severity = "batch"')
    is_within_document = entry.type == "expect_compound_columns_to_be_unique" and "document_id" in given.get(
        "column_list", ()
    )
    if entry.severity is not Severity.BATCH and entry.type not in _ROW_TYPES and not is_within_document:
        raise RulesError(f'{entry.type} judges rows together, so it needs severity = "batch"')


_KINDS: tuple[tuple[Callable[[Any], bool], str], ...] = (
    (pa.types.is_string, _TEXT),
    (pa.types.is_integer, _NUMBER),
    (pa.types.is_floating, _NUMBER),
    (pa.types.is_boolean, _FLAG),
)


def _kind_of_column(table: str, column: str) -> str:
    kinds = {field.name: kind for field in schema_of(table) for is_kind, kind in _KINDS if is_kind(field.type)}
    if column not in kinds:
        raise RulesError(unknown(f"text or number column of {table}", column, kinds))
    return kinds[column]


def _kind_of_value(value: _Scalar) -> str:
    return _TEXT if isinstance(value, str) else _FLAG if isinstance(value, bool) else _NUMBER
