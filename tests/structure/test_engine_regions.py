"""Engines that read whole blocks, with or without boxes."""

import pytest

from chartlake.records.page import Region
from chartlake.tasks.structure import build_structure
from tests.structure import typesetting as t


def region(kind, text=None, **more):
    return Region(kind=kind, bbox=None, text=text, **more)


def blocks_of(*pages):
    return build_structure([t.page([], number, regions=regions) for number, regions in enumerate(pages, 1)]).blocks


def test_the_engines_order_and_kinds_are_kept_and_sections_are_found():
    blocks = blocks_of(
        [
            region("title", "出院记录"),
            region("heading", "（一）起病", level=1),
            region("paragraph", "主诉：发热3天。\n1. 肺炎\n2. 贫血"),
            region("formula", r"\frac{a}{b}"),
            region("figure"),
            region("unheard-of", "Kept all the same."),
            region("paragraph", "3"),
        ]
    )
    assert t.outline(blocks) == [
        ("title", "出院记录"),
        ("heading", "（一）起病"),
        ("heading", "主诉："),
        ("paragraph", "发热3天。"),
        ("list_item", "1. 肺炎"),
        ("list_item", "2. 贫血"),
        ("formula", r"\frac{a}{b}"),
        ("figure", ""),
        ("paragraph", "Kept all the same."),
        ("footer", "3"),
    ]


def test_numbering_outranks_the_levels_that_an_engine_gives_page_by_page():
    blocks = blocks_of([region("heading", "一、病情", level=2)], [region("heading", "（一）起病", level=1)])
    assert [block.level for block in blocks] == [1, 2]


def test_html_is_rebuilt_from_its_text_and_spans():
    html = '<table onclick="x()"><tr><th colspan=2>WBC<tr><td rowspan="900">5 &lt;i&gt;<td>10<sup>9</sup>/L<img src=x>'
    [table] = blocks_of([region("table", html=html)])
    assert table.html == '<table><tr><th colspan="2">WBC</th></tr><tr><td>5 &lt;i&gt;</td><td>10^9/L</td></tr></table>'


@pytest.mark.parametrize("header", ["", "<tr><td>Test</td><td>Result</td></tr>"])
def test_tables_and_paragraphs_are_joined_without_boxes(header):
    blocks = blocks_of(
        [region("table", html="<tr><td>Test</td><td>Result</td></tr><tr><td>Urea</td><td>5.1</td></tr>")],
        [region("table", html=f"{header}<tr><td>Sodium</td><td>140</td></tr>"), region("paragraph", "She was")],
        [region("paragraph", "sent home.")],
    )
    assert [block.text for block in blocks if not block.running] == [
        "Test\tResult\nUrea\t5.1\nSodium\t140",
        "She was sent home.",
    ]


def test_a_picture_read_whole_takes_its_place_among_the_lines():
    picture = Region(kind="paragraph", bbox=(0.1, 0.3, 0.9, 0.4), text="In the picture.")
    structure = build_structure([t.page([t.line("Above.", 50, 150), t.line("Below.", 50, 500)], regions=[picture])])
    assert structure.page_texts[1] == "Above.\nIn the picture.\nBelow."
