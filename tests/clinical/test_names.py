import pytest

from chartlake.tasks.clinical.names import identify_drug, identify_test, is_contradictory, is_known, is_near_miss
from chartlake.tasks.clinical.plausibility import suits
from chartlake.tasks.clinical.text import fold
from chartlake.tasks.clinical.vocabulary import built_in

VOCABULARY = built_in()


def standard_name(name, unit=None):
    test = identify_test(fold(name), VOCABULARY, unit)
    return test and test.name


def test_traditional_characters_fold_one_by_one():
    assert fold("檢驗報告：鉀 ４.１，顯著") == "检验报告:钾 4.1,显著"


@pytest.mark.parametrize(
    ("name", "standard"),
    [
        ("肌酐 Creatinine", "Creatinine"),
        ("Creatinine 肌酐", "Creatinine"),
        ("肌酸酐Creatinine (CREA)", "Creatinine"),
        ("S. Creatinine", "Creatinine"),
        ("ALT(GPT)", "Alanine aminotransferase"),
        ("谷丙转氨酶(ALT)", "Alanine aminotransferase"),
        ("麩丙酮酸轉胺酶 GPT/ALT", "Alanine aminotransferase"),
        ("Glucose, Fasting (Plasma)", "Fasting glucose"),
        ("空腹血糖 Glucose", "Fasting glucose"),
        ("Bilirubin (Direct)", "Direct bilirubin"),
        ("三酸甘油酯", "Triglycerides"),
        ("白血球 WBC", "White blood cell count"),
        ("C反应蛋白 C-Reactive Protein", "C-reactive protein"),
        ("脂蛋白(a)(LPa)", "Lipoprotein(a)"),
        ("U-Sodium", "Urine sodium"),
        ("抗凝血酶Ⅲ", "Antithrombin"),
        ("LDL:HDL", "LDL/HDL ratio"),
        ("Thyroxine (T4), Free", "Free thyroxine"),
        ("Hepatitis B core antibody (IgG)", "Hepatitis B core antibody"),
        ("1小时血糖 GLU", "Glucose at 1 hour"),
        ("磷 P", "Phosphate"),
        ("Red Cell Distribution Width (RDW-SD)", "Red cell distribution width SD"),
        ("血小板压积(PCT)", "Plateletcrit"),
        ("甲状腺球蛋白(TG)", "Thyroglobulin"),
        ("中性粒细胞绝对值 Neutrophils", "Neutrophil count"),
    ],
)
def test_a_name_whose_parts_agree_is_known(name, standard):
    assert standard_name(name) == standard
    assert is_known(fold(name), VOCABULARY.tests)


@pytest.mark.parametrize("name", ["铁 Magnesium", "肌酐(Urea)", "ALT(GOT)", "肌酸激酶 CK-MB"])
def test_parts_that_name_different_tests_name_none(name):
    assert standard_name(name) is None
    assert not is_known(name, VOCABULARY.tests)
    assert is_contradictory(name, VOCABULARY.tests)


@pytest.mark.parametrize("name", ["某病毒IgG", "某病毒抗体(IgG)", "Immunoglobulin Y", "乳酸杆菌", "ISO 15189"])
def test_a_known_part_does_not_name_an_unknown_test(name):
    assert standard_name(name) is None


def test_the_unit_decides_what_a_short_form_means():
    assert [standard_name("PCT", unit) for unit in ("%", "ng/mL")] == ["Plateletcrit", "Procalcitonin"]
    assert [standard_name("TG", unit) for unit in ("mg/dL", "ng/mL")] == ["Triglycerides", "Thyroglobulin"]


def test_magnesium_is_not_found_in_milligrams():
    assert [hit.entry.name for hit in VOCABULARY.tests.find("40 mg, 20 MG, Mg 0.8")] == ["Magnesium"]


@pytest.mark.parametrize(
    ("name", "standard"),
    [
        ("Lipitor (atorvastatin calcium)", "Atorvastatin"),
        ("阿托伐他汀钙片 Atorvastatin", "Atorvastatin"),
        ("Tab. Metformin HCl ER", "Metformin"),
        ("琥珀酸美托洛尔缓释片", "Metoprolol"),
        ("左氧氟沙星氯化钠注射液", "Levofloxacin"),
        ("Hydrochlorothiazide and losartan", "Losartan/hydrochlorothiazide"),
        ("脉优锭", "Amlodipine"),
        ("Tab Pan 40", "Pantoprazole"),
        ("Lantus insulin", "Insulin glargine"),
        ("Augmentin (amoxicillin)", "Amoxicillin/clavulanate"),
    ],
)
def test_brand_and_generic_name_one_drug(name, standard):
    assert identify_drug(name, VOCABULARY).name == standard
    assert is_known(name, VOCABULARY.drugs)


def test_a_brand_with_another_drugs_generic_name_is_neither():
    assert identify_drug("Lipitor (metformin)", VOCABULARY) is None
    assert is_contradictory("Lipitor (metformin)", VOCABULARY.drugs)
    assert not is_known("Lipitor (metformin)", VOCABULARY.drugs)


@pytest.mark.parametrize(
    ("name", "is_near"),
    [("肌肝", True), ("血清肌肝(CREA)", True), ("Creatinlne", True), ("肌酐", False), ("ISO 15189", False)],
)
def test_a_name_one_character_from_a_known_one_is_a_near_miss(name, is_near):
    assert is_near_miss(name, VOCABULARY.tests) is is_near


@pytest.mark.parametrize(
    ("test", "unit", "low", "high", "verdict"),
    [
        ("镁", "mmol/L", 0.75, 1.02, True),
        ("铁", "mmol/L", 0.75, 1.02, False),
        ("钾", "mmol/L", 137, 147, False),
        ("钠", "mmol/L", 3.5, 5.3, False),
        ("ALT", "g/L", 40, 55, False),
        ("Creatinine", "mg/dL", 0.6, 1.2, True),
        ("WBC", "/cumm", 4000, 11000, True),
        ("WBC", "/HPF", 0, 5, True),
        ("WBC", "/uL", 0, 28, True),
        ("Neutrophils", "10^9/L", 1.8, 6.3, True),
        ("ALP", "U/L", 140, 420, True),
        ("Potassium", "mmol/24h", 25, 125, None),
        ("Platelets", None, 150000, 450000, None),
        ("Unheard of", "mmol/L", 1, 2, None),
    ],
)
def test_whether_unit_and_range_suit_a_test(test, unit, low, high, verdict):
    assert suits(VOCABULARY.tests.get(test), unit, low, high) is verdict


@pytest.mark.parametrize(
    ("terms", "text", "found"),
    [
        (VOCABULARY.drugs, "Vitamin K 1 mg", ["Vitamin K"]),
        (VOCABULARY.drugs, "Vitamin D 2 drops", ["Vitamin D"]),
        (VOCABULARY.tests, "载脂蛋白A1.2, CA 125 40", ["载脂蛋白A", "CA 125"]),
        (VOCABULARY.tests, "balance as at 3 May", []),
        (VOCABULARY.drugs, "可定期复查,眩晕停止,治以活血止痛", []),
        (VOCABULARY.drugs, "H&P and the centrum semiovale", []),
    ],
)
def test_neither_a_value_nor_ordinary_words_become_part_of_a_name(terms, text, found):
    assert [text[hit.start : hit.end] for hit in terms.find(text)] == found
