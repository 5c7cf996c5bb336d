from collections import Counter

import pytest

from chartlake.tasks.clinical.plausibility import implausible_value, suits
from chartlake.tasks.clinical.terms import key_of
from chartlake.tasks.clinical.units import read_unit
from chartlake.tasks.clinical.vocabulary import built_in, read_data
from tests.clinical.pages import columns, extract

VOCABULARY = built_in()
TESTS = set(VOCABULARY.tests.entries())


@pytest.mark.parametrize("files", [("tests",), ("drugs", "herbs")])
def test_no_name_is_the_main_name_of_two_things(files):
    names = [name for file in files for row in read_data(file) for name in row[0].split("|") if name[0] != "?"]
    assert [key for key, count in Counter(key_of(name.lstrip("=")) for name in names).items() if count > 1] == []


def test_every_limit_has_a_known_unit_and_ends_in_order():
    concepts = {*TESTS, *VOCABULARY.drugs.entries()}
    spans = [pair for concept in concepts for pair in (*concept.limits.items(), *concept.usual)]
    assert [unit for unit, _ in spans if unit and read_unit(unit) is None] == []
    assert [span for _, span in spans if span and span[0] > span[1]] == []


def test_a_tests_usual_range_suits_it_and_starts_at_a_plausible_value():
    ranges = [(test, unit, *span) for test in TESTS for unit, span in test.usual[:1] if span]
    assert [test.name for test, unit, low, high in ranges if not suits(test, unit, low, high)] == []
    assert [test.name for test, unit, _, high in ranges if implausible_value(test, high, unit)] == []


def test_a_traditional_chinese_report_is_read_and_kept_as_printed():
    content = extract("""
        檢驗報告單
        姓名：陳麗華    病歷號：20481173    性別：女
        檢驗項目        結果     單位       參考範圍
        白血球          6.2      10^3/uL    4.0-10.0
        肌酸酐          0.8      mg/dL      0.5-1.1
        鉀              4.1      mmol/L     3.5-5.1
    """)
    assert content.doc_type == "lab_report"
    assert {("patient_id", "20481173"), ("patient_name", "陳麗華")} <= set(columns(content.fields, "name", "value"))
    assert columns(content.lab_results, "name", "standard_name") == [
        ("白血球", "White blood cell count"),
        ("肌酸酐", "Creatinine"),
        ("鉀", "Potassium"),
    ]


def test_giga_per_litre_is_a_count_for_cells_and_a_mass_for_proteins():
    content = extract("""
        Test          Result    Unit    Reference
        Leukocytes    6.2       G/L     4.0-10.0
        ALBUMIN       42        G/L     35-50
    """)
    assert columns(content.lab_results, "unit", "unit_ucum") == [("G/L", "10*9/L"), ("G/L", "g/L")]
