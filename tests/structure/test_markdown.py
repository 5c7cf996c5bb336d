from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from chartlake.records.structure import Block, BlockKind, Cell
from chartlake.tasks.structure.markdown import to_markdown

LOOKS_LIKE_MARKUP = [
    "<script>alert(1)</script>",
    "![x](x.png) [y](y) <a@example.org> <1@example.org>",
    "5*10^9/L and 4*10^9/L, _a_ `b` ~~c~~ a_b_c",
    "# 3 ward #",
    "> 5.2 | <5.2 &amp; \\",
    "- 2.5",
    "1) one",
    "---",
    "~~~",
]


def block(kind, text, **more):
    return Block(page_number=1, page_end=1, order=0, kind=BlockKind(kind), text=text, **more)


def rendered(markdown):
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))
    return tags, "".join(texts).strip()


@pytest.mark.parametrize("text", LOOKS_LIKE_MARKUP)
@pytest.mark.parametrize(
    ("kind", "tags"), [("paragraph", {"p"}), ("heading", {"h2"}), ("table", {"table", "thead", "tr", "th"})]
)
def test_the_documents_text_stays_text(kind, tags, text):
    assert rendered(to_markdown([block(kind, text)])) == (tags, text)


def test_a_formula_cannot_carry_markup():
    assert rendered(to_markdown([block("formula", "a<b>$$\n\n![x](y)")]))[0] == {"p"}


def test_a_document():
    results = [Cell(row=0, column=0, text="K", page_number=1), Cell(row=0, column=1, text="<3.5", page_number=1)]
    blocks = [
        block("header", "MRN 12", running=True),
        block("title", "Summary"),
        block("heading", "Plan", level=2),
        block("list_item", "• Rest"),
        block("list_item", "2. Fluids"),
        block("header", "MRN 12", running=True),
        block("table", "K\t<3.5", cells=results),
    ]
    assert to_markdown(blocks) == (
        "MRN 12\n\n# Summary\n\n### Plan\n\n- Rest\n\n2. Fluids\n\n|  |  |\n| --- | --- |\n| K | <3.5 |\n"
    )
