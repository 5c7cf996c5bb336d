"""Cuts a document's blocks into passages for retrieval."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from itertools import groupby

from chartlake.records.structure import Chunk, Structure
from chartlake.settings.chunks import ChunkSettings
from chartlake.tasks.chunks.joining import join_small
from chartlake.tasks.chunks.packing import Passage, passages_of
from chartlake.tasks.chunks.parts import Deidentify
from chartlake.tasks.chunks.sections import sections_of


def cut_chunks(
    document_id: str,
    structure: Structure,
    settings: ChunkSettings,
    deidentify: Deidentify,
    bundle_parts: Mapping[int, int] | None = None,
) -> list[Chunk]:
    """`bundle_parts` gives each page's part of the bundle. No chunk holds text of two parts."""
    bundle_parts = bundle_parts or {}
    passages = (
        passage
        for section in sections_of(structure.blocks, bundle_parts)
        for passage in passages_of(section, settings.chunk_tokens, deidentify, bundle_parts)
    )
    chunks = []
    seen: Counter[str] = Counter()
    for passage in join_small(passages, settings, bundle_parts):
        if text := _text_of(passage):
            seen[text] += 1
            chunks.append(_chunk(chunk_id(document_id, seen[text], text), text, passage))
    return chunks


def chunk_id(document_id: str, rank: int, text: str) -> str:
    """`rank` counts the document's chunks with this text, from 1. The id gives away nothing that was removed."""
    return hashlib.sha256(f"{document_id}\n{rank}\n{text}".encode(errors="surrogatepass")).hexdigest()[:32]


def _text_of(passage: Passage) -> str:
    runs = groupby(passage.parts, lambda part: part.block.order)
    blocks = ("".join(part.text for part in run) for _, run in runs)
    return "\n".join(text.strip(" \n") for text in blocks if text.strip())


def _chunk(identity: str, text: str, passage: Passage) -> Chunk:
    places = list(dict.fromkeys(place for part in passage.parts for place in part.places))
    return Chunk(
        chunk_id=identity,
        text=text,
        heading_path=[heading.text for heading in passage.headings],
        page_start=min(page for page, _ in places),
        page_end=max(page for page, _ in places),
        block_orders=sorted(passage.block_orders),
        places=[(page, box or (0.0, 0.0, 1.0, 1.0)) for page, box in places],
    )
