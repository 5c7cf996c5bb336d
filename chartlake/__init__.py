"""Checked Parquet tables from scanned medical records."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from chartlake.errors import ChartlakeError
from chartlake.telemetry import switch_telemetry_off

if TYPE_CHECKING:
    from chartlake.apps.converter import Conversion, ConversionError, Converter, convert
    from chartlake.apps.suites import stored_suites
    from chartlake.lake.reader import Lake, open_lake
    from chartlake.runs.states import run_summary

__all__ = [
    "ChartlakeError",
    "Conversion",
    "ConversionError",
    "Converter",
    "Lake",
    "convert",
    "open_lake",
    "run_summary",
    "stored_suites",
]

_MODULES = {
    **dict.fromkeys(("Conversion", "ConversionError", "Converter", "convert"), "apps.converter"),
    **dict.fromkeys(("Lake", "open_lake"), "lake.reader"),
    "run_summary": "runs.states",
    "stored_suites": "apps.suites",
}

switch_telemetry_off()


def __getattr__(name: str) -> Any:
    # On first use, so that `import chartlake` loads neither Arrow nor Prefect.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
