"""The cells of an antibiotic's row, which are told by what they hold: laboratories order and head them in many ways."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from chartlake.tasks.clinical.labs.cells import ANTIBIOTIC, IS_VERDICT, MIC, MIC_WITH_VERDICT
from chartlake.tasks.clinical.labs.columns import AssignedCell

_IS_MIC = re.compile(MIC)


def with_verdicts(pieces: Sequence[AssignedCell]) -> Sequence[AssignedCell]:
    """The pieces with the roles `verdict` and `value` settled, if they are an antibiotic's and hold a verdict."""
    if not any(piece.role == "name" and ANTIBIOTIC.search(piece.text.text) for piece in pieces):
        return pieces
    parts = [part for piece in pieces for part in _parted(piece)]
    verdicts = [part for part in parts if IS_VERDICT.fullmatch(part.text.text) and part.role not in ("code", "other")]
    if len(verdicts) != 1 or any(part.role in ("dated", "previous") for part in parts):
        return pieces
    numbers = [part for part in parts if _IS_MIC.fullmatch(part.text.text)]
    # Under a heading of its own, a bound is a breakpoint.
    loose = [part for part in numbers if part.role == "reference" and not part.column.heading]
    mic = loose[0] if len(loose) == 1 and all(part.role != "value" for part in numbers) else None
    return [
        part.as_role("verdict") if part is verdicts[0] else part.as_role("value") if part is mic else part
        for part in parts
    ]


def _parted(piece: AssignedCell) -> Iterator[AssignedCell]:
    match = MIC_WITH_VERDICT.fullmatch(piece.text.text) if piece.role in ("value", "verdict") else None
    if not match:
        yield piece
        return
    for name, text in match.groupdict().items():
        if text:
            role = "value" if name.startswith("mic") else "verdict"
            yield replace(piece, cell=piece.cell.part(piece.text.group(match, name))).as_role(role)
