"""Cuts a document's blocks into passages for retrieval."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from chartlake.models.embeddings import check_model, load_embedder
from chartlake.records.structure import Block, BlockKind, Chunk, Structure
from chartlake.settings.chunks import ChunkSettings
from chartlake.tasks.chunks.parts import ChunkPart, Deidentify, parts_of
from chartlake.tasks.chunks.seams import fuse_at_identifiers

_HEADINGS = (BlockKind.TITLE, BlockKind.HEADING)


def check_embeddings(settings: ChunkSettings) -> None:
    """Raises SettingsError if embeddings are on and cannot be made. Imports no torch and loads no weights."""
    if settings.embeddings:
        check_model(settings.embedding_model)


def cut_chunks(document_id: str, structure: Structure, settings: ChunkSettings, deidentify: Deidentify) -> list[Chunk]:
    budget = settings.chunk_tokens
    chunks = []
    seen: Counter[str] = Counter()
    for headings, blocks in _sections(structure.blocks):
        path = [deidentify(heading.text).rstrip(":： ") for heading in headings]
        fused = fuse_at_identifiers(blocks, deidentify)
        orders = {block.order: own for block, own in fused}
        for parts in _pack([parts_of(block, budget, deidentify) for block, _ in fused], budget):
            if text := _join(parts):
                seen[text] += 1
                chunks.append(_chunk(f"{document_id}\n{seen[text]}", text, path, parts, orders))
    if settings.embeddings and chunks:
        passages = [settings.embedding_prefix + _with_context(chunk) for chunk in chunks]
        for chunk, vector in zip(chunks, load_embedder(settings.embedding_model).embed(passages), strict=True):
            chunk.embedding = vector
    return chunks


def _sections(blocks: Sequence[Block]) -> Iterator[tuple[list[Block], list[Block]]]:
    """Each section's headings and blocks. A heading with no text of its own opens its first subsection."""
    headings: list[Block] = []
    section: list[Block] = []
    for block in blocks:
        if block.running or not block.text.strip():
            continue
        if block.kind in _HEADINGS:
            above = [heading for heading in headings if (heading.level or 0) < (block.level or 0)]
            is_sibling = len(above) < len(headings) and headings[-1].kind != BlockKind.TITLE
            if section and (section[-1].kind not in _HEADINGS or is_sibling):
                yield headings, section
                section = []
            headings = [*above, block]
        section.append(block)
    if section:
        yield headings, section


def _pack(blocks: list[list[ChunkPart]], budget: int) -> Iterator[list[ChunkPart]]:
    chunk: list[ChunkPart] = []
    used = 0
    for parts in blocks:
        for index, part in enumerate(parts):
            if chunk and used + _room_needed(parts, index, chunk[-1], budget) > budget:
                yield chunk
                chunk = _repeated_header(part, budget)
                used = sum(held.tokens for held in chunk)
            chunk.append(part)
            used += part.tokens
    if chunk:
        yield chunk


def _repeated_header(row: ChunkPart, budget: int) -> list[ChunkPart]:
    """The header with which a new chunk opens. It has no places, so the chunk's pages are those of its own rows."""
    if row.header and row.header.tokens + row.tokens <= budget:
        return [ChunkPart(row.header.text, row.block, [])]
    return []


def _room_needed(parts: list[ChunkPart], index: int, previous: ChunkPart, budget: int) -> int:
    """The tokens that must be free for this part to join the current chunk.

    A block that fits a chunk starts a new one instead of being split, unless that would strand its heading.
    """
    if index:
        return parts[index].tokens
    whole = sum(part.tokens for part in parts)
    if whole <= budget and previous.block.kind not in (*_HEADINGS, BlockKind.CAPTION):
        return whole
    header_and_row = parts[:2] if parts[-1].header else parts[:1]
    return sum(part.tokens for part in header_and_row)


def _join(parts: list[ChunkPart]) -> str:
    blocks = ("".join(part.text for part in run) for _, run in groupby(parts, lambda part: part.block.order))
    return "\n".join(text.strip(" \n") for text in blocks if text.strip())


def _chunk(scope: str, text: str, path: list[str], parts: list[ChunkPart], orders: dict[int, list[int]]) -> Chunk:
    places = list(dict.fromkeys(place for part in parts for place in part.places))
    return Chunk(
        # Made only from what the row itself shows, so it gives away nothing that was removed.
        chunk_id=hashlib.sha256(f"{scope}\n{text}".encode(errors="surrogatepass")).hexdigest()[:32],
        text=text,
        heading_path=list(path),
        page_start=min(page for page, _ in places),
        page_end=max(page for page, _ in places),
        block_orders=sorted({order for part in parts for order in orders[part.block.order]}),
        places=[(page, box or (0.0, 0.0, 1.0, 1.0)) for page, box in places],
    )


def _with_context(chunk: Chunk) -> str:
    return "\n".join([*(heading for heading in chunk.heading_path if heading not in chunk.text), chunk.text])
