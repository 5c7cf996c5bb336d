"""A second copy of a file names the first."""

import pytest

from chartlake import open_lake
from chartlake.apps.decisions import forget, release
from chartlake.storage import open_store
from chartlake.tables import with_column
from chartlake.tasks.landing import landing
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.versions import with_versions
from chartlake.tasks.landing.writer import LakeWriter
from tests.support.bare_documents import bare_documents
from tests.support.lakes import assert_changes_lead_to_documents


@pytest.fixture
def writer(lake, monkeypatch):
    """Three copies in two shards. Number 5 came first."""
    monkeypatch.setattr(landing, "SHARD_DOCUMENTS", 2)
    create_lake(store := open_store(lake))
    land(writer := LakeWriter(store), [5])
    land(writer, [2, 1])
    return writer


def land(writer, numbers, content="a", status="landed", size=1):
    tables = dict(bare_documents(numbers))
    for column, value in {"content_sha256": content, "status": status, "source_size": size}.items():
        tables["documents"] = with_column(tables["documents"], column, [value] * len(numbers))
    writer.commit(lambda landing: landing.upsert(with_versions(tables)))


def firsts(lake):
    rows = open_lake(lake).arrow(["documents"])["documents"].to_pylist()
    return {int(row["document_id"][-1]): row["duplicate_of"] and int(row["duplicate_of"][-1]) for row in rows}


def test_the_copy_that_landed_first_stays_the_first(writer, lake):
    assert firsts(lake) == {5: None, 1: 5, 2: 5}
    land(writer, [1, 5])
    assert firsts(lake) == {5: None, 1: 5, 2: 5}
    assert len(open_lake(lake).changes()) == 3


@pytest.mark.parametrize(
    ("change", "of_the_former_first"),
    [
        (lambda writer: writer.commit(lambda landing: landing.delete(["document-5"])), {}),
        (lambda writer: forget(writer, "document-5"), {}),
        (lambda writer: land(writer, [5], content="b"), {5: None}),
        (lambda writer: land(writer, [5], status="quarantined"), {5: 1}),
        (lambda writer: land(writer, [5], status="failed"), {5: 1}),
    ],
)
def test_another_copy_takes_over_and_consumers_are_told(writer, lake, change, of_the_former_first):
    change(writer)
    assert firsts(lake) == {1: None, 2: 1} | of_the_former_first
    assert sorted(open_lake(lake).changes(since=3).document_id) == ["document-1", "document-2", "document-5"]
    assert_changes_lead_to_documents(lake)


def test_a_released_copy_comes_before_one_that_is_still_withheld(writer, lake):
    land(writer, [1, 2, 5], status="quarantined")
    writer.catch_up()
    release(writer, {"document-2": writer.catalog.entry("document-2").version})
    assert firsts(lake) == {2: None, 1: 2, 5: 2}


def test_empty_and_unread_files_are_no_copies(writer, lake):
    land(writer, [6, 7], content="e", status="failed", size=0)
    land(writer, [8, 9], content=None, status="failed")
    assert [firsts(lake)[number] for number in (6, 7, 8, 9)] == [None] * 4
