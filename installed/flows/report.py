"""The released name of `chartlake.flows.report`."""

from chartlake.flows.report import report

__all__ = ["report"]
