import re
import subprocess
import sys
from pathlib import Path

import pytest

from chartlake.errors import ErrorCode, SettingsError
from chartlake.records.clinical import DocType
from chartlake.tasks.quality.site_trial import first_fault
from tests.quality.batches import NO_CHECKS, Record, batch_of, column, failures

SITE = """
[thresholds]
patient_id_pattern = 'ZY\\d{8}'

[required_fields]
lab_report = ["collection_date"]

[severities]
required_fields = "warning"
plausible_dose = "critical"
plausible_value = "off"

[[expectations]]
name = "potassium_limit"
table = "lab_results"
where = { name = ["Potassium", "钾"] }
type = "expect_column_values_to_be_between"
column = "value_number"
max_value = 6.5
reason = "血钾过高"
"""
# Type, column and arguments; then a value that fails.
TYPES = [
    ("values_to_not_be_null", "frequency", "", None),
    ("values_to_be_null", "strength", "", "5mg"),
    ("values_to_be_in_set", "dose_unit", 'value_set = ["mg"]', "IU"),
    ("values_to_not_be_in_set", "route", 'value_set = ["intrathecal"]', "intrathecal"),
    ("values_to_be_between", "dose_amount", "min_value = 0\nstrict_min = true", 0),
    ("values_to_match_regex", "dose", "regex = '^\\d'", "one"),
    ("values_to_not_match_regex", "name", "regex = '[?]'", "Dig?xin"),
    ("value_lengths_to_be_between", "row_id", "max_value = 20", "x" * 21),
]


def expectation(**keys):
    given = {"name": "mine", "table": "pages", "type": "expect_column_values_to_not_be_null", "column": "text"} | keys
    return "[[expectations]]\n" + "".join(f"{key} = {value!r}\n" for key, value in given.items() if value is not None)


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_site_changes_thresholds_and_severities_and_adds_an_expectation(gate_with, encoding):
    batch = batch_of(
        Record(),
        Record().set("fields", "patient_id", value="20250417"),
        Record().with_all("pages", doc_type=DocType.LAB_REPORT),
        Record().set("medications", dose="125mg"),
        Record().set("lab_results", value="41", value_number=41),
    )
    verdict = gate_with(SITE.replace("\n", "\r\n").encode(encoding)).check(batch, NO_CHECKS, "run")
    assert column(verdict, "documents", "status") == ["landed", "landed", "landed", "quarantined", "landed"]
    assert not any(column(verdict, "chunks", "needs_review", 0))
    assert column(verdict, "fields", "status", 1)[0] == "review"
    assert column(verdict, "pages", "needs_review", 2) == [True, False]
    assert column(verdict, "lab_results", "reasons", 4) == [["血钾过高"], []]


def test_each_type_of_expectation_finds_its_row(gate_with):
    rules = "".join(
        expectation(name=name, table="medications", type=f"expect_column_{kind}", column=name) + f"{arguments}\n"
        for kind, name, arguments, _ in TYPES
    )
    records = [Record().set("medications", **{name: bad}) for _, name, _, bad in TYPES]
    verdict = gate_with(rules).check(batch_of(*records), NO_CHECKS, "run")
    for index, (_, name, _, _) in enumerate(TYPES):
        assert column(verdict, "medications", "reasons", index) == [[f"it fails the site's check {name}"], []]


def test_warnings_on_tables_without_a_status_mark_the_page_or_chunk(gate_with):
    banned = {"type": "expect_column_values_to_not_match_regex", "regex": "VOID"}
    rules = (
        expectation(name="a", table="documents", column="source_uri", **banned)
        + expectation(name="b", table="blocks", **banned)
        + expectation(name="c", table="chunks", **banned)
    )
    batch = batch_of(
        Record().set("documents", source_uri="VOID"),
        Record().set("blocks", 1, text="VOID"),
        Record().set("chunks", 1, text="VOID"),
        Record().failed(ErrorCode.EMPTY_FILE).set("documents", source_uri="VOID"),
    )
    verdict = gate_with(rules).check(batch, NO_CHECKS, "run")
    assert column(verdict, "pages", "needs_review") == [True, False, False, True, False, False]
    assert column(verdict, "chunks", "needs_review", 2) == [False, True, False]


def test_a_sites_batch_expectation_judges_only_a_large_batch(gate_with):
    rules = expectation(table="documents", column="language", severity="batch", mostly=0.5)
    gate = gate_with(f"[thresholds]\nmin_batch_documents = 3\n{rules}")
    known = Record().set("documents", language="en")
    assert not gate.check(batch_of(Record(), Record()), NO_CHECKS, "run").held
    assert not gate.check(batch_of(Record(), known, known), NO_CHECKS, "run").held
    verdict = gate.check(batch_of(Record(), Record(), known), NO_CHECKS, "run")
    assert failures(verdict) == {"documents.mine"}
    assert column(verdict, "documents", "status") == ["held"] * 3


def test_a_site_adds_expectations_on_pairs_on_a_document_and_on_a_batch(gate_with):
    labs = {"table": "lab_results", "column": None}
    gate = gate_with(
        "[thresholds]\nmin_batch_documents = 3\n"
        + expectation(**labs, name="a", type="expect_column_pair_values_a_to_be_greater_than_b")
        + "column_A = 'reference_high'\ncolumn_B = 'value_number'\nignore_row_if = 'either_value_is_missing'\n"
        + expectation(
            **labs, name="b", type="expect_compound_columns_to_be_unique", column_list=["document_id", "name"]
        )
        + expectation(name="c", type="expect_column_mean_to_be_between", column="part", min_value=2, severity="batch")
    )
    records = Record().set("lab_results", reference_high=4), Record().set("lab_results", 1, name="Potassium", value="4")
    verdict = gate.check(batch_of(*records), NO_CHECKS, "run")
    failed = [[f"it fails the site's check {name}"] if name else [] for name in ("a", None, "b", "b")]
    assert column(verdict, "lab_results", "reasons") == failed
    assert not verdict.held
    assert gate.check(batch_of(*records, Record()), NO_CHECKS, "run").held
    assert b"c (batch)" in gate.data_docs(verdict.checks)["index.html"]


@pytest.mark.parametrize(
    ("kind", "arguments", "words"),
    [
        ("expect_column_values_to_match_like_pattern", {"like_pattern": "a%"}, "cannot run it"),
        ("expect_column_values_to_match_regex_list", {"regex_list": ["("]}, "cannot run it"),
        ("expect_column_mean_to_be_between", {"min_value": 1}, "cannot run it"),
        ("expect_column_value_lengths_to_equal", {"valeu": 1}, "valeu: extra fields"),
    ],
)
def test_the_library_finds_what_it_cannot_run(kind, arguments, words):
    entry = {"table": "pages", "name": "mine", "expectation": kind, "arguments": {"column": "text", **arguments}}
    assert words in first_fault([entry])


@pytest.mark.parametrize("pattern", [r"\w+|x", r"(?i)(?x) [a-z门诊]+ \d+  # a prefix and a number"])
def test_the_pattern_of_ids_must_match_whole_as_python_reads_it(gate_with, pattern):
    records = [Record().set("fields", "patient_id", value=value) for value in ("门诊１２", "ZY12", "ZY12-x", "ZY12\n")]
    verdict = gate_with(f"[thresholds]\npatient_id_pattern = '{pattern}'").check(batch_of(*records), NO_CHECKS, "run")
    assert column(verdict, "fields", "status")[::7] == ["accepted", "accepted", "review", "review"]


PAIR = {"type": "expect_column_pair_values_to_be_equal", "column": None}
BETWEEN = {"type": "expect_column_values_to_be_between", "column": "part"}


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("[thresholds\n", "not valid TOML.*line 1"),
        ("[threshold]\n", "nearest is 'thresholds'"),
        ("[thresholds]\nmax_failed_page = 0.5", "nearest is 'max_failed_pages'"),
        ("[thresholds]\nmax_failed_pages = 30", "max_failed_pages.*less than or equal to 1"),
        ("[thresholds]\npatient_id_pattern = '('", "not a regular expression"),
        ("[required_fields]\nlab = []", "lab_report"),
        ("[required_fields]\nlab_report = ['patient_ID']", "should match pattern"),
        ("[severities]\nunique_key = 'off'", "unknown adjustable expectation 'unique_key'"),
        ("[severities]\ndate_order = 'warn'", "nearest is 'warning'"),
        (expectation(table="page"), "expectation 1: .*nearest is 'pages'"),
        (expectation(column="txt"), "nearest is 'text'"),
        (expectation(column=None), "column: Field required"),
        (expectation(column=None, colum="text"), "nearest is 'column'"),
        (expectation(type="expect_column_values_to_be_uniqe"), "nearest is 'expect_column_values_to_be_unique'"),
        (expectation(type="expect_column_values_to_be_unique"), 'together.*severity = "batch"'),
        (expectation(**PAIR, column_A="txt", column_B="text"), "nearest is 'text'"),
        (expectation(**PAIR, row_condition="part > 1"), "choose rows with where"),
        (expectation(**PAIR, column_A="text"), "'mine'.*column_B: field required"),
        (expectation(name="date_order"), "taken"),
        (expectation() * 2, "expectation 2: .*taken"),
        (expectation(regex="a"), "takes no regex"),
        (expectation(mostly=0.9), 'severity = "batch"'),
        (expectation(**BETWEEN), "needs min_value or max_value"),
        (expectation(**BETWEEN, min_value=3, max_value=2), "above max_value"),
        (expectation(type=BETWEEN["type"], min_value=1), "needs a number column"),
        (expectation(type="expect_column_values_to_be_in_set", value_set=[1]), "must be text"),
        (expectation() + "where = { part = 'one' }", "must be number"),
    ],
)
def test_a_wrong_file_is_refused_with_its_fault(gate_with, rules, words):
    with pytest.raises(SettingsError, match=rf"quality\.toml.*{words}"):
        gate_with(rules)


def test_a_missing_file_is_refused(gate_with, tmp_path):
    with pytest.raises(SettingsError, match="Check the path"):
        gate_with(quality_rules=tmp_path / "none.toml")


def test_the_manuals_example_is_checked_without_importing_great_expectations(tmp_path):
    root = Path(__file__).parents[2]
    path = tmp_path / "quality.toml"
    path.write_text(re.findall(r"```toml\n(.*?)```", (root / "docs/quality.md").read_text("utf-8"), re.S)[0], "utf-8")
    program = (
        "import sys; from chartlake.settings import Settings; from tasks.quality.gate import Gate;"
        "Gate(Settings(quality_rules=sys.argv[1]), None); sys.exit('great_expectations' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, path], cwd=root, check=False).returncode == 0
