"""A site's thresholds, severities and expectations, from a TOML file."""

import difflib
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt, ValidationError, field_validator

from chartlake.records.clinical import DocType
from chartlake.text_files import read_user_toml

_STAY = ("patient_id", "admission_date", "discharge_date")
_REQUIRED_FIELDS: dict[str, tuple[str, ...]] = {
    doc_type: ("patient_id",) for doc_type in DocType if doc_type is not DocType.OTHER
} | {
    DocType.DISCHARGE_SUMMARY: _STAY,
    DocType.FRONT_SHEET: _STAY,
    DocType.ADMISSION_NOTE: _STAY[:2],
}


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression ({error})") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]
FieldName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
Fraction = Annotated[float, Field(ge=0, le=1)]


class RulesSection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Thresholds(RulesSection):
    min_batch_documents: PositiveInt = 20
    min_batch_values: PositiveInt = 30
    min_failing_documents: PositiveInt = 5
    max_failed_pages: Fraction = 0.3
    min_share_of_earlier: Fraction = 0.5
    patient_id_pattern: Pattern = r"(?=.*\d)[\w#*][\w #*./-]{0,39}"


class SiteRules(RulesSection):
    thresholds: Thresholds = Thresholds()
    required_fields: dict[str, tuple[FieldName, ...]] = _REQUIRED_FIELDS
    severities: dict[str, str] = {}
    expectations: list[dict[str, Any]] = []

    @field_validator("required_fields")
    @classmethod
    def _over_defaults(cls, given: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        return _REQUIRED_FIELDS | given


class RulesError(Exception):
    """A fault in the site's file. The gate adds the file's name."""


def read_site_rules(path: Path, doc_types: Collection[str], encoding: str | None = None) -> SiteRules:
    try:
        rules = SiteRules.model_validate(read_user_toml(path, encoding))
    except ValidationError as error:
        raise RulesError(explain(error, [*SiteRules.model_fields, *Thresholds.model_fields])) from None
    if name := next((name for name in rules.required_fields if name not in doc_types), None):
        raise RulesError(f"required_fields: {unknown('document type', name, doc_types)}")
    return rules


def explain(error: ValidationError, known_keys: Iterable[str]) -> str:
    # A misspelt key also makes the right one missing, and the misspelling is the better clue.
    first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    place = ".".join(str(step) for step in first["loc"] if step != "[key]")
    if first["type"] == "extra_forbidden":
        return unknown("key", str(first["loc"][-1]), known_keys)
    return f"{place}: {first['msg'].removeprefix('Value error, ')}"


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    names = sorted(map(str, set(known) - {name}))
    close = difflib.get_close_matches(name.lower(), names, n=1)
    return f"unknown {kind} {name!r} here; " + (f"the nearest is {close[0]!r}" if close else f"use {', '.join(names)}")
