"""Whatever the layout, each line is in exactly one block and in its own page's text."""

import random
from collections import Counter
from itertools import count

import pytest

from chartlake.records.page import Line, PageReading, PageStatus, Region
from chartlake.settings.chunks import ChunkSettings
from chartlake.tasks.chunks import cut_chunks
from chartlake.tasks.structure import build_structure
from tests.structure import typesetting as t

OPENINGS = [
    "",
    "",
    "",
    "主诉：",
    "一、",
    "1. ",
    "（1）",
    "1.1 ",
    "【诊断】",
    "姓名：",
    "• ",
    "☑",
    "表1 ",
    "and ",
    "Plan: ",
]
CELLS = ["5.6", "阴性", "↑", "mg/L", "项目", "结果", "单位", "12 34", "(note)", "第1页", "续表", "3"]


def random_page(rng, number, serials):
    def text(length):
        return (
            rng.choice(OPENINGS)
            + "".join(chr(0x5000 + next(serials)) for _ in range(length))
            + rng.choice(["", "，", "。"])
        )

    lines, rules, regions = [], [], []
    y = rng.choice([10, 40, 90])
    while y < 800:
        height = rng.randint(1, 8)
        match rng.choice(["prose", "columns", "table", "table", "scatter", "vertical", "figure"]):
            case "prose":
                lines += t.column(
                    [text(rng.choice([4, 40])) for _ in range(height)], 50, y, size=rng.choice([8, 10, 14])
                )
            case "columns":
                lines += [line for x in (40, 310) for line in t.column([text(19) for _ in range(height)], x, y)]
            case "table":
                xs = rng.choice([[50, 150, 250, 350, 450], [50, 130, 210, 310, 390, 470], [50, 300]])
                rows = [[rng.choice(["", text(3), rng.choice(CELLS), text(9)]) for _ in xs] for _ in range(height)]
                rows[0] = rng.choice([rows[0], (["项目", "结果", "单位"] * 2)[: len(xs)]])
                lines += t.table(rows, xs, y)
                lattice = t.lattice([*(x - 4 for x in xs), 560], [y - 3 + t.PITCH * row for row in range(height + 1)])
                kept = rng.choice([0, 0.7, 1])
                rules += [rule for rule in lattice if rng.random() < kept]
            case "scatter":
                for _ in range(height):
                    lines.append(t.line(text(3), rng.uniform(0, 500), y + rng.uniform(0, 60), size=rng.uniform(2, 30)))
                    lines[-1].slope = rng.uniform(-0.2, 0.2)
            case "vertical":
                x = rng.random() * 0.9
                lines.append(Line(text=text(6), bbox=(x, y / 842, x + 0.02, y / 842 + 0.08), vertical=True))
            case "figure":
                kind = rng.choice(["figure", "caption", "header", "table", "formula"])
                regions.append(Region(kind=kind, bbox=(0.2, y / 842, 0.7, y / 842 + 0.15)))
        y += t.PITCH * height + rng.choice([0, 0, 20])
    lines += [Line(text=text(2), bbox=(0.5, 0.5, 0.5, 0.5)), Line(text=" ", bbox=(0, 0, 1, 1))][: rng.randint(0, 2)]
    return t.page(lines, number, rules=rules, regions=regions)


def random_document(seed):
    rng, serials = random.Random(seed), count()
    return [random_page(rng, number, serials) for number in range(1, rng.randint(2, 4))]


def characters(texts):
    return Counter("".join("".join(texts).split()))


@pytest.mark.parametrize("seed", range(40))
def test_no_line_twice_and_none_missing(seed):
    readings = random_document(seed)
    structure = build_structure(readings)

    for reading in readings:
        assert characters([structure.page_texts[reading.page_number]]) == characters(
            line.text for line in reading.lines
        )
    assert characters(block.text for block in structure.blocks) == characters(structure.page_texts.values())
    assert [block.order for block in structure.blocks] == list(range(len(structure.blocks)))
    for block in structure.blocks:
        covered = [
            (cell.row + down, cell.column + across)
            for cell in block.cells
            for down in range(cell.row_span)
            for across in range(cell.column_span)
        ]
        assert len(covered) == len(set(covered))

    chunks = cut_chunks("document", structure, ChunkSettings(chunk_tokens=80), str)
    assert not characters(b.text for b in structure.blocks if not b.running) - characters(c.text for c in chunks)


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_lines_does_not_matter(seed):
    readings = random_document(seed)
    expected = build_structure(readings)
    for reading in readings:
        random.Random(seed).shuffle(reading.lines)
    assert build_structure(readings) == expected


def test_blank_and_failed_pages_have_empty_text():
    structure = build_structure(
        [PageReading(page_number=1, status=PageStatus.BLANK), PageReading(page_number=2, status=PageStatus.FAILED)]
    )
    assert (structure.blocks, structure.page_texts) == ([], {1: "", 2: ""})
    assert build_structure([]).blocks == []
