"""The suites that a lake stores, run by the example script."""

import json

import pandas as pd
import pytest

import chartlake
from chartlake.apps import suites
from chartlake.lake.layout import WITHHELD_CHUNKS
from chartlake.records.ledger import Severity
from chartlake.tables import schema_of
from examples.rerun_suites import rerun
from samples import write_lines
from tests.quality.batches import NO_CHECKS, batch_of
from tests.quality.test_expectations import RECORDS

RULES = """
[[expectations]]
name = "no_void_passage"
table = "chunks"
where = { needs_review = [true, false], page_start = 1 }
column = "text"
type = "expect_column_values_to_not_match_regex"
regex = "VOID"
severity = "critical"

[thresholds]
patient_id_pattern = 'ZY\\d+'
"""


def test_the_suites_give_the_gates_counts_where_every_rule_fails(gate_with, monkeypatch):
    gate = gate_with()
    # The gate overwrites an unknown status, so no lake holds one.
    records = [record for record in RECORDS if all(row.status != "maybe" for row in record.medications)]
    verdict = gate.check(batch_of(*records), NO_CHECKS, "run")
    landed = verdict.tables | {WITHHELD_CHUNKS: schema_of("chunks").empty_table()}
    monkeypatch.setattr(suites, "read_snapshot", lambda *_: landed)
    frames = gate.with_derived_columns(suites._as_the_gate_saw(None, None))
    stored = {name: (json.loads(gate.suites()[f"{name}.json"]), rows) for name, rows in frames.items()}
    monkeypatch.setattr(chartlake, "stored_suites", lambda *_: stored)

    on_rows = [check for check in verdict.checks if check.severity is not Severity.BATCH]
    assert sorted(rerun("")) == sorted((c.table, c.expectation, c.rows_checked, c.rows_failed) for c in on_rows)


def test_a_run_stores_suites_that_give_its_counts_from_the_lake(ingest, source, lake, tmp_path, monkeypatch):
    source.mkdir()
    write_lines(source / "sound.pdf", ["Patient: Anselm Whitlock", "MRN: 4471920", "Digoxin 0.125mg po qd"])
    write_lines(source / "void.pdf", ["This sheet is VOID and was replaced."])
    (rules := tmp_path / "quality.toml").write_text(RULES)
    ingest(source, lake, quality_rules=rules)
    monkeypatch.setenv("CHARTLAKE_QUALITY_RULES", str(rules))

    checks = pd.read_parquet(lake / "checks").query(
        "severity != 'batch' and table not in ('runs', 'checks', 'changes')"
    )
    counts = sorted(checks[["table", "expectation", "rows_checked", "rows_failed"]].itertuples(index=False, name=None))
    assert sorted(rerun(str(lake), checks.run_id.iloc[0])) == counts
    assert {"no_void_passage", "patient_id_format"} <= {name for _, name, _, failed in counts if failed}
    files = [file.read_text("utf-8") for file in lake.glob("reports/suites/*/*.json")]
    assert "expect_icd10_code_to_fit_sex" in "".join(files)
    assert not any(word in file for file in files for word in ("Whitlock", "4471920", "Digoxin"))
    assert len(chartlake.stored_suites(lake)["documents"].rows) == 2
    with pytest.raises(chartlake.ChartlakeError, match="no run other"):
        chartlake.stored_suites(lake, "other")
