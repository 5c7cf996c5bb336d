"""Checked Parquet tables from scanned medical records."""

from typing import TYPE_CHECKING, Any

from chartlake.errors import ChartlakeError
from chartlake.telemetry import switch_telemetry_off

if TYPE_CHECKING:
    from chartlake.lake.reader import Lake, open_lake

__all__ = ["ChartlakeError", "Lake", "open_lake"]

switch_telemetry_off()


def __getattr__(name: str) -> Any:
    # On first use, so that workers and `--help` do not pay for Arrow.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from chartlake.lake import reader

    return getattr(reader, name)
