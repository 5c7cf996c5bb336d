"""The lake follows the source."""

import gzip
import os
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import chartlake
from chartlake.apps.decisions import forget, unforget
from chartlake.errors import ExitCode
from chartlake.storage import open_store
from chartlake.storage.base import Unavailable
from chartlake.tables import DOCUMENT_TABLES, ROW_TYPES
from chartlake.tasks.discover.source import Source
from chartlake.tasks.landing.writer import LakeWriter
from tests.support.lakes import (
    assert_changes_lead_to_documents,
    by_name,
    checkpoints,
    page_text,
    put,
    read,
    record,
    remove,
)


def everything_in(lake):
    """All the text that can be got out of the lake's files."""
    store, found = open_store(lake), []
    for info in store.walk():
        data = store.read(info.key).data
        if info.key.endswith(".parquet"):
            data = str(pq.read_table(pa.BufferReader(data)).to_pylist()).encode()
        found.append(gzip.decompress(data) if info.key.endswith(".gz") else data)
    return b" ".join(found).decode(errors="replace")


def test_only_what_is_new_or_changed_costs_anything(place, ingest, faulty_worker):
    source, lake = place(), place()
    odd_name = "病历 100%+a#1?.PDF"
    for name, data in {"a.pdf": record("a1", "a2"), "copy.pdf": record("a1", "a2"), odd_name: record("b")}.items():
        put(source, f"ward/{name}", data)
    first = ingest(source, lake).run
    assert (first.documents_landed, first.pages_read, first.pages_reused) == (3, 3, 2)
    versions = by_name(lake, "version")

    faulty_worker.take_downloads()
    second = ingest(source, lake).run
    assert (second.documents_unchanged, second.pages_read, faulty_worker.take_downloads()) == (3, 0, [])

    put(source, "ward/a.pdf", record("a3"))
    put(source, f"ward/{odd_name}", record("b"))
    put(source, "renamed", record("a1", "a2"))
    remove(source, "ward/copy.pdf")
    third = ingest(source, lake).run
    assert (third.documents_landed, third.documents_unchanged, third.pages_read, third.pages_reused) == (2, 1, 1, 2)
    assert by_name(lake, "page_count") == {"a.pdf": 1, "copy.pdf": 2, "renamed": 2, odd_name: 1}
    assert by_name(lake, "version")[odd_name] == versions[odd_name]
    assert by_name(lake, "version")["a.pdf"] != versions["a.pdf"]
    assert len(read(lake, "changes")) == 6, "one says that copy.pdf is now the first copy"
    assert list(read(lake, "runs").outcome) == ["done"] * 3

    faulty_worker.take_downloads()
    assert ingest(source, lake, delete=True).run.documents_deleted == 1
    assert faulty_worker.take_downloads() == []
    assert len(checkpoints(lake)) == 4, "the renamed file still uses the deleted copy's checkpoints"
    assert_changes_lead_to_documents(lake)


def test_deleting_erases_every_version(place, ingest):
    source, lake = place(), place()
    put(source, "stays.pdf", record("stays"))
    for marker in ("zebra", "walrus"):
        put(source, "secret-name.pdf", record(marker))
        ingest(source, lake)
    assert "zebra" in everything_in(lake)
    remove(source, "secret-name.pdf")
    ingest(source, lake, delete=True)
    left = everything_in(lake)
    assert "stays" in left
    assert not any(word in left for word in ("zebra", "walrus", "secret-name"))
    assert list(chartlake.open_lake(lake).changes(since=3).operation) == ["delete"]


def test_a_forgotten_document_stays_out_even_under_a_new_name(place, ingest):
    source, lake = place(), place()
    put(source, "a.pdf", record("zebra"))
    ingest(source, lake)
    document_id = by_name(lake, "document_id")["a.pdf"]
    forget(LakeWriter(open_store(lake)), document_id)
    put(source, "renamed.pdf", record("zebra"))
    run = ingest(source, lake).run
    assert (run.documents_forgotten, run.pages_read) == (2, 0)
    assert "zebra" not in everything_in(lake)
    assert all(read(lake, table).empty for table in DOCUMENT_TABLES)

    unforget(LakeWriter(open_store(lake)), document_id)
    assert ingest(source, lake).run.documents_landed == 2


def test_forgetting_an_empty_file_does_not_hide_other_empty_files(source, lake, ingest):
    put(source, "a.pdf", b"")
    ingest(source, lake)
    forget(LakeWriter(open_store(lake)), by_name(lake, "document_id")["a.pdf"])
    put(source, "b.pdf", b"")
    assert ingest(source, lake).error_codes == {"empty_file": 1}


def test_sources_do_not_delete_each_others_documents(place, ingest):
    root, lake = place(), place()
    for name in ("ward/a.pdf", "ward/b.pdf", "ward2/c.pdf"):
        put(root, name, b"")
    ingest(f"{root}/ward", lake)
    ingest(f"{root}/ward2/c.pdf", lake, delete=True)
    remove(root, "ward/b.pdf")
    ingest(f"{root}/ward/", lake, delete=True)
    assert sorted(by_name(lake)) == ["a.pdf", "c.pdf"]


@pytest.mark.parametrize(
    ("known", "removed", "is_refused"), [(2, 2, True), (21, 11, True), (22, 11, False), (11, 10, False)]
)
def test_mass_deletion_needs_the_flag(tmp_path, ingest, known, removed, is_refused):
    source, lake = tmp_path / "source", tmp_path / "lake"
    put(source, ".DS_Store", b"\0\0")
    for number in range(known):
        put(source, f"{number}.pdf", b"")
    ingest(source, lake)
    for number in range(removed):
        remove(source, f"{number}.pdf")
    summary = ingest(source, lake, delete=True)
    assert len(by_name(lake)) == known - removed * (not is_refused)
    assert summary.exit_code == (ExitCode.COULD_NOT_RUN if is_refused else ExitCode.DONE)
    assert ("--allow-mass-delete" in (summary.problem or "")) == is_refused
    ingest(source, lake, delete=True, allow_mass_delete=True)
    assert len(by_name(lake)) == known - removed


def test_a_listing_that_broke_off_deletes_nothing_but_lands_what_it_saw(tmp_path, ingest, monkeypatch):
    source, lake = tmp_path / "source", tmp_path / "lake"
    put(source, "z.pdf", b"")
    ingest(source, lake)
    put(source, "a.pdf", record("a"))
    objects = Source.objects

    def break_off(self, starting_with):
        yield next(objects(self, starting_with))
        raise Unavailable("The connection dropped.")

    monkeypatch.setattr(Source, "objects", break_off)
    summary = ingest(source, lake, delete=True, allow_mass_delete=True)
    assert summary.exit_code == ExitCode.COULD_NOT_RUN
    assert by_name(lake) == {"a.pdf": "landed", "z.pdf": "failed"}


def test_an_object_replaced_during_a_run_lands_as_one_version(place, ingest, monkeypatch):
    source, lake = place(), place()
    put(source, "a.pdf", record("old one", "old two"))
    objects = Source.objects

    def list_then_replace(self, starting_with):
        yield from objects(self, starting_with)
        put(source, "a.pdf", record("new"))

    with monkeypatch.context() as patch:
        patch.setattr(Source, "objects", list_then_replace)
        ingest(source, lake)
    assert "new" in page_text(lake)
    assert "old" not in page_text(lake)
    assert ingest(source, lake).run.documents_unchanged == 1


def test_a_copy_that_keeps_size_and_date_is_noticed(tmp_path, ingest):
    source, lake = tmp_path / "source", tmp_path / "lake"
    for data in (b"%PDF-1.4 one", b"%PDF-1.4 two"):
        put(source, "a.pdf", data)
        os.utime(source / "a.pdf", (1e9, 1e9))
        assert ingest(source, lake).run.documents_failed == 1


def test_files_are_known_by_content(place, ingest, faulty_worker):
    source, lake = place(), place()
    junk = {
        ".DS_Store": b"\0\0\0\1Bud1",
        "Thumbs.db": b"\xd0\xcf",
        "notes.txt": b"call",
        "._a.pdf": b"\0\5",
        "b.pdf.part": b"%PDF",
    }
    for name, data in {**junk, "scan.txt": record("scan"), "letter.docx": b"PK\3\4"}.items():
        put(source, name, data)
    if source.startswith("s3://"):
        put(source, "folder/", b"")
    run = ingest(source, lake).run
    assert run.files_skipped == len(junk) + source.startswith("s3://")
    assert by_name(lake) == {"scan.txt": "landed", "letter.docx": "failed"}
    assert sorted(faulty_worker.take_downloads()) == ["letter.docx", "scan.txt"]


def test_odd_things_in_a_folder(tmp_path, ingest):
    source, lake = tmp_path / "source", tmp_path / "lake"
    put(source, os.fsdecode("病历.pdf".encode("gbk")), record("a"))
    (source / "loop").symlink_to(source)
    (source / "broken.pdf").symlink_to(tmp_path / "nowhere")
    os.mkfifo(source / "pipe")
    ingest(source, lake)
    assert by_name(lake) == {"\\xb2\\xa1\\xc0\\xfa.pdf": "landed", "broken.pdf": "failed"}
    assert ingest(source, lake, delete=True).run.documents_deleted == 0


def test_plain_readers_see_every_table_of_an_empty_lake_and_nobody_else_does(tmp_path, ingest):
    (tmp_path / "source").mkdir()
    ingest(tmp_path / "source", tmp_path / "lake")
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    for table in ROW_TYPES:
        (count,) = database.execute(
            "select count(*) from read_parquet(?)", [f"{tmp_path}/lake/{table}/*.parquet"]
        ).fetchone()
        assert count == len(read(tmp_path / "lake", table)) == (table == "runs")
    assert not any(path.stat().st_mode & 0o077 for path in [tmp_path / "lake", *Path(tmp_path / "lake").rglob("*")])
