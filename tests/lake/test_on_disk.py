import os
import resource
import signal
import stat
from contextlib import suppress
from pathlib import Path

import pytest

from chartlake.errors import ChartlakeError, SettingsError
from chartlake.on_disk import DiskDict, DiskGroups, DiskList, DiskSet
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tasks.landing import landing
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.writer import LakeWriter
from tests.support.bare_documents import bare_documents


@pytest.fixture
def settings(tmp_path):
    return Settings(scratch_folder=tmp_path)


def open_files_in(folder):
    found = []
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            found += [descriptor.stat()] if descriptor.readlink().parent == folder else []
    return found


def test_a_list_gives_its_items_by_rank_and_then_as_they_came(settings):
    items = DiskList(settings)
    for number in range(1700):
        items.append(number, rank=-(number % 3))
    assert (len(items), list(items)) == (1700, sorted(range(1700), key=lambda number: -(number % 3)))


def test_keys_that_are_not_utf_8_stay_apart_and_keep_their_first_value(settings):
    one, other = os.fsdecode(b"\xd5\xc5.pdf"), os.fsdecode(b"\xd5\xc6.pdf")
    found = DiskDict(settings, [(one, 1), ("张.pdf", 2), (one, 3)])
    assert (len(found), found.get(one), found.get(other), other in found) == (2, 1, None, False)


def test_groups_keep_the_order_in_which_they_came(settings):
    groups = DiskGroups(settings)
    for number, key in enumerate("babca"):
        groups.add(key, number)
    assert [(key, list(items)) for key, items in groups] == [("b", [0, 2]), ("a", [1, 4]), ("c", [3])]


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs /proc")
def test_what_outgrows_the_cache_lies_in_a_private_scratch_file_without_a_name(settings, tmp_path):
    items = DiskList(settings, ["Jane Doe" * 1000] * 1000)
    [file] = open_files_in(tmp_path)
    assert (stat.S_IMODE(file.st_mode), file.st_nlink, list(tmp_path.iterdir())) == (0o600, 0, [])
    assert file.st_size > 4_000_000
    assert sum(map(len, items)) == 8_000_000
    del items
    assert open_files_in(tmp_path) == []


def test_a_full_disk_is_explained_and_nothing_is_read_afterwards(settings):
    keys = DiskSet(settings, ["first"])
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(ChartlakeError, match="Free space in scratch_folder") as raised:
            keys.update(f"{number} {'Jane Doe' * 1000}" for number in range(1000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert "Jane" not in str(raised.value)
    with pytest.raises(ChartlakeError, match="scratch_folder"):
        keys.get("first")


def test_a_missing_scratch_folder_is_a_wrong_setting(tmp_path):
    with pytest.raises(SettingsError, match="scratch_folder"):
        DiskSet(Settings(scratch_folder=tmp_path / "missing"), ["key"])


def test_a_catalog_follows_another_writer_without_listing_the_lake_again(lake, monkeypatch):
    monkeypatch.setattr(landing, "SHARD_DOCUMENTS", 3)
    create_lake(store := open_store(lake))
    busy, watching = LakeWriter(open_store(lake)), LakeWriter(store)
    busy.commit(lambda each: each.upsert(bare_documents(range(5))))
    watching.catch_up()
    monkeypatch.setattr(store, "walk", None)
    busy.commit(lambda each: each.upsert(bare_documents(range(4, 30), text="second")))
    busy.commit(lambda each: each.delete(["document-1"]))
    watching.catch_up()
    (fresh := LakeWriter(open_store(lake))).catch_up()
    assert list(watching.catalog.entries()) == list(fresh.catalog.entries())
    assert watching.catalog.tally("status") == {("landed",): 29}
    assert "document-1" in watching.catalog.deleted_since_opened
    assert dict(watching.catalog.under("/scans/2.pdf")) == {"document-2": "/scans/2.pdf"}
    assert [len(list(watching.catalog.under(uri))) for uri in ("/scans", "/scans/", "/scan", "/")] == [29, 29, 0, 29]


def test_an_audit_entry_does_not_wait_for_the_catalog(lake):
    create_lake(store := open_store(lake))
    LakeWriter(store).commit(lambda each: each.upsert(bare_documents(range(2))))
    (writer := LakeWriter(store)).audit("view", "wang")
    assert writer.catalog.is_empty
    assert writer.catch_up()[0].audit_entries == 1
