"""Gives each heading its depth in the whole document."""

from collections.abc import Iterable
from dataclasses import dataclass

from chartlake.records.structure import BlockKind
from tasks.structure.drafts import Draft
from tasks.structure.wording import NUMBERING_RANKS, heading_numbering

_PLAIN, _BRACKETED = "plain", "【】"
# Sizes measured on a scan wander by up to a tenth.
_CLEARLY_LARGER = 1.09


@dataclass(frozen=True, slots=True)
class _Style:
    marking: str
    size: float
    engine_level: int | None

    def compare(self, other: "_Style") -> int | None:
        """Negative if it ranks above the other, 0 if level with it, positive if below; None if they do not tell."""
        if self.marking in NUMBERING_RANKS and other.marking in NUMBERING_RANKS:
            return NUMBERING_RANKS[self.marking] - NUMBERING_RANKS[other.marking]
        margin = _CLEARLY_LARGER if self.marking == other.marking == _PLAIN else _CLEARLY_LARGER**2
        if self.size and other.size and max(self.size, other.size) > margin * min(self.size, other.size):
            return -1 if self.size > other.size else 1
        if self.engine_level and other.engine_level and self.engine_level != other.engine_level:
            return self.engine_level - other.engine_level
        return 0 if self.marking == other.marking else None


def assign_levels(drafts: Iterable[Draft]) -> None:
    """A style that is already open closes what lies under it. A new style opens under the last one that outranks it."""
    open_styles: list[_Style] = []
    for draft in drafts:
        if draft.kind == BlockKind.TITLE:
            open_styles = []
        if draft.kind != BlockKind.HEADING:
            draft.level = None
            continue
        style = _style_of(draft)
        ranks = [style.compare(other) for other in open_styles]
        depth = ranks.index(0) if 0 in ranks else _depth_of_new(ranks)
        open_styles[depth:] = [style]
        draft.level = depth + 1


def _style_of(draft: Draft) -> _Style:
    numbering = heading_numbering(draft.text)
    marking = numbering.style if numbering else _BRACKETED if draft.text.startswith("【") else _PLAIN
    return _Style(marking, draft.size, draft.level)


def _depth_of_new(ranks: list[int | None]) -> int:
    under = max((index + 1 for index, rank in enumerate(ranks) if rank is not None and rank > 0), default=0)
    return next((index for index in range(under, len(ranks)) if ranks[index] is not None), len(ranks))
