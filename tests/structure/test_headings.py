import pytest

from tests.structure import typesetting as t

TEXT = "患者一般情况良好，无特殊不适，饮食睡眠正常，大小便正常。"


def levels(*pages):
    return [(block.text, block.level) for block in t.blocks_of(*pages) if block.kind == "heading"]


@pytest.mark.parametrize(
    "outline",
    [
        [("一、病情", 1), ("（一）起病", 2), ("1. 诱因", 3), ("2. 症状", 3), ("（二）演变", 2), ("二、治疗", 1)],
        [("第一章 总则", 1), ("第一节 范围", 2), ("一、对象", 3), ("第二节 职责", 2), ("第二章 流程", 1)],
        [("1. Scope", 1), ("1.1 Adults", 2), ("1.1.1 Elderly", 3), ("1.2 Children", 2), ("2. Duties", 1)],
        [("1. Scope", 1), ("A. Adults", 2), ("B. Children", 2), ("2. Duties", 1)],
        [("■ 既往史", 1), ("(-)疾病", 2), ("（二）过敏史", 2), ("■ 家族史", 1)],
        [("【既往史】", 1), ("（一）疾病", 2), ("（二）过敏史", 2), ("【家族史】", 1)],
    ],
)
def test_depth_from_numbering_alone_and_over_pages(outline):
    pages = [outline[:2], outline[2:]]
    assert levels(*(t.column([row for text, _ in page for row in (text, TEXT)], 50, 120) for page in pages)) == outline


def test_depth_from_size_and_weight():
    styles = [("病情", 15, 1), ("起病", 12, 2), ("诱因", 10, 3), ("演变", 12, 2), ("治疗", 15, 1)]
    lines = []
    for index, (text, size, _) in enumerate(styles):
        lines += [t.line(text, 50, 100 + 50 * index, size=size, bold=True), t.line(TEXT, 50, 122 + 50 * index)]
    assert levels(lines) == [(text, level) for text, _, level in styles]


def test_run_in_headings_are_parted_from_their_text_but_fields_are_not():
    lines = [
        t.line("出院记录", 260, 80, size=18),
        *t.table([["姓名：张三", "临床诊断：肺炎"]], [50, 300], 120),
        *t.column(["主诉：发热3天。", "【现病史】3天前受凉。", "HISTORY: None of note.", "BP: 120/80 mmHg"], 50, 140),
    ]
    blocks = t.blocks_of(lines)
    assert t.outline(blocks) == [
        ("title", "出院记录"),
        ("paragraph", "姓名：张三 临床诊断：肺炎"),
        ("heading", "主诉："),
        ("paragraph", "发热3天。"),
        ("heading", "【现病史】"),
        ("paragraph", "3天前受凉。"),
        ("heading", "HISTORY:"),
        ("paragraph", "None of note."),
        ("paragraph", "BP: 120/80 mmHg"),
    ]
    assert blocks[2].bbox == t.line("主诉：", 50, 140).bbox


def test_run_in_names_that_no_list_holds():
    rows = [f"一、一般项目：{TEXT}", f"（一）喂养史：{TEXT}", f"二、居住环境：{TEXT}", f"完善术前评估：{TEXT}"]
    assert levels(t.column(rows, 50, 100)) == [("一、一般项目：", 1), ("（一）喂养史：", 2), ("二、居住环境：", 1)]


def test_numbered_diagnoses_and_doses_are_not_headings():
    rows = ["出院诊断：", "1.2型糖尿病", "2.高血压", "3.冠心病", TEXT, "2.5 mg daily", "1.5克每日一次"]
    kinds = [block.kind for block in t.blocks_of(t.column(rows, 50, 100))]
    assert kinds == ["heading", *["list_item"] * 3, *["paragraph"] * 3]


def test_each_title_of_a_bundle_starts_the_depths_anew():
    first = [t.line("入院记录", 260, 80, size=18), *t.column(["一、病情", TEXT, "（一）起病", TEXT], 50, 120)]
    second = [t.line("出院记录", 260, 80, size=18), *t.column(["（一）演变", TEXT], 50, 320)]
    assert levels(first, second) == [("一、病情", 1), ("（一）起病", 2), ("（一）演变", 1)]


@pytest.mark.parametrize(
    "outline",
    [
        [("ADMISSION", 1), ("Complaint", 2), ("HPI", 2), ("PLAN", 1), ("Medicines", 2)],
        [("Physical Exam", 1), ("ABDOMEN:", 2), ("EXTREMITIES:", 2), ("Assessment", 1)],
        [("History:", 1), ("A) Conditions", 2), ("1) Current", 3), ("B) Operations", 2), ("Plan:", 1)],
    ],
)
def test_depth_from_capitals_and_letters_in_type_of_one_size(outline):
    lines = []
    for index, (text, _) in enumerate(outline):
        lines += [
            t.line(text, 50, 200 + 50 * index, bold=True),
            t.line("Nothing of note was found.", 50, 220 + 50 * index),
        ]
    assert levels(lines) == outline


def test_a_diagnosis_with_its_code_set_apart_opens_a_section():
    assert levels(t.table([["入院诊断：肾结石", "ICD-10:N20.0"]], [50, 200], 200)) == [("入院诊断：", 1)]


@pytest.mark.parametrize(
    "outline",
    [
        [("1 目的", 1), ("2 范围", 1), ("2.1 成人", 2), ("3 职责", 1)],
        [("1 Aims", 1), ("2 Patient Selection", 1), ("2.1 Age Limits", 2)],
        [("CHIEF COMPLAINT", 1), ("INTERVAL EVENTS", 1), ("PLAN", 1)],
        [("2024-03-01 08:30 首次病程记录", 1), ("2024-03-02 09:00 主任医师查房记录", 1)],
    ],
)
def test_headings_in_the_type_of_the_text_after_a_full_line(outline):
    full = "The patient was comfortable overnight and slept well, and had no new complaints on the ward round."
    assert levels(t.column([row for text, _ in outline for row in (text, full)], 50, 200)) == outline


def test_a_quantity_or_a_warning_in_capitals_is_no_heading():
    text = "Take with food."
    assert levels(t.column(["PLAN", text, "2 Tablets Daily", text, "DO NOT CRUSH", text], 50, 200)) == [("PLAN", 1)]


def test_a_centred_line_over_a_form_is_the_title_though_headings_are_as_large():
    form = t.table([["姓名：张三", "性别：男"]], [50, 300], 130)
    lines = [t.line("康复总览", 270, 100, size=14), *form, t.line("一、病情", 50, 170, size=14), t.line(TEXT, 50, 195)]
    assert levels(lines) == [("一、病情", 1)]


def test_a_count_right_under_a_heading_is_part_of_it_though_it_measures_a_little_larger():
    outline = [("入院情况：", 1), ("(一)主诉", 2), ("(二)现病史", 2), ("住院经过：", 1)]
    lines = []
    for (text, level), top in zip(outline, (200, 225, 275, 325), strict=True):
        lines.append(t.line(text, 50, top, size=12 if level == 1 else 13.5, bold=True))
        lines += [t.line(TEXT, 50, top + 22)] * (top > 200)
    assert levels(lines) == outline
