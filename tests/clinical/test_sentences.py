import pytest

from tests.clinical.pages import columns, extract


def test_results_keep_their_unit_range_and_flag():
    content = extract("辅助检查：2024-03-01 血常规：白细胞12.3×10^9/L↑，血红蛋白 98g/L（参考值130-175），尿蛋白(2+)。")
    assert columns(content.lab_results, "name", "value", "unit", "reference", "flag") == [
        ("白细胞", "12.3", "×10^9/L", None, "high"),
        ("血红蛋白", "98", "g/L", "130-175", None),
        ("尿蛋白", "(2+)", None, None, None),
    ]


@pytest.mark.parametrize(
    ("sentence", "results"),
    [
        ("Her serum creatinine was 1.8 mg/dL and INR 2.4.", [("serum creatinine", "1.8"), ("INR", "2.4")]),
        ("Bloods showed a raised ferritin (610) and sodium 129.", [("ferritin", "610"), ("sodium", "129")]),
        ("Lipase peaked at 2,140 U/L.", [("Lipase", "2,140")]),
        ("Urea fell from 21.0 to 9.4 mmol/L.", [("Urea", "21.0"), ("Urea", "9.4")]),
        ("Troponin 0.04 -> 0.09 ng/mL.", [("Troponin", "0.04"), ("Troponin", "0.09")]),
        ("The D-dimer was <0.2 mg/L.", [("D-dimer", "<0.2")]),
        ("复查血红蛋白由76g/L升至102g/L。", [("血红蛋白", "76"), ("血红蛋白", "102")]),
        ("Hb 104 Plt 410 Na 133 K 3.9", [("Hb", "104"), ("Plt", "410"), ("Na", "133"), ("K", "3.9")]),
        ("HBsAg and ANCA were both negative.", [("ANCA", "negative"), ("HBsAg", "negative")]),
        ("HbA1c 8.4% (68 mmol/mol).", [("HbA1c", "8.4"), ("HbA1c", "68")]),
        ("Lactate 3.1 on arrival, 1.2 at discharge.", [("Lactate", "3.1"), ("Lactate", "1.2")]),
        ("Wound culture grew Proteus mirabilis.", [("Wound culture", "Proteus mirabilis")]),
        ("C反应蛋白38mg/L，血沉52mm/h。", [("C反应蛋白", "38"), ("血沉", "52")]),
        ("His mother's cholesterol was 9.1 mmol/L.", []),
        ("低盐饮食，钠<2g/d。", []),
        ("Potassium 20 mEq PO daily was given.", []),
        ("Treated for toxic liver disease K71.9 last year.", []),
        ("血肌酐由3月的168μmol/L升至本次的247μmol/L。", [("血肌酐", "168"), ("血肌酐", "247")]),
        ("Pain at T4 2 days ago.", []),
    ],
)
def test_ways_of_reporting(sentence, results):
    assert columns(extract(f"Hospital Course: {sentence}").lab_results, "name", "value") == results


@pytest.mark.parametrize(
    "sentence",
    [
        "The goal is HbA1c <7%.",
        "Keep potassium 4.0-5.0 mmol/L.",
        "Ring the ward if glucose is 20 mmol/L.",
        "Advice: Come back with platelets below 50 x10^9/L.",
        "每周复查（血红蛋白<80g/L请联系医生）。",
        "若血钾达6.0mmol/L需透析。",
    ],
)
def test_a_target_or_threshold_is_a_mention(sentence):
    content = extract(sentence)
    assert content.lab_results == []
    assert [row.assertion for row in content.mentions if row.kind == "lab_result"] == ["conditional"]


def test_a_word_before_a_known_name_belongs_to_it():
    (row,) = extract("Hospital Course: Drain amylase 4100 U/L.").lab_results
    assert (row.name, row.value) == ("Drain amylase", "4100")


def test_a_test_that_no_vocabulary_has_is_found():
    (row,) = extract("辅助检查：某新抗原 3.2 ng/mL。").lab_results
    assert (row.name, row.value, row.unit) == ("某新抗原", "3.2", "ng/mL")


def test_an_unknown_word_after_a_value_without_unit_sends_it_to_review():
    (row,) = extract("Hospital Course: Creatinine 30 points over baseline.").lab_results
    assert (row.status, row.reason_codes) == ("review", ["unexplained_words"])


@pytest.mark.parametrize(
    ("sentence", "results"),
    [
        ("Bloods gave C3 0.61 g/L and C4 9 mg/dL.", [("C3", "0.61"), ("C4", "9")]),
        ("The canal measures C3 11.5 mm and C4 3.5 mm.", []),
        ("复查24h尿蛋白定量0.42g。", [("24h尿蛋白定量", "0.42")]),
        ("予白蛋白10g。", []),
    ],
)
def test_a_unit_tells_a_result_from_its_look_alike(sentence, results):
    assert columns(extract(f"Hospital Course: {sentence}").lab_results, "name", "value", status=None) == results


def test_a_run_of_results_is_read_after_a_list_of_drugs():
    content = extract("目前用药：氨氯地平片5mg qd\n\n钾4.2mmol/L，乳酸1.1mmol/L，INR 1.12，pH 7.31，PaCO2 58mmHg。")
    assert [row.value for row in content.lab_results if row.status == "accepted"] == [
        "4.2",
        "1.1",
        "1.12",
        "7.31",
        "58",
    ]
    assert extract("Medications:\nCalcium 500, Magnesium 250, Zinc 25").lab_results == []
