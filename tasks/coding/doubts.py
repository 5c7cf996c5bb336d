"""What coding holds against a code."""

from typing import NamedTuple

from chartlake.records.reasons import Reason


class Doubt(NamedTuple):
    """A reason for review: its stable code, and its wording for this case."""

    reason: Reason
    wording: str
