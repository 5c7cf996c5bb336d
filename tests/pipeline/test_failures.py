import errno
import os
import threading
import time

import pytest

from chartlake.errors import ChartlakeError, ErrorCode, ExitCode
from chartlake.storage import open_store
from chartlake.tasks.discover.selection import Selection
from chartlake.tasks.workers import pool
from tests.support.lakes import by_name, checkpoints, contents, page_text, put, read, record
from tests.support.minio import wait_until

FAILED_ONES = Selection(backfill=True, failed=True)


def test_bad_files_fail_once_and_the_rest_land(source, lake, ingest):
    good = record("good")
    files = {
        "good.pdf": good,
        "empty.pdf": b"",
        "cut.pdf": good[: len(good) // 2],
        "long.pdf": record("1", "2", "3"),
        "large.pdf": good + bytes(500_000),
    }
    for name, data in files.items():
        put(source, name, data)
    limits = {"max_pages": 2, "max_file_bytes": "400kB"}
    summary = ingest(source, lake, **limits)
    assert summary.exit_code == ExitCode.DOCUMENTS_NEED_ATTENTION
    failures = read(lake, "documents").query("status == 'failed'")
    assert sorted(failures.error_code) == ["empty_file", "file_too_large", "too_many_pages", "truncated_file"]
    assert list(failures.remedy) == [ErrorCode(code).remedy for code in failures.error_code]

    again = ingest(source, lake, **limits)
    assert (again.exit_code, again.run.documents_unchanged) == (ExitCode.DONE, 5)
    assert "4 failed" in again.as_text()

    redone = ingest(source, lake, selection=FAILED_ONES).run
    assert (redone.documents_landed, redone.documents_failed, redone.documents_unchanged) == (2, 2, 1)


def test_a_failed_new_version_replaces_the_old_rows(source, lake, ingest):
    put(source, "a.pdf", record("old"))
    ingest(source, lake)
    put(source, "a.pdf", b"%PDF-1.7 broken")
    ingest(source, lake)
    assert by_name(lake) == {"a.pdf": "failed"}
    assert all(read(lake, table).empty for table in ("pages", "lab_results", "chunks"))


def test_a_page_that_hangs_or_crashes_fails_alone(source, lake, ingest, faulty_worker):
    put(source, "a.pdf", record("fine", "hang", "crash", "once", "raise"))
    summary = ingest(source, lake, page_timeout_seconds=5)
    pages = read(lake, "pages").sort_values("page_number")
    assert list(pages.error_code.fillna("")) == ["", "page_timeout", "page_crashed", "", "page_crashed"]
    assert list(pages.status == "failed") == list(pages.needs_review)
    for fault in ("crash", "raise"):
        assert len({process for process, _, text in faulty_worker.calls() if fault in text}) == 2
    assert (by_name(lake), summary.exit_code) == ({"a.pdf": "partial"}, ExitCode.DOCUMENTS_NEED_ATTENTION)

    faulty_worker.switch("mended")
    assert ingest(source, lake).run.pages_read == 0
    run = ingest(source, lake, selection=FAILED_ONES).run
    assert (run.pages_read, run.pages_reused, by_name(lake)) == (3, 2, {"a.pdf": "landed"})


def test_a_page_whose_worker_was_killed_is_tried_by_the_next_run(source, lake, ingest, faulty_worker):
    put(source, "a.pdf", record("fine", "killed"))
    ingest(source, lake)
    assert by_name(lake, "error_code") == {"a.pdf": "worker_lost"}
    faulty_worker.switch("mended")
    assert ingest(source, lake).run.pages_read == 1
    assert by_name(lake) == {"a.pdf": "landed"}


def test_a_page_that_kills_workers_run_after_run_is_recorded_for_good(source, lake, ingest, faulty_worker, tmp_path):
    put(source, "a.pdf", record("fine", "killed"))
    ingest(source, lake)
    source.rename(tmp_path / "away")
    source.mkdir()
    assert ingest(source, lake, selection=Selection(backfill=True)).run.documents_unavailable == 1
    assert by_name(lake) == {"a.pdf": "partial"}
    (tmp_path / "away").replace(source)
    assert ingest(source, lake).error_codes == {"page_crashed": 1}
    assert ingest(source, lake).run.documents_unchanged == 1


def test_an_engine_gets_batches_across_documents_and_a_crash_spares_the_neighbours(
    source, lake, ingest, faulty_worker, monkeypatch
):
    monkeypatch.setattr(pool, "pages_per_call", lambda settings, workers: 4)
    for marker in ("one", "two", "three", "crash"):
        put(source, f"{marker}.pdf", record(f"{marker} a", f"{marker} b"))
    ingest(source, lake, timeout_ms=2000)
    assert max(int(size) for _, size, _ in faulty_worker.calls()) == 4
    assert by_name(lake) == {"one.pdf": "landed", "two.pdf": "landed", "three.pdf": "landed", "crash.pdf": "failed"}


@pytest.mark.parametrize(("limit", "processes"), [({}, 1), ({"worker_max_pages": 2}, 2)])
def test_workers_keep_the_engine_until_they_are_recycled(source, lake, ingest, faulty_worker, limit, processes):
    put(source, "a.pdf", record("1", "2", "3", "4"))
    ingest(source, lake, **limit)
    assert len({process for process, _, _ in faulty_worker.calls()}) == processes


def test_a_denied_object_is_tried_by_the_next_run(source, lake, ingest, faulty_worker):
    put(source, "a.pdf", record("a"))
    faulty_worker.switch("denied")
    assert ingest(source, lake).error_codes == {"source_denied": 1}
    faulty_worker.switch("denied", on=False)
    assert ingest(source, lake).run.documents_landed == 1

    (source / "a.pdf").chmod(0)
    faulty_worker.switch("denied")
    assert ingest(source, lake).run.documents_unavailable == 1
    assert by_name(lake) == {"a.pdf": "landed"}


def test_a_full_disk_is_waited_out_or_stops_the_run_without_loss(source, lake, ingest, monkeypatch):
    put(source, "a.pdf", record("a"))
    ingest(source, lake)
    fsync, failures = os.fsync, iter(())

    def fail_while_full(descriptor):
        if next(failures, False):
            raise OSError(errno.ENOSPC, "full")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fail_while_full)
    put(source, "b.pdf", record("b"))
    failures = iter([True] * 1000)
    with pytest.raises(ChartlakeError, match="No space left"):
        ingest(source, lake, storage_retry_seconds=0.2)
    assert list(by_name(lake)) == ["a.pdf"]
    failures = iter([True] * 3)
    assert ingest(source, lake).run.documents_landed == 1


def test_a_damaged_checkpoint_is_read_again(source, lake, ingest):
    put(source, "a.pdf", record("one", "two"))
    ingest(source, lake)
    open_store(lake).write(min(checkpoints(lake)), b"\x1f\x8b rot")
    run = ingest(source, lake, selection=Selection(backfill=True), chunk_tokens=99).run
    assert (run.pages_read, run.pages_reused) == (1, 1)
    assert "one" in page_text(lake)


@pytest.mark.slow
def test_minio_stopping_and_starting_mid_run_changes_nothing(minio, bucket, ingest):
    source, lake, clean = bucket(), bucket(), bucket()
    for number in range(12):
        put(source, f"{number}.pdf", record(f"{number} a", f"{number} b"))
    ingest(source, clean)
    checkpointed_at_the_stop = []

    def restart():
        wait_until(lambda: checkpoints(lake))
        checkpointed_at_the_stop.extend(checkpoints(lake))
        minio.stop()
        time.sleep(2)
        minio.start()

    outage = threading.Thread(target=restart)
    outage.start()
    run = ingest(source, lake, batch_documents=4).run
    outage.join()
    assert 0 < len(checkpointed_at_the_stop) < 24
    assert (run.documents_landed, run.pages_read) == (12, 24)
    assert contents(lake) == contents(clean)
