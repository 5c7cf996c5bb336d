"""The records that stages hand to each other. Those that are table rows define the tables' columns."""

from types import MappingProxyType

Box = tuple[float, float, float, float]
"""`(x0, y0, x1, y1)` as fractions of the upright page, from its top left corner."""

NOT_A_COLUMN = MappingProxyType({"column": False})
"""Field metadata for what later stages need but the lake does not store."""
