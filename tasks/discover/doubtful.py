"""Finds the documents that `backfill --doubtful` takes up."""

import pyarrow.compute as pc

from chartlake.lake.reader import each_shard
from chartlake.on_disk import DiskSet
from chartlake.records.page import Method
from chartlake.storage.base import Store


def documents_with_doubtful_scans(lake: Store) -> DiskSet:
    is_doubtful = pc.field("needs_review") & (pc.field("method") != Method.TEXT_LAYER.value)
    found = DiskSet(lake.settings)
    for shard in each_shard(lake, pages=("document_id", "method", "needs_review")):
        found.update(shard["pages"].filter(is_doubtful)["document_id"].unique().to_pylist())
    return found
