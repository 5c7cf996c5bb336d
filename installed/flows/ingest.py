"""The released name of `chartlake.flows.ingest`."""

from chartlake.flows.ingest import ingest

__all__ = ["ingest"]
