"""What looks like a dose, a diagnosis or a label and is none, and the reverse."""

from dataclasses import replace

import pytest

from tests.clinical.pages import WIDTH, columns, extract, page


@pytest.mark.parametrize(
    "order",
    [
        "Amlodipine 5 mg 2 daily",
        "Allopurinol 100 mg two daily",
        "Gabapentin 300 mg ii caps tid",
        "Prednisone 5 mg (3 tabs) daily",
        "Amoxicillin 1500 mg daily in 3 divided doses",
        "Levetiracetam 1 500 mg bid",
        "阿莫西林胶囊 0.25g 2# tid",
        "碳酸氢钠片 0.5g 2 tid",
        "呋塞米 20mg qd 2片",
        "硝酸甘油片 0.5mg 1瓶 舌下含服 必要时",
        "Zorbaxin cream 30 g topically twice daily",
        "二甲双胍 1.5g 分3次口服",
        "泼尼松片 5mg 每天6片 晨起顿服",
    ],
)
def test_an_amount_that_may_not_be_one_dose_goes_to_review(order):
    assert columns(extract(f"Medications:\n{order}").medications, "status", status=None) == [("review",)]


@pytest.mark.parametrize(
    ("order", "name", "dose", "status"),
    [
        ("Increase metformin to 1000 mg b.i.d.", "metformin", "1000 mg", "accepted"),
        ("Amlodipine 5 mg 1 daily", "Amlodipine", "5 mg", "accepted"),
        ("Amlodipine 5 mg 2 times daily", "Amlodipine", "5 mg", "accepted"),
        ("二甲双胍片 0.5g（2片） tid", "二甲双胍片", "0.5g", "accepted"),
        ("Sertraline 50 mg, take one and a half tablets daily", "Sertraline", "one and a half tablets", "accepted"),
        ("x 3 days Vancomycin 1 g IV q12h", "Vancomycin", "1 g", "accepted"),
        ("阿司匹林 0.1 qd", "阿司匹林", "0.1", "review"),
    ],
)
def test_name_and_dose_are_told_apart(order, name, dose, status):
    rows = extract(f"Medications:\n{order}").medications
    assert columns(rows, "name", "dose", "status", status=None) == [(name, dose, status)]


@pytest.mark.parametrize(
    "text", ["Not taking simvastatin 20 mg daily", "Colchicine 0.6 mg PO daily - completed", "青霉素皮试阳性"]
)
def test_what_is_not_taken_is_no_order(text):
    assert extract(f"Medications:\n{text}").medications == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Diagnosis: Acute kidney injury, likely prerenal", ["Acute kidney injury"]),
        ("Diagnosis: Anemia likely due to blood loss", ["Anemia"]),
        ("Diagnosis: Sepsis, MI ruled out", ["Sepsis"]),
        ("Diagnosis: Pneumonia, likely", []),
        ("Diagnosis: Pneumonia, COPD, T2DM", ["Pneumonia", "COPD", "T2DM"]),
        ("Diagnosis: Anemia, NOS", ["Anemia, NOS"]),
        ("Diagnosis: Pulmonary embolism, now ruled out", []),
        ("Dx\nGout\nPenicillin - anaphylaxis", ["Gout"]),
        (
            "Assessment and Plan:\n1. Hypertension - controlled.\n2. Gout: rest.\n3. Continue walking\n4. Possible UTI",
            ["Hypertension", "Gout"],
        ),
        ("Name        Age    Sex    Diagnosis\nJohn Roe    45     M      Pneumonia", ["Pneumonia"]),
        ("DATES     PLACE    DIAGNOSIS    DAYS    CHARGES\nFrom      of       CODE         UNITS   USD", []),
    ],
)
def test_only_what_is_stated_is_a_diagnosis(text, expected):
    assert [row.text for row in extract(text).diagnoses] == expected


def test_chinese_diagnoses_that_a_text_layer_only_sets_apart():
    reading = page("诊断：高血压糖尿病冠心病待排")
    line = reading.lines[0]
    shifts = [0.6 * WIDTH * ((index >= 6) + (index >= 9)) for index in range(len(line.text))]
    starts, ends = ([x + by for x, by in zip(xs, shifts, strict=True)] for xs in (line.char_starts, line.char_ends))
    content = extract(replace(reading, lines=[replace(line, char_starts=starts, char_ends=ends)]))
    assert [row.text for row in content.diagnoses] == ["高血压", "糖尿病"]


def test_a_goal_ends_with_its_sentence():
    assert columns(extract("Labs: INR goal 2-3. LDL 130 mg/dL.").lab_results, "name", "value") == [("LDL", "130")]


def test_the_second_line_of_a_tests_name_may_be_a_labels_word():
    content = extract(
        """
        Test            Result   Unit   Reference
        Fibrinogen      3.10     g/L    2.00-4.00

        Antithrombin    108      %      80-120
        Activity

        D-Dimer         0.44     mg/L   <0.50
        """
    )
    assert [row.name for row in content.lab_results] == ["Fibrinogen", "Antithrombin Activity", "D-Dimer"]
