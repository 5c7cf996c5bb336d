"""What the gate leaves behind: check rows, Data Docs, and nothing else."""

import logging
import re
import tempfile

import pytest

from chartlake.records.ledger import Change, Check, Operation, Run, Severity
from chartlake.settings import Settings
from chartlake.tables import to_arrow
from chartlake.tasks.coding import Coder
from chartlake.tasks.quality.gate import Gate
from tests.quality.batches import NO_CHECKS, NOW, Record, batch_of, column

MARKER = "Zebedee<script>"


class BrokenCoder(Coder):
    def fits_text(self, code, edition, text):
        if MARKER in text:
            raise ValueError(text)
        return True


def test_a_check_that_errors_fails_its_own_document_and_shows_no_value(capfd, caplog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    caplog.set_level(logging.DEBUG)
    gate = Gate(Settings(), BrokenCoder(Settings()))
    spoilt = Record().set("diagnoses", text=MARKER).set("fields", "patient_id", value=MARKER)
    verdict = gate.check(batch_of(Record(), spoilt), NO_CHECKS, "run")

    assert column(verdict, "diagnoses", "status") == ["accepted", "accepted", "review", "review"]
    assert column(verdict, "diagnoses", "reasons")[2] == ["the check icd10_fits_text could not run"]
    failed = [
        (check.expectation, check.rows_checked, check.rows_failed) for check in verdict.checks if not check.success
    ]
    assert sorted(failed) == [("icd10_fits_text", 4, 2), ("patient_id_format", 2, 1)]
    assert "Zebedee" not in f"{verdict.checks}{gate.data_docs(verdict.checks)}{caplog.text}"
    assert capfd.readouterr() == ("", "")
    # The first test to load the vocabularies caches them.
    assert {path.name for path in tmp_path.iterdir()} <= {".cache"}


def test_data_docs_sum_the_batches_and_need_no_network(gate_with):
    gate = gate_with(
        '[[expectations]]\nname = "mine"\ntable = "pages"\ncolumn = "engine"\n'
        'type = "expect_column_values_to_not_be_null"\nreason = "<script>$5 ${x}</script>"'
    )
    records = Record(), Record().set("medications", dose="125mg")
    first, second = (gate.check(batch_of(record), NO_CHECKS, "run").checks for record in records)
    page = gate.data_docs([a + b for a, b in zip(first, second, strict=True)])["index.html"].decode()

    assert re.search(r"text-danger(?:(?!</tr>).)*plausible_dose(?:(?!</tr>).)*1 of 4 rows fail", page, re.S)
    assert "&lt;script&gt;&#36;5 &#36;{x}" in page
    assert not re.search(r"//|<script|<link|<img|src=|href=|url\(|125mg|Digoxin", page)


@pytest.mark.parametrize("is_sound", [True, False])
def test_the_tables_about_runs_are_checked(gate_with, is_sound):
    same = {"command": "ingest", "started_at": NOW, "engine": "e", "pipeline_version": "1", "settings_fingerprint": "1"}
    change = {"document_id": "d", "version": "1", "operation": Operation.UPSERT, "run_id": "a", "changed_at": NOW}
    check = {"run_id": "a", "table": "pages", "expectation": "e", "severity": Severity.WARNING, "success": False}
    ledger = {
        "runs": [Run(run_id=run_id, **same) for run_id in ("ab" if is_sound else "aa")],
        "changes": [Change(sequence=number, **change) for number in ((4, 5, 6) if is_sound else (4, 4, 7))],
        "checks": [Check(rows_checked=2, rows_failed=2 if is_sound else 3, **check)],
    }
    checks = gate_with().check_ledger({name: to_arrow(name, rows) for name, rows in ledger.items()}, "run")
    assert [check.success for check in checks] == [is_sound] * 4
