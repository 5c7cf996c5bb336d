"""The one place that runs Great Expectations."""

import logging
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.registry import get_expectation_impl

from chartlake.records.ledger import Severity
from chartlake.tasks.quality import icd10_expectations  # noqa: F401
from chartlake.tasks.quality.frames import Selection
from chartlake.tasks.quality.rule import Result, Rule

_POSITION = "position"
# Every failing row's position, and no cell value.
_POSITIONS_ONLY = {
    "result_format": "COMPLETE",
    "unexpected_index_column_names": [_POSITION],
    "exclude_unexpected_values": True,
    "partial_unexpected_count": 0,
}
_COUNTS_ONLY = {"result_format": "BASIC", "partial_unexpected_count": 0}
_SUCCESS_ONLY = {"result_format": "BOOLEAN_ONLY"}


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

    def validate(self, selection: Selection) -> list[Result]:
        rules, frame, underived = selection
        if frame.empty:
            return [Result(rule=rule, success=True, rows_checked=0, rows_failed=0) for rule in rules]
        results = self._run(frame, [rule for rule in rules if rule.name not in underived])
        return [
            results.get(rule.name) or self._after_error(frame, rule, underived.get(rule.name, ())) for rule in rules
        ]

    def outcomes(self, frame: pd.DataFrame, rules: Sequence[Rule], result_format: Mapping[str, Any]) -> list[Any]:
        """Returns the library's own results. They and its exceptions can quote cells."""
        with silence():
            suite = gx.ExpectationSuite(name=rules[0].table, expectations=[_expectation(rule) for rule in rules])
            batch = self._batches.get_batch({"dataframe": frame})
            return list(batch.validate(suite, result_format=result_format).results)

    def _after_error(self, frame: pd.DataFrame, rule: Rule, underived: Collection[str]) -> Result:
        """An error fails the rows of the documents that cause it, and spares their neighbours."""
        if rule.severity is Severity.BATCH:
            return Result(rule=rule, success=False, rows_checked=len(frame), rows_failed=len(frame))
        failed: list[int] = []
        errored: set[int] = set()
        for document_id, rows in frame.groupby("document_id", dropna=False):
            result = None if document_id in underived else self._run(rows, [rule]).get(rule.name)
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

    def _run(self, frame: pd.DataFrame, rules: Sequence[Rule]) -> dict[str, Result]:
        """Returns the results by name, less those of the expectations that raised."""
        if all(rule.severity is Severity.BATCH for rule in rules):
            return self._results(frame, rules, _COUNTS_ONLY)
        # Most expectations pass, and asking only whether they do costs less than asking for the failing rows.
        results = self._results(frame, rules, _SUCCESS_ONLY)
        failing = [result.rule for result in results.values() if not result.success]
        passing = {name: result for name, result in results.items() if result.success}
        return passing | (
            self._results(frame.assign(**{_POSITION: frame.index}), failing, _POSITIONS_ONLY) if failing else {}
        )

    def _results(
        self, frame: pd.DataFrame, rules: Sequence[Rule], result_format: Mapping[str, Any]
    ) -> dict[str, Result]:
        by_name = {rule.name: rule for rule in rules}
        results = {}
        # The exception may quote a cell, so it goes nowhere: the missing result stands for it.
        with suppress(Exception):
            for outcome in self.outcomes(frame, rules, result_format) if rules else ():
                if outcome.exception_info.get("raised_exception") is False:
                    rule = by_name[outcome.expectation_config.meta["name"]]
                    results[rule.name] = _result(rule, frame, bool(outcome.success), outcome.result)
        return results


def _expectation(rule: Rule) -> Any:
    return get_expectation_impl(rule.expectation)(**rule.arguments, meta={"name": rule.name})


def _result(rule: Rule, frame: pd.DataFrame, success: bool, details: Mapping[str, Any]) -> Result:
    if "unexpected_count" not in details:
        # The expectation judged the table as a whole, or was asked only whether it is met.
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
