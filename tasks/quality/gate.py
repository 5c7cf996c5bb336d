"""The quality gate: Great Expectations judges a batch, and its results decide the statuses."""

import dataclasses
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa

from chartlake.errors import SettingsError
from chartlake.records.ledger import Check, Severity
from chartlake.settings import Settings
from chartlake.tables import DOCUMENT_TABLES, LEDGER_TABLES, ROW_TYPES, Tables, schema_of
from chartlake.tasks.clinical import load_vocabulary
from chartlake.tasks.coding import Coder
from chartlake.tasks.quality.batch_rules import batch_rules
from chartlake.tasks.quality.code_rules import code_rules
from chartlake.tasks.quality.content_rules import content_rules
from chartlake.tasks.quality.facts import Facts, gather_facts
from chartlake.tasks.quality.frames import Selection, selections
from chartlake.tasks.quality.integrity_rules import NO_PATIENT_ID, SCHEMA, column_labels, integrity_rules
from chartlake.tasks.quality.ledger_rules import ledger_rules
from chartlake.tasks.quality.rule import Result, Rule
from chartlake.tasks.quality.site_file import RulesError, SiteRules, read_site_rules
from chartlake.tasks.quality.site_rules import with_site_changes
from chartlake.tasks.quality.site_trial import try_expectations
from chartlake.tasks.quality.statuses import breaches_batch, decide_chunks, decide_documents, mark_rows
from chartlake.tasks.quality.suites import suite_files

if TYPE_CHECKING:
    from chartlake.tasks.quality.engine import Validator


@dataclass(frozen=True, slots=True)
class Verdict:
    tables: dict[str, pa.Table]
    checks: list[Check]
    held: bool


class Gate:
    """The rules of a site, and the validator that runs them. It keeps nothing of the batches that it has judged."""

    def __init__(self, settings: Settings, coder: Coder) -> None:
        self._vocabulary = load_vocabulary(settings)
        path = settings.quality_rules
        try:
            site = read_site_rules(path, self._vocabulary.doc_types, settings.text_encoding) if path else SiteRules()
            built_in = [*integrity_rules(), *content_rules(site), *code_rules()]
            rules = with_site_changes(built_in, site.severities, site.expectations)
            try_expectations(rules[len(rules) - len(site.expectations) :])
        except RulesError as error:
            raise SettingsError(f"The quality rules in {path} are wrong: {error}. See docs/quality.md.") from None
        self._rules = [rule for rule in rules if settings.deidentify or rule.name != NO_PATIENT_ID]
        self._thresholds = site.thresholds
        self._coder = coder
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        """Imports Great Expectations, which can overlap with reading pages."""
        with self._lock:
            _ = self._engine

    def check(self, tables: Tables, earlier_checks: pa.Table, run_id: str) -> Verdict:
        with self._lock:
            lake = {name: _conformed(name, tables[name]) for name in DOCUMENT_TABLES}
            facts = gather_facts(lake, self._coder, self._vocabulary)
            results = [
                *self._check_schemas(tables, lake),
                *self._check_rows(lake, [rule for rule in self._rules if _judges_rows(rule)], facts),
            ]
            lake = mark_rows(lake, [result for result in results if result.rule.name != SCHEMA], facts)
            # After the marks, so that these count the statuses that will land.
            results += self._check_rows(lake, [rule for rule in self._rules if rule.severity is Severity.BATCH], facts)
            for rule, sample in batch_rules(lake, earlier_checks, run_id, self._thresholds):
                results += self._engine.validate(Selection([rule], sample))
            lake["documents"] = decide_documents(lake, results)
            lake["chunks"] = decide_chunks(lake, tables["chunks"]["places"].to_pylist())
        return Verdict(lake, [_as_check(result, run_id) for result in results], any(map(breaches_batch, results)))

    def check_document(self, tables: Tables) -> Tables:
        """For a document that stands alone and does not land, so without the rules on batches and schemas."""
        with self._lock:
            lake = {name: _conformed(name, tables[name]) for name in DOCUMENT_TABLES}
            facts = gather_facts(lake, self._coder, self._vocabulary)
            results = self._check_rows(lake, [rule for rule in self._rules if _judges_rows(rule)], facts)
        lake = mark_rows(lake, results, facts)
        places = tables["chunks"]["places"].to_pylist()
        return lake | {"documents": decide_documents(lake, results), "chunks": decide_chunks(lake, places)}

    def check_ledger(self, ledger: Tables, run_id: str) -> list[Check]:
        """Checks `runs`, `checks` and `changes`, once in a run."""
        with self._lock:
            unowned = {
                name: table
                if "document_id" in table.column_names
                else table.append_column("document_id", pa.repeat("", table.num_rows))
                for name, table in ledger.items()
            }
            results = self._check_rows(unowned, ledger_rules(ledger), {})
        return [_as_check(result, run_id) for result in results]

    def data_docs(self, checks: Sequence[Check]) -> dict[str, bytes]:
        """Data Docs on a run's checks, by file name."""
        from chartlake.tasks.quality.data_docs import render_data_docs

        empty = {name: schema_of(name).empty_table() for name in ROW_TYPES}
        on_batches = [rule for rule, _ in batch_rules(empty, empty["checks"], "", self._thresholds)]
        ledger = {name: empty[name] for name in LEDGER_TABLES}
        rules = {(rule.table, rule.name): rule for rule in (*self._rules, *on_batches, *ledger_rules(ledger))}
        results = [
            Result(
                rule=rules[check.table, check.expectation],
                success=check.success,
                rows_checked=check.rows_checked,
                rows_failed=check.rows_failed,
            )
            for check in checks
        ]
        with self._lock:
            return render_data_docs(results)

    def suites(self) -> dict[str, bytes]:
        """Returns the suites of the tables about documents as JSON, by file name."""
        return suite_files(self._rules)

    def with_derived_columns(self, tables: Tables) -> dict[str, pd.DataFrame]:
        """Returns what `suites` run on. A derived column is null in the rows that its rule does not apply to."""
        frames = {name: tables[name].to_pandas() for name in DOCUMENT_TABLES}
        facts = gather_facts(tables, self._coder, self._vocabulary)
        for rules, rows, _ in selections(tables, [rule for rule in self._rules if rule.derived], facts):
            for column in (column for rule in rules for column in rule.derived):
                frames[rules[0].table][column] = rows[column]
        return frames

    @cached_property
    def _engine(self) -> "Validator":
        from chartlake.tasks.quality.engine import Validator

        return Validator()

    def _check_schemas(self, given: Tables, lake: Tables) -> Iterator[Result]:
        for rule in self._rules:
            if rule.name == SCHEMA:
                columns = ["document_id", *column_labels(given[rule.table].schema)]
                frame = lake[rule.table].select(["document_id"]).to_pandas().reindex(columns=columns)
                yield from self._engine.validate(Selection([rule], frame))

    def _check_rows(self, lake: Tables, rules: Iterable[Rule], facts: Mapping[str, Facts]) -> list[Result]:
        results = []
        for selection in selections(lake, rules, facts):
            is_small = selection.frame["document_id"].nunique() < self._thresholds.min_batch_documents
            results += [_unjudged(result) if is_small else result for result in self._engine.validate(selection)]
        return results


def _judges_rows(rule: Rule) -> bool:
    return rule.name != SCHEMA and rule.severity is not Severity.BATCH


def _unjudged(result: Result) -> Result:
    """A rule for batches still counts the rows of a small one, but cannot fail it."""
    return dataclasses.replace(result, success=True) if result.rule.severity is Severity.BATCH else result


def _conformed(name: str, table: pa.Table) -> pa.Table:
    """The table in the lake's schema. What does not fit becomes null, and the schema rule reports it."""
    columns = []
    for field in schema_of(name):
        try:
            columns.append(table[field.name].cast(field.type))
        except (KeyError, pa.ArrowException):
            columns.append(pa.nulls(table.num_rows, field.type))
    return pa.table(columns, schema=schema_of(name))


def _as_check(result: Result, run_id: str) -> Check:
    return Check(
        run_id=run_id,
        table=result.rule.table,
        expectation=result.rule.name,
        severity=result.rule.severity,
        success=result.success,
        rows_checked=result.rows_checked,
        rows_failed=result.rows_failed,
    )
