from dataclasses import replace

import pytest

from tests.clinical.pages import columns, extract, page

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


def mentions(content):
    return [(mention.assertion.value, mention.text) for mention in content.mentions]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("2. Angina - ruled out by stress test", [("denied", "Angina - ruled out by stress test")]),
        ("2. Epilepsy: no", [("denied", "Epilepsy: no")]),
        ("2. Negative for malaria; dengue", [("denied", "Negative for malaria"), ("denied", "dengue")]),
        ("2. Colon cancer (father)", [("family", "Colon cancer (father)")]),
        ("2. Meningitis unlikely", [("suspected", "Meningitis unlikely")]),
        ("2. History of pancreatitis", [("past", "History of pancreatitis")]),
        ("2. Angina (I20.9) - excluded", [("denied", "Angina I20.9 excluded")]),
        ("Excluded:\nMalaria\nTyphoid", [("denied", "Malaria"), ("denied", "Typhoid")]),
        ("2.排除：疟疾；伤寒", [("denied", "排除：疟疾"), ("denied", "伤寒")]),
        ("2.結腸癌（父親）", [("family", "結腸癌（父親）")]),
    ],
)
def test_what_is_no_current_diagnosis_is_a_mention(lines, expected):
    content = extract(f"Diagnoses\n1. Gout\n{lines}")
    assert (columns(content.diagnoses, "text", status=None), mentions(content)) == ([("Gout",)], expected)


@pytest.mark.parametrize(
    "lines",
    [
        "1. Asthma. Thought improbable.",
        "1. Asthma; abandoned as a theory",
        "1. Asthma (J45.9), retracted",
        "1. Asthma\n   Disproved by spirometry",
        "1. Asthma, angina and epilepsy were excluded",
        "Set aside after review\nAsthma",
        "Problem    ICD-10    Status\nAsthma     J45.9     Withdrawn",
    ],
)
def test_words_that_are_not_understood_stop_acceptance(lines):
    rows = extract(f"Diagnoses\n{lines}").diagnoses
    assert [row.status for row in rows if row.text == "Asthma"] == ["review"]


def test_a_remark_on_course_and_treatment_is_harmless():
    content = extract("Assessment:\n1. Hypertension - at goal on amlodipine 5 mg daily\n2. Asthma (J45.9), stable")
    assert columns(content.diagnoses, "text") == [("Hypertension",), ("Asthma",)]


FORMS = [
    (
        """
        21. DIAGNOSIS OR NATURE OF ILLNESS OR INJURY      ICD Ind. 0     22. RESUBMISSION CODE
        A. E1165       B. I10       C. Z79.84      D. ______             23. PRIOR AUTHORIZATION NUMBER
        24. DATE(S) OF SERVICE     CPT/HCPCS     DIAGNOSIS POINTER     CHARGES
        06 03 25                   J1885         AB                    125.10
        """,
        [("", "E1165"), ("", "I10"), ("", "Z79.84")],
    ),
    ("21. DIAGNOSIS\n1.  J02  9      2.  R50  9", [("", "J029"), ("", "R509")]),
    (
        """
        Date          Tariff   Description          ICD-10          Amount
        2025/02/03    0190     Chest pain clinic    K21.9/K29.7     125.10
        """,
        [("", "K21.9"), ("", "K29.7")],
    ),
    ("Form R12.4\nICD-10 code(s): M16.11, M25.551\nCPT: 97110, G0283", [("", "M16.11"), ("", "M25.551")]),
    ("Diagnosis: Heart failure, COPD (I50.9, J44.9)", [("Heart failure", "I50.9"), ("COPD", "J44.9")]),
    ("Name: Ann Roe     Diagnosis: Gout\nSex: F            ICD-10 Code: M10.9", [("Gout", "M10.9")]),
    ("Indication: Chest pain (R07.4)\nFever to T38.5, vitamin B12 given", [("Chest pain", "R07.4")]),
    ("國際疾病分類碼及診斷：\nK21.9 胃食道逆流", [("胃食道逆流", "K21.9")]),
    (
        """
        主要诊断名称     疾病代码       其他诊断名称   疾病代码
        急性阑尾炎       K35.800x001    高血压         I10.x00x002
        手术及操作名称   手术及操作代码
        阑尾切除术       47.0100
        """,
        [("急性阑尾炎", "K35.800x001"), ("高血压", "I10.x00x002")],
    ),
]


@pytest.mark.parametrize(("text", "expected"), FORMS)
def test_codes_on_forms_and_not_their_look_alikes(text, expected):
    rows = extract(text).diagnoses
    assert columns(rows, "text", "printed_code") == expected
    assert len(rows) == len(expected)


def test_a_code_takes_the_doubt_of_the_diagnosis_above_it():
    rows = extract("Name: Ann Roe     Diagnosis: rule out angina\nSex: F            ICD-10 Code: I20.9").diagnoses
    assert [(row.printed_code, row.reason_codes) for row in rows] == [("I20.9", ["may_not_be_current"])]


@pytest.mark.parametrize(
    "narrative",
    [
        "住院情况（症状、体征）及经过：\n反复头晕，头痛，伴恶心呕吐",
        "患者3天前出现头晕，伴恶心呕吐，予以补液治疗后好转\n头痛，发热",
        "He was admitted with fever and a cough that had lasted a week.\nPneumonia on the film",
    ],
)
def test_a_list_ends_where_narrative_begins(narrative):
    assert [row.text for row in extract(f"出院诊断：高血压\n{narrative}").diagnoses] == ["高血压"]


def test_a_wrapped_diagnosis_is_one():
    rows = extract("出院诊断：\n1.脑继发\n性恶性肿瘤\n2.Malignant neoplasm of\nPancreas").diagnoses
    assert [row.text for row in rows] == ["脑继发性恶性肿瘤", "Malignant neoplasm of Pancreas"]


def test_a_heading_halfway_down_a_ruled_cell_governs_all_of_it():
    reading = page("姓名：王一\n            高血压\n出院诊断    痛风\n            脂肪肝\n备注：无")
    rules = [(0.05, y, 0.9, y + 0.001) for y in (0.076, 0.136)]
    assert [row.text for row in extract(replace(reading, rules=rules)).diagnoses] == ["高血压", "痛风", "脂肪肝"]


@pytest.mark.parametrize(
    "text",
    [
        "Diagnosis: Gout (M10.9)\nIs the condition due to an accident?   No",
        "Diagnosis: Gout (M10.9)\nAny other relevant condition?\nNone",
        "Diagnosis: Gout (M10.9)\nIs the diagnosis confirmed?   Yes",
        "Diagnosis: Gout M10.9   Work related: No",
        "Diagnoses\n1. Gout M10.9\n23. PRIOR AUTHORIZATION NUMBER",
        "Diagnosis type    Diagnosis    Code\nComorbidity       Gout         M10.9",
        "疾病编码     出院诊断     主/次\nM10.9        痛风         次",
        "诊断：痛风（M10.9）\n是否外伤？否",
    ],
)
def test_the_rest_of_a_form_takes_no_code_back(text):
    assert columns(extract(text).diagnoses, "printed_code") == [("M10.9",)]


@pytest.mark.parametrize(
    "text",
    [
        "Diagnosis: Gout (M10.9)\nIs the diagnosis confirmed?   No",
        "Diagnosis: Gout M10.9   Confirmed: No",
        "Diagnosis: Gout, possibly septic arthritis (M10.9)",
        "Diagnosis: Possible syncope (R55)",
        "Diagnosis: Influenza, PCR negative (J11.1)",
    ],
)
def test_an_answer_or_a_doubt_about_the_diagnosis_itself_still_counts(text):
    assert columns(extract(text).diagnoses, "printed_code") == []


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Diagnosis: Chronic hepatitis B, HBeAg negative (B18.1)", "B18.1"),
        ("Diagnosis: Syncope, rule out arrhythmia (R55)", "R55"),
        ("诊断：发热待查 R50.900", "R50.900"),
    ],
)
def test_a_subtype_or_a_symptoms_doubted_cause_leaves_the_code_current(text, code):
    assert columns(extract(text).diagnoses, "printed_code") == [(code,)]


def test_a_row_whose_code_lost_its_letter_stays_a_row():
    table = "Condition         ICD-10    Onset\nGout              M10.9     2016\nHeart failure     50.9      2009"
    table += "\nHypertension      10        2011"
    assert columns(extract(table).diagnoses, "text", "printed_code", "status", status=None) == [
        ("Gout", "M10.9", "accepted"),
        ("Heart failure", "50.9", "review"),
        ("Hypertension", "10", "review"),
    ]
