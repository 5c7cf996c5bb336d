"""Has a worker apply reviewers' decisions to the rows that a run has built."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pyarrow as pa
from pydantic import TypeAdapter

from chartlake.errors import DocumentError, Stage
from chartlake.lake.journal import rows_of, rows_without
from chartlake.records.ledger import Document
from chartlake.storage.base import Store
from chartlake.tables import Tables
from chartlake.tasks.landing.rows import failed_rows
from chartlake.tasks.landing.versions import with_versions
from chartlake.tasks.review.log import Log, read_log
from chartlake.tasks.workers.pool import WorkerPool
from chartlake.tasks.workers.process import Call
from chartlake.tasks.workers.retries import with_retries


def replay_decisions(lake: Store, pool: WorkerPool, tables: Tables) -> Tables:
    """Call it inside the landing, so that no decision can come in between."""
    documents = tables["documents"].select(["document_id", "content_sha256"]).to_pylist()
    contents = list({row["content_sha256"] for row in documents if row["content_sha256"]})
    with ThreadPoolExecutor(8) as threads:
        logs = dict(zip(contents, threads.map(partial(read_log, lake), contents), strict=True))
    decided = {
        row["document_id"]: _decided(pool, row["document_id"], tables, log)
        for row in documents
        if (log := logs.get(row["content_sha256"]))
    }
    if not decided:
        return tables
    return {
        name: pa.concat_tables(
            [
                rows_without(table, decided),
                *(rows[name].select(table.column_names) for rows in decided.values()),
            ]
        )
        for name, table in tables.items()
    }


def _decided(pool: WorkerPool, document_id: str, tables: Tables, log: Log) -> Tables:
    """If that fails, so does the document: its rows must not land as if nobody had corrected them."""
    own = {name: rows_of(table, [document_id]) for name, table in tables.items()}
    document = TypeAdapter(Document).validate_python(own["documents"].to_pylist()[0])
    arguments = own, {document.content_sha256: log}
    call = Call("apply_decisions", arguments, Stage.REVIEW, document.page_count, subject=f"Document {document_id[:8]}")
    try:
        decided: Tables = with_retries(lambda: pool.call_gate_worker(call))
        return decided
    except DocumentError as error:
        return with_versions(failed_rows(document_id, document, error.code, document.page_count))
