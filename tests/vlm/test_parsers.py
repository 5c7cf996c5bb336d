"""Each family's grammar. The texts are invented, about fictional patients."""

import re
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartlake.models.vlm.family import all_families, family_for
from chartlake.models.vlm.grammar.inline import plain_text
from chartlake.models.vlm.grammar.tables import html_of_otsl
from chartlake.models.vlm.loops import is_looping
from chartlake.settings import Settings
from chartlake.tasks.structure.regions import drafts_of_region

TABLE = "<table><tr><td>Urea</td><td>5.1</td></tr></table>"
FAMILIES = {
    **all_families(),
    "unlimited-ocr-2": family_for("unlimited-ocr", Settings(vlm_model="baidu/Unlimited-OCR-2")),
}


def outline(engine, text):
    return [
        [
            (region.kind, region.text or region.html, region.bbox and tuple(round(edge, 2) for edge in region.bbox))
            for region in page.regions
        ]
        for page in FAMILIES[engine].parse(text)
    ]


@pytest.mark.parametrize(
    ("engine", "text", "pages"),
    [
        (
            "unlimited-ocr",
            f"<PAGE><|det|>title [100, 40, 900, 80]<|/det|>出院记录\n<|det|>table [50,100,950,300]<|/det|>{TABLE}\n"
            "<PAGE><PAGE><|ref|>footer<|/ref|><|det|>[[0, 900, 500, 999]]<|/det|>Page 3<｜end▁of▁sentence｜>",
            [
                [("heading", "出院记录", (0.1, 0.04, 0.9, 0.08)), ("table", TABLE, (0.05, 0.1, 0.95, 0.3))],
                [],
                [("footer", "Page 3", (0, 0.9, 0.5, 1))],
            ],
        ),
        (
            "unlimited-ocr-2",
            "<PAGE><BLOCK>title<LEVEL1>[100,40,900,80]<FORK>病程<PAGE><BLOCK>cross_text[0,0,500,100]<FORK>a<MERGE>b",
            [[("heading", "病程", (0.1, 0.04, 0.9, 0.08))], [("paragraph", "a\nb", (0, 0, 0.5, 0.1))]],
        ),
        (
            "deepseek-ocr",
            "<|ref|>sub_title<|/ref|><|det|>[[100, 40, 400, 80], [500, 60, 900, 90]]<|/det|>\n## Plan\n\n"
            "<|ref|>equation<|/ref|><|det|>[[1, 2, 3]]<|/det|>\n\\[\\frac{a}{b}\\]\n\n"
            "<|ref|>image<|/ref|><|det|>[[0, 500, 999, 999]]<|/det|>\n",
            [
                [
                    ("heading", "Plan", (0.1, 0.04, 0.9, 0.09)),
                    ("formula", r"\frac{a}{b}", None),
                    ("figure", None, (0, 0.5, 1, 1)),
                ]
            ],
        ),
        (
            "hunyuan-ocr",
            "# 化验\n\n**结果**：$10^{9}/L$\n\n| 项目 | 结果 |\n|:--|---|\n| 蛋白 | - | 多 |\n| - | - |",
            [
                [
                    ("heading", "化验", None),
                    ("paragraph", "结果：10^9/L", None),
                    (
                        "table",
                        "<table><tr><td>项目</td><td>结果</td></tr><tr><td>蛋白</td><td>-</td><td>多</td></tr>"
                        "<tr><td>-</td><td>-</td></tr></table>",
                        None,
                    ),
                ]
            ],
        ),
        (
            "qwen3-vl",
            '```html\n<html><body><h2 data-bbox="100 40 900 80">Plan</h2><p data-bbox="0 100 500 200">CRP <5 &amp; '
            f'falling</p><div class="table" data-bbox="0 300 1000 500">{TABLE}</div></body></html>\n```',
            [
                [
                    ("heading", "Plan", (0.1, 0.04, 0.9, 0.08)),
                    ("paragraph", "CRP <5 & falling", (0, 0.1, 0.5, 0.2)),
                    ("table", TABLE, (0, 0.3, 1, 0.5)),
                ]
            ],
        ),
        (
            "lightonocr",
            "![header](0,0,500,50) MRN 7\n![text+](0,100,500,200) costs \\$5\n![chart](0,500,500,900) a rising line",
            [
                [
                    ("header", "MRN 7", (0, 0, 0.5, 0.05)),
                    ("paragraph", "costs $5", (0, 0.1, 0.5, 0.2)),
                    ("figure", "[Described by a model] a rising line", (0, 0.5, 0.5, 0.9)),
                ]
            ],
        ),
        ("lightonocr", "![image](image_1.png)1,2,3,4\n\nText", [[("figure", None, None), ("paragraph", "Text", None)]]),
        (
            "olmocr",
            "---\nprimary_language: null\nis_rotation_valid: True\nrotation_correction: 0\nis_table: false\n"
            "is_diagram: False\n---\n> 60 is normal",
            [[("paragraph", "> 60 is normal", None)]],
        ),
        ("olmocr", "---\nNo front matter", [[("paragraph", "No front matter", None)]]),
        ("paddleocr-vl", "<fcel>Urea<fcel>5.1<nl>", [[("table", TABLE, None)]]),
        (
            "granite-docling",
            "<doctag><section_header_level_1><loc_50><loc_20><loc_450><loc_40>Plan</section_header_level_1>\n"
            "<otsl><loc_0><loc_50><loc_500><loc_100><fcel>Urea<fcel>5.1<nl><caption>Labs</caption></otsl>\n"
            "<picture><loc_0><loc_0><loc_50><loc_50><logo></picture>stray<checkbox_selected>Yes</doctag>",
            [
                [
                    ("heading", "Plan", (0.1, 0.04, 0.9, 0.08)),
                    ("table", TABLE, (0, 0.1, 1, 0.2)),
                    ("caption", "Labs", None),
                    ("figure", None, (0, 0, 0.1, 0.1)),
                    ("paragraph", "stray", None),
                    ("paragraph", "☑ Yes", None),
                ]
            ],
        ),
        (
            "granite-docling",
            "<loc_0><loc_0><loc_250><loc_50>Stripped\n",
            [[("paragraph", "Stripped", (0, 0, 0.5, 0.1))]],
        ),
    ],
)
def test_grammar(engine, text, pages):
    assert outline(engine, text) == pages


def test_olmocr_asks_for_a_turn_only_when_it_calls_the_rotation_invalid():
    front = "---\nprimary_language: en\nis_rotation_valid: {}\nrotation_correction: 270\nis_table: False\n---"
    assert [FAMILIES["olmocr"].parse(front.format(valid))[0].turn_degrees for valid in ("false", "True")] == [270, 0]


def test_otsl_merges_cells_and_keeps_ragged_rows():
    otsl = "<ched>A<lcel><fcel>B<nl><ucel><xcel><fcel><5<nl><ecel><lcel>lost?<nl><fcel>cut"
    assert html_of_otsl(otsl) == (
        '<table><tr><th rowspan="2" colspan="2">A</th><td>B</td></tr><tr><td>&lt;5</td></tr>'
        "<tr><td></td><td>lost?</td></tr><tr><td>cut</td></tr></table>"
    )


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        (r"25 \(\mu g\) $\uparrow$ $37.5^{\circ}\mathrm{C}$ $CO_2$", "25 μg ↑ 37.5°C CO2"),
        ("5.1 10*9/L and 4.2 10*12/L, 10**9 or 10**12, N08.3* G63.2*", None),
        (r"$5 or $10, $\frac{1}{2}$ tablet, <LOD, a&b", None),
        ("10<sup>9</sup>/L", "10^9/L"),
    ],
)
def test_inline_markup_never_changes_a_number(written, plain):
    assert plain_text(written) == (plain or written)


def test_a_box_is_read_and_never_run(tmp_path):
    code = f"open('{tmp_path}/ran', 'w')"
    for engine in ("deepseek-ocr", "unlimited-ocr"):
        assert code in outline(engine, f"<|ref|>text<|/ref|><|det|>{code}<|/det|>x")[0][0][1]
    assert not list(tmp_path.iterdir())


_MARKS = (
    "<PAGE> <|det|> <|/det|> <|ref|> <|/ref|> text table image [1,2,300,400] [[ ]] <BLOCK> <FORK> <LEVEL2> <table> "
    "</table> <tr> <td> </td> <th <fcel> <lcel> <ucel> <xcel> <nl> <otsl> </otsl> <text> </text> <picture> <loc_9> "
    "<p> </p> <div> <img> | --- # $ $$ \\[ \\] \\( \\) ** ``` ![ ]( 0 < > & ^{ } _"
)


@pytest.mark.parametrize("engine", FAMILIES)
@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*_MARKS.split(), "\n", "\n\n", " ", None, None, None, None]), max_size=24))
def test_malformed_output_never_raises_and_loses_no_word(engine, pieces):
    text = "".join(f" 甲{chr(0x4E00 + index)} " if piece is None else piece for index, piece in enumerate(pieces))
    regions = [region for page in FAMILIES[engine].parse(text) for region in page.regions]
    kept = " ".join(draft.text for region in regions for draft in drafts_of_region(region, 1))
    # A picture's file name is no text of the page.
    assert [word for word in re.findall("甲.", re.sub(r"\]\([^)\n]*\)", "", text)) if word not in kept] == []


@pytest.mark.parametrize(
    ("text", "loops"),
    [
        ("Dear colleague, " + "the " * 600, True),
        ("".join(f"<|det|>text [60, {n}, 500, {n + 9}]<|/det|>{n}. Follow up.\n" for n in range(90)), True),
        ("<fcel>Urea" + "<ecel>" * 400, True),
        ("".join(f"<text>{'Printed by the ward' if n.bit_count() % 2 else 'GLYPH'}</text>" for n in range(200)), True),
        ("<tr><td>Negative</td><td>-</td></tr>" * 25, False),
        ("".join(f"<tr><td>{chr(0x4E00 + n)}</td><td>{n}.0</td></tr>" for n in range(300)), False),
        ("", False),
    ],
    ids=[
        "a word",
        "changing digits",
        "empty cells",
        "two lines in no order",
        "true repeats",
        "a long table",
        "nothing",
    ],
)
def test_loops(text, loops):
    assert is_looping(text) is loops


ROW_GRAMMARS = {
    "html": lambda cells: "<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>\n",
    "otsl": lambda cells: "".join(f"<fcel>{cell}" if cell else "<ecel>" for cell in cells) + "<nl>",
    "markdown": lambda cells: "| " + " | ".join(cells) + " |\n",
}


@pytest.mark.parametrize("row", ROW_GRAMMARS.values(), ids=ROW_GRAMMARS)
def test_a_table_is_a_loop_only_if_it_says_nothing_new_for_more_rows_than_a_page_holds(row):
    def ever_loops(rows):
        text = "".join(map(row, rows))
        return any(is_looping(text[:end]) for end in range(len(text), 0, -997))

    random = Random(0)
    assert not ever_loops([f"{random.uniform(1, 150):.1f}" for _ in range(7)] for _ in range(300))
    for cells in (lambda n: [""] * 12, lambda n: [f"Day {n}", "Aspirin", "100 mg", "", ""]):
        assert not ever_loops(map(cells, range(90)))
        assert ever_loops(map(cells, range(130)))


def test_a_loop_is_seen_wherever_the_output_breaks_off():
    random = Random(0)
    text = "".join(f"<|det|>text [{random.randrange(99)}, {n}, 500, 999]<|/det|>Item {2 * n}\n" for n in range(120))
    assert all(is_looping(text[:-cut]) for cut in range(1, 60))
