"""Keeps an embedded Qdrant store in step with a lake that was ingested with `embeddings = true`.

    pip install qdrant-client
    python examples/vector_store.py LAKE STORE_FOLDER "a question" [EMBEDDING_MODEL]

It reads only `changes` and `chunks`, so it needs no access to identified data.
"""

import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from qdrant_client import QdrantClient, models

from chartlake import open_lake
from chartlake.models.embeddings import load_embedder
from chartlake.settings.chunks import ChunkSettings

COLLECTION = "chunks"
PAYLOAD = ("document_id", "text", "heading_path", "page_start", "page_end", "needs_review")
DOCUMENTS_AT_ONCE = 200


def sync(lake_uri: str, folder: Path) -> int:
    """Applies the changes since the last call, and returns how many documents they touched."""
    lake, bookmark = open_lake(lake_uri), folder / "sequence"
    changes = lake.changes(since=int(bookmark.read_text()) if bookmark.exists() else 0)
    touched = sorted(set(changes["document_id"]))
    with closing(QdrantClient(path=str(folder))) as store:
        for start in range(0, len(touched), DOCUMENTS_AT_ONCE):
            documents = touched[start : start + DOCUMENTS_AT_ONCE]
            # An upsert and a delete are the same step: the store takes whatever chunks the document has now.
            _replace(store, documents, lake.table("chunks", document_ids=documents).to_dict("records"))
    # Moved last, so that a crash repeats changes instead of skipping them.
    if touched:
        aside = bookmark.with_suffix(".new")
        aside.write_text(str(changes["sequence"].max()))
        aside.replace(bookmark)
    return len(touched)


def _replace(store: QdrantClient, documents: list[str], chunks: list[dict[Any, Any]]) -> None:
    if any(chunk["embedding"] is None for chunk in chunks):
        raise SystemExit("Some chunks have no embedding. Run `chartlake backfill --outdated` with embeddings on.")
    if store.collection_exists(COLLECTION):
        theirs = models.FieldCondition(key="document_id", match=models.MatchAny(any=documents))
        store.delete(COLLECTION, models.Filter(must=[theirs]))
    elif chunks:
        size = len(chunks[0]["embedding"])
        store.create_collection(COLLECTION, models.VectorParams(size=size, distance=models.Distance.COSINE))
    points = [
        models.PointStruct(
            id=chunk["chunk_id"],
            vector=list(chunk["embedding"]),
            payload={name: chunk[name] for name in PAYLOAD} | {"heading_path": list(chunk["heading_path"])},
        )
        for chunk in chunks
    ]
    if points:
        store.upsert(COLLECTION, points)


def ask(question: str, folder: Path, model: str = ChunkSettings().embedding_model) -> list[dict[str, Any]]:
    """The nearest passages, best first. `model` must be the one that the lake was embedded with."""
    with closing(QdrantClient(path=str(folder))) as store:
        if not store.collection_exists(COLLECTION):
            return []
        [vector] = load_embedder(model).embed([question])
        return [hit.payload or {} for hit in store.query_points(COLLECTION, vector, limit=3).points]


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        raise SystemExit(__doc__)
    sync(sys.argv[1], Path(sys.argv[2]))
    for passage in ask(sys.argv[3], Path(sys.argv[2]), *sys.argv[4:]):
        doubt = " (needs review)" if passage["needs_review"] else ""
        print(f"Page {passage['page_start']}, {' > '.join(passage['heading_path'])}{doubt}\n{passage['text']}\n")
