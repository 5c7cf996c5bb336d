"""Keeps each chunk's `embedding_text` and `embedding` in step with its text and its document."""

from collections import defaultdict

from chartlake.models.embeddings import check_model, load_embedder
from chartlake.records.clinical import RowStatus
from chartlake.settings.chunks import ChunkSettings
from chartlake.tables import Tables, columns_of, with_column
from chartlake.tasks.chunks.opening import opening_line

_MOST_DIAGNOSES = 3


def check_embeddings(settings: ChunkSettings) -> None:
    """Raises SettingsError if embeddings are on and cannot be made. Imports no torch and loads no weights."""
    if settings.embeddings:
        check_model(settings.embedding_model)


def with_embeddings(tables: Tables, settings: ChunkSettings) -> Tables:
    """Writes `embedding_text`, and embeds it where it changed.

    With embeddings off there is no telling which model made an outdated vector, so it is dropped.
    """
    chunks = tables["chunks"]
    rows = columns_of(chunks, "doc_type", "clinical_date", "heading_path", "text")
    texts = [
        f"{opening_line(doc_type, day, path or [], diagnoses, text or '')}\n{text or ''}"
        for (doc_type, day, path, text), diagnoses in zip(rows, _diagnoses_of_chunks(tables), strict=True)
    ]
    earlier = chunks["embedding_text"].to_pylist()
    changed = [row for row, text in enumerate(texts) if text != earlier[row]]
    if not changed:
        return tables
    vectors = chunks["embedding"].to_pylist()
    for row in changed:
        if settings.embeddings:
            [vectors[row]] = load_embedder(settings.embedding_model).embed([settings.embedding_prefix + texts[row]])
        # A chunk of format 1 has no `embedding_text`, and its vector still fits its text.
        elif earlier[row] is not None:
            vectors[row] = None
    chunks = with_column(with_column(chunks, "embedding_text", texts), "embedding", vectors)
    return {**tables, "chunks": chunks}


def _diagnoses_of_chunks(tables: Tables) -> list[list[str]]:
    """For each chunk, the first accepted diagnoses of its part of the document.

    A drug list seldom names the disease by which it is searched. The table `diagnoses` is not de-identified, so a
    diagnosis counts only if a chunk shows the same words.
    """
    pages = columns_of(tables["pages"], "document_id", "page_number", "part")
    part_of = {(document, page): part for document, page, part in pages}
    chunks = columns_of(tables["chunks"], "document_id", "page_start", "text")
    texts, accepted = defaultdict(list), defaultdict(list)
    for document, page, text in chunks:
        texts[document, part_of.get((document, page))].append(text or "")
    for document, part, text, status in columns_of(tables["diagnoses"], "document_id", "part", "text", "status"):
        if text and status == RowStatus.ACCEPTED:
            accepted[document, part].append(text)
    shown = {
        part: [name for name in [*dict.fromkeys(accepted[part])][:_MOST_DIAGNOSES] if any(name in text for text in own)]
        for part, own in texts.items()
    }
    return [shown[document, part_of.get((document, page))] for document, page, _ in chunks]
