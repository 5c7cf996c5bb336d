"""Joins small neighbouring passages, which say too little to be found or to answer a question."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile

from chartlake.settings.chunks import ChunkSettings
from chartlake.tasks.chunks.packing import Heading, Passage


def join_small(
    passages: Iterable[Passage], settings: ChunkSettings, bundle_parts: Mapping[int, int]
) -> Iterator[Passage]:
    held: Passage | None = None
    for passage in passages:
        if held and (joined := _joined(held, passage, settings, bundle_parts)):
            held = joined
            continue
        if held:
            yield held
        held = passage
    if held:
        yield held


def _joined(
    first: Passage, second: Passage, settings: ChunkSettings, bundle_parts: Mapping[int, int]
) -> Passage | None:
    is_small = min(first.tokens, second.tokens) < settings.small_section_tokens
    is_one_part = len({bundle_parts.get(page) for page in (*first.pages, *second.pages)}) == 1
    # The parts of a split table would repeat their header.
    if not is_small or not is_one_part or not first.block_orders.isdisjoint(second.block_orders):
        return None
    headings = _shared_headings(first, second)
    if headings is None or first.tokens + second.tokens > settings.chunk_tokens:
        return None
    return Passage(headings, first.parts + second.parts, first.block_orders | second.block_orders)


def _shared_headings(first: Passage, second: Passage) -> list[Heading] | None:
    """The headings above both. None where a title on a new page parts them."""
    title = [heading for heading in second.headings[:1] if heading.is_title]
    if title and title != first.headings[:1]:
        # What stands above a title on its own page is its letterhead.
        return title if first.pages[0] == second.pages[0] else None
    return list(takewhile(second.headings.__contains__, first.headings))
