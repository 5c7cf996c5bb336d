"""Several values of one test, and the search for those that no parser read."""

import pytest

from tests.clinical.pages import columns, extract, page


def in_notes(sentence):
    return extract(f"Hospital Course\n{sentence}")


def unexplained(content):
    return [mention.text for mention in content.mentions if mention.assertion == "unexplained"]


@pytest.mark.parametrize(
    ("sentence", "values"),
    [
        ("Amylase was 912 U/L at presentation and had come down to 148 by Friday.", ["at presentation", "Friday"]),
        ("Potassium 6.8 on arrival, improving to 4.9 after treatment.", ["on arrival", None]),
        ("On admission troponin was 54 ng/L, rising to 310 ng/L.", ["On admission", "rising to"]),
        ("HbA1c in February was 9.4% and is now 7.2%.", ["February", None]),
        ("Sodium 131 (on 4 May 122).", [None, "4 May"]),
        ("Platelets 44 (3 June), 96 (5 June) and 180 (9 June).", ["3 June", "5 June", "9 June"]),
        ("TSH 8.2 mU/L, compared with 14.6 in 2023.", [None, "2023"]),
        ("Urea 6.1 today, 14.0 on 2 May 2024.", [None, "2 May 2024"]),
        ("Urea 14.0, today 6.1.", [",", None]),
        ("Previous ferritin 640 ug/L.", ["Previous"]),
        ("Previous urea 14.0, sodium 131.", ["Previous", "Previous"]),
        ("Previous urea 14.0, sodium 131 today.", ["Previous", None]),
        ("HbA1c was 9.4% at diagnosis and is now 7.1%.", ["at diagnosis", None]),
        ("In 2019 HbA1c was 9.4%.", ["2019"]),
        ("CRP 12 today, peaked at 240.", [None, "peaked at"]),
        ("Creatinine is 95 but had risen to 410.", ["but had risen to"] * 2),
        ("Creatinine 88 now, 240 before.", [None, ","]),
        ("肌酐210μmol/L（上次156μmol/L）。", [None, "(上次"]),
        ("3月2日查CRP 88mg/L，3月6日复查21mg/L。", ["3月2日", "3月6日"]),
        ("血红蛋白76g/L，3月5日复查102g/L。", ["复查", "3月5日"]),
        ("入院时血钾2.8mmol/L，补钾后复查3.9mmol/L。", ["入院时", "补钾后复查"]),
    ],
)
def test_each_value_of_a_series_has_its_own_time(sentence, values):
    content = in_notes(sentence)
    assert [collected for (collected,) in columns(content.lab_results, "collected")] == values
    assert unexplained(content) == []


@pytest.mark.parametrize(
    ("sentence", "values"),
    [
        ("Hb 68 g/L on admission and 2 units were given.", ["68"]),
        ("Glucose 31 on arrival and 3 litres of saline were given.", ["31"]),
        ("Hb 9.1 g/dL, fell by 2.", ["9.1"]),
        ("Hb dropped 2 g/dL overnight.", []),
        ("Creatinine 180, increased by 40% since May.", ["180"]),
        ("Creatinine 260 (baseline 110).", ["260"]),
        ("LDL 3.9 mmol/L and should fall to 1.8 by June.", ["3.9"]),
        ("CRP 140 on 3 Feb, 5 Feb chest film clear.", ["140"]),
        ("ALT 80 (normal 40).", ["80"]),
        ("白蛋白28g/L，较前下降3g/L。", ["28"]),
    ],
)
def test_a_dose_a_difference_or_a_target_is_no_value_of_the_series(sentence, values):
    content = in_notes(sentence)
    assert [value for (value,) in columns(content.lab_results, "value")] == values
    assert unexplained(content) == []


@pytest.mark.parametrize(
    ("sentence", "values"),
    [("Hb 81 and 2 on order.", ["81"]), ("Potassium 3.1, recheck at 1400.", ["3.1"]), ("Hb 112, 135 in March.", [])],
)
def test_a_number_that_may_be_something_else_is_not_accepted(sentence, values):
    assert [value for (value,) in columns(in_notes(sentence).lab_results, "value")] == values


@pytest.mark.parametrize(
    ("table", "results"),
    [
        (
            """
            Visit date    BP        Hb      Fundus    Seen by
            12/03/24      110/70    11.2    24        AB
            09/04/24      120/80    10.4    28        CD
            """,
            [("Hb", "11.2", "12/03/24"), ("Hb", "10.4", "09/04/24")],
        ),
        (
            "Test         3 months ago    Now      Target\nHbA1c        9.1             7.4      <7.0",
            [("HbA1c", "9.1", "3 months ago"), ("HbA1c", "7.4", None)],
        ),
        (
            "项目        第一次    第二次    参考值\n肌红蛋白    40        210       <70",
            [("肌红蛋白", "40", "第一次"), ("肌红蛋白", "210", "第二次")],
        ),
        (
            """
            Collected     03/02/25    10/02/25
            Sample No.    A25-0417    A25-0562    Units     Range
            Urea          9.9         5.0         mmol/L    2.5-7.8
            """,
            [("Urea", "9.9", "03/02/25"), ("Urea", "5.0", "10/02/25")],
        ),
    ],
)
def test_each_column_or_row_of_a_table_has_its_own_time(table, results):
    assert columns(extract(table).lab_results, "name", "value", "collected") == results


def test_a_log_of_doses_gives_no_results():
    assert (
        extract("Date        Insulin    Site\n02/01/24    12         arm\n03/01/24    14         leg").lab_results == []
    )


def test_a_scan_that_flags_only_the_latest_date_is_not_doubted_for_the_others():
    table = """
        Test       14/01/25    20/01/25    Units     Range
        Urea       12.4        9.3 H       mmol/L    2.5-7.8
        Sodium     126         129 L       mmol/L    135-145
        """
    assert [row.status for row in extract(page(table, scanned=True)).lab_results] == ["accepted"] * 4


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Test      Result    Zuletzt    Unit      Range\nSodium    140       133        mmol/L    135-145", "133"),
        ("Test      Result          Unit      Range\nSodium    140    133      mmol/L    135-145", "133"),
        ("Step    Dose    Neutrophils    Comment\n1       25      3.4            well", "3.4"),
        (
            "Date        Lithium    Creatinine    Dose      By\n02/01/24    0.62       88            800 mg    AB",
            "0.62",
        ),
        ("The haemoglobin on the morning after surgery was 84.", "84"),
        ("He was seen in the evening by the registrar, who found that the ferritin\nhad at last reached 84.", "84"),
        ("ALT/AST 88/64 U/L.", "88/64"),
    ],
)
def test_a_value_that_gives_no_row_flags_its_page(text, value):
    assert any(value in quote for quote in unexplained(extract(text)))


@pytest.mark.parametrize(
    "text",
    [
        "Repeat the ferritin in 6 weeks.",
        "Plan for the coming weeks, as agreed today: we will watch the sodium\n2. Physiotherapy",
        "Vitamin B12 and folate were sent to room 14.",
        "Calcium Road Clinic, Suite 8, Ph: 5550123",
    ],
)
def test_other_numbers_near_a_test_flag_nothing(text):
    assert unexplained(extract(text)) == []


@pytest.mark.parametrize(
    ("text", "offered"),
    [
        ("Dossier: 4471902    Tel: 5550123", "4471902"),
        ("Voucher no. 8812345    Clinic card 77-20415", "77-20415"),
        ("就诊序列：A204150", "A204150"),
    ],
)
def test_the_likeliest_number_under_an_unknown_label_is_offered_as_the_id(text, offered):
    ids = [row for row in extract(f"Name: Fictional Quill    Sex: F    {text}").fields if row.name == "patient_id"]
    assert columns(ids, "value", "status", status=None) == [(offered, "review")]
