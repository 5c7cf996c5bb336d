"""Groups a document's blocks by the headings above them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from chartlake.records.structure import Block, BlockKind
from chartlake.tasks.chunks.tokens import count_tokens

_HEADINGS = (BlockKind.TITLE, BlockKind.HEADING)
_LONGEST_STAMP = 24
"""In tokens. A figure with more words is worth retrieving by itself."""


@dataclass(slots=True)
class Section:
    """A run of blocks with some body text, and the headings that it stands under, outermost first."""

    headings: list[Block]
    blocks: list[Block]


def sections_of(blocks: Sequence[Block], bundle_parts: Mapping[int, int]) -> Iterator[Section]:
    """A heading without text of its own opens the next section, or ends the last one of its part of the bundle."""
    printed = (block for block in blocks if not block.running and block.text.strip())
    for _, own in groupby(printed, lambda block: bundle_parts.get(block.page_number)):
        yield from _sections_of_part(own)


def is_body(block: Block) -> bool:
    """Whether a block can make a chunk by itself, as a heading, a stamp or a stray sign cannot."""
    is_stamp = block.kind == BlockKind.FIGURE and count_tokens(block.text) <= _LONGEST_STAMP
    return block.kind not in _HEADINGS and not is_stamp and any(map(str.isalnum, block.text))


def _sections_of_part(blocks: Iterable[Block]) -> list[Section]:
    sections: list[Section] = []
    headings: list[Block] = []
    waiting: list[Block] = []
    for block in blocks:
        if block.kind in _HEADINGS:
            headings = [*(above for above in headings if (above.level or 0) < (block.level or 0)), block]
            waiting.append(block)
        elif sections and not waiting:
            sections[-1].blocks.append(block)
        elif is_body(block):
            sections.append(Section(headings, [*waiting, block]))
            waiting = []
        else:
            waiting.append(block)
    if sections:
        sections[-1].blocks += waiting
    elif sum(count_tokens(block.text) for block in waiting) > _LONGEST_STAMP and len(waiting) > 1:
        # A list of headings, such as a blank form or a table of contents.
        sections.append(Section([], waiting))
    return sections
