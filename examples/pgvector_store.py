"""Keeps a PostgreSQL table with pgvector in step with a lake that was ingested with `embeddings = true`.

    pip install asyncpg
    python examples/pgvector_store.py LAKE postgresql://USER@HOST/DATABASE ["a question" [EMBEDDING_MODEL]]

It reads only `changes` and `chunks`, so it needs no access to identified data. Give each lake a database or a schema.
"""

import asyncio
import json
import sys
from collections.abc import Sequence
from typing import Any

import asyncpg

from chartlake import open_lake
from chartlake.models.embeddings import load_embedder
from chartlake.settings.chunks import ChunkSettings

CHANGES_AT_ONCE = 200
COLUMNS = {
    "chunk_id": "text PRIMARY KEY",
    "document_id": "text NOT NULL",
    "patient_pseudonym": "text",
    "doc_type": "text",
    "clinical_date": "date",
    "heading_path": "text[]",
    "page_start": "integer",
    "page_end": "integer",
    "needs_review": "boolean",
    "text": "text NOT NULL",
    "embedding": "vector NOT NULL",
}
SET_UP = f"""
CREATE EXTENSION IF NOT EXISTS vector;
CREATE TABLE IF NOT EXISTS chunks ({", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())});
CREATE INDEX IF NOT EXISTS chunks_by_document ON chunks (document_id);
CREATE INDEX IF NOT EXISTS chunks_by_patient ON chunks (patient_pseudonym);
CREATE TABLE IF NOT EXISTS bookmark AS SELECT 0::bigint AS sequence;
"""
INSERT = f"INSERT INTO chunks VALUES ({', '.join(f'${number + 1}' for number in range(len(COLUMNS)))})"
NEAREST = """
SELECT * FROM chunks WHERE $2::text IS NULL OR patient_pseudonym = $2 ORDER BY embedding <=> $1 LIMIT 3
"""


async def sync(lake_uri: str, address: str) -> int:
    """Applies the changes since the last call, and returns how many there were."""
    lake, database = open_lake(lake_uri), await _connect(address)
    try:
        # Held until the connection ends, so that two loaders take turns.
        await database.execute("SELECT pg_advisory_lock('chunks'::regclass::oid::bigint)")
        changes = lake.changes(since=await database.fetchval("SELECT sequence FROM bookmark"))
        for start in range(0, len(changes), CHANGES_AT_ONCE):
            some = changes.iloc[start : start + CHANGES_AT_ONCE]
            documents = sorted(set(some["document_id"]))
            chunks = lake.arrow(["chunks"], documents, list(COLUMNS))["chunks"].to_pylist()
            if any(chunk["embedding"] is None for chunk in chunks):
                raise SystemExit("A chunk has no embedding. Run `chartlake backfill --outdated` with embeddings on.")
            # One transaction with the bookmark, so that a crash neither skips a change nor shows half of one.
            async with database.transaction():
                await database.execute("DELETE FROM chunks WHERE document_id = ANY($1)", documents)
                await database.executemany(INSERT, [list(chunk.values()) for chunk in chunks])
                await database.execute("UPDATE bookmark SET sequence = $1", int(some["sequence"].max()))
        return len(changes)
    finally:
        await database.close()


async def nearest(address: str, vector: Sequence[float], patient: str | None = None) -> list[dict[str, Any]]:
    """The nearest passages, best first, optionally of one patient's pseudonym."""
    database = await _connect(address)
    try:
        return [dict(row) for row in await database.fetch(NEAREST, list(vector), patient)]
    finally:
        await database.close()


async def _connect(address: str) -> Any:
    database = await asyncpg.connect(address)
    await database.execute(SET_UP)
    # pgvector writes a vector as JSON writes a list.
    await database.set_type_codec("vector", encoder=json.dumps, decoder=json.loads)
    return database


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4, 5):
        raise SystemExit(__doc__)
    print(f"Changes applied: {asyncio.run(sync(sys.argv[1], sys.argv[2]))}.")
    if sys.argv[3:]:
        [question] = load_embedder([*sys.argv[4:], ChunkSettings().embedding_model][0]).embed([sys.argv[3]])
        for passage in asyncio.run(nearest(sys.argv[2], question)):
            doubt = " (needs review)" if passage["needs_review"] else ""
            print(f"\n{passage['clinical_date'] or 'Undated'}, page {passage['page_start']}{doubt}\n{passage['text']}")
