"""The one place that runs Great Expectations."""

import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.compatibility import pydantic
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.expectations.expectation import MulticolumnMapExpectation
from great_expectations.expectations.metrics.map_metric_provider import (
    MulticolumnMapMetricProvider,
    multicolumn_condition_partial,
)
from great_expectations.expectations.registry import get_expectation_impl

from chartlake.records.ledger import Severity
from chartlake.tasks.quality.rule import ROW_TEST, Result, Rule

_POSITION = "position"
# Every failing row's position, and no cell value.
_POSITIONS_ONLY = {
    "result_format": "COMPLETE",
    "unexpected_index_column_names": [_POSITION],
    "exclude_unexpected_values": True,
    "partial_unexpected_count": 0,
}
_COUNTS_ONLY = {"result_format": "BASIC", "partial_unexpected_count": 0}

# An expectation's arguments must be JSON, so it names its test and finds the function here.
_ROW_TESTS: ContextVar[Mapping[str, Callable[[Any], bool]]] = ContextVar("row_tests")


class RowsPassTest(MulticolumnMapMetricProvider):  # type: ignore[misc]
    condition_metric_name = "multicolumn_values.pass_test"
    condition_domain_keys = ("batch_id", "table", "column_list", "row_condition", "condition_parser", "ignore_row_if")
    condition_value_keys = ("test",)

    @multicolumn_condition_partial(engine=PandasExecutionEngine)  # type: ignore[untyped-decorator]
    def _pandas(cls, column_list: pd.DataFrame, test: str, **_: Any) -> "pd.Series[bool]":
        passes = _ROW_TESTS.get()[test]
        rows = column_list.astype(object).where(column_list.notna(), None).itertuples(index=False)
        return pd.Series([passes(row) for row in rows], index=column_list.index, dtype=bool)


class ExpectRowsToPassTest(MulticolumnMapExpectation):  # type: ignore[misc]
    """The custom expectation behind the ICD-10, plausibility, date and page rules."""

    test: str
    ignore_row_if: str = "never"
    map_metric = RowsPassTest.condition_metric_name
    success_keys = ("test", "mostly")
    _configuration: Any = pydantic.PrivateAttr(None)

    @property
    def configuration(self) -> Any:
        """Kept, because a validation asks for it over a hundred times, which was a third of the gate's time."""
        if self._configuration is None:
            self._configuration = super().configuration
        return self._configuration


class Validator:
    """Not for two threads at once: a shared batch definition then gives wrong counts, silently."""

    def __init__(self) -> None:
        config = DataContextConfig(
            store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            progress_bars=ProgressBarsConfig(globally=False),
            analytics_enabled=False,
        )
        with silence():
            context = gx.get_context(mode="ephemeral", project_config=config)
            asset = context.data_sources.add_pandas("lake").add_dataframe_asset("table")
            self._batches = asset.add_batch_definition_whole_dataframe("batch")

    def validate(self, frame: pd.DataFrame, rules: Sequence[Rule], facts: Mapping[str, Any]) -> list[Result]:
        """Runs rules of one table on the same rows. The frame's index is each row's position in the table."""
        if frame.empty:
            return [Result(rule=rule, success=True, rows_checked=0, rows_failed=0) for rule in rules]
        outcomes = self._run(frame, rules, facts)
        return [outcomes.get(rule.name) or self._after_error(frame, rule, facts) for rule in rules]

    def _after_error(self, frame: pd.DataFrame, rule: Rule, facts: Mapping[str, Any]) -> Result:
        """An error fails the rows of the documents that cause it, and spares their neighbours."""
        if rule.severity is Severity.BATCH:
            return Result(rule=rule, success=False, rows_checked=len(frame), rows_failed=len(frame))
        failed: list[int] = []
        errored: set[int] = set()
        for _, rows in frame.groupby("document_id", dropna=False):
            result = self._run(rows, [rule], facts).get(rule.name)
            failed.extend(result.failed_positions if result else rows.index)
            errored.update(() if result else rows.index)
        return Result(
            rule=rule,
            success=not failed,
            rows_checked=len(frame),
            rows_failed=len(failed),
            failed_positions=tuple(sorted(failed)),
            errored_positions=frozenset(errored),
        )

    def _run(self, frame: pd.DataFrame, rules: Sequence[Rule], facts: Mapping[str, Any]) -> dict[str, Result]:
        """The results by name, less those of the expectations that raised."""
        by_name = {rule.name: rule for rule in rules}
        counts_suffice = all(rule.severity is Severity.BATCH for rule in rules)
        token = _ROW_TESTS.set({rule.name: _bound(rule.test, facts) for rule in rules if rule.test})
        results = {}
        # The exception may quote a cell, so it goes nowhere: the missing result stands for it.
        with silence(), suppress(Exception):
            suite = gx.ExpectationSuite(name=rules[0].table, expectations=[expectation_of(rule) for rule in rules])
            batch = self._batches.get_batch({"dataframe": frame.assign(**{_POSITION: frame.index})})
            validation = batch.validate(suite, result_format=_COUNTS_ONLY if counts_suffice else _POSITIONS_ONLY)
            for outcome in validation.results:
                if outcome.exception_info.get("raised_exception") is False:
                    rule = by_name[outcome.expectation_config.meta["name"]]
                    results[rule.name] = _result(rule, frame, bool(outcome.success), outcome.result)
        _ROW_TESTS.reset(token)
        return results


def expectation_of(rule: Rule) -> Any:
    arguments = dict(rule.arguments)
    if rule.expectation == ROW_TEST:
        arguments |= {"test": rule.name, "column_list": ["document_id", *rule.columns]}
    return get_expectation_impl(rule.expectation)(**arguments, meta={"name": rule.name})


def _bound(test: Callable[[Any, Any], bool], facts: Mapping[str, Any]) -> Callable[[Any], bool]:
    return lambda row: bool(test(row, facts[row.document_id]))


def _result(rule: Rule, frame: pd.DataFrame, success: bool, details: Mapping[str, Any]) -> Result:
    if "unexpected_count" not in details:
        # The expectation judged the table as a whole.
        positions = [] if success else list(frame.index)
    else:
        positions = [p for entry in details.get("unexpected_index_list") or () for p in entry[_POSITION]]
    return Result(
        rule=rule,
        success=success,
        rows_checked=len(frame),
        rows_failed=int(details.get("unexpected_count", len(positions))),
        failed_positions=() if rule.severity is Severity.BATCH else tuple(positions),
    )


@contextmanager
def silence() -> Iterator[None]:
    """Keeps the library's log lines and warnings, which can quote cells, from every handler."""
    logger = logging.getLogger("great_expectations")
    logger.propagate = False
    logger.handlers = [logging.NullHandler()]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
