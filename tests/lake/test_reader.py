import json
import subprocess
import sys

import pytest

import chartlake
from chartlake.errors import ChartlakeError
from chartlake.lake import layout
from chartlake.storage import open_store
from chartlake.storage.folder import FolderStore
from chartlake.tasks.landing import landing
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.writer import LakeWriter
from tests.support.bare_documents import bare_documents
from tests.support.lakes import assert_changes_lead_to_documents, read


@pytest.fixture
def writer(lake, monkeypatch):
    monkeypatch.setattr(landing, "SHARD_DOCUMENTS", 3)
    create_lake(open_store(lake))
    writer = LakeWriter(open_store(lake))
    land(writer, range(8))
    return writer


def land(writer, numbers, text="first"):
    writer.commit(lambda landing: landing.upsert(bare_documents(numbers, text)))


def test_shards_fill_in_order_and_a_landing_writes_only_those_it_touches(writer, lake):
    before = set(writer.store.walk("pages"))
    assert len(before) == 3
    land(writer, [1, 8, 9], "second")
    assert [info.key for info in sorted(before & set(writer.store.walk("pages")))] == ["pages/part-000001.parquet"]
    assert sorted(read(lake, "pages").text) == ["first"] * 7 + ["second"] * 3
    assert_changes_lead_to_documents(lake)


def test_choosing_documents_columns_and_changes(writer, lake):
    opened = chartlake.open_lake(lake)
    rows = opened.table("pages", document_ids=["document-2", "document-7"], columns=["text"])
    assert rows.to_dict("list") == {"text": ["first", "first"]}
    assert opened.table("pages", document_ids=[]).empty
    assert list(opened.changes(since=6).sequence) == [7, 8]
    with pytest.raises(ChartlakeError, match="Its tables are"):
        opened.table("page")


def test_a_read_that_overlaps_a_landing_is_retried(writer, lake, monkeypatch):
    read_file = FolderStore.read

    def land_in_the_middle(self, key, limit=None):
        stored = read_file(self, key, limit)
        if key == "pages/part-000000.parquet":
            monkeypatch.setattr(FolderStore, "read", read_file)
            land(writer, [0, 7], "second")
        return stored

    monkeypatch.setattr(FolderStore, "read", land_in_the_middle)
    tables = chartlake.open_lake(lake).tables("pages", "documents", "changes")
    assert sorted(tables["pages"].version) == sorted(tables["documents"].version)
    assert list(tables["pages"].text).count("second") == len(tables["changes"]) - 8


def test_a_newer_format_and_a_missing_lake_are_refused(writer, lake, tmp_path):
    writer.store.write(layout.FORMAT_FILE, json.dumps({"format_version": 99}).encode())
    with pytest.raises(ChartlakeError, match="Upgrade"):
        chartlake.open_lake(lake)
    with pytest.raises(ChartlakeError, match="no lake"):
        chartlake.open_lake(tmp_path / "nothing")


@pytest.mark.parametrize("content", [None, b"rot"])
def test_a_lost_or_damaged_shard_stops_writers(writer, content):
    file = layout.shard_file("documents", 1)
    writer.store.write(file, content) if content else writer.store.delete([file])
    with pytest.raises(ChartlakeError, match="backup"):
        land(writer, [9])


def test_tables_of_someone_else_are_not_taken_for_a_lake(lake):
    open_store(lake).write("documents/theirs.parquet", b"theirs")
    with pytest.raises(ChartlakeError, match="is no lake"):
        create_lake(open_store(lake))


def test_consumers_import_no_pipeline_library(writer, lake):
    program = "import sys, chartlake; print(len(chartlake.open_lake(sys.argv[1]).table('pages')), *sys.modules)"
    count, *modules = subprocess.check_output([sys.executable, "-c", program, lake], text=True).split()
    assert count == "8"
    assert not {"prefect", "onnxruntime", "cv2", "torch", "great_expectations", "pypdfium2"} & set(modules)
