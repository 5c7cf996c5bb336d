"""Specimens, LOINC codes and values in standard units."""

import pytest

from chartlake.tasks.clinical.standards import data_files
from chartlake.tasks.clinical.units import read_unit
from chartlake.tasks.clinical.vocabulary import built_in, read_data
from tests.clinical.pages import columns, extract

HEAD = "Test                        Result      Unit            Reference"
HEAD_ZH = "项目          结果        单位        参考范围"


def results(*pages, show=("specimen", "standard_name")):
    return columns(extract(*pages).lab_results, *show, status=None)


def result(name, value, unit):
    (row,) = extract(f"{HEAD}\n{name:28}{value:12}{unit}").lab_results
    return row


@pytest.mark.parametrize(
    ("name", "value", "unit", "loinc", "standard"),
    [
        ("Creatinine", "1.1", "mg/dL", "2160-0", (97.24, "umol/L")),
        ("Creatinine", "97", "μmol/L", "14682-9", (97, "umol/L")),
        ("Glucose", "180", "mg/dL", "2345-7", (9.992, "mmol/L")),
        ("HbA1c", "53", "mmol/mol", "59261-8", (7.0, "%")),
        ("HbA1c", "7.8", "", "4548-4", (7.8, "%")),
        ("Hemoglobin", "13.5", "g/dL", "718-7", (135, "g/L")),
        ("Hematocrit", "0.42", "L/L", "4544-3", (42, "%")),
        ("Platelets", "2.5", "lakh/cumm", "777-3", (250, "10*9/L")),
        ("WBC", "7,200", "/uL", "6690-2", (7.2, "10*9/L")),
        ("Neutrophils", "4.8", "K/uL", "26499-4", (4.8, "10*9/L")),
        ("Calcium", "4.8", "mEq/L", "2000-8", (2.4, "mmol/L")),
        ("BUN", "14", "mg/dL", "3094-0", (4.998, "mmol/L")),
        ("Urea", "30", "mg/dL", "3091-6", (4.995, "mmol/L")),
        ("Troponin I", "<0.01", "ng/mL", "10839-9", (10, "ng/L")),
        ("CO2", "24", "mEq/L", "2028-9", (24, "mmol/L")),
        ("INR", "2.4", "", "6301-6", (2.4, "{INR}")),
        ("D-dimer", "500", "ng/mL FEU", "48065-7", (0.5, "mg{FEU}/L")),
        ("Urine albumin", "30", "mg/L", "14957-5", (30, "mg/L")),
        # Each of these leaves the quantity open.
        ("D-dimer", "500", "ng/mL", None, (None, None)),
        ("Creatinine", "1.1", "", None, (None, None)),
        ("HbA1c", "53", "", None, (None, None)),
        ("Urea (BUN)", "14", "mg/dL", None, (None, None)),
        ("Free PSA/Total PSA", "0.2", "", "12841-3", (None, None)),
        ("Lipoprotein(a)", "75", "nmol/L", "43583-4", (None, None)),
        ("Hematocrit", "0.42", "%", "4544-3", (None, None)),
        ("Creatinine clearance", "80", "mL/min/1.73m2", None, (None, None)),
    ],
)
def test_a_result_has_its_code_and_standard_value_or_none(name, value, unit, loinc, standard):
    row = result(name, value, unit)
    assert (row.loinc, (row.standard_value, row.standard_unit)) == (loinc, standard)


def test_a_ratio_of_two_tests_is_neither_of_them():
    assert result("Direct bilirubin/Bilirubin", "0.2", "").standard_name is None


@pytest.mark.parametrize(
    "text",
    [
        f"Urinalysis\n{HEAD}\nWBC                         12          /uL             0-25",
        f"Specimen: Urine\n{HEAD}\nWBC                         12          /uL             0-25",
        f"{HEAD}\nWBC                         12          /uL             0-25\nSpecimen: Midstream urine",
        f"标本类型：尿液\n{HEAD_ZH}\n白细胞        12          /μL         0-25",
        f"尿常规检验报告单\n{HEAD_ZH}\n白细胞计数    12          个/μL       0-25",
        f"{HEAD_ZH}\n尿白细胞      12          /μL         0-25",
        "辅助检查：尿常规：白细胞 12/μL。",
        "Results\nUrinalysis showed WBC 12 /uL.",
    ],
)
def test_white_cells_of_urine_are_not_those_of_blood(text):
    show = ("specimen", "standard_name", "loinc", "standard_value", "standard_unit")
    assert results(text, show=show) == [("urine", "Urine white cells", "30405-5", 12, "/uL")]


def test_a_count_that_blood_cannot_have_gets_no_name_without_a_specimen():
    row = result("WBC", "2-4", "/HPF")
    assert (row.specimen, row.standard_name, row.loinc) == (None, None, None)


def test_each_heading_holds_until_the_next():
    text = f"""
Urine chemistry
{HEAD}
Creatinine                  88          mg/dL           20-320
Sodium                      120         mmol/L          40-220
Basic metabolic panel
{HEAD}
Creatinine                  0.9         mg/dL           0.6-1.2
Glucose                     90          mg/dL           70-99
CSF analysis
{HEAD}
Glucose                     60          mg/dL           40-70
"""
    assert results(text, show=("specimen", "standard_name", "loinc")) == [
        ("urine", "Urine creatinine", "2161-8"),
        ("urine", "Urine sodium", "2955-3"),
        ("blood", "Creatinine", "2160-0"),
        ("blood", "Glucose", "2345-7"),
        ("cerebrospinal fluid", "CSF glucose", "2342-4"),
    ]


def test_a_table_keeps_its_specimen_on_the_next_page():
    first = f"Specimen: CSF\n{HEAD}\nProtein                     40          mg/dL           15-45"
    second = f"{HEAD}\nGlucose                     60          mg/dL           40-70"
    assert results(first, second) == [("cerebrospinal fluid", "CSF protein"), ("cerebrospinal fluid", "CSF glucose")]


def test_a_sentence_names_several_specimens():
    text = "辅助检查：血常规：白细胞 6.2×10^9/L；尿常规：白细胞 30/μL，葡萄糖 2+；肌酐 80μmol/L。"
    assert results(text) == [
        ("blood", "White blood cell count"),
        ("urine", "Urine white cells"),
        ("urine", "Urine glucose"),
        ("blood", "Creatinine"),
    ]


@pytest.mark.parametrize("heading", ["24 hour urine", "Urine, random", "24-hour urine collection", "24小时尿"])
def test_a_heading_may_say_how_urine_was_collected(heading):
    assert results(f"{heading}\n{HEAD}\nPotassium                   8           mmol/L") == [
        ("urine", "Urine potassium")
    ]


def test_an_electrolyte_after_one_of_urine_is_left_open():
    assert results("Results\nUrine sodium 20 mmol/L, potassium 8 mmol/L.")[1] == (None, None)


def test_a_panel_that_was_normal_names_no_later_result():
    assert results("辅助检查：尿常规未见异常，葡萄糖 5.5mmol/L。") == [("blood", "Glucose")]


@pytest.mark.parametrize(
    ("name", "reference", "value"), [("Urea", "7-20", None), ("Urea", "15-45", 2.331), ("BUN", "15-45", None)]
)
def test_urea_is_not_converted_against_its_range(name, reference, value):
    assert result(name, "14", f"mg/dL           {reference}").standard_value == value


def test_a_complaint_is_no_specimen():
    assert results("Hospital Course\nShe had a urinary tract infection and WBC 14.2 K/uL.") == [
        ("blood", "White blood cell count")
    ]


def test_arterial_blood_has_its_own_codes():
    text = f"Arterial blood gas\n{HEAD}\npH                          7.40                        7.35-7.45"
    assert results(text, show=("specimen", "loinc")) == [("arterial blood", "2744-1")]


def test_every_loinc_code_has_its_check_digit_and_name():
    for *_, code, name in read_data("loinc"):
        doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(code.replace("-", ""))))
        assert sum(sum(divmod(number, 10)) for number in doubled) % 10 == 0 and name, code


def test_a_test_has_one_code_for_a_specimen_and_a_kind_of_value():
    codes = {}
    for test, specimen, kinds, code, _ in read_data("loinc"):
        for kind in kinds.split("|"):
            assert read_unit(kind) or kind in ("number", "words", "titer", "FEU", "DDU"), kind
            assert codes.setdefault((test, specimen, data_files.value_kind(kind)), code) == code


def test_the_data_files_name_known_tests_and_drugs():
    vocabulary = built_in()
    tests = {test.name for test in vocabulary.tests.entries()} | {"Lead"} | set(data_files.other_names().values())
    assert {*data_files.usual_specimens(), *data_files.blood_spans(), *data_files.implied_units()} - tests == set()
    tests |= {other for *_, other in read_data("loinc_wordings")}
    coded = {test for test, *_ in data_files.loinc_terms()} | set(data_files.standard_units())
    assert {test for test in coded - tests if not test.startswith("Urine ")} == set()
    drugs = {drug.name for drug in vocabulary.drugs.entries()}
    assert {*data_files.rxnorm_codes(), *data_files.mixtures()} - drugs == set()
    assert len(set(data_files.rxnorm_codes().values())) == len(data_files.rxnorm_codes())


def test_every_standard_unit_can_be_converted_into():
    units = {unit.ucum for unit in data_files.standard_units().values() if not unit.conversions}
    assert {ucum for ucum in units if read_unit(ucum) is None} == {"1", "{INR}", "[pH]"}


@pytest.mark.parametrize(("unit", "expected"), [("mL/min/1.73m2", (74, "69405-9")), ("mL/min", (None, None))])
def test_a_filtration_rate_is_per_body_surface_only_where_that_is_printed(unit, expected):
    (row,) = extract(f"Test      Result    Units\neGFR      74        {unit}").lab_results
    assert (row.standard_value, row.loinc) == expected
