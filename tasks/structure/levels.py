"""Gives each heading its depth in the whole document."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from chartlake.records.structure import BlockKind
from chartlake.tasks.structure.drafts import DraftBlock
from chartlake.tasks.structure.wording import NUMBERING_RANKS, heading_numbering, is_section_name

_PLAIN, _BRACKETED = "plain", "【】"
# The size of one type, measured on a scan, wanders by about 5% either way.
_ANOTHER_SIZE, _WITH_BRACKETS = 1.1, 1.2
_DIGITS = 4


@dataclass(frozen=True, slots=True)
class _Style:
    """How a heading is marked and set, which decides its rank."""

    marking: str
    size: float
    engine_level: int | None
    starts_count: bool
    in_capitals: bool | None
    """Whether it is in capitals. None for a script without them."""
    is_label: bool

    def compare(self, other: "_Style") -> int | None:
        """Negative if it ranks above the other, 0 if level with it, positive if below; None if they do not tell."""
        if all(style.marking in NUMBERING_RANKS and style.marking != "•" for style in (self, other)):
            rank = NUMBERING_RANKS[self.marking] - NUMBERING_RANKS[other.marking]
            # A count that starts under another heading is part of it, whatever convention says.
            return abs(rank) if self.starts_count and self.size <= other.size else rank
        if self.marking == other.marking != _PLAIN:
            return 0
        if self.size and other.size and self.size != other.size:
            return -1 if self.size > other.size else 1
        if self.engine_level and other.engine_level and self.engine_level != other.engine_level:
            return self.engine_level - other.engine_level
        if self.marking == other.marking and {self.in_capitals, other.in_capitals} == {True, False}:
            # Capitals rank higher, but are also usual for the labels within a section: "LUNGS: clear".
            return None if (self if self.in_capitals else other).is_label else -1 if self.in_capitals else 1
        return 0 if self.marking == other.marking else None


def assign_levels(drafts: Sequence[DraftBlock]) -> None:
    """Sets the level of each heading. Levels start anew at each title of a bundle."""
    records: list[list[DraftBlock]] = [[]]
    right_after_another = {id(draft) for before, draft in pairwise(drafts) if before.kind == BlockKind.HEADING}
    for draft in drafts:
        if draft.kind == BlockKind.HEADING:
            records[-1].append(draft)
            continue
        draft.level = None
        if draft.kind == BlockKind.TITLE:
            records.append([])
    for headings in records:
        _nest(headings, right_after_another)


def _nest(headings: Sequence[DraftBlock], right_after_another: set[int]) -> None:
    """Sets the levels of one record's headings.

    A style that is already open closes what lies under it. A new style opens under the last one that outranks it.
    """
    sizes = _size_classes(round(heading.size, _DIGITS) for heading in headings)
    open_styles: list[_Style] = []
    for heading in headings:
        numbering = heading_numbering(heading.text)
        marking = numbering.style if numbering else _BRACKETED if heading.text[0] in "【[［〔" else _PLAIN
        style = _Style(
            marking=marking,
            size=sizes[round(heading.size, _DIGITS)],
            engine_level=heading.level,
            starts_count=bool(numbering and numbering.is_first),
            in_capitals=_is_in_capitals(heading.text, open_styles[-1].in_capitals if open_styles else None),
            is_label=heading.text.endswith(":"),
        )
        ranks = [style.compare(other) for other in open_styles]
        # Brackets make type measure larger on a scan, so a count that opens a section need not be the smaller.
        opens_section = style.starts_count and id(heading) in right_after_another
        if opens_section and style.size < _WITH_BRACKETS * open_styles[-1].size:
            ranks[-1] = ranks[-1] and 1
        depth = ranks.index(0) if 0 in ranks else _depth_of_new(ranks)
        open_styles[depth:] = [style]
        heading.level = depth + 1


def _is_in_capitals(text: str, previous: bool | None) -> bool | None:
    """Whether the heading is set in capitals.

    An abbreviation such as "HPI" is in capitals in any style, so it goes with the heading before it.
    """
    letters = [character for character in text if character.isalpha()]
    if not letters or not all(map(str.isascii, letters)):
        return None
    if sum(map(str.isupper, letters)) < 0.8 * len(letters):
        return False
    is_word = len(letters) > 5 or (len(letters) > 3 and is_section_name(text))
    return True if is_word else previous


def _depth_of_new(ranks: list[int | None]) -> int:
    under = max((index + 1 for index, rank in enumerate(ranks) if rank is not None and rank > 0), default=0)
    return next((index for index in range(under, len(ranks)) if ranks[index] is not None), len(ranks))


def _size_classes(measured: Iterable[float]) -> dict[float, float]:
    """Each measured size with the mean of its class. The nearest classes merge until all are clearly apart."""
    counts = Counter(measured)
    classes = [[size] for size in sorted(counts) if size]
    means = [sizes[0] for sizes in classes]
    while len(classes) > 1:
        index = min(range(len(means) - 1), key=lambda index: means[index + 1] / means[index])
        if means[index + 1] / means[index] >= _ANOTHER_SIZE:
            break
        merged = classes[index] + classes[index + 1]
        classes[index : index + 2] = [merged]
        means[index : index + 2] = [fmean(merged, [counts[size] for size in merged])]
    return {0.0: 0.0} | {size: mean for sizes, mean in zip(classes, means, strict=True) for size in sizes}
