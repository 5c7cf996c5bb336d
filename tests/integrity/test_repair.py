"""What `chartlake check` finds, and what `--repair` gives back."""

import json
import shutil

import pytest

from chartlake.apps.audit.trail import Trail
from chartlake.apps.decisions import forget
from chartlake.apps.integrity.checking import check_lake
from chartlake.apps.integrity.repairing import repair_lake
from chartlake.lake import layout
from chartlake.lake.record import DECISION_COPIES, copy_of
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tables import DOCUMENT_TABLES, with_column
from chartlake.tasks.discover.selection import Selection
from chartlake.tasks.landing.versions import with_versions
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.report.figures import period_figures
from tests.integrity.lakes import (
    DAMAGES,
    LABS,
    QUICK_IN_A_FOLDER,
    bare_lake,
    command,
    faults,
    files_of,
    land,
    land_until,
    released_lake,
    rows_of_all,
)
from tests.review.site import named, reviewing
from tests.support.bare_documents import bare_documents
from tests.support.lakes import assert_changes_lead_to_documents, by_name, checkpoints, copy_lake, put, read, record

DOCUMENTS = layout.shard_file("documents", 0)
ONE_WORKER = Settings(workers=1)


@pytest.fixture
def reviewed(site):
    """Returns the store of a lake with two corrections, and its files as they were before them."""
    older = files_of(store := open_store(site.lake))
    with reviewing(site.lake) as reviewer:
        reviewer.decide("Potassium", "correct", value="5.4")
        reviewer.decide("Digoxin", "correct", dose="0.125mg")
    return store, older


def test_each_damage_is_shown_everywhere_and_repaired_without_a_page(site, reviewed, shared_workers):
    store, older = reviewed
    clean, pages = rows_of_all(store, DOCUMENT_TABLES), checkpoints(site.lake)
    for harm, fault in DAMAGES.values():
        harm(store, LABS, older)
        code, said = command("check", site.lake, "--json")
        assert (code, [(each["file"], each["fault"]) for each in json.loads(said)["damage"]]) == (1, [(LABS, fault)])
        assert LABS in command("status", site.lake)[1]
        assert period_figures(store, None, None)["verdict"]["finding"] == "damaged"
        with pytest.raises(layout.Damaged, match=LABS):
            site.ingest()
        with pytest.raises(layout.Damaged, match=LABS):
            command("export", site.lake, "--out", site.lake.with_name("out.json"))

        code, said = command("check", site.lake, "--repair")

        assert (code, said.splitlines()[-1]) == (0, "The lake is whole.")
        assert (rows_of_all(store, DOCUMENT_TABLES), checkpoints(site.lake)) == (clean, pages)
    assert named(site.rows("lab_results"), "Potassium")["value"] == "5.4"
    assert command("check", site.lake) == (0, "The lake is whole.\n")
    assert "repair" in {entry.action for entry in Trail(store).entries()}
    assert_changes_lead_to_documents(site.lake)


def test_every_table_and_decision_comes_back_without_the_source(site, reviewed, shared_workers):
    store, _ = reviewed
    command("release", site.lake)
    clean = rows_of_all(store)
    logs = [rows for file, rows in files_of(store).items() if file.startswith(layout.DECISIONS)]
    for folder in (*clean, layout.WITHHELD_CHUNKS, layout.DECISIONS):
        shutil.rmtree(site.lake / folder)
    for file in site.source.iterdir():
        file.unlink()
    repair = repair_lake(store, ONE_WORKER)
    assert (repair.remaining, repair.documents_rebuilt, repair.documents_changed) == ([], 3, 0)
    assert rows_of_all(store) | {"changes": None} == clean | {"changes": None}
    assert len(list(store.walk(layout.DECISIONS))) == len(logs) == 3
    assert_changes_lead_to_documents(site.lake)


def test_what_no_checkpoint_can_rebuild_is_named_and_the_next_run_reads_it(site, shared_workers):
    store = open_store(site.lake)
    contents, labs = by_name(site.lake, "content_sha256"), site.rows("lab_results", "labs.pdf")
    for name in ("labs.pdf", "summary.pdf"):
        store.delete_folder(f"{layout.CHECKPOINTS}/{contents[name]}")
    store.delete([LABS])
    code, said = command("check", site.lake, "--repair")
    assert (code, said.count("Not repaired"), labs[0]["document_id"][:8] in said) == (1, 2, True)
    assert by_name(site.lake) == {"labs.pdf": "partial", "summary.pdf": "landed", "mixed.pdf": "quarantined"}

    assert site.ingest().run.pages_read == 1
    assert site.ingest(selection=Selection(backfill=True, outdated=True)).run.pages_read == 1
    assert (check_lake(store), site.rows("lab_results", "labs.pdf")) == ([], labs)


def test_no_run_lands_a_document_whose_decisions_are_lost(site, reviewed):
    store, _ = reviewed
    store.delete_folder(layout.DECISIONS)
    with pytest.raises(layout.Damaged, match=layout.DECISIONS):
        LakeWriter(store).commit(
            lambda landing: landing.upsert(landing.stored_rows([*dict(landing.catalog.entries())]))
        )
    assert repair_lake(store, ONE_WORKER).remaining == []
    store.delete_folder(DECISION_COPIES)
    assert repair_lake(store, ONE_WORKER).remaining == []
    forget(LakeWriter(store), by_name(site.lake, "document_id")["summary.pdf"])
    copies = (layout.decode_shard(info.key, store.read(info.key).data).rows for info in store.walk(layout.COPIES))
    kept = str([rows.to_pylist() for rows in copies])
    assert ("Potassium" in kept, "Digoxin" in kept, "summary.pdf" in kept) == (True, False, False)


@pytest.mark.slow
def test_rows_of_an_earlier_release_are_rebuilt_with_the_present_rules(tmp_path, shared_workers):
    store = released_lake(tmp_path, 1)
    statuses, values = by_name(store.uri), sorted(read(store.uri, "medications").dose)
    store.write(layout.shard_file("medications", 0), b"rot")
    repair = repair_lake(store, ONE_WORKER)
    assert (repair.remaining, repair.documents_changed) == ([], 5)
    assert (by_name(store.uri), sorted(read(store.uri, "medications").dose)) == (statuses, values)
    assert set(read(store.uri, "documents").pipeline_version) == {"repaired"}
    assert_changes_lead_to_documents(store.uri)


@pytest.mark.slow
def test_rows_are_rebuilt_in_a_bucket_with_workers_of_its_own(bucket, ingest):
    source, lake = bucket(), bucket()
    put(source, "a.pdf", record("one", "two"))
    put(source, "empty.pdf", b"")
    ingest(source, lake)
    clean = rows_of_all(store := open_store(lake), DOCUMENT_TABLES)
    store.delete([LABS, layout.shard_file("pages", 0)])
    assert repair_lake(store, ONE_WORKER).remaining == []
    assert rows_of_all(store, DOCUMENT_TABLES) == clean
    assert ingest(source, lake).run.documents_unchanged == 2


@pytest.mark.parametrize("damage", DAMAGES)
@QUICK_IN_A_FOLDER
def test_a_shard_and_its_copy_restore_each_other(place, damage):
    store, older = bare_lake(place())
    clean = rows_of_all(store)
    for file in (DOCUMENTS, copy_of(layout.shard_file("changes", 0))):
        DAMAGES[damage][0](store, file, older)
    repair = repair_lake(store, ONE_WORKER)
    assert (len(repair.files_restored), repair.remaining, rows_of_all(store)) == (2, [], clean)


def test_what_only_a_backup_could_restore_is_given_up_only_on_request(lake):
    store, older = bare_lake(lake)
    for file in (DOCUMENTS, copy_of(DOCUMENTS)):
        store.write(file, older[file])
    before = files_of(store)
    code, said = command("check", lake, "--repair")
    assert (code, "--accept-loss" in said, files_of(store) == before) == (1, True, True)
    code, said = command("check", lake, "--repair", "--accept-loss")
    assert (code, f"Given up: {DOCUMENTS}" in said) == (0, True)
    assert list(read(lake, "lab_results").document_id) == ["document-1"]
    assert_changes_lead_to_documents(lake)


@pytest.mark.parametrize("damage", ["deleted", "truncated", "older"])
def test_the_journal_is_rebuilt_from_the_shards(lake, damage):
    store, older = bare_lake(lake)
    LakeWriter(store).audit("view", "wang")
    clean = rows_of_all(store)
    DAMAGES[damage][0](store, layout.JOURNAL_FILE, older)
    assert layout.JOURNAL_FILE in dict(faults(store))
    with pytest.raises(layout.Damaged):
        land(store, 3)
    assert (repair_lake(store, ONE_WORKER).remaining, rows_of_all(store)) == ([], clean)
    land(store, 3)
    assert_changes_lead_to_documents(lake)


def test_a_document_whose_rows_are_lost_is_no_longer_finished(tmp_path):
    store = released_lake(tmp_path, 2)
    document = read(store.uri, "lab_results").document_id[0]

    def finish(landing):
        tables = dict(landing.stored_rows([document]))
        landing.upsert(with_versions(tables | {"documents": with_column(tables["documents"], "finished_by", ["wang"])}))

    LakeWriter(store).commit(finish)
    store.delete([LABS])
    store.delete_folder(layout.CHECKPOINTS)
    repair_lake(store, ONE_WORKER)
    [row] = [row for row in rows_of_all(store)["documents"] if row["document_id"] == document]
    assert (row["error_code"], row["finished_by"]) == ("rows_lost", None)


def test_files_that_would_double_rows_are_named_and_left(lake):
    store, _ = bare_lake(lake)
    strays = {("lab_results/part-000000 (copy).parquet", "foreign"), (layout.shard_file("lab_results", 7), "unknown")}
    for file, _ in strays:
        store.write(file, store.read(LABS).data)
    store.write("lab_results/.DS_Store", b"")
    assert {(each.file, each.fault) for each in repair_lake(store, ONE_WORKER).remaining} == strays


def test_a_file_that_landed_twice_loses_its_second_id(lake):
    store, _ = bare_lake(lake)
    again = dict(bare_documents([3]))
    again["documents"] = with_column(again["documents"], "source_uri", ["/scans/1.pdf"])
    LakeWriter(store).commit(lambda landing: landing.upsert(with_versions(again)))
    assert faults(store) == {("documents", "doubled")}
    assert repair_lake(store, ONE_WORKER).remaining == []
    assert list(read(lake, "documents").document_id) == ["document-1", "document-2"]


def test_a_broken_audit_trail_stays_in_view(lake):
    store, _ = bare_lake(lake)
    LakeWriter(store).audit("view", "wang")
    store.delete_folder(layout.AUDIT)
    code, said = command("check", lake, "--repair")
    assert (code, "Not repaired: _chartlake/audit is broken. Entry 1 is missing." in said) == (1, True)


def test_a_backup_restored_elsewhere_is_whole_and_goes_on(site, reviewed, place):
    clean = rows_of_all(reviewed[0])
    backup = copy_lake(site.lake, place())
    assert command("check", backup)[0] == 0
    shutil.rmtree(site.lake)
    copy_lake(backup, site.lake)
    assert rows_of_all(open_store(site.lake)) == clean
    run = site.ingest().run
    assert (run.documents_unchanged, run.pages_read, command("check", site.lake)[0]) == (3, 0, 0)


@pytest.mark.parametrize("writes", [1, 5, 11])
def test_a_backup_of_one_moment_within_a_landing_is_whole(lake, tmp_path, writes):
    store, _ = bare_lake(lake)
    land_until(store, writes, 3)
    restored = open_store(shutil.copytree(lake, tmp_path / "restored"))
    assert check_lake(restored) == []
    land(restored, 4)
    assert (check_lake(restored), len(read(restored.uri, "lab_results"))) == ([], 4)


def test_a_backup_that_was_copied_across_a_landing_is_noticed(lake):
    store, older = bare_lake(lake)
    for file in (file for file in older if file.startswith(layout.PRIVATE)):
        store.write(file, older[file])
    assert {each.fault for each in repair_lake(store, ONE_WORKER).remaining} == {"newer"}
    assert repair_lake(store, ONE_WORKER, accept_loss=True).remaining == []
    assert list(read(lake, "lab_results").document_id) == ["document-1"]
