"""The columns that follow from a row's printed ones: specimen, standard name, codes and amounts in standard units."""

from chartlake.tasks.clinical.standards.cues import standardise_results
from chartlake.tasks.clinical.standards.orders import standardise_order

__all__ = ["standardise_order", "standardise_results"]
