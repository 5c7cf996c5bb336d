"""Guards against an identifier that lies across two blocks, where neither half would be recognised."""

from collections.abc import Sequence
from dataclasses import replace

from chartlake.records.structure import Block, BlockKind
from chartlake.tasks.chunks.parts import Deidentify, spans_of
from chartlake.tasks.structure.wording import joint, opens_block

_REACH = 60


def fuse_at_identifiers(blocks: Sequence[Block], deidentify: Deidentify) -> list[tuple[Block, list[int]]]:
    """The blocks, each with the orders that it stands for. Two become one if together they lose more than apart."""
    fused: list[tuple[Block, list[int]]] = []
    for block in blocks:
        between = _telling_joint(fused[-1][0], block, deidentify) if fused else None
        if between is None:
            fused.append((block, [block.order]))
            continue
        first, orders = fused[-1]
        offset = len(first.text) + len(between)
        moved = [replace(span, start=span.start + offset, end=span.end + offset) for span in spans_of(block)]
        whole = replace(first, text=first.text + between + block.text, spans=[*spans_of(first), *moved])
        fused[-1] = whole, [*orders, block.order]
    return fused


def _telling_joint(first: Block, second: Block, deidentify: Deidentify) -> str | None:
    tail, head = first.text[-_REACH:], second.text[:_REACH]
    if BlockKind.TABLE in (first.kind, second.kind) or tail[-1] in "。！？!?" or opens_block(second.text):
        return None
    apart = deidentify(tail), deidentify(head)
    # A label above its value, or a paragraph that was wrongly taken to end here.
    joints = ["\n", joint(tail, head)[1]] if first.kind in (BlockKind.PARAGRAPH, BlockKind.LIST_ITEM) else ["\n"]
    return next((between for between in joints if deidentify(tail + between + head) != between.join(apart)), None)
