import asyncio
from datetime import date

import asyncpg
import pytest

from examples.pgvector_store import nearest, sync
from tests.handover.chart import WANG, chart, command, revise  # noqa: F401
from tests.support.minio import free_port
from tests.support.postgres import running_postgres


def embedded(chunk):
    return {"embedding": [float("Penicillin" in chunk["text"]), 0.1]}


async def stored(address):
    database = await asyncpg.connect(address)
    rows = await database.fetch("SELECT chunk_id, text FROM chunks")
    await database.close()
    return {tuple(row) for row in rows}


@pytest.mark.slow
def test_the_table_follows_the_lake(chart):  # noqa: F811
    with running_postgres(free_port()) as address:

        def follow():
            changes = asyncio.run(sync(str(chart.path), address))
            chunks = chart.lake.table("chunks")
            assert asyncio.run(stored(address)) == set(zip(chunks.chunk_id, chunks.text, strict=True))
            return changes

        with pytest.raises(SystemExit, match="no embedding"):
            follow()
        revise(chart, chart.ids, chunks=embedded)
        assert follow() == len(chart.lake.changes()) and follow() == 0
        best = asyncio.run(nearest(address, [1, 0]))[0]
        assert "Penicillin" in best["text"] and best["clinical_date"] == date(2025, 3, 18)
        of_one = asyncio.run(nearest(address, [1, 0], chart.lake.pseudonym(WANG)))
        assert {row["document_id"] for row in of_one} == {chart.ids["门诊 #1.pdf"]}

        # The database refuses the new rows after the old ones were deleted, and keeps those.
        before = asyncio.run(stored(address))
        revise(chart, ["january.pdf"], chunks=lambda chunk: {"embedding": [float("nan"), 1.0]})
        with pytest.raises(asyncpg.DataError):
            follow()
        assert asyncio.run(stored(address)) == before

        revise(chart, ["january.pdf"], chunks=lambda chunk: {"text": "'); DROP TABLE chunks; --", **embedded(chunk)})
        command("forget", chart.path, "discharge.pdf")
        assert follow() == 3
        assert "Penicillin" not in str(asyncio.run(nearest(address, [1, 0])))
