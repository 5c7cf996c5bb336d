"""A source that has moved is noticed, and `chartlake rebase` follows it."""

import shutil

import pytest

from chartlake.apps.decisions import forget
from chartlake.apps.integrity.rebasing import rebase_source
from chartlake.errors import ChartlakeError
from chartlake.lake import layout
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tasks.discover.source import Source
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.workers import process
from tests.integrity.lakes import QUICK_IN_A_FOLDER, command, faults, files_of
from tests.support.lakes import assert_changes_lead_to_documents, by_name, put, read, record, remove

FILES = {"a.pdf": "a", "ward/b.pdf": "b"}


@pytest.fixture(autouse=True)
def open_gate(monkeypatch):
    monkeypatch.setattr(process, "PROGRAM", "tests.support.open_gate")


def fill(source, files=FILES):
    for name, marker in files.items():
        put(source, name, record(marker))
    return source


@QUICK_IN_A_FOLDER
def test_a_move_is_refused_until_the_lake_is_rebased(place, ingest):
    old, new, lake = fill(place()), fill(place()), place()
    put(old, "expired.pdf", record("expired"))
    ingest(old, lake)
    ids, versions = by_name(lake, "document_id"), by_name(lake, "version")
    for name in (*FILES, "expired.pdf"):
        remove(old, name)
    with pytest.raises(ChartlakeError, match="seems to have moved: 2 ") as refusal:
        ingest(new, lake)
    assert old not in str(refusal.value)
    before = files_of(open_store(lake))
    assert ": 3." in command("rebase", new, lake, "--dry-run")[1]
    assert files_of(open_store(lake)) == before

    assert command("rebase", new, lake) == (0, f"Documents moved from {old} to {new}: 3.\n")

    run = ingest(new, lake).run
    assert (run.documents_unchanged, run.documents_landed, run.pages_read) == (2, 0, 0)
    assert (by_name(lake, "document_id"), by_name(lake, "version")) == (ids, versions)
    assert by_name(lake, "source_uri")["b.pdf"] == f"{new}/ward/b.pdf"
    put(new, "a.pdf", record("changed"))
    assert (ingest(new, lake).run.documents_landed, by_name(lake, "document_id")) == (1, ids)
    assert faults(open_store(lake)) == set()


def test_a_new_file_at_the_old_address_is_another_document(source, lake, ingest, tmp_path):
    ingest(fill(source), lake)
    moved = source.rename(tmp_path / "moved")
    command("rebase", moved, lake, "--from", source)
    put(source, "a.pdf", record("another patient"))
    assert [ingest(source, lake).run.documents_landed for _ in range(2)] == [1, 0]
    command("forget", lake, source / "a.pdf")
    assert sorted(read(lake, "documents").source_uri) == [f"{moved}/{name}" for name in FILES]


def test_forgotten_documents_stay_out_at_their_new_address(source, lake, ingest, tmp_path):
    ingest(fill(source), lake)
    ids = by_name(lake, "document_id")
    forget(LakeWriter(open_store(lake)), ids["a.pdf"])
    command("rebase", moved := source.rename(tmp_path / "moved"), lake)
    forget(LakeWriter(open_store(lake)), ids["b.pdf"])
    fill(moved, dict.fromkeys(FILES, "scanned again"))
    assert (ingest(moved, lake).run.documents_forgotten, by_name(lake)) == (2, {})
    command("forget", lake, moved / "ward/b.pdf", "--undo")
    assert (ingest(moved, lake).run.documents_landed, list(by_name(lake))) == (1, ["b.pdf"])


def test_a_lake_that_was_doubled_keeps_its_first_ids(source, lake, ingest, tmp_path):
    ingest(fill(source), lake)
    ids = by_name(lake, "document_id")
    moved = source.rename(tmp_path / "moved")
    source.symlink_to(moved)
    assert ingest(moved, lake, allow_copies=True).run.documents_landed == 2
    assert "Second copies removed, which had landed at the new address: 2." in command("rebase", moved, lake)[1]
    assert (by_name(lake, "document_id"), len(read(lake, "lab_results"))) == (ids, 2)
    assert (set(by_name(lake, "duplicate_of").values()) & set(ids.values()), faults(open_store(lake))) == (set(), set())
    assert_changes_lead_to_documents(lake)


def test_files_that_stayed_behind_keep_their_address(source, lake, ingest, tmp_path):
    ingest(fill(source), lake)
    (tmp_path / "new").mkdir()
    (source / "ward").rename(tmp_path / "new/ward")
    command("rebase", tmp_path / "new", lake)
    assert by_name(lake, "source_uri") == {"a.pdf": f"{source}/a.pdf", "b.pdf": f"{tmp_path}/new/ward/b.pdf"}
    with pytest.raises(ChartlakeError, match="Check both addresses"):
        command("rebase", tmp_path / "new", lake, "--from", source)


def test_a_few_copies_land_with_a_warning_and_many_do_not(source, lake, ingest, tmp_path, caplog):
    for number in range(11):
        put(source, f"{number}.pdf", b"no PDF %02d" % number)
    ingest(source, lake)
    with pytest.raises(ChartlakeError, match="CHARTLAKE_ALLOW_COPIES"):
        ingest(shutil.copytree(source, tmp_path / "copy"), lake)
    remove(tmp_path / "copy", "0.pdf")
    assert ingest(tmp_path / "copy", lake).run.documents_failed == 10
    assert "10 of its files are in the lake under another address" in caplog.text


def test_other_files_of_the_same_names_and_sizes_are_no_move(source, lake, ingest, tmp_path):
    put(source, "scan.tif", b"the first")
    ingest(source, lake)
    shutil.rmtree(source)
    put(tmp_path / "other", "scan.tif", b"the other")
    assert ingest(tmp_path / "other", lake).run.documents_failed == 1


def test_a_key_with_a_newline_doubles_nothing(source, lake, ingest):
    ingest(fill(source), lake)
    with (lake / layout.KEY_FILE).open("a") as key:
        key.write("\n")
    run = ingest(source, lake).run
    assert (run.documents_unchanged, run.documents_landed) == (2, 0)


@pytest.mark.parametrize(("before", "after"), [(None, "*"), ("*", None)])
def test_a_forgotten_image_or_page_folder_does_not_return_in_the_other_form(source, lake, ingest, before, after):
    put(source, "visit/1.png", b"no image")
    put(source, "kept.pdf", b"no PDF")
    ingest(source, lake, page_folders=before)
    forget(LakeWriter(open_store(lake)), by_name(lake, "document_id")["visit" if before else "1.png"])
    moved = source.rename(source.with_name("moved"))
    rebase_source(LakeWriter(open_store(lake)), Source(str(moved), Settings(page_folders=after)))
    assert (ingest(moved, lake, page_folders=after).run.documents_forgotten, list(by_name(lake))) == (1, ["kept.pdf"])
