"""The released name of `chartlake.flows.backfill`."""

from chartlake.flows.backfill import backfill

__all__ = ["backfill"]
