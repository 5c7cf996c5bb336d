"""Runs, readers and people at work on one lake at the same time."""

import threading

import pytest

import chartlake
from chartlake.apps.decisions import forget
from chartlake.lake import layout
from chartlake.lake.journal import read_journal
from chartlake.lake.key import read_key
from chartlake.storage import open_store
from chartlake.tasks.discover.selection import Selection
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.run_writer import RunWriter
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.pages.ranges import _RangeReader
from tests.support.killing import start_run
from tests.support.lakes import (
    assert_changes_lead_to_documents,
    by_name,
    checkpoints,
    contents,
    page_text,
    put,
    read,
    record,
    remove,
)


@pytest.fixture
def before_landing(monkeypatch):
    """Has the next run call a function between reading its documents and landing them."""

    def arrange(meanwhile):
        land = RunWriter.land

        def interrupted(self, batch):
            monkeypatch.setattr(RunWriter, "land", land)
            meanwhile()
            return land(self, batch)

        monkeypatch.setattr(RunWriter, "land", interrupted)

    return arrange


@pytest.mark.slow
def test_an_ingest_and_a_backfill_at_once_give_a_clean_lake_and_readers_never_see_half(place, ingest):
    source, lake, clean = place(), place(), place()
    for number in range(8):
        put(source, f"{number}.pdf", record(f"{number} a", f"{number} b"))
    ingest(source, clean)
    create_lake(open_store(lake))

    def whole_documents():
        tables = chartlake.open_lake(lake).tables("documents", "pages", "changes")
        assert len(tables["pages"]) == 2 * len(tables["documents"]) == 2 * len(tables["changes"])
        return len(tables["documents"])

    sizes_seen = [whole_documents()]
    runs = [start_run(source, lake, batch_documents=size, selection=Selection(backfill=size == 3)) for size in (2, 3)]
    while any(run.is_alive() for run in runs):
        sizes_seen.append(whole_documents())
        runs[0].join(0.02)
    assert [run.exitcode for run in runs] == [0, 0]
    assert len(sizes_seen) > 1 and sizes_seen == sorted(sizes_seen)
    assert contents(lake) == contents(clean)
    assert read(lake, "runs").documents_landed.sum() == 8
    assert_changes_lead_to_documents(lake)


@pytest.mark.parametrize("stalls_at", [layout.KEY_FILE, layout.shard_file("pages", 0), layout.JOURNAL_FILE])
def test_a_run_that_stalls_while_making_the_lake_cannot_empty_it(place, ingest, monkeypatch, stalls_at):
    source, lake = place(), place()
    put(source, "a.pdf", record("a"))
    stalled_store = open_store(lake)
    write, landed = stalled_store.write, []

    def state():
        return contents(lake), read_key(open_store(lake)), read_journal(open_store(lake))[0]

    def let_another_run_finish(key, data, expect=None):
        if key == stalls_at and not landed:
            ingest(source, lake)
            landed.append(state())
        return write(key, data, expect)

    monkeypatch.setattr(stalled_store, "write", let_another_run_finish)
    create_lake(stalled_store)
    assert landed == [state()]
    assert by_name(lake) == {"a.pdf": "landed"}


def test_an_older_reading_does_not_overwrite_a_newer_one(source, lake, ingest, before_landing):
    put(source, "a.pdf", record("old"))
    before_landing(lambda: (put(source, "a.pdf", record("new")), ingest(source, lake)))
    assert ingest(source, lake).run.documents_superseded == 1
    assert "new" in page_text(lake)


def test_a_slow_run_does_not_bring_back_a_deleted_document(source, lake, ingest, before_landing):
    def land_and_delete():
        ingest(source, lake)
        remove(source, "a.pdf")
        ingest(source, lake, delete=True, allow_mass_delete=True)

    put(source, "a.pdf", record("a"))
    before_landing(land_and_delete)
    ingest(source, lake)
    assert by_name(lake) == {}


def test_forgetting_wins_over_a_run_that_is_reading_the_document(source, lake, ingest, before_landing):
    put(source, "a.pdf", record("old"))
    ingest(source, lake)
    put(source, "a.pdf", record("new"))
    before_landing(lambda: forget(LakeWriter(open_store(lake)), by_name(lake, "document_id")["a.pdf"]))
    assert ingest(source, lake).run.documents_forgotten == 1
    assert (by_name(lake), checkpoints(lake)) == ({}, {})


def test_forgetting_also_erases_pages_that_a_run_reads_afterwards(source, lake, ingest, monkeypatch):
    put(source, "a.pdf", record("old"))
    ingest(source, lake)
    put(source, "a.pdf", record("new"))
    readings = _RangeReader.read

    def forget_then_read(*arguments):
        forget(LakeWriter(open_store(lake)), by_name(lake, "document_id")["a.pdf"])
        return readings(*arguments)

    monkeypatch.setattr(_RangeReader, "read", forget_then_read)
    assert ingest(source, lake).run.pages_read == 1
    assert (by_name(lake), checkpoints(lake)) == ({}, {})


def test_a_failure_does_not_replace_what_another_run_made_of_the_same_version(source, lake, ingest, before_landing):
    put(source, "a.pdf", record("one", "two"))
    before_landing(lambda: ingest(source, lake))
    assert ingest(source, lake, max_pages=1).run.documents_superseded == 1
    assert by_name(lake) == {"a.pdf": "landed"}


def test_a_document_that_returns_during_the_run_is_not_deleted(source, lake, ingest, before_landing):
    put(source, "a.pdf", b"")
    ingest(source, lake)
    remove(source, "a.pdf")
    put(source, "b.pdf", b"")
    before_landing(lambda: put(source, "a.pdf", b""))
    assert ingest(source, lake, delete=True).run.documents_deleted == 0


def test_a_writer_that_stalls_mid_landing_cannot_undo_later_ones(place, ingest, monkeypatch):
    source, lake = place(), place()
    put(source, "a.pdf", record("old"))
    ingest(source, lake)
    stalled_store = open_store(lake)
    write, is_stalled, may_go_on = stalled_store.write, threading.Event(), threading.Event()

    def stall(key, data, expect=None):
        if key.startswith("pages/"):
            is_stalled.set()
            may_go_on.wait()
        return write(key, data, expect)

    monkeypatch.setattr(stalled_store, "write", stall)
    ids = list(read(lake, "documents").document_id)
    deleting = threading.Thread(target=LakeWriter(stalled_store).commit, args=[lambda landing: landing.delete(ids)])
    deleting.start()
    assert is_stalled.wait(60)
    put(source, "a.pdf", record("new"))
    ingest(source, lake)
    may_go_on.set()
    deleting.join()
    assert "new" in page_text(lake)
    assert list(read(lake, "changes").operation) == ["upsert", "delete", "upsert"]
    assert not read_journal(open_store(lake))[0].is_pending
