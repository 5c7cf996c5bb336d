import random
import re

import pytest

from chartlake.settings.chunks import ChunkSettings
from chartlake.tasks.chunks import cut_chunks
from chartlake.tasks.chunks.tokens import count_tokens, split_to_fit
from chartlake.tasks.structure import build_structure
from tests.structure import typesetting as t

XS = [50, 200, 290, 380]
HEADER = ["Test", "Result", "Units", "Range"]


def chunks_of(*pages, budget=400, small=0, deidentify=str, document_id="document", parts=None):
    structure = build_structure([t.page(lines, number) for number, lines in enumerate(pages, 1)])
    settings = ChunkSettings(chunk_tokens=budget, small_section_tokens=small)
    return cut_chunks(document_id, structure, settings, deidentify, parts)


def note(*rows):
    return t.column(rows, 50, 120)


def test_chunks_follow_sections_and_carry_their_headings():
    lines = [
        t.line("示例医院", 260, 60, size=15),
        t.line("入院记录", 260, 85, size=18),
        *note("一、病史", "（一）主诉：发热3天。", "（二）既往史", "无。", "二、诊断", "肺炎。"),
    ]
    assert [(chunk.heading_path, chunk.text, chunk.block_orders) for chunk in chunks_of(lines)] == [
        (
            ["入院记录", "一、病史", "（一）主诉"],
            "示例医院\n入院记录\n一、病史\n（一）主诉：\n发热3天。",
            [0, 1, 2, 3, 4],
        ),
        (["入院记录", "一、病史", "（二）既往史"], "（二）既往史\n无。", [5, 6]),
        (["入院记录", "二、诊断"], "二、诊断\n肺炎。", [7, 8]),
    ]


HISTORY = [t.line("入院记录", 260, 85, size=18), *note("一、病史", "（一）主诉：发热3天。", "（二）既往史", "无。")]


def test_small_sections_share_a_chunk_under_the_headings_above_them_all():
    [chunk] = chunks_of(HISTORY, small=150)
    assert chunk.heading_path == ["入院记录", "一、病史"]
    assert chunk.text == "入院记录\n一、病史\n（一）主诉：\n发热3天。\n（二）既往史\n无。"


def test_no_chunk_joins_two_parts_of_a_bundle():
    pages = note("Plan: Rest."), note("History: New cough.")
    assert len(chunks_of(*pages, small=150, parts={1: 1, 2: 1})) == 1
    assert [(c.page_start, c.page_end) for c in chunks_of(*pages, small=150, parts={1: 1, 2: 2})] == [(1, 1), (2, 2)]


def test_a_heading_without_text_is_no_chunk():
    chunks = chunks_of(note("一、病史", "二、诊断：", "肺炎。", "三、医嘱"))
    assert [(chunk.heading_path, chunk.text) for chunk in chunks] == [
        (["二、诊断"], "一、病史\n二、诊断：\n肺炎。\n三、医嘱")
    ]
    assert chunks_of([t.line("入院记录", 260, 85, size=18)]) == []


def test_the_words_of_a_seal_are_no_heading_and_no_chunk():
    letterhead = t.line("示例市人民医院", 240, 60, size=15)
    seal = [
        t.line("示例市", 400, 400, size=17),
        t.line("★", 425, 430, size=24),
        t.line("檢驗專用章", 395, 465, size=16),
    ]
    signature = t.line("复查血常规后再定。", 50, 520)
    chunks = chunks_of([letterhead, *HISTORY, *seal, signature])
    assert [chunk.heading_path[-1] for chunk in chunks] == ["（一）主诉", "（二）既往史"]
    assert chunks[-1].text.endswith("复查血常规后再定。")
    assert chunks_of(seal) == []


@pytest.mark.parametrize("seed", range(12))
def test_each_block_is_in_a_chunk_and_joining_keeps_the_budget(seed):
    rng = random.Random(seed)
    rows = rng.choices(["一、病史", "（二）既往史", "无。", "给予抗感染治疗后体温正常，" * 3 + "好转。"], k=20)
    lines, budget = [HISTORY[0], *note(*rows, "好转。")], rng.randrange(90, 200)
    chunks = chunks_of(lines, budget=budget, small=rng.choice([0, 150]))
    assert "".join("".join(chunk.text for chunk in chunks).split()) == "".join(line.text for line in lines)
    assert max(count_tokens(chunk.text) for chunk in chunks) <= budget


def test_a_split_table_repeats_its_header_and_each_chunk_knows_its_own_rows():
    rows = [[f"Analyte {name}", f"{ord(name)}.5", "mg/L", "10-200"] for name in "ABCDEFGHIJKL"]
    chunks = chunks_of(t.table([HEADER, *rows[:6]], XS, 660), t.table(rows[6:], XS, 80), budget=44)
    texts = [[row.split("\t") for row in chunk.text.split("\n")] for chunk in chunks]
    assert texts == [[HEADER, *rows[start : start + 3]] for start in range(0, 12, 3)]
    assert [(chunk.page_start, chunk.page_end) for chunk in chunks] == [(1, 1), (1, 1), (2, 2), (2, 2)]
    value_of_g = (2, t.line("71.5", 200, 80).bbox)
    assert [value_of_g in chunk.places for chunk in chunks] == [False, False, True, False]


def test_a_row_over_the_budget_stays_whole():
    long_row = ["一二三四五六七八九十甲乙", "1.5", "一二三四五六七", "一二三四五六七八九十"]
    chunks = chunks_of(t.table([HEADER, long_row, ["Urea", "5", "mg", "1-9"]], XS, 200), budget=16)
    assert [chunk.text for chunk in chunks] == ["\t".join(row) for row in (HEADER, long_row)] + [
        "\t".join(HEADER) + "\nUrea\t5\tmg\t1-9"
    ]


@pytest.mark.parametrize("budget", range(16, 60, 3))
def test_no_identifier_survives_a_cut_and_the_budget_holds_after_replacing_it(budget):
    prose = "家属欧阳示例代述病情并留下电话13800000000以便联系" * 6 + "。"

    def deidentify(text):
        return re.sub("欧阳示例|13800000000", "[REMOVED IDENTIFIER]", text)

    chunks = chunks_of(note("【欧阳示例的病史】", *t.wrapped(prose, 49)), budget=budget, deidentify=deidentify)
    assert not any(re.search(r"[欧阳示例\d]", " ".join([chunk.text, *chunk.heading_path])) for chunk in chunks)
    assert max(count_tokens(chunk.text) for chunk in chunks) <= budget


@pytest.mark.parametrize("rows", [["陪同人欧阳", "示例在场。"], ["Witnessed by:", "Kit Sample"]])
def test_an_identifier_across_two_blocks_is_removed(rows):
    [chunk] = chunks_of(note(*rows), deidentify=lambda text: re.sub(r"欧阳示例|(?<=by:\n).*", "[NAME]", text))
    assert "[NAME]" in chunk.text
    assert (chunk.block_orders, len(chunk.places)) == ([0, 1], 2)


def test_each_part_of_a_long_paragraph_has_its_own_page_though_names_were_removed():
    rows = [
        "名" * 40 + "今日无不适，观察。",
        "次日体温正常，" * 6 + "继续原方案治疗",
        "，复查血常规。第三日" + "好转，" * 9 + "出院。",
    ]
    chunks = chunks_of(
        t.column(rows[:2], 50, 740), t.column(rows[2:], 50, 80), budget=60, deidentify=lambda s: re.sub("名+", "X", s)
    )
    assert [(chunk.text[:3], chunk.page_start, chunk.page_end) for chunk in chunks] == [
        ("X今日", 1, 1),
        ("次日体", 1, 2),
        ("第三日", 2, 2),
    ]


def test_ids_are_unique_and_follow_the_text():
    same = ["Plan: Rest.", "Plan: Rest."]
    ids = [chunk.chunk_id for chunk in chunks_of(note(*same))]
    after_an_edit = [chunk.chunk_id for chunk in chunks_of(note("History: New."), note(*same))]
    elsewhere = [chunk.chunk_id for chunk in chunks_of(note(*same), document_id="other")]
    assert after_an_edit[1:] == ids
    assert len({*after_an_edit, *elsewhere}) == 5


def test_an_id_does_not_depend_on_what_was_removed():
    ids = {
        chunks_of(note(f"Seen with {name}."), deidentify=lambda text: re.sub("Ann|Bob", "[NAME]", text))[0].chunk_id
        for name in ("Ann", "Bob")
    }
    assert len(ids) == 1


def test_running_text_stays_out_but_a_margin_that_says_something_new_stays_in():
    def sheet(number, body):
        return [t.line("Sample Clinic", 50, 30, size=8), *note(body), t.line(f"Page {number}", 280, 810, size=8)]

    warning = t.line("Stop warfarin before surgery.", 50, 790, size=8)
    chunks = chunks_of([*sheet(1, "Seen today."), warning], sheet(2, "Doing well now."))
    assert [chunk.text for chunk in chunks] == ["Seen today.\nStop warfarin before surgery.\nDoing well now."]


def test_no_text_gives_no_chunks():
    assert chunks_of([]) == []


@pytest.mark.parametrize("seed", range(20))
def test_splitting_covers_the_text_and_keeps_a_dose_whole(seed):
    rng = random.Random(seed)
    text = "".join(rng.choices(["给予", "0.125 mg", "，", "。", " and ", " " + "x" * 90, "治疗" * 20, "\n"], k=30))
    parts = [text[start:end] for start, end in split_to_fit(text, 16)]
    assert "".join(parts) == text
    assert max(map(count_tokens, parts)) <= 16
    assert sum(part.count("0.125 mg") for part in parts) == text.count("0.125 mg")
