import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from typer.testing import CliRunner

from chartlake import open_lake
from chartlake.apps.audit.trail import Trail
from chartlake.apps.cli import app
from chartlake.lake import layout
from chartlake.lake.journal import read_journal
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tasks.landing import audit_chain as chain
from chartlake.tasks.landing.creation import create_lake
from chartlake.tasks.landing.retention import apply_retention
from chartlake.tasks.landing.writer import LakeWriter
from samples import write_lines
from tests.support import commands
from tests.support.bare_documents import bare_documents
from tests.support.lakes import by_name, put, record, remove

FILE = layout.shard_file(layout.AUDIT, 0)


def new_writer(lake, entries=0):
    create_lake(store := open_store(lake))
    writer = LakeWriter(store)
    for number in range(entries):
        writer.audit("view", "wang", [f"document-{number}"])
    return writer


def checked(store, anchor=None):
    trail = Trail(store, anchor)
    return list(trail.entries()), trail.breaks


def rewrite(store, change):
    """As someone who knows the format, and lacks the key."""
    shard = layout.decode_shard(FILE, store.read(FILE).data)
    rows = change(shard.rows.to_pylist())
    store.write(FILE, layout.encode_shard(pa.Table.from_pylist(rows, chain.SCHEMA), shard.landing))


def set_journal(store, **values):
    store.write(layout.JOURNAL_FILE, replace(read_journal(store)[0], **values).encode())


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


@pytest.mark.slow
def test_a_lakes_life_is_in_the_trail_and_no_patient_is(source, lake, ingest):
    put(source, "Quillfeather.pdf", record("one"))
    put(source, "leaves.pdf", record("two"))
    write_lines(source / "mixed.pdf", ["Discharge Summary", "MRN: 40000123", "Recovered well.", "MRN: 57300981"])
    ingest(source, lake)
    ids = by_name(lake, "document_id")
    command("release", lake)
    command("forget", lake, "Quillfeather.pdf")
    remove(source, "leaves.pdf")
    ingest(source, lake, delete=True)
    command("forget", lake, ids["Quillfeather.pdf"], "--undo")

    entries = [json.loads(line) for line in command("audit", lake, "--json").splitlines()]
    assert [(entry["action"], sorted(entry["document_ids"]), entry["detail"]) for entry in entries] == [
        ("ingest", sorted(ids.values()), ""),
        ("ingest", [], "ended: needs_attention"),
        ("release", [ids["mixed.pdf"]], ""),
        ("delete", [ids["Quillfeather.pdf"]], "forget"),
        ("delete", [ids["leaves.pdf"]], ""),
        ("ingest", [], "ended: done"),
        ("unforget", [ids["Quillfeather.pdf"]], ""),
    ]
    assert {entry["actor"] for entry in entries} == {chain.local_actor()}
    assert not any(secret in json.dumps(entries) for secret in ("Quillfeather", "40000123", ".pdf"))

    for name in (source / "Quillfeather.pdf", ids["Quillfeather.pdf"][:8]):
        *lines, verdict = command("audit", lake, "--document", name).splitlines()
        assert [line.split()[2] for line in lines] == ["ingest", "delete", "unforget"]
        assert verdict == f"The audit trail is intact. Entries: 7. Last hash: {entries[-1]['hash']}"
    assert len(command("audit", lake, "--until", "2001-01-01").splitlines()) == 1


@pytest.mark.parametrize("column", chain.SCHEMA.names)
@pytest.mark.parametrize("position", [0, 2])
def test_an_edit_to_any_column_is_detected(lake, column, position):
    def edit(rows):
        old = rows[position][column]
        rows[position][column] += {int: 7, datetime: timedelta(microseconds=1), str: "0", list: ["x"]}[type(old)]
        return rows

    store = new_writer(lake, 3).store
    assert checked(store)[1] == []
    rewrite(store, edit)
    assert f"Entry {position + 1} " in checked(store)[1][0]


@pytest.mark.parametrize(
    ("change", "found"),
    [
        (lambda rows: rows[1:], "Entry 1 is missing."),
        (lambda rows: [rows[0], rows[2]], "Entry 2 is missing."),
        (lambda rows: rows[:2], "Entry 3 is missing."),
        (lambda rows: [], "Entries 1 to 3 are missing."),
        (lambda rows: [*rows, rows[1]], "An entry was inserted after entry 2."),
        (lambda rows: [rows[0], rows[2] | {"sequence": 2}, rows[1] | {"sequence": 3}], "Entry 2 was altered"),
        (lambda rows: [row | {"actor": None} for row in rows], "was damaged"),
    ],
)
def test_removed_added_and_swapped_entries_stay_detected_as_the_trail_grows(lake, change, found):
    writer = new_writer(lake, 3)
    rewrite(writer.store, change)
    assert found in checked(writer.store)[1][0]
    writer.audit("view", "wang")
    assert found in checked(writer.store)[1][0]


def test_an_entry_added_at_the_end_is_detected(lake):
    store = new_writer(lake, 3).store
    rewrite(store, lambda rows: [*rows, rows[2] | {"sequence": 4}])
    assert checked(store)[1] == ["There are entries after entry 3, which the journal gives as the last."]


@pytest.mark.parametrize("kept", [0, 2])
def test_cutting_the_end_off_is_detected_even_with_a_journal_to_match(lake, kept):
    writer = new_writer(lake, 3)
    last_hash = ["", *(entry.hash for entry in checked(writer.store)[0])][kept]
    rewrite(writer.store, lambda rows: rows[:kept])
    set_journal(writer.store, audit_entries=kept, audit_link=last_hash)
    assert checked(writer.store)[1] == [f"Entry {kept} is not the last that was written."]
    writer.audit("view", "wang")
    assert f"Entry {kept + 1} " in checked(writer.store)[1][0]


def test_an_anchor_shows_that_the_lake_was_put_back(lake, tmp_path):
    writer = new_writer(lake, 2)
    older = open_store(shutil.copytree(lake, tmp_path / "older"))
    writer.audit("export", "wang")
    anchor = checked(writer.store)[0][-1].hash
    writer.audit("view", "wang")
    assert checked(writer.store, anchor)[1] == checked(older)[1] == []
    assert "anchor" in checked(older, anchor)[1][0]


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_bytes(b"nothing")])
def test_the_command_fails_on_a_lost_or_damaged_file(lake, damage):
    new_writer(lake, 2)
    damage(lake / FILE)
    done = commands.run("audit", lake)
    assert (done.returncode, done.stdout) == (1, "")
    assert all(words in done.stderr for words in ("Entries 1 to 2 are missing", "is broken"))


@pytest.mark.parametrize("writes", range(12))
def test_a_landing_and_its_entry_count_together_wherever_the_writer_dies(lake, monkeypatch, writes):
    writer = new_writer(lake)
    allowed, write = iter(range(writes)), writer.store.write

    def write_or_die(*arguments, **keywords):
        if next(allowed, None) is None:
            raise SystemExit
        return write(*arguments, **keywords)

    def plan(landing):
        landing.upsert(bare_documents([1], rows_each=1))
        landing.audit("ingest", "wang", ["document-1"])

    monkeypatch.setattr(writer.store, "write", write_or_die)
    with pytest.raises(SystemExit):
        writer.commit(plan)
    entries, breaks = checked(open_store(lake))
    assert (len(entries), breaks) == (len(open_lake(lake).table("documents")), []) == (min(writes, 1), [])


def test_overlapping_writers_make_one_chain_over_several_shards(place, monkeypatch):
    monkeypatch.setattr(chain, "ENTRIES_PER_SHARD", 2)
    monkeypatch.setattr(chain, "DOCUMENTS_PER_ENTRY", 2)
    slow = new_writer(lake := place())
    quick = [LakeWriter(open_store(lake))]

    def plan(landing):
        landing.audit("export", "slow", "abcde")
        if quick:
            quick.pop().audit("view", "quick")

    slow.commit(plan)
    entries, breaks = checked(slow.store)
    assert [(entry.actor, "".join(entry.document_ids)) for entry in entries] == [
        ("quick", ""),
        ("slow", "ab"),
        ("slow", "cd"),
        ("slow", "e"),
    ]
    assert breaks == []


def test_retention_keeps_the_trail(lake):
    writer = new_writer(lake, 3)
    writer.store.write(f"{layout.REPORTS}/{writer.run_id}/report.html", b"")
    later = datetime.now(UTC) + timedelta(days=6 * 366)
    assert apply_retention(writer, Settings(report_days=0, rollback_days=0), later).report_files == 1
    entries, breaks = checked(writer.store)
    assert (len(entries), breaks) == (3, [])


def test_a_name_cannot_pose_as_an_entry_or_steer_the_terminal(lake):
    new_writer(lake).audit("view", "王\x1b[2J\n     2  forged")
    listed = command("audit", lake)
    assert (len(listed.splitlines()), "\x1b" in listed, "王" in listed) == (2, False, True)
