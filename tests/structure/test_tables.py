import pytest

from chartlake.records.page import Line
from chartlake.tasks.structure import build_structure
from tests.structure import typesetting as t

XS = [50, 200, 290, 380, 470]
HEADER = ["项目", "结果", "提示", "单位", "参考范围"]
RESULTS = [
    ["白细胞计数", "11.2", "↑", "10^9/L", "3.5-9.5"],
    ["血红蛋白", "135", "", "g/L", "130-175"],
    ["尿蛋白", "阴性", "", "", "阴性"],
    ["血小板计数", "210", "", "10^9/L", "125-350"],
]


def tables_on(lines, rules=()):
    return [block for block in build_structure([t.page(lines, rules=list(rules))]).blocks if block.kind == "table"]


@pytest.mark.parametrize(
    "rules",
    [
        [],
        [t.across(y, 45, 550) for y in (197, 213, 277)],
        [t.across(y, 45, 550) for y in range(197, 278, 16)],
        t.lattice([*(x - 5 for x in XS), 550], range(197, 278, 16)),
        t.lattice([*(x - 5 for x in XS), 550], [197, 213, 277]),
    ],
    ids=["borderless", "three-line", "ruled rows", "grid", "ruled columns"],
)
def test_the_same_cells_however_it_is_ruled(rules):
    [table] = tables_on(t.table([HEADER, *RESULTS], XS, 200), rules)
    assert t.rows_in(table) == [HEADER, *RESULTS]
    assert [cell.text for cell in table.cells if cell.is_header] == HEADER
    assert next(cell.bbox for cell in table.cells if cell.text == "135") == t.line("135", 200, 232).bbox


@pytest.mark.parametrize("colon", ["：", " "])
def test_the_form_around_a_table_is_no_part_of_it(colon):
    above = [f"姓名{colon}张三", f"性别{colon}男", f"住院号{colon}123456"]
    below = [f"报告日期{colon}2024-01-02", f"检验者{colon}李四", f"审核者{colon}王五"]
    lines = [*t.table([above], XS[::2], 184), *t.table([HEADER, *RESULTS], XS, 200), *t.table([below], XS[::2], 280)]
    form, table, signatures = t.blocks_of(lines)
    assert (form.text, t.rows_in(table), signatures.text) == (" ".join(above), [HEADER, *RESULTS], " ".join(below))


def test_wrapped_cells_are_rejoined_and_group_names_keep_their_row():
    rows = [
        ["Test", "Result", "Units"],
        ["Liver panel", "", ""],
        ["Alanine amino-", "31", "U/L"],
        ["transferase", "", ""],
        ["Albumin", "41", "g/L"],
        ["(bromocresol green)", "", ""],
        ["Kidney panel", "", ""],
        ["eGFR", "", "mL/min"],
        ["Urea", "5.1", "mmol/L"],
    ]
    [table] = tables_on(t.table(rows, XS[:3], 200))
    assert [row[:2] for row in t.rows_in(table)[1:]] == [
        ["Liver panel", ""],
        ["Alanine aminotransferase", "31"],
        ["Albumin (bromocresol green)", "41"],
        ["Kidney panel", ""],
        ["eGFR", ""],
        ["Urea", "5.1"],
    ]


def test_a_wrapped_cell_centred_on_its_row():
    lines = t.table([HEADER, RESULTS[0], ["", *RESULTS[1][1:]], RESULTS[3]], XS, 200, pitch=30)
    lines += [t.line("平均红细胞血红", 50, 254), t.line("蛋白浓度", 50, 266)]
    [table] = tables_on(lines)
    assert t.rows_in(table) == [HEADER, RESULTS[0], ["平均红细胞血红蛋白浓度", *RESULTS[1][1:]], RESULTS[3]]


def test_a_line_read_across_two_cells_is_parted():
    lines = [*t.table([HEADER, *RESULTS], XS, 200), *t.table([["", "", "", "g/L", "40-55"]], XS, 280)]
    [table] = tables_on([*lines, t.line("白蛋白" + " " * 24 + "41.5", 50, 280)])
    assert t.rows_in(table)[-1] == ["白蛋白", "41.5", "", "g/L", "40-55"]


def test_a_watermark_across_a_table_is_no_part_of_it():
    watermark = Line(text="COPY", bbox=(0.2, 0.2, 0.6, 0.36), slope=-0.35, text_height=0.04)
    table, mark = t.blocks_of([*t.table([HEADER, *RESULTS], XS, 160, pitch=30), watermark])
    assert (t.rows_in(table), mark.kind, mark.text) == ([HEADER, *RESULTS], "figure", "COPY")


def test_merged_cells_and_markup_in_the_text():
    lines = [
        t.line("Eye", 60, 205),
        t.line("Acuity <b>&", 220, 205),
        t.line("Left", 60, 235),
        *t.table([["near", "0.8"], ["far", "0.6"]], [160, 260], 225, pitch=20),
    ]
    rules = [*t.lattice([50, 150, 350], [200, 220, 260]), t.across(240, 150, 350), t.down(250, 220, 260)]
    [table] = tables_on(lines, rules)
    assert table.html == (
        '<table><tr><th>Eye</th><th colspan="2">Acuity &lt;b&gt;&amp;</th></tr>'
        '<tr><td rowspan="2">Left</td><td>near</td><td>0.8</td></tr><tr><td>far</td><td>0.6</td></tr></table>'
    )


@pytest.mark.parametrize("style", ["borderless", "grid", "no header"])
def test_side_by_side_panels_read_left_one_first(style):
    header = [] if style == "no header" else [["项目", "结果", "参考范围"]]
    left = [*header, ["总蛋白", "70.3", "65-85"], ["白蛋白", "40.8", "40-55"], ["球蛋白", "29.5", "20-40"]]
    right = [*header, ["尿酸", "470", "155-428"], ["尿素", "5.07", "3.1-8.0"], ["肌酐", "79", "57-97"]]
    xs = [50, 140, 210, 310, 400, 470]
    rules = t.lattice([*(x - 5 for x in xs), 550], range(197, 262, 16)) if style == "grid" else []
    tables = tables_on([*t.table(left, xs[:3], 200), *t.table(right, xs[3:], 200)], rules)
    assert [t.rows_in(table) for table in tables] == [left, right]


def test_a_note_in_ruled_boxes_keeps_its_sections():
    course = "入院后予抗感染及补液治疗，体温逐渐降至正常，咳嗽明显减轻，复查血常规未见异常，" * 2 + "准予出院。"
    lines = [
        *t.column(["诊疗", "经过"], 55, 210),
        *t.column(t.wrapped(course, 43), 110, 205),
        *t.column(["出院", "医嘱"], 55, 270),
        *t.column(["1. 注意休息。", "2. 两周后复诊。"], 110, 265),
    ]
    structure = build_structure([t.page(lines, rules=t.lattice([50, 100, 550], [200, 260, 320]))])
    assert t.outline(structure.blocks) == [
        ("heading", "诊疗经过"),
        ("paragraph", course),
        ("heading", "出院医嘱"),
        ("list_item", "1. 注意休息。"),
        ("list_item", "2. 两周后复诊。"),
    ]


def test_serial_numbers_are_parted_from_names_but_doses_are_not():
    def first_cells(texts):
        [table] = tables_on(t.table([[text, "5.1", "mg"] for text in texts], XS[:3], 200))
        return [row[0] for row in t.rows_in(table)]

    assert first_cells(["1 Urea", "2 Sodium", "3 Albumin"]) == ["1", "2", "3"]
    assert first_cells(["1 tablet", "2 tablets", "3 tablets"]) == ["1 tablet", "2 tablets", "3 tablets"]


def test_small_print_that_was_boxed_too_tall_does_not_end_a_table():
    rows = [["Test", "Result", "Units"], *([name, "5.1", "mmol/L"] for name in ("Urea", "Glucose", "Sodium"))]
    [table] = tables_on([*t.table(rows, XS[:3], 200, pitch=26), t.line("(Enzymatic)", XS[0], 259, size=14)])
    assert [row[0] for row in t.rows_in(table)] == ["Test", "Urea", "Glucose (Enzymatic)", "Sodium"]


def test_a_header_of_unlisted_words_starts_a_new_table_when_it_returns():
    rows = [["Site", "Before", "After"], ["Knee", "31", "28"], ["Ankle", "24", "22"]]
    tables = tables_on([*t.table(rows, XS[:3], 200), t.line("Left side", XS[0], 250), *t.table(rows, XS[:3], 266)])
    assert [t.rows_in(table) for table in tables] == [rows, rows]


def printed(sources):
    return " ".join(source.line.text[source.start : source.end] for source in sources)


def test_each_cell_and_line_knows_the_characters_that_it_was_read_from():
    lines = [t.line("Results of today", 50, 150), *t.table([HEADER, *RESULTS], XS, 200)]
    text, table = build_structure([t.page(lines)]).page_blocks[1]
    assert printed(text.spans[0].sources) == "Results of today"
    assert [printed(cell.sources[0]) for cell in table.cells] == [cell.text for cell in table.cells]


def test_a_row_of_numbers_close_under_the_header_is_no_part_of_it():
    lines = [*t.table([HEADER], XS, 200), *t.table(RESULTS, XS, 211, pitch=20)]
    (table,) = tables_on(lines)
    assert t.rows_in(table) == [HEADER, *RESULTS]


def test_names_that_stand_a_line_above_their_rows_join_them():
    rows = [row for name, *rest in RESULTS for row in ([name, "", "", "", ""], ["", *rest])]
    (table,) = tables_on(t.table([HEADER, *rows], XS, 200))
    assert t.rows_in(table) == [HEADER, *RESULTS]


def test_a_form_down_the_left_side_is_no_column_of_the_table():
    form = t.column(["姓名：测试甲", "性别：女", "年龄：40岁", "科室：内科"], 20, 200)
    (table,) = tables_on([*form, *t.table([HEADER, *RESULTS], [120, 240, 310, 380, 470], 200)])
    assert t.rows_in(table) == [HEADER, *RESULTS]


def test_cards_side_by_side_are_rows():
    cards = [["Sodium", "Urea"], ["Normal range: 135-145", "Normal range: 2.5-7.8"], ["140", "5.1"]]
    (table,) = tables_on(t.table(cards, [50, 320], 200))
    assert t.rows_in(table) == [["Sodium", "140", "Normal range: 135-145"], ["Urea", "5.1", "Normal range: 2.5-7.8"]]


def test_ruled_rows_whose_names_look_like_running_text_stay_one_table():
    names = ["Candesartan 16 mg oral tablet", "Lansoprazole 30 mg capsule", "Rosuvastatin 20 mg oral tablet"]
    rows = [[name, "take one each morning", "keeps you well"] for name in [*names, *names[::-1]]]
    rules = [t.across(96 + 18 * index, 45, 550) for index in range(len(rows))]
    blocks = build_structure([t.page(t.table(rows, [50, 250, 420], 100, pitch=18), rules=rules)]).blocks
    assert [t.rows_in(block) for block in blocks] == [rows]
