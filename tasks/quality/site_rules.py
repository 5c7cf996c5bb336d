"""Turns a site's expectations and severities into rules, finding their faults before any page is read."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any

import pyarrow as pa
from pydantic import Field, ValidationError

from chartlake.records.ledger import Severity
from chartlake.tables import DOCUMENT_TABLES, schema_of
from chartlake.tasks.quality.batch_rules import BATCH_RULE_NAMES
from chartlake.tasks.quality.rule import Rule
from chartlake.tasks.quality.site_file import Fraction, Pattern, RulesError, RulesSection, explain, unknown

_OFF = "off"
_Scalar = str | bool | int | float
_BOUNDS = ("min_value", "max_value", "strict_min", "strict_max")
_TEXT, _NUMBER, _FLAG = "text", "number", "true or false"
# Only types that judge each row by itself, so that a row's fate never depends on the rest of its batch.
# Each has the kind of column that it needs, and its arguments beside the columns.
_TYPES: dict[str, tuple[str | None, tuple[str, ...]]] = {
    "expect_column_values_to_not_be_null": (None, ()),
    "expect_column_values_to_be_null": (None, ()),
    "expect_column_values_to_be_in_set": (None, ("value_set",)),
    "expect_column_values_to_not_be_in_set": (None, ("value_set",)),
    "expect_column_values_to_be_between": (_NUMBER, _BOUNDS),
    "expect_column_values_to_match_regex": (_TEXT, ("regex",)),
    "expect_column_values_to_not_match_regex": (_TEXT, ("regex",)),
    "expect_column_value_lengths_to_be_between": (_TEXT, _BOUNDS[:2]),
}


class _SiteExpectation(RulesSection):
    name: Annotated[str, Field(pattern=r"^\w+$")]
    table: str
    type: str
    column: str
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
    if entry.type not in _TYPES:
        raise RulesError(unknown("type", entry.type, _TYPES))
    needed_kind, allowed = _TYPES[entry.type]
    if needed_kind not in (None, _kind_of_column(entry.table, entry.column)):
        raise RulesError(f"{entry.type} needs a {needed_kind} column, which {entry.column!r} is not")
    where = {column: tuple(value) if isinstance(value, list) else (value,) for column, value in entry.where.items()}
    for column, values in (*where.items(), (entry.column, tuple(entry.value_set or ()))):
        kind = _kind_of_column(entry.table, column)
        if any(_kind_of_value(value) != kind for value in values):
            raise RulesError(f"the values given for {column!r} must be {kind}, as the column is")
    return Rule(
        table=entry.table,
        name=entry.name,
        severity=entry.severity,
        description=entry.reason or f"The site's expectation on {entry.column}.",
        reason=entry.reason or f"it fails the site's check {entry.name}",
        columns=(entry.column,),
        where=where,
        expectation=entry.type,
        arguments={"column": entry.column, **_arguments(entry, allowed)},
    )


def _arguments(entry: _SiteExpectation, allowed: tuple[str, ...]) -> dict[str, Any]:
    given = entry.model_dump(include={"value_set", "regex", *_BOUNDS}, exclude_none=True)
    if stray := sorted(given.keys() - set(allowed)):
        raise RulesError(f"{entry.type} takes no {stray[0]}")
    if allowed and not given.keys() & set(allowed[:2]):
        raise RulesError(f"{entry.type} needs {' or '.join(allowed[:2])}")
    if given.get("value_set") == []:
        raise RulesError("value_set is empty")
    if entry.min_value is not None and entry.max_value is not None and entry.min_value > entry.max_value:
        raise RulesError("min_value is above max_value")
    if entry.severity is not Severity.BATCH and entry.mostly is not None:
        raise RulesError('mostly judges a whole batch, so it needs severity = "batch"')
    return given if entry.mostly is None else given | {"mostly": entry.mostly}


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
