"""A lake of format 1 is read as it is, and migrated by the first writer that changes a table."""

import itertools
import json
import zipfile
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import chartlake
from chartlake.apps.audit.trail import Trail
from chartlake.apps.decisions import forget_patient
from chartlake.apps.export import export_lake
from chartlake.apps.overview.document import document_markdown
from chartlake.apps.overview.status import lake_status, status_text
from chartlake.lake import layout
from chartlake.lake.gaps import Gap
from chartlake.lake.journal import Edit, read_journal
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.storage.base import Denied
from chartlake.storage.folder import FolderStore
from chartlake.tables import DOCUMENT_TABLES, ROW_TYPES, schema_of, with_all_columns
from chartlake.tasks.landing.staging import load_rows, save_rows
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.report.figures import period_figures
from tests.support.bare_documents import bare_documents
from tests.support.lakes import assert_changes_lead_to_documents, by_name

FIXTURE = Path(__file__).parents[1] / "releases/format-1.zip"
OLD_TABLES = [table for table in DOCUMENT_TABLES if table != "mentions"]


class Killed(BaseException):
    pass


def old_lake(folder):
    """The fixture's lake, with a second shard of two documents."""
    with zipfile.ZipFile(FIXTURE) as archive:
        archive.extractall(folder)
    store = open_store(folder / "lake")
    for table, rows in in_format_1(store, bare_documents([1, 2], rows_each=2)).items():
        store.write(layout.shard_file(table, 1), layout.encode_shard(rows, 1, format_version=1))
    return store


def in_format_1(store, tables):
    return {name: tables[name].select(stored_schema(store, name).names) for name in OLD_TABLES}


def stored_schema(store, table):
    return pq.read_schema(Path(store.uri, layout.shard_file(table, 0)))


def land(store, number):
    LakeWriter(store).commit(lambda landing: landing.upsert(bare_documents([number], rows_each=1)))


def rows_before(lake, new_ids=()):
    tables = chartlake.open_lake(lake).arrow(list(ROW_TYPES))
    return {
        name: sorted((row for row in rows.to_pylist() if row.get("document_id") not in new_ids), key=repr)
        for name, rows in tables.items()
    }


def assert_migrated(store):
    assert layout.lake_format(store) == layout.FORMAT_VERSION
    current = chartlake.open_lake(store.uri).arrow(list(ROW_TYPES))
    for table, rows in current.items():
        assert all(pq.read_schema(file) == schema_of(table) for file in Path(store.uri, table).iterdir())
        assert pq.read_table(Path(store.uri, table)).to_pylist() == rows.to_pylist()
    assert all(
        pq.read_schema(file) == schema_of("chunks") for file in Path(store.uri, layout.WITHHELD_CHUNKS).iterdir()
    )
    trail = Trail(store)
    assert "migrate" in {entry.action for entry in trail.entries()} and not trail.breaks


def at_write(monkeypatch, number, action):
    """Runs `action` just before that write. Returns a list that is empty unless it came to that."""
    write, count, reached = FolderStore.write, itertools.count(), []

    def counted(*arguments, **keywords):
        if next(count) == number:
            reached.append(True)
            action()
        return write(*arguments, **keywords)

    monkeypatch.setattr(FolderStore, "write", counted)
    return reached


def test_reading_fills_in_what_the_lake_lacks_and_writes_nothing(tmp_path):
    store = old_lake(tmp_path)
    files = set(store.walk())
    lake = chartlake.open_lake(store.uri)
    tables = lake.arrow(list(ROW_TYPES))
    assert {name: rows.schema for name, rows in tables.items()} == {name: schema_of(name) for name in ROW_TYPES}
    assert tables["mentions"].num_rows == 0
    codes = lake.arrow(["medications"], columns=["reason_codes"])["medications"]["reason_codes"].to_pylist()
    assert codes == [[]] * tables["medications"].num_rows != []
    assert lake_status(store, 1)["documents"] == 7
    assert "Potassium" in document_markdown(lake, by_name(store.uri, "document_id")["labs.pdf"])
    figures = period_figures(store, None, None)
    assert figures["reasons"]["values"] == [{"code": "no_code", "count": figures["values"]["review"] + 16}]
    assert set(store.walk()) == files


def test_status_and_the_migration_say_that_the_format_changes(tmp_path, caplog):
    store = old_lake(tmp_path)
    assert "has format 1" in status_text(lake_status(store, 1))
    land(store, 3)
    assert "Earlier releases cannot open it" in caplog.text
    assert "has format" not in status_text(lake_status(store, 1))


def test_a_patient_is_found_by_a_printed_id_before_any_backfill(tmp_path):
    store = old_lake(tmp_path)
    lake, document = chartlake.open_lake(store.uri), by_name(store.uri, "document_id")["labs.pdf"]
    number = lake.table("fields", [document]).query("name == 'patient_id'").value.iloc[0]
    assert Gap.UNLINKED_ROWS in lake.timeline(number).gaps
    assert forget_patient(LakeWriter(store), number) == [document]


def test_an_export_adds_to_the_trail_and_leaves_the_lake_to_the_earlier_release(tmp_path):
    store = old_lake(tmp_path)
    export_lake(store, Settings(), "json", tmp_path / "out.json", ["labs.pdf"])
    assert json.loads((tmp_path / "out.json").read_text())[0]["mentions"] == []
    shards = [info.key for info in store.walk() if info.key.endswith(".parquet")]
    assert {layout.decode_shard(file, store.read(file).data).format_version for file in shards} == {1}
    assert (layout.lake_format(store), list(Trail(store).entries())[-1].action) == (1, "export")


def test_plain_readers_get_the_same_rows_in_one_schema(tmp_path):
    store = old_lake(tmp_path)
    before = rows_before(store.uri)
    LakeWriter(store).commit(lambda landing: landing.mark_forgotten("someone", [None]))
    assert_migrated(store)
    assert rows_before(store.uri) == before
    for table, rows in before.items():
        by_duckdb = duckdb.sql(f"select * from read_parquet('{store.uri}/{table}/*.parquet')")
        by_pandas = pd.read_parquet(f"{store.uri}/{table}")
        assert by_duckdb.columns == list(by_pandas.columns) == schema_of(table).names
        assert len(by_duckdb) == len(by_pandas) == len(rows)


@pytest.mark.slow
def test_a_migration_that_is_killed_at_any_write_is_finished_by_the_next_writer(tmp_path, monkeypatch):
    def kill():
        raise Killed

    for step in itertools.count():
        store = old_lake(tmp_path / str(step))
        before = rows_before(store.uri)
        with monkeypatch.context() as patch:
            at_write(patch, step, kill)
            with pytest.raises(Killed):
                land(store, 3)
        if layout.lake_format(store) == layout.FORMAT_VERSION:
            break
        assert rows_before(store.uri) == before
        for table in OLD_TABLES:
            assert len(pd.read_parquet(f"{store.uri}/{table}")) == len(before[table])
            assert len(duckdb.sql(f"from read_parquet('{store.uri}/{table}/*.parquet')").to_arrow_table()) == len(
                before[table]
            )
        land(store, 3)
        assert_migrated(store)
        assert rows_before(store.uri, ["document-3"]) == before
    assert step > 2 * len(OLD_TABLES)


@pytest.mark.parametrize("step", range(0, 40, 3))
def test_two_writers_migrate_side_by_side(tmp_path, monkeypatch, step):
    store = old_lake(tmp_path)
    before = rows_before(store.uri)
    reached = at_write(monkeypatch, step, lambda: land(store, 4))
    land(store, 3)
    assert reached
    assert_migrated(store)
    assert rows_before(store.uri, ["document-3", "document-4"]) == before
    added = chartlake.open_lake(store.uri).changes(since=len(before["changes"]))
    assert sorted(added.document_id) == ["document-3", "document-4"]
    assert sorted(pd.read_parquet(f"{store.uri}/mentions").document_id) == ["document-3", "document-4"]


def test_a_landing_that_the_earlier_release_left_is_read_and_finished(tmp_path, monkeypatch):
    store = old_lake(tmp_path)
    journal, etag = read_journal(store)
    journal.landing += 1
    rows = in_format_1(store, bare_documents([5], rows_each=1))
    journal.edits = [Edit(layout.shard_file(table, 2), "document_id", ["document-5"], rows[table]) for table in rows]
    with monkeypatch.context() as patch:
        patch.setattr(layout, "FORMAT_VERSION", 1)
        store.write(layout.JOURNAL_FILE, journal.encode(), etag)
    before = rows_before(store.uri)
    assert [row["reason_codes"] for row in before["fields"] if row["document_id"] == "document-5"] == [[]]
    land(store, 3)
    assert_migrated(store)
    assert rows_before(store.uri, ["document-3"]) == before


def test_keys_that_may_write_only_shards_still_land(tmp_path, monkeypatch):
    with zipfile.ZipFile(FIXTURE) as archive:
        archive.extractall(tmp_path)
    store, write = open_store(tmp_path / "lake"), FolderStore.write

    def as_a_reviewer(self, key, *arguments, **keywords):
        if key == layout.FORMAT_FILE:
            raise Denied("Denied.")
        return write(self, key, *arguments, **keywords)

    with monkeypatch.context() as patch:
        patch.setattr(FolderStore, "write", as_a_reviewer)
        land(store, 3)
    assert len(pd.read_parquet(f"{store.uri}/mentions")) == 1
    land(store, 4)
    assert_migrated(store)
    assert_changes_lead_to_documents(store.uri)


def test_a_struct_gets_the_fields_that_it_lacks():
    schema = pa.schema({"cells": pa.list_(pa.struct({"text": pa.string(), "mark": pa.string()})), "day": pa.date32()})
    filled = with_all_columns(pa.table({"cells": [[{"text": "a"}]]}), schema)
    assert filled.to_pylist() == [{"cells": [{"text": "a", "mark": None}], "day": None}]


def test_staged_rows_of_either_format_open(tmp_path):
    store, tables = old_lake(tmp_path), bare_documents([1], rows_each=1)
    save_rows(store, "new", tables)
    assert load_rows(store, "new") == tables

    old, sink = in_format_1(store, tables), pa.BufferOutputStream()
    old["chunks"] = old["chunks"].append_column("places", pa.array(["somewhere"]))
    for rows in old.values():
        with pa.ipc.new_stream(sink, rows.schema) as stream:
            stream.write_table(rows)
    store.write("old", bytes(sink.getvalue()))
    loaded = load_rows(store, "old")
    assert {name: loaded[name].select(rows.column_names) for name, rows in old.items()} == old
    assert (loaded["mentions"].schema, loaded["fields"].schema) == (schema_of("mentions"), schema_of("fields"))
