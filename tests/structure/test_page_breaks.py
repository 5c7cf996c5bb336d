import pytest

from chartlake.tasks.structure import build_structure
from tests.structure import typesetting as t

XS = [50, 200, 290, 380, 470]
HEADER = ["Test", "Result", "", "Units", "Range"]
PROSE = "患者三天前无明显诱因出现发热，伴咳嗽、咳痰，自服退热药后体温可暂时下降，随后再次升高，" * 3 + "遂来就诊。"


def results(names, flag=""):
    return [[f"Analyte {name}", f"{ord(name)}.5", flag, "mg/L", "10-200"] for name in names]


def furniture(number):
    return [*t.table([["姓名：张三", "住院号：123456"]], [50, 400], 30), t.line(f"第{number}页 共2页", 270, 805)]


def two_pages(first, second):
    return t.blocks_of([*furniture(1), *first], [*furniture(2), *second])


def tables(blocks):
    return [block for block in blocks if block.kind == "table"]


def test_a_paragraph_is_joined_past_the_footer_and_header():
    rows = t.wrapped(PROSE, 49)
    first, second = [*furniture(1), *t.column(rows[:2], 50, 740)], [*furniture(2), *t.column(rows[2:], 50, 80)]
    structure = build_structure([t.page(first, 1), t.page(second, 2)])
    assert [(str(b.kind), b.page_number, b.page_end, b.running) for b in structure.blocks] == [
        ("header", 1, 1, True),
        ("paragraph", 1, 2, False),
        ("footer", 1, 1, True),
        ("header", 2, 2, True),
        ("footer", 2, 2, True),
    ]
    assert structure.blocks[1].text == PROSE
    assert structure.page_texts[2] == f"姓名：张三 住院号：123456\n{rows[2]}\n第2页 共2页"


def test_a_finished_paragraph_is_not_joined():
    blocks = two_pages(t.column(t.wrapped(PROSE, 49), 50, 720), [t.line("今日无不适。", 50, 80)])
    assert [block.text for block in blocks if block.kind == "paragraph"] == [PROSE, "今日无不适。"]


@pytest.mark.parametrize("repeated", [[], [HEADER]], ids=["no header", "repeated header"])
@pytest.mark.parametrize("rest", ["E", "EFG"])
@pytest.mark.parametrize("shift", [0, 25])
def test_a_table_is_joined_and_gains_a_column_that_its_first_part_left_empty(repeated, rest, shift):
    first, second = [HEADER, *results("ABCD")], results(rest, flag="H")
    blocks = two_pages(t.table(first, XS, 700), t.table([*repeated, *second], [x + shift for x in XS], 80))
    [table] = tables(blocks)
    assert t.rows_in(table) == first + second
    assert (table.page_number, table.page_end, table.cells[-1].page_number) == (1, 2, 2)
    assert [b.running for b in blocks if b.text.startswith("Test Result")] == [True] * len(repeated)


def test_a_group_name_at_the_top_of_the_page_stays_in_its_table():
    first = [HEADER, ["Liver", "", "", "", ""], *results("AB", "H")]
    second = [["Kidney", "", "", "", ""], *results("CD", "L")]
    [table] = tables(two_pages(t.table(first, XS, 720), t.table(second, XS, 80)))
    assert t.rows_in(table) == first + second


@pytest.mark.parametrize(
    "second",
    [
        t.table([["Drug", "Dose", "", "Route", "Frequency"], ["Aspirin", "81 mg", "", "PO", "daily"]], XS, 80),
        [t.line("Investigations", 50, 80), *t.table([HEADER, *results("EF")], XS, 100)],
        [
            *t.table([["Name: Other Sample", "MRN: 7654321"]], [50, 300], 80),
            *t.table([HEADER, *results("EF")], XS, 100),
        ],
    ],
    ids=["other columns", "a heading", "another patient"],
)
def test_a_new_table_is_not_joined(second):
    assert len(tables(two_pages(t.table([HEADER, *results("ABCD")], XS, 700), second))) == 2


@pytest.mark.parametrize(("number", "count"), [("123456", 1), ("123457", 2)])
def test_a_banner_that_starts_on_the_second_page_decides_by_its_number(number, count):
    first = [t.line("MRN: 123456", 50, 200), *t.table([HEADER, *results("ABCD")], XS, 700)]
    second = [*t.table([["Name: A Sample", f"MRN: {number}"]], [50, 300], 30), *t.table(results("EFG"), XS, 80)]
    assert len(tables(t.blocks_of(first, second))) == count


def test_nothing_is_joined_over_a_page_that_failed():
    first, third = t.table([HEADER, *results("ABCD")], XS, 700), t.table(results("EFG"), XS, 80)
    assert len(tables(t.blocks_of(first, [], third))) == 2


def test_a_letterhead_is_body_once_and_a_running_header_after():
    def letterhead():
        return [
            t.line("Laboratory Report", 220, 60, size=18),
            *t.table([["Name: A Sample", "MRN: 12"]], [50, 300], 120),
        ]

    blocks = t.blocks_of(
        [*letterhead(), *t.table([HEADER, *results("ABCDEFGHIJKLMNOPQRST")], XS, 150, pitch=30)],
        [*letterhead(), *t.table([HEADER, *results("UVW")], XS, 150, pitch=30)],
    )
    assert [(str(block.kind), block.running) for block in blocks] == [
        ("title", False),
        ("paragraph", False),
        ("table", False),
        *[("header", True)] * 3,
    ]


def test_results_in_the_margin_are_never_taken_for_running_text():
    pages = [
        [t.line(f"Potassium {value} mmol/L", 50, 30), t.line(body, 50, 400), t.line(f"Give {value} mg", 50, 800)]
        for value, body in (("3.1", "Seen on the morning round."), ("5.9", "Slept well, and ate breakfast."))
    ]
    assert not any(block.running for block in t.blocks_of(*pages))


def test_a_finding_that_differs_by_one_character_is_not_a_repeat():
    pages = [
        [t.line(f"乙型肝炎病毒表面抗原初筛试验为{finding}", 50, 30), t.line(body, 50, 400)]
        for finding, body in (("阴性", "Seen on the morning round."), ("阳性", "Slept well, and ate breakfast."))
    ]
    assert not any(block.running for block in t.blocks_of(*pages))


def test_a_whole_number_in_a_tables_last_row_is_not_a_page_number():
    rows = [["Sodium", "140"], ["Chloride", "101"], ["Platelets", "210"]]
    blocks = t.blocks_of([*t.column(t.wrapped(PROSE * 3, 49), 50, 100), *t.table(rows, XS[:2], 730, pitch=26)])
    assert t.rows_in(blocks[-1]) == rows


def test_a_page_scanned_twice_keeps_its_body():
    lines = t.column([f"{name}：今日病情平稳，继续目前治疗。" for name in "甲乙丙丁戊己庚辛"], 50, 100)
    assert {block.kind for block in t.blocks_of(lines, lines)} == {"paragraph"}


@pytest.mark.parametrize(
    "second",
    [
        [["3", "Glucose", "Nil"], ["4", "Cells", "2"], ["5", "Casts", "1"]],
        [["A", "Glucose", "Nil"], ["B", "Blood", "Nil"], ["C", "Casts", "1"]],
    ],
    ids=["it is numbered", "its result returns"],
)
def test_a_row_of_results_in_words_is_no_new_header(second):
    first = [["No.", "Test", "Result"], ["1", "Gravity", "1.014"], ["2", "Acidity", "6.4"]]
    [table] = tables(two_pages(t.table(first, XS[:3], 720), t.table(second, XS[:3], 80)))
    assert t.rows_in(table) == first + second


def test_results_go_on_in_words_after_a_page_of_numbers():
    first = [["Test", "Method", "Result"], *([f"Analyte {name}", "Enzymatic", "5.1"] for name in "ABCD")]
    first.append(["Protein", "Dipstick", "Nil"])
    second = [[name, "Dipstick", "Nil"] for name in ("Glucose", "Ketones", "Blood")]
    [table] = tables(two_pages(t.table(first, XS[:3], 680), t.table(second, XS[:3], 80)))
    assert t.rows_in(table) == first + second
