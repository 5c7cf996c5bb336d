"""Reads the chosen documents a shard at a time, so that memory does not grow with the lake."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from chartlake.errors import ChartlakeError
from chartlake.lake.journal import rows_of
from chartlake.tables import Rows
from chartlake.tasks.landing.catalog import read_shard
from chartlake.tasks.landing.writer import LakeWriter

_TRIES = 50


class ExportSelection:
    """The documents that are chosen for an export."""

    def __init__(self, writer: LakeWriter, document_ids: Sequence[str]) -> None:
        self._writer = writer
        self._ids = document_ids

    def documents(self, *tables: str) -> Iterator[Rows]:
        """Yields each document's rows in `documents` and the given tables, all of one version."""
        self._writer.catch_up()
        catalog = self._writer.catalog
        shards = defaultdict(list)
        for document in self._ids:
            if document in catalog:
                shards[catalog.shard_of(document)].append(document)
        for number, ids in sorted(shards.items()):
            yield from (rows for rows in self._read(number, ids, ["documents", *tables]) if rows["documents"])

    def _read(self, number: int, ids: list[str], tables: list[str]) -> list[Rows]:
        for _ in range(_TRIES):
            etag = self._etag(number)
            shards = {table: read_shard(self._writer.store, table, number) for table in tables}
            if self._etag(number) != etag:
                continue
            found: dict[str, Rows] = {document: {table: [] for table in tables} for document in ids}
            for table, shard in shards.items():
                for row in rows_of(shard, ids).to_pylist() if shard else ():
                    found[row["document_id"]][table].append(row)
            return list(found.values())
        raise ChartlakeError("The lake kept changing while it was read. Export again when the run has ended.")

    def _etag(self, number: int) -> str:
        self._writer.catch_up()
        return self._writer.catalog.shard_etags()[number]
