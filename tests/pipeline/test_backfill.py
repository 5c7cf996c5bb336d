import os
import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from chartlake.apps.dry_run import dry_run
from chartlake.errors import ExitCode, SettingsError
from chartlake.runs import resources
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tasks import pipeline_version
from chartlake.tasks.discover.periods import parse_duration, parse_moment
from chartlake.tasks.discover.selection import Selection, backfill_selection
from chartlake.tasks.landing.retention import apply_retention
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.pages.checkpoints import Checkpoints
from chartlake.tasks.pages.reading.doubts import NOTHING_READ, may_read_better_now
from samples import write_lines
from tests.support.lakes import by_name, checkpoints, contents, put, read, record, remove
from tests.support.runs import request_for

OUTDATED = Selection(backfill=True, outdated=True)


@pytest.fixture
def other_engine(monkeypatch):
    def switch():
        for module in (resources, pipeline_version):
            monkeypatch.setattr(module, "engine_fingerprint", lambda settings: "other")

    return switch


@pytest.mark.parametrize(
    ("since", "until", "prefix", "selected"),
    [
        ("2024-02-01", None, None, ["feb.pdf", "mar.pdf"]),
        (None, "2024/2/15", None, ["feb.pdf", "jan.pdf"]),
        ("2024-02-01", None, "ward/", ["feb.pdf"]),
        (None, None, "/ward", ["feb.pdf", "jan.pdf", "mar.pdf"]),
        (None, None, "ward/j", ["jan.pdf"]),
    ],
)
def test_selecting_by_date_and_prefix(source, lake, ingest, since, until, prefix, selected):
    for month, name in enumerate(["ward/jan.pdf", "ward/feb.pdf", "ward2/mar.pdf"], 1):
        put(source, name, b"")
        os.utime(source / name, (0, datetime(2024, month, 15, 12).astimezone().timestamp()))
    ingest(source, lake, selection=backfill_selection(since, until, prefix, failed=False, outdated=False))
    assert sorted(by_name(lake)) == selected


def test_new_rules_cost_no_reading_even_when_the_inbox_has_expired(source, lake, ingest):
    put(source, "a.pdf", record("one", "two"))
    ingest(source, lake)
    before = contents(lake)
    remove(source, "a.pdf")
    put(source, "new.pdf", record("new"))
    run = ingest(source, lake, selection=OUTDATED, chunk_tokens=20).run
    assert (run.documents_landed, run.pages_read, run.pages_reused) == (1, 0, 2)
    assert len(read(lake, "chunks")) > len(before["chunks"])
    assert ingest(source, lake, selection=OUTDATED, chunk_tokens=20).run.pages_reused == 0
    ingest(source, lake, selection=OUTDATED)
    assert contents(lake) == before


def test_only_doubtful_scans_of_an_older_release_are_read_again(source, lake, ingest):
    write_lines(source / "scan.pdf", ["Digoxin 0.125 mg once daily"], ["Warfarin 2.5 mg every night"], quality="clean")
    put(source, "digital.pdf", record("one"))
    ingest(source, lake)
    before = contents(lake)
    (scan,) = [row for row in read(lake, "documents").itertuples() if row.page_count == 2]
    stored = Checkpoints(open_store(lake), scan.content_sha256, scan.engine_fingerprint)
    stored.save(replace(stored.load(1), cleaning_revision=0, lines=[], review_reasons=[NOTHING_READ]))
    stored.save(replace(stored.load(2), cleaning_revision=0))
    stored.save_image(1, b"at the old reading's angle")
    assert ingest(source, lake, selection=OUTDATED, chunk_tokens=20).run.pages_read == 0

    put(source, "new.pdf", record("new"))
    doubtful = backfill_selection(None, None, None, failed=False, outdated=False, doubtful=True)
    run = ingest(source, lake, selection=doubtful).run
    assert (run.documents_landed, run.pages_read, run.pages_reused) == (1, 1, 1)
    assert len(read(lake, "medications")) == len(before["medications"]) > 0
    assert stored.load_image(1) is None
    assert not may_read_better_now(replace(stored.load(1), review_reasons=[NOTHING_READ]))


@pytest.mark.slow
def test_another_engine_reads_again_and_going_back_does_not(source, lake, ingest, other_engine, monkeypatch):
    put(source, "a.pdf", record("one"))
    put(source, "expired.pdf", record("expired"))
    ingest(source, lake)
    before = contents(lake)
    remove(source, "expired.pdf")
    other_engine()
    assert ingest(source, lake).lake_outdated == 2
    run = ingest(source, lake, selection=OUTDATED).run
    assert (run.pages_read, run.documents_unavailable) == (1, 1)
    assert set(by_name(lake).values()) == {"landed"}
    monkeypatch.undo()
    assert ingest(source, lake, selection=OUTDATED).run.pages_read == 0
    assert contents(lake) == before


def test_a_backfill_stops_at_its_time_limit_and_resumes(source, lake, ingest):
    put(source, "long.pdf", record(*map(str, range(150))))
    first = ingest(source, lake, selection=Selection(backfill=True), max_seconds=0)
    assert (first.exit_code, first.run.outcome, first.documents_left) == (ExitCode.DONE, "stopped", 1)
    assert first.run.pages_read == len(checkpoints(lake)) > 0
    second = ingest(source, lake, selection=Selection(backfill=True)).run
    assert (second.documents_landed, second.pages_read) == (1, 150 - first.run.pages_read)


def test_a_dry_run_estimates_and_changes_nothing(source, lake, ingest):
    put(source, "a.pdf", record("1", "2", "3"))
    cost = dry_run(request_for(source, lake, selection=Selection(backfill=True)))
    assert (cost.documents, lake.exists()) == (1, False)
    ingest(source, lake)
    put(source, "b.png", b"not looked at")
    files = list(open_store(lake).walk())
    cost = dry_run(request_for(source, lake, selection=Selection(backfill=True), chunk_tokens=20))
    assert (cost.documents, cost.pages, cost.pages_to_read) == (2, 4, 1)
    assert cost.seconds > 0
    assert list(open_store(lake).walk()) == files


def test_a_dry_run_says_when_it_finished_a_landing(source, lake, ingest, monkeypatch):
    put(source, "a.pdf", record("1"))
    ingest(source, lake)
    killed = LakeWriter(open_store(lake))
    monkeypatch.setattr(killed, "_finish", lambda *_: None)
    killed.audit("export", "someone")
    request = request_for(source, lake, selection=Selection(backfill=True))
    assert [dry_run(request).finished_landing for _ in range(2)] == [True, False]


def test_retention_keeps_unused_checkpoints_for_the_rollback_period(source, lake, ingest):
    for marker in ("old", "new"):
        put(source, "a.pdf", record(marker))
        ingest(source, lake)

    def tidy(days):
        later = datetime.now(UTC) + timedelta(days=days)
        return apply_retention(LakeWriter(open_store(lake)), Settings(rollback_days=30, report_days=200), later)

    assert [tidy(days).checkpoint_files for days in (100, 129, 131, 199)] == [0, 0, 1, 0]
    assert len(list(open_store(lake).walk("_chartlake/claims"))) == 1
    put(lake, "reports/2019/the-sites-own.pdf", b"%PDF")
    assert tidy(201).report_files > 0
    kept = [info.key for info in open_store(lake).walk("reports")]
    assert [key for key in kept if not key.startswith("reports/suites/")] == ["reports/2019/the-sites-own.pdf"]
    shutil.rmtree(source)
    source.mkdir()
    assert ingest(source, lake, selection=OUTDATED, chunk_tokens=20).run.pages_reused == 1


@pytest.mark.parametrize(
    "text", ["2026-03-05", "2026/3/5", "20260305", " 2026年3月5日 ", "２０２６.03.05", "2026-03-05 0:00"]
)
def test_dates_as_people_type_them(text):
    assert parse_moment(text) == datetime(2026, 3, 5).astimezone()


def test_a_zone_is_kept_and_a_bare_last_day_is_included():
    assert parse_moment("2026-03-05t08:00+08:00", end_of_day=True) == datetime(2026, 3, 5, tzinfo=UTC)
    assert parse_moment("2026-03-05", end_of_day=True) == datetime(2026, 3, 6).astimezone()


@pytest.mark.parametrize("text", ["90m", "1.5h", "1h30m", "1 Hour, 30 min", "5400", "1:30", "１小时30分钟"])
def test_durations_as_people_type_them(text):
    assert parse_duration(text) == 5400


@pytest.mark.parametrize(
    ("parse", "text"),
    [(parse_moment, "03/05/2026"), (parse_moment, "2026-02-30"), (parse_duration, "-1h"), (parse_duration, "8x")],
)
def test_what_cannot_be_understood_is_refused(parse, text):
    with pytest.raises(SettingsError, match="Write"):
        parse(text)
