import pytest

from chartlake.records.page import PageReading, PageStatus
from chartlake.tasks.clinical.identity import is_resident_id
from tests.clinical.pages import columns, extract, page

PATIENT = {"patient_name": "王测试", "sex": "female", "age": "45", "patient_id": "ZY0012345"}
RESIDENT_ID = "11010519491231002X"  # The example in the national standard.


def values(*pages):
    return dict(columns(extract(*pages).fields, "name", "value"))


@pytest.mark.parametrize(
    "form",
    [
        "姓名：王测试  性别：女  年龄：45岁  住院号：ZY0012345",
        "姓名:王测试性别:女年龄:45岁住院号:ZY0012345",
        "姓    名：王测试     性    别：女\n年    龄：45 岁      住 院 号：ZY0012345",
        "姓名 王测试   性别 女   年龄 45岁   病案号 ZY0012345",
        "姓名      性别    年龄    门诊号\n王测试    女      45岁    ZY0012345",
        "姓名      王测试      性别      女\n年龄      45          住院号    ZY0012345",
        "姓名 Name：王测试   性别(Sex)：女   年龄/Age：45   住院号 MRN：ZY0012345",
        "姓名 王测试  性别 2 1.男 2.女  年龄(岁) 45  病案号：ZY0012345",
        "【姓名】王测试  性别：□男 ☑女  年龄：45Y  住院号：__ZY0012345__",
        "患者：王测试，女，45岁，住院号：ZY0012345。",
    ],
)
def test_labels_in_every_arrangement(form):
    assert values(form) == PATIENT


@pytest.mark.parametrize(
    "form",
    [
        "Patient Name: Jane Sample   MRN: MRN-004512   Age/Sex: 45 Y / F",
        "Patient: Jane Sample MRN#: MRN-004512 Sex: Female Age: 45",
        "Patient:       MRN:          Age:    Gender:\nJane Sample    MRN-004512    45      F",
        "PATIENT NAME    : Jane Sample   Doctor Name :\nRecord No. : MRN-004512\nGender / Age : Female / 45 Yrs",
        "Name      Jane Sample\nUHID      MRN-004512\nJane is a 45-year-old woman with a cough.",
    ],
)
def test_english_labels(form):
    assert values(form) == {**PATIENT, "patient_name": "Jane Sample", "patient_id": "MRN-004512"}


@pytest.mark.parametrize(
    "form",
    [
        "姓名：      性别：      住院号：        床号：12",
        "住院号：\n床号：123456",
        "姓名：        卡类型：普通\n住院号：      结算单：12345678",
        "MRN:          Room: 4512\nName:         Favourite colour: Blue",
        "住院号：无    年龄：  岁    入院日期：    年  月  日",
        "Age over 60 is a risk. The name of the game is sex education.",
    ],
)
def test_a_blank_field_takes_nothing(form):
    assert extract(form).fields == []


def test_other_peoples_names_are_not_the_patients():
    found = values("联系人姓名：李测试   医师签名：张测试\nFather's Name: John Sample   Insured Name: Max Sample")
    assert "patient_name" not in found
    assert found["doctor_name"] == "张测试"


@pytest.mark.parametrize(
    ("printed", "iso"),
    [
        ("2024年3月5日 10时", "2024-03-05"),
        ("2024.03.05", "2024-03-05"),
        ("20240305", "2024-03-05"),
        ("2024-03-0510:30", "2024-03-05"),
        ("05-Mar-2024", "2024-03-05"),
        ("March 5, 2024", "2024-03-05"),
        ("5th March 2024", "2024-03-05"),
        ("05/03/2024   Printed: 28/03/2024", "2024-03-05"),
        ("03/05/2024   Printed: 03/28/2024", "2024-03-05"),
    ],
)
def test_dates(printed, iso):
    assert values(f"Admission Date: {printed}") == {"admission_date": iso}


@pytest.mark.parametrize(
    ("form", "reason"),
    [
        ("Admitted: 03/05/2024", "ambiguous_date"),
        ("入院日期：2024-02-30", "unread"),
        ("入院日期：2024-03-09  出院日期：2024-03-01", "conflict"),
        ("年龄：25岁  出生日期：1960-01-01\n就诊日期：2024-01-01", "conflict"),
        ("身份证号：110105194912310021", "failed_checksum"),
        ("住院号：0012****", "unusual_value"),
        ("住院号：口口口", "unread"),
    ],
)
def test_doubtful_fields_go_to_review(form, reason):
    rows = extract(form).fields
    doubted = [row for row in rows if row.name != "visit_date"]
    assert doubted
    assert all(row.status == "review" and row.reason_codes == [reason] for row in doubted)


@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("Fictional Quill MRN: E5501234 4/2/2025", "E5501234"),
        ("Re: Ms Quill, born 1970, Hospital no. K771204, ward 4", "K771204"),
        ("病歷編號 Processo Clínico：M550123", "M550123"),
        ("Hosp. No.: HN2400113(7)", "HN2400113(7)"),
        ("NHI: ZZA0016 12 March 2025", "ZZA0016"),
    ],
)
def test_an_id_inside_a_line(form, value):
    assert values(form)["patient_id"] == value


def test_the_resident_id_checks_sex_and_birth():
    assert is_resident_id(RESIDENT_ID)
    found = values(f"性别：男  出生日期：1949-12-31  身份证号：{RESIDENT_ID}")
    assert found == {"birth_date": "1949-12-31", "resident_id": RESIDENT_ID}


def test_ink_beside_a_label_is_a_value_that_was_not_read():
    reading = page("住院号：              科室：内科", scanned=True)
    reading.unexplained_ink = [(0.14, 0.061, 0.2, 0.071)]
    assert columns(extract(reading).fields, "name", "value", status="review") == [("patient_id", None)]


def test_an_infants_age_is_in_years():
    assert values("年龄：6个月") == {"age": "0.5"}


@pytest.mark.parametrize(
    "text",
    [
        "查体：T 36.8℃ P 78次/分 R 18次/分 BP 120/80mmHg",
        "T:36.8℃，P:78次/分，R:18次/分，BP:120/80mmHg。",
        "体温36.8℃，脉搏78次/分，呼吸18次/分，血压120/80mmHg",
        "Vitals: Temp 36.8 C, HR 78, RR 18, BP 120/80",
        "Temperature    Pulse     Resp     BP\n36.8 °C        78 bpm    18       120/80 mmHg",
    ],
)
def test_vital_signs(text):
    content = extract(text)
    expected = {"temperature": "36.8", "pulse": "78", "respiratory_rate": "18", "blood_pressure": "120/80"}
    assert dict(columns(content.fields, "name", "value")) == expected
    assert content.lab_results == []


def test_an_imaging_report():
    content = extract(
        """
        CT检查报告单
        检查方法：胸部平扫，层厚5mm。
        影像所见：右肺上叶见结节，大小约12mm×8mm，距胸膜3mm。
        肝内见低密度灶，直径约1.5cm。
        诊断意见：
        1. 右肺上叶结节。
        2. 肝囊肿。
        报告医师：张测试
        """
    )
    assert content.doc_type == "radiology_report"
    assert columns(content.fields, "name", "value")[1:] == [
        ("findings", "右肺上叶见结节，大小约12mm×8mm，距胸膜3mm。肝内见低密度灶，直径约1.5cm。"),
        ("lesion_size", "12mm×8mm"),
        ("lesion_size", "1.5cm"),
        ("impression", "1. 右肺上叶结节。2. 肝囊肿。"),
    ]


def roles(content):
    return [(role.part, role.doc_type) for role in content.pages.values()]


def test_a_bundle_is_split_into_parts():
    blank = PageReading(page_number=0, status=PageStatus.BLANK)
    content = extract(
        "出院记录\n住院号：1001001", "住院号：1001001\n出院医嘱：随诊", blank, "检验报告单\n住院号：2002002", "处 方 笺"
    )
    summary = (1, "discharge_summary")
    assert roles(content) == [summary, summary, summary, (2, "lab_report"), (3, "prescription")]
    assert columns(content.fields, "value", "part") == [("1001001", 1), ("2002002", 2)]
    assert (content.doc_type, content.language, content.quarantine) == ("discharge_summary", "zh", None)


def test_page_numbers_part_two_reports_of_one_type():
    pages = [f"Laboratory Report\nMRN: {mrn}\nPage {n} of 2" for mrn in (1001001, 2002002) for n in (1, 2)]
    content = extract(*pages)
    assert [part for part, _ in roles(content)] == [1, 1, 2, 2]
    assert content.quarantine is None


@pytest.mark.parametrize("second", ["住院号：2002002", "出院记录\n住院号：2002002"])
def test_two_patients_in_one_part_quarantine_the_file(second):
    content = extract("出院记录\n住院号：1001001", second)
    assert content.quarantine == "mixed_patients"
    assert columns(content.fields, "value") == []


def test_ids_of_different_kinds_rightly_differ():
    content = extract("住院号：1001001  门诊号：2002002  病案号：3003003")
    assert content.quarantine is None
    assert columns(content.fields, "id_kind") == [("inpatient",), ("outpatient",), ("record",)]


def test_an_unsure_id_does_not_quarantine():
    content = extract(page("住院号：1001001", scanned=True), page("住院号：1001007", scanned=True, faint="7"))
    assert content.quarantine is None
    assert columns(content.fields, "value", "status", status=None) == [("1001001", "accepted"), ("1001007", "review")]


def test_pages_without_text():
    content = extract(*(PageReading(page_number=0, status=status) for status in (PageStatus.FAILED, PageStatus.BLANK)))
    assert (roles(content), content.language, content.fields) == ([(1, "other"), (1, "other")], None, [])


def test_a_doctors_registration_is_not_accepted_as_the_patients_id():
    assert values("Name: Jane Sample    Reg. No: 445566")["patient_id"] == "445566"
    assert values("Dr. A. Sample, Pathologist\nReg. No: 445566") == {}


def test_values_under_their_labels_are_not_taken_for_a_lab_result():
    content = extract("""
        Patient Name        Sex      Age      Hospital No.
        Alex Sample         M        37       H12345-67
    """)
    assert content.lab_results == []
    assert dict(columns(content.fields, "name", "value")) == {
        "patient_name": "Alex Sample",
        "sex": "male",
        "age": "37",
        "patient_id": "H12345-67",
    }


def test_a_lab_result_under_blank_labels_is_kept():
    content = extract("""
        Patient Name        Sex      Age      Hospital No.
        Potassium           4.1      mmol/L   3.5-5.3
    """)
    assert columns(content.lab_results, "name", "value", status=None) == [("Potassium", "4.1")]
