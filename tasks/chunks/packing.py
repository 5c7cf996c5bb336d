"""Packs one section's sentences and table rows into passages within the token budget."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from chartlake.records.structure import BlockKind
from chartlake.tasks.chunks.parts import ChunkPart, Deidentify, parts_of
from chartlake.tasks.chunks.seams import fuse_at_identifiers
from chartlake.tasks.chunks.sections import Section, is_body
from chartlake.tasks.chunks.tokens import count_tokens

_NEVER_ALONE = (BlockKind.TITLE, BlockKind.HEADING, BlockKind.CAPTION, BlockKind.FIGURE)


class Heading(NamedTuple):
    """A de-identified heading. Its block's order tells it from others with the same words."""

    text: str
    order: int
    is_title: bool


@dataclass(slots=True)
class Passage:
    """What becomes one chunk."""

    headings: list[Heading]
    parts: list[ChunkPart]
    block_orders: set[int]

    @property
    def tokens(self) -> int:
        return sum(part.tokens for part in self.parts)

    @property
    def pages(self) -> list[int]:
        return sorted({page for part in self.parts for page, _ in part.places})


def passages_of(
    section: Section, budget: int, deidentify: Deidentify, bundle_parts: Mapping[int, int]
) -> Iterator[Passage]:
    headings = [
        Heading(deidentify(block.text).rstrip(":： "), block.order, block.kind == BlockKind.TITLE)
        for block in section.headings
    ]
    fused = fuse_at_identifiers(section.blocks, deidentify)
    orders = {block.order: own for block, own in fused}
    blocks = [block for block, _ in fused]
    body_orders = {block.order for block in section.blocks if is_body(block)}
    body = [index for index, block in enumerate(blocks) if not body_orders.isdisjoint(orders[block.order])]
    # The headings and stamps around the body have room kept for them, so that they are never left alone.
    start, end = (body[0], body[-1] + 1) if body else (0, len(blocks))
    kept = sum(count_tokens(deidentify(block.text)) for block in (*blocks[:start], *blocks[end:]))
    if kept > 2 * budget // 3:
        start, end, kept = 0, len(blocks), 0
    cut = [parts_of(block, budget - kept, deidentify) for block in blocks[start:end]]
    packed = list(_pack(cut, budget - kept, bundle_parts))
    packed[0][:0] = [part for block in blocks[:start] for part in parts_of(block, budget, deidentify)]
    packed[-1] += [part for block in blocks[end:] for part in parts_of(block, budget, deidentify)]
    for parts in packed:
        yield Passage(headings, parts, {order for part in parts for order in orders[part.block.order]})


def _pack(blocks: list[list[ChunkPart]], budget: int, bundle_parts: Mapping[int, int]) -> Iterator[list[ChunkPart]]:
    def bundle_part(part: ChunkPart) -> int | None:
        return bundle_parts.get(part.places[0][0])

    chunk: list[ChunkPart] = []
    used = 0
    for parts in blocks:
        for index, part in enumerate(parts):
            if chunk and (
                used + _room_needed(parts, index, chunk[-1], budget) > budget
                # A table can run on into the next part of a bundle.
                or bundle_part(part) != bundle_part(chunk[-1])
            ):
                yield chunk
                chunk = _repeated_header(part, budget)
                used = sum(held.tokens for held in chunk)
            chunk.append(part)
            used += part.tokens
    yield chunk


def _repeated_header(row: ChunkPart, budget: int) -> list[ChunkPart]:
    """The header with which a new chunk opens. It has no places, so the chunk's pages are those of its own rows."""
    if row.header and row.header.tokens + row.tokens <= budget:
        return [ChunkPart(row.header.text, row.block, [])]
    return []


def _room_needed(parts: list[ChunkPart], index: int, previous: ChunkPart, budget: int) -> int:
    """The tokens that must be free for this part to join the current chunk.

    A block that fits a chunk starts a new one instead of being split, unless that would strand the block before it.
    """
    if index:
        return parts[index].tokens
    whole = sum(part.tokens for part in parts)
    if whole <= budget and previous.block.kind not in _NEVER_ALONE:
        return whole
    header_and_row = parts[:2] if parts[-1].header else parts[:1]
    return sum(part.tokens for part in header_and_row)
