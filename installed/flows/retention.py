"""The released name of `chartlake.flows.retention`."""

from chartlake.flows.retention import retention

__all__ = ["retention"]
