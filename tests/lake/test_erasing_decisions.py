"""Review decisions quote values, so they must not outlive the last way to find them."""

import pytest

from chartlake.apps.decisions import forget
from chartlake.lake.layout import CHECKPOINTS, DECISIONS
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tables import with_column
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.retention import apply_retention
from chartlake.tasks.landing.writer import LakeWriter
from tests.support.bare_documents import bare_documents


@pytest.fixture
def writer(lake):
    """Two copies of one content, and a content that no document has any more."""
    create_lake(store := open_store(lake))
    tables = dict(bare_documents([1, 2]))
    tables["documents"] = with_column(tables["documents"], "content_sha256", ["shared"] * 2)
    (writer := LakeWriter(store)).commit(lambda landing: landing.upsert(tables))
    for content in ("shared", "replaced"):
        store.write(f"{CHECKPOINTS}/{content}/old-engine/1.json.gz", b"")
        store.write(f"{DECISIONS}/{content}/part-000000.parquet", b"")
    return writer


def decided(lake):
    return {folder.name for folder in (lake / DECISIONS).iterdir()}


def test_retention_removes_those_on_content_that_is_gone(writer, lake):
    assert apply_retention(writer, Settings(rollback_days=0)).checkpoint_files == 2
    assert decided(lake) == {"shared"}


def test_they_go_with_the_last_copy(writer, lake):
    forget(writer, "document-1")
    assert "shared" in decided(lake)
    forget(writer, "document-2")
    assert "shared" not in decided(lake)
