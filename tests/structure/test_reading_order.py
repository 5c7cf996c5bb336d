import textwrap
from dataclasses import replace

import pytest

from chartlake.records.page import Line, Region
from chartlake.tasks.structure import build_structure
from tests.structure import typesetting as t

FIRST = (
    "The patient was brought in after a fall at home and was found on the floor by a neighbour, who says that she "
    "had been unsteady for some days and had eaten little since the start of the week, although she took her tablets."
)
SECOND = (
    "She was treated with fluids and rest and improved by the third day, when she walked the length of the ward with "
    "a frame and asked to go home, where her daughter will stay with her until the follow-up visit in two weeks."
)
CHINESE = "患者三天前无明显诱因出现发热，伴咳嗽、咳痰，自服退热药后体温可暂时下降，随后再次升高，" * 3 + "遂来就诊。"


def texts(blocks):
    return [block.text for block in blocks]


def test_columns_read_left_one_first_between_a_form_and_a_signature():
    lines = [
        *t.table([["Name: Ada Sample", "MRN: 1234567"]], [50, 310], 100),
        *t.column(textwrap.wrap(FIRST, 46), 50, 120),
        *t.column(textwrap.wrap(SECOND, 46), 310, 120),
        *t.table([["Signed: Dr Sample", "Date: 2024-01-02"]], [50, 310], 220),
    ]
    assert texts(t.blocks_of(lines)) == [
        "Name: Ada Sample MRN: 1234567",
        FIRST,
        SECOND,
        "Signed: Dr Sample Date: 2024-01-02",
    ]


def test_a_paragraph_runs_on_from_one_column_to_the_next():
    rows = t.wrapped(CHINESE * 2, 22)
    lines = [*t.column(rows[:7], 50, 100), *t.column(rows[7:], 310, 100)]
    assert texts(t.blocks_of(lines)) == [CHINESE * 2]


def test_a_line_read_across_the_gutter_is_parted():
    left, right = textwrap.wrap(FIRST, 46), textwrap.wrap(SECOND, 46)
    left[2], right[2] = left[2].ljust(52) + right[2], ""
    assert texts(t.blocks_of([*t.column(left, 50, 120), *t.column(right, 310, 120)])) == [FIRST, SECOND]


def test_a_side_bar_is_read_after_the_text_beside_it():
    problems = ["Asthma", "Atrial Fibrillation", "Gout", "Hypothyroidism", "Migraine"]
    lines = [*t.column(textwrap.wrap(FIRST, 46), 50, 100), *t.column(problems, 400, 100)]
    assert texts(t.blocks_of(lines)) == [FIRST, *problems]


def test_labels_beside_paragraphs_read_row_by_row():
    lines = [
        t.line("Reason", 50, 100),
        *t.column(textwrap.wrap(FIRST, 70), 180, 100),
        t.line("Outcome", 50, 190),
        *t.column(textwrap.wrap(SECOND, 70), 180, 190),
    ]
    assert build_structure([t.page(lines)]).page_texts[1].split() == f"Reason {FIRST} Outcome {SECOND}".split()


def test_vertical_text_reads_from_right_to_left():
    verses = ["床前明月光，疑是地上", "霜。举头望明月，低头", "思故乡。"]
    lines = [
        Line(text=text, bbox=(0.8 - 0.03 * index, 0.1, 0.82 - 0.03 * index, 0.1 + 0.014 * len(text)), vertical=True)
        for index, text in enumerate(verses)
    ]
    assert "".join(texts(t.blocks_of(lines))) == "".join(verses)


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        ("and was given anticoagu-", "lation for a week.", "anticoagulation for"),
        ("and will come for follow-", "up in a week.", "follow-up in"),
        ("and was given a dose of 5-", "10 mg a day.", "5-10 mg"),
        ("and was then given just 2", "500 mg tablets.", "2 500 mg"),
    ],
)
def test_lines_meet_without_changing_a_word_or_number(first, second, joined):
    [block] = t.blocks_of(t.column([f"{FIRST[:74]} {first}", second], 50, 100))
    assert joined in block.text


def test_a_list_of_short_lines_is_not_run_together():
    orders = ["阿司匹林肠溶片 100mg 每日一次", "阿托伐他汀钙片 20mg 每晚一次", "硝苯地平控释片 30mg 每日一次"]
    assert texts(t.blocks_of(t.column(orders, 50, 100))) == orders


def test_directions_stay_with_their_drug():
    lines = [
        *t.column(["1. 阿莫西林胶囊 0.25g", "", "2. 布洛芬片 0.2g"], 50, 100),
        *t.column(["每次2粒 每日三次", "", "每次1片 必要时"], 70, 116),
    ]
    assert t.outline(t.blocks_of(lines)) == [
        ("list_item", "1. 阿莫西林胶囊 0.25g\n每次2粒 每日三次"),
        ("list_item", "2. 布洛芬片 0.2g\n每次1片 必要时"),
    ]


def test_tick_boxes_stay_with_their_choices():
    lines = [*t.column(["☑", "☐"], 50, 100), *t.column(["Smoker", "Diabetic"], 70, 100)]
    assert t.outline(t.blocks_of(lines)) == [("list_item", "☑ Smoker"), ("list_item", "☐ Diabetic")]


def test_figure_caption_and_footnote():
    lines = [
        *t.column(textwrap.wrap(FIRST, 95), 50, 100),
        t.line("R", 210, 210),
        t.line("Figure 1. Chest film", 240, 410),
        t.line("* Taken lying down.", 50, 720, size=8),
    ]
    structure = build_structure([t.page(lines, regions=[Region(kind="figure", bbox=(0.3, 0.24, 0.7, 0.47))])])
    assert t.outline(structure.blocks)[1:] == [
        ("figure", "R"),
        ("caption", "Figure 1. Chest film"),
        ("footnote", "* Taken lying down."),
    ]


def test_rows_hold_together_on_a_curled_photo():
    rows = [["项目名称", "测定结果", "参考范围", "检验方法"]]
    rows += [
        [f"第{name}个检验项目", f"{index}.250", "0.100-9.900", "化学发光法"] for index, name in enumerate("甲乙丙丁戊")
    ]

    def curled(line):
        x0, y0, x1, y1 = line.bbox
        drops = [0.1 * (x - 0.3) ** 2 + 0.03 * x for x in (x0, x1)]
        return replace(line, bbox=(x0, y0 + min(drops), x1, y1 + max(drops)), slope=(drops[1] - drops[0]) / (x1 - x0))

    [table] = t.blocks_of(map(curled, t.table(rows, [40, 200, 340, 480], 200)))
    assert t.rows_in(table) == rows


def test_directions_that_start_with_the_dose_stay_with_their_drug():
    lines = [
        *t.column(["- Celecoxib", "", "-Bisoprolol"], 50, 200),
        *t.column(["200 mg prn", "", "5 mg daily"], 75, 216),
    ]
    assert t.outline(t.blocks_of(lines)) == [
        ("list_item", "- Celecoxib\n200 mg prn"),
        ("list_item", "-Bisoprolol\n5 mg daily"),
    ]


def test_an_indented_note_set_off_from_a_list_is_no_part_of_the_last_drug():
    rows = ["1. 氨氯地平片 5mg 每天1次", "2. 格列美脲片 2mg 每天1次"]
    blocks = t.blocks_of([*t.column(rows, 50, 200), t.line("停螺内酯片 20mg。", 60, 235)])
    assert [block.text for block in blocks] == [*rows, "停螺内酯片 20mg。"]
