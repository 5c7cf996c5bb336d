import pytest

from tests.clinical.pages import columns, extract

LISTS = [
    (
        "出院诊断：1.高血压3级 很高危 2.2型糖尿病 3.脂肪肝",
        [("高血压3级 很高危", None), ("2型糖尿病", None), ("脂肪肝", None)],
    ),
    (
        "诊断：肺炎，高血压2级，高危、2型糖尿病 痛风",
        [("肺炎", None), ("高血压2级，高危", None), ("2型糖尿病", None), ("痛风", None)],
    ),
    ("诊断：肺炎（J18.900）；高血压 I10.x00x002", [("肺炎", "J18.900"), ("高血压", "I10.x00x002")]),
    (
        "初步诊断：\n① E11.201+N08.3* 糖尿病肾病\n② K76.000 脂肪肝",
        [("糖尿病肾病", "E11.201+N08.3*"), ("脂肪肝", "K76.000")],
    ),
    ("门（急）诊诊断  急性阑尾炎    疾病编码  K35.800", [("急性阑尾炎", "K35.800")]),
    ("诊断：肺炎；否认高血压、糖尿病史；肺结核待排；肺癌？；母亲患乳腺癌", [("肺炎", None)]),
    ("诊断：无症状性心肌缺血\n既往史：胃溃疡", [("无症状性心肌缺血", None)]),
    (
        "Diagnoses\n1. Pneumonia, unspecified organism (ICD-10: J18.9)\n2. Vitamin B12 deficiency",
        [("Pneumonia, unspecified organism", "J18.9"), ("Vitamin B12 deficiency", None)],
    ),
    (
        "Dx: I10 - Essential hypertension; E11.9 - Type 2 diabetes",
        [("Essential hypertension", "I10"), ("Type 2 diabetes", "E11.9")],
    ),
    ("Diagnosis: Heart failure [I50.9], Anemia [D64.9]", [("Heart failure", "I50.9"), ("Anemia", "D64.9")]),
    ("Diagnosis: Acute gastritis\nICD-10 code: K29.0", [("Acute gastritis", "K29.0")]),
    ("Diagnosis: Coronary atherosclerosis 125.1", [("Coronary atherosclerosis", "125.1")]),
    (
        "Assessment:\n- Asthma\n- Possible pneumonia\n- No heart failure\n- Family history of gout\n- R/O embolism",
        [("Asthma", None)],
    ),
    ("Final Diagnosis\nGout\nWARD ROUTINE\nWalks daily", [("Gout", None)]),
    ("Assessment and Plan\n1. Hypertension (I10) - continue lisinopril", [("Hypertension", "I10")]),
]


@pytest.mark.parametrize(("text", "expected"), LISTS)
def test_stated_diagnoses_and_their_codes(text, expected):
    assert columns(extract(text).diagnoses, "text", "printed_code", status=None) == expected


def test_roles_and_headings():
    content = extract("Principal Diagnosis: Sepsis\nSecondary Diagnoses:\nAnemia\n出院诊断：肺炎（主要诊断）")
    assert columns(content.diagnoses, "text", "role", "heading") == [
        ("Sepsis", "principal", "Principal Diagnosis"),
        ("Anemia", "other", "Secondary Diagnoses"),
        ("肺炎", "principal", "出院诊断"),
    ]


def test_the_front_sheets_grid():
    content = extract(
        """
        出院诊断              疾病编码     入院病情   出院诊断            疾病编码    入院病情
        主要诊断：高血压      I10.x00x0    1          其他诊断：脂肪肝    K76.000     1
                              02
        其他诊断：糖尿病肾病  E11.201+     1          胆囊结石            K80.200     2
                              N08.3*
        高尿酸血症                         1          肾囊肿              N28.1?1     1
        入院病情：1.有，2.临床未确定，3.情况不明，4.无
        """
    )
    assert columns(content.diagnoses, "text", "printed_code", "role") == [
        ("高血压", "I10.x00x002", "principal"),
        ("糖尿病肾病", "E11.201+N08.3*", "other"),
        ("高尿酸血症", None, "other"),
        ("脂肪肝", "K76.000", "other"),
        ("胆囊结石", "K80.200", "other"),
    ]
    assert columns(content.diagnoses, "text", status="review") == [("肾囊肿",)]


def test_an_english_table():
    content = extract(
        "Type        ICD-10    Description\nPrincipal   I21.4     NSTEMI\nSecondary   E78.5     Hyperlipidemia"
    )
    assert columns(content.diagnoses, "text", "printed_code", "role") == [
        ("NSTEMI", "I21.4", "principal"),
        ("Hyperlipidemia", "E78.5", "other"),
    ]


def test_a_code_beside_a_suspected_condition_is_not_accepted():
    assert columns(extract("Diagnosis: Suspected pneumonia (J18.9)").diagnoses, "status", status=None) == [("review",)]


@pytest.mark.parametrize(("line", "texts"), [("Dx Acute sinusitis", ["Acute sinusitis"]), ("DX Chest PA", [])])
def test_dx_needs_no_colon(line, texts):
    assert [row.text for row in extract(line).diagnoses] == texts
