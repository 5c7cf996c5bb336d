"""Metrics for operators. `chartlake.metrics` defines those that the stages count as they work."""
