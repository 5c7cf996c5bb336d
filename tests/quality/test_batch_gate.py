import pyarrow as pa
import pytest

from chartlake.errors import ErrorCode
from chartlake.records.clinical import RowStatus
from chartlake.records.ledger import Check, DocumentStatus, Severity
from chartlake.records.page import PageStatus
from chartlake.tables import CLINICAL_TABLES, to_arrow
from tests.quality.batches import NO_CHECKS, Record, as_earlier, batch_of, column, failures


def half_read():
    record = Record().set("documents", status=DocumentStatus.PARTIAL, error_code=ErrorCode.PAGE_TIMEOUT)
    return record.set("pages", 1, status=PageStatus.FAILED, error_code=ErrorCode.PAGE_TIMEOUT)


def doubtful():
    record = Record()
    for table in CLINICAL_TABLES:
        record.with_all(table, status=RowStatus.REVIEW, reasons=["unclear"])
    return record


def coverage_of(run_id, rows_failed, success=True):
    fixed = {"table": "documents", "expectation": "coverage", "severity": Severity.BATCH, "rows_checked": 100}
    return to_arrow("checks", [Check(run_id=run_id, success=success, rows_failed=rows_failed, **fixed)])


@pytest.fixture(scope="module")
def gate(gate_with):
    return gate_with()


@pytest.fixture(scope="module")
def good_run(gate):
    return as_earlier(gate.check(batch_of(*[Record()] * 20), NO_CHECKS, "run"))


def test_too_many_failed_pages_hold_the_batch(gate):
    others = Record(), Record().failed(ErrorCode.CORRUPT_FILE), Record().set("documents", page_count=3)
    verdict = gate.check(batch_of(*others, *[half_read()] * 17), NO_CHECKS, "run")
    assert verdict.held
    assert "pages.pages_read" in failures(verdict)
    assert column(verdict, "documents", "status") == ["held", "failed", "quarantined", *["held"] * 17]
    assert column(verdict, "documents", "error_code")[:3] == ["batch_held", "corrupt_file", "failed_check"]
    assert "pages.pages_read" in column(verdict, "documents", "remedy")[0]


def long_and_unreadable():
    record = half_read().set("documents", page_count=102)
    record.pages += [half_read().set("pages", 1, page_number=number).pages[1] for number in range(3, 103)]
    return record


@pytest.mark.parametrize(
    "bad",
    [
        pytest.param([Record().failed(ErrorCode.CORRUPT_FILE)] * 9, id="a small batch"),
        pytest.param([Record().failed(ErrorCode.SOURCE_DENIED)] * 30, id="no fault of the scans"),
        pytest.param([long_and_unreadable(), *[Record()] * 15], id="one long file"),
    ],
)
def test_failures_that_say_nothing_of_the_batch_do_not_hold_it(gate, bad):
    verdict = gate.check(batch_of(*[Record()] * 5, *bad), NO_CHECKS, "run")
    assert not verdict.held
    assert column(verdict, "documents", "status")[:5] == ["landed"] * 5


def test_coverage_far_below_earlier_runs_holds_the_batch(gate, good_run):
    verdict = gate.check(batch_of(*[doubtful()] * 12, *[Record()] * 8), good_run, "run")
    assert failures(verdict) == {"documents.coverage"}
    assert column(verdict, "documents", "status") == ["held"] * 20


def test_valid_codes_far_below_earlier_runs_hold_the_batch(gate, good_run):
    invalid = Record().with_all("diagnoses", printed_code="I19.9", method="matched")
    verdict = gate.check(batch_of(*[invalid] * 20), good_run, "run")
    assert failures(verdict) == {"diagnoses.icd10_exists", "diagnoses.valid_codes"}
    assert column(verdict, "documents", "status") == ["held"] * 20


def test_harder_scans_and_small_batches_land(gate, good_run):
    assert not gate.check(batch_of(*[doubtful()] * 9, *[Record()] * 11), good_run, "run").held
    small = gate.check(batch_of(*[doubtful()] * 19), good_run, "run")
    assert not small.held
    assert [(c.rows_checked, c.rows_failed) for c in small.checks if c.expectation == "coverage"] == [(133, 133)]


def test_held_runs_and_the_run_itself_set_no_standard(gate):
    batch = batch_of(*[doubtful()] * 20)
    assert not gate.check(batch, coverage_of("run", 0), "run").held
    held_before = [coverage_of(f"b{number}", 100, success=False) for number in range(40)]
    assert gate.check(batch, pa.concat_tables([coverage_of("a", 0), *held_before]), "run").held
