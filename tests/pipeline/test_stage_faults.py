"""A document that hangs or crashes a stage fails alone, with a code that names the stage."""

import logging
import stat

import pytest

from chartlake.errors import ErrorCode, Stage
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tasks.discover.selection import Selection
from chartlake.tasks.landing.writer import LakeWriter
from chartlake.tasks.review.log import Release, append
from chartlake.tasks.workers.limits import time_limits
from samples import write_lines
from tests.support.lakes import by_name, put, read, record

FAILED_ONES = Selection(backfill=True, failed=True)
SHORT = {"extraction_timeout_seconds": 8}


def codes(lake):
    return {name: code for name, code in by_name(lake, "error_code").items() if isinstance(code, str)}


def test_each_stage_has_its_codes_and_a_limit_that_grows_with_the_pages():
    one, many = time_limits(Settings(), 1), time_limits(Settings(), 1000)
    for stage in Stage:
        assert stage.timeout.remedy != stage.crash.remedy
        assert one[stage] < many[stage]


def test_faults_name_their_stage_spare_the_rest_and_log_no_text(source, lake, ingest, faulty_worker, caplog):
    wanted = {
        "raise in structure": "structure_crashed",
        "spin in clinical": "clinical_timeout",
        "crash in coding": "coding_crashed",
        "raise in chunking": "chunking_crashed",
    }
    for marker in (*wanted, "fine", "interrupted in clinical"):
        put(source, marker, record(marker, "zebra"))

    with caplog.at_level(logging.DEBUG, "chartlake"):
        summary = ingest(source, lake, **SHORT)

    assert codes(lake) == wanted
    assert (summary.run.documents_landed, summary.run.pages_read) == (2, 12)
    assert sorted(read(lake, "pages").status) == ["failed"] * 8 + ["ok"] * 4
    assert all(words in caplog.text for words in ("ValueError at", "Read a page by text_layer", "extract took"))
    assert not any(words in caplog.text for words in ("zebra", "40000123", "in clinical.pdf"))
    assert ingest(source, lake, **SHORT).run.documents_unchanged == 6
    faulty_worker.switch("mended")
    again = ingest(source, lake, selection=FAILED_ONES, **SHORT).run
    assert (again.documents_landed, again.pages_read) == (4, 0)


def test_a_document_that_gets_its_worker_killed_in_two_runs_fails_for_good(source, lake, ingest, faulty_worker):
    put(source, "a.pdf", record("killed in coding"))
    assert [ingest(source, lake).error_codes for _ in range(3)] == [{"worker_lost": 1}, {"coding_crashed": 1}, {}]


def test_a_second_reading_that_crashes_only_sends_its_values_to_review(source, lake, ingest, faulty_worker):
    source.mkdir()
    write_lines(source / "a.png", ["Laboratory Report", "MRN: 40000123", "Note crash in rereading."])
    assert ingest(source, lake).run.documents_landed == 1
    assert list(read(lake, "fields").status) == ["review"]


def test_the_gate_and_decisions_fail_only_the_document_to_blame(source, lake, ingest, faulty_worker, monkeypatch):
    monkeypatch.delenv("FAULTY_WORKER_GATE")
    for marker in ("raise in gate", "raise in review", "fine"):
        put(source, marker, record(marker))
    ingest(source, lake)
    assert codes(lake) == {"raise in gate": "gate_crashed"}

    content = by_name(lake, "content_sha256")["raise in review"]
    LakeWriter(open_store(lake)).commit(lambda landing: append(landing, content, Release("other")))
    put(source, "copy", record("raise in review"))
    put(source, "new", record("new"))
    assert ingest(source, lake).error_codes == {ErrorCode.REVIEW_CRASHED: 1}
    assert (by_name(lake)["new"], by_name(lake)["copy"]) == ("landed", "failed")


@pytest.mark.slow
def test_the_traceback_file_is_private_and_shows_faults_crashes_and_hangs(
    source, lake, ingest, faulty_worker, tmp_path
):
    for marker in ("raise in structure", "crash in coding", "spin in clinical"):
        put(source, marker, record(marker))
    (file := tmp_path / "tracebacks.txt").touch(0o644)
    ingest(source, lake, traceback_file=file, **SHORT)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    written = file.read_text()
    assert all(words in written for words in ("ValueError: Laboratory Report", "Segmentation fault", "in fullmatch"))


@pytest.mark.parametrize("pages", [32, 33, 70])
def test_a_long_document_is_read_in_ranges_from_one_download(source, lake, ingest, faulty_worker, pages):
    put(source, "long.pdf", record(*map(str, range(pages))))
    assert ingest(source, lake, workers=2).run.pages_read == pages
    texts = read(lake, "pages").sort_values("page_number").text
    assert [text.split()[-1] for text in texts] == [f"{number}." for number in range(pages)]
    assert faulty_worker.take_downloads() == ["long.pdf"]
