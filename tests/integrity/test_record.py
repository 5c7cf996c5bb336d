"""The lake records its shards and its key, and no writer builds on damage."""

import itertools
import threading
from dataclasses import replace

import pytest

from chartlake.apps.integrity.checking import check_lake
from chartlake.errors import ChartlakeError
from chartlake.lake import layout
from chartlake.lake.damage import find_damage
from chartlake.lake.journal import read_journal
from chartlake.lake.key import WrongKey, read_key
from chartlake.storage import open_store
from chartlake.tasks.landing import landing
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.writer import LakeWriter
from tests.integrity.lakes import (
    DAMAGES,
    LABS,
    QUICK_IN_A_FOLDER,
    bare_lake,
    faults,
    files_of,
    land,
    land_until,
    released_lake,
)
from tests.support.lakes import copy_lake


@pytest.mark.parametrize("damage", DAMAGES)
@QUICK_IN_A_FOLDER
def test_damage_is_found_and_no_writer_builds_on_it(place, damage):
    store, older = bare_lake(place())
    whole = files_of(store)
    assert check_lake(store) == []
    for file in (LABS, layout.shard_file("documents", 0), layout.shard_file("changes", 0)):
        harm, fault = DAMAGES[damage]
        harm(store, file, older)
        assert {(each.file, each.fault) for each in find_damage(store)} == faults(store) == {(file, fault)}
        with pytest.raises(layout.Damaged, match=file):
            land(store, 3)
        assert store.read(layout.JOURNAL_FILE).data == whole[layout.JOURNAL_FILE]
        store.write(file, whole[file])
    land(store, 3)
    assert check_lake(store) == []


def test_a_lost_last_shard_of_documents_stops_a_landing_in_another(lake, monkeypatch):
    monkeypatch.setattr(landing, "SHARD_DOCUMENTS", 1)
    store, _ = bare_lake(lake)
    store.delete([layout.shard_file("documents", 1)])
    with pytest.raises(layout.Damaged, match="documents/part-000001"):
        land(store, 1, text="second")


def test_a_writer_that_dies_at_any_write_leaves_a_whole_lake(lake):
    store, _ = bare_lake(lake)
    for writes in itertools.count():
        has_died = land_until(store, writes, 3 + writes)
        assert check_lake(store) == []
        LakeWriter(store).finish_pending()
        assert find_damage(store, read_all=True) == []
        if not has_died:
            break
    assert writes > 12


def test_damage_during_a_landing_blocks_nobody_and_outlasts_the_shards_return(lake):
    store, _ = bare_lake(lake)
    good = store.read(LABS).data
    land_until(store, 1, 3)
    store.write(LABS, b"rot")
    LakeWriter(store).audit("view", "wang")
    store.write(LABS, good)
    assert faults(store) == {(LABS, "different")}


@QUICK_IN_A_FOLDER
def test_writers_at_work_never_look_like_damage(place):
    store, _ = bare_lake(place())

    def work(first):
        for number in range(first, first + 4):
            land(open_store(store.uri), number)

    writers = [threading.Thread(target=work, args=[first]) for first in (10, 20)]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        assert check_lake(store) == find_damage(store) == []
    assert check_lake(store) == []
    assert read_journal(store)[0].sequence == 10


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_lake_gets_its_record_when_it_is_first_written(tmp_path, version):
    store = released_lake(tmp_path, version)
    before = files_of(store)
    assert check_lake(store) == []
    assert files_of(store) == before
    land(store, 1)
    assert check_lake(store) == []
    [log] = [info.key for info in store.walk(layout.DECISIONS)]
    store.write(LABS, before[LABS])
    store.delete([log])
    assert faults(store) == {(LABS, "different"), (log, "missing")}


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("damage", ["deleted", "truncated"])
def test_the_first_record_does_not_vouch_for_plain_damage(tmp_path, version, damage):
    store = released_lake(tmp_path, version)
    harm, fault = DAMAGES[damage]
    harm(store, LABS, None)
    with pytest.raises(layout.Damaged, match=LABS):
        LakeWriter(store).require_whole()
    with pytest.raises(layout.Damaged, match=LABS):
        land(store, 1)
    assert faults(store) == {(LABS, fault)}


def test_a_record_that_an_earlier_release_dropped_is_made_anew(lake):
    store, _ = bare_lake(lake)
    store.write(layout.JOURNAL_FILE, replace(read_journal(store)[0], record=None).encode())
    land(store, 3)
    assert read_journal(store)[0].record and check_lake(store) == []


def test_a_copied_lake_is_read_once_and_then_only_listed(lake, tmp_path):
    copy = open_store(copy_lake(bare_lake(lake)[0].uri, tmp_path / "copy"))
    assert find_damage(copy, seen=(first := {})) == []
    (writer := LakeWriter(copy)).require_whole()
    writer.audit("view", "wang")
    assert find_damage(copy, seen=(second := {})) == []
    assert LABS in first
    assert list(second) == [layout.shard_file(layout.AUDIT, 0)]


@pytest.mark.parametrize("version", [None, 1, 2])
def test_only_the_lakes_own_key_is_taken_however_it_was_saved(tmp_path, version):
    store = released_lake(tmp_path, version) if version else bare_lake(tmp_path)[0]
    key = store.read(layout.KEY_FILE).data
    for saved in (key + b"\n", key + b"\r\n", b"\xef\xbb\xbf" + key + b" \n\n"):
        store.write(layout.KEY_FILE, saved)
        assert (read_key(store), check_lake(store)) == (key, [])
    for saved in (b"0" * 64, key[:-1], b""):
        store.write(layout.KEY_FILE, saved)
        assert faults(store) == {(layout.KEY_FILE, "wrong_key")}
        with pytest.raises(WrongKey):
            LakeWriter(store)


def test_a_key_that_the_site_made_keeps_its_newline(lake):
    (store := open_store(lake)).write(layout.KEY_FILE, b"the site's own\n")
    create_lake(store)
    store.write(layout.KEY_FILE, b"the site's own")
    assert read_key(store) == b"the site's own\n"


def test_an_unreadable_audit_shard_stops_a_writer_before_it_commits(lake):
    store, _ = bare_lake(lake)
    (writer := LakeWriter(store)).audit("view", "wang")
    store.write(layout.shard_file(layout.AUDIT, 0), b"rot")
    with pytest.raises(ChartlakeError, match="audit"):
        writer.audit("view", "wang")
    assert not read_journal(store)[0].is_pending
