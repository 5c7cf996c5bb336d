"""Runs a lake's stored suites with Great Expectations: python examples/rerun_suites.py LAKE [RUN_ID]"""

import sys
from collections.abc import Iterator

import great_expectations as gx

import chartlake


def rerun(lake: str, run_id: str | None = None) -> Iterator[tuple[str, str, int, int]]:
    """Yields the table, the expectation's name, and how many rows it checked and failed."""
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("lake").add_dataframe_asset("table")
    batches = asset.add_batch_definition_whole_dataframe("rows")
    for table, (suite, rows) in chartlake.stored_suites(lake, run_id).items():
        for each in batches.get_batch({"dataframe": rows}).validate(gx.ExpectationSuite(**suite)).results:
            # An expectation on a whole table gives no counts, and neither does one that could not run.
            checked = each.result.get("element_count", len(rows))
            failed = each.result.get("unexpected_count", 0 if each.success else checked)
            yield table, each.expectation_config.meta["name"], checked, failed


if __name__ == "__main__":
    for table, name, checked, failed in rerun(*sys.argv[1:3]):
        print(f"{table}.{name}: {failed} of {checked} rows fail")
