"""Has Great Expectations try a site's expectations on made-up rows, in a process of its own.

So a wrong argument is found before a page is read, and the calling process need not import the library.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow as pa

from chartlake.cache import cached
from chartlake.records.ledger import Severity
from chartlake.tables import schema_of, with_all_columns
from chartlake.tasks.quality.rule import Rule
from chartlake.tasks.quality.site_file import RulesError
from chartlake.tasks.quality.site_rules import COMMON_TYPES

_SENT = ("table", "name", "expectation", "arguments")


def try_expectations(rules: Sequence[Rule]) -> None:
    """Raises `RulesError` for the first that the library refuses or cannot run. The answer is cached."""
    uncommon = [{key: getattr(rule, key) for key in _SENT} for rule in rules if rule.expectation not in COMMON_TYPES]
    if not uncommon:
        return
    request = json.dumps(uncommon).encode()

    def ask() -> str:
        child = subprocess.run([sys.executable, "-P", "-m", __name__], input=request, capture_output=True, check=False)
        if child.returncode:
            raise RulesError(f"the process that tries them ended with code {child.returncode}; run the command again")
        return str(json.loads(child.stdout))

    inputs = request, version("great-expectations").encode(), Path(__file__).read_bytes()
    if fault := cached("site-expectations", inputs, ask):
        raise RulesError(fault)


def first_fault(entries: Sequence[dict[str, Any]]) -> str:
    """Returns an empty text if all run. It imports the library."""
    from great_expectations.compatibility.pydantic import ValidationError

    from chartlake.tasks.quality.engine import Validator

    validator = Validator()
    for entry in entries:
        rule = Rule(**entry, severity=Severity.BATCH, description="")
        try:
            [outcome] = validator.outcomes(_made_up_rows(rule.table).to_pandas(), [rule], {"result_format": "BASIC"})
            errors = [outcome.exception_info, *outcome.exception_info.values()]
            fault = next((error["exception_message"] for error in errors if _is_raised(error)), None)
        except ValidationError as error:
            fault = "; ".join(f"{each['loc'][0]}: {each['msg']}".removeprefix("__root__: ") for each in error.errors())
        except Exception as error:
            fault = str(error)
        if fault is not None:
            return f"expectation {rule.name!r}: Great Expectations cannot run it on a data frame ({fault.strip()})"
    return ""


def _is_raised(error: Any) -> bool:
    return isinstance(error, dict) and bool(error.get("raised_exception"))


def _made_up_rows(table: str) -> pa.Table:
    numbers, schema = pa.array([1, 2, 3, 4]), schema_of(table)
    plain = [each for each in schema if not pa.types.is_nested(each.type) and not pa.types.is_temporal(each.type)]
    return with_all_columns(pa.table({each.name: numbers.cast(each.type) for each in plain}), schema)


if __name__ == "__main__":
    from chartlake.tasks.workers.gate_imports import lean_imports

    with lean_imports():
        print(json.dumps(first_fault(json.load(sys.stdin))))
