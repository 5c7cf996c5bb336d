"""Regions from a model's Markdown.

A Markdown library would lose what matters here: the `>` of `> 60`, a `-` that is a result, a list's own numbers, and
the cells that a row has beyond its header's.
"""

import re
from collections.abc import Iterator

from chartlake.models.vlm.grammar.inline import plain_text
from chartlake.models.vlm.grammar.tables import OTSL_TOKEN, html_of_otsl, html_of_rows, tidy_html
from chartlake.records.page import Region
from chartlake.records.structure import BlockKind

_FENCE = re.compile(r"^```\w*[ \t]*$", re.M)
_ISLAND = re.compile(
    r"(?P<html><table[\s>].*?(?:</table>|\Z))"
    r"|(?P<otsl><[fe]cel>.*(?:<nl>|\Z))"
    r"|^[ \t]*(?:\$\$(?P<dollars>(?:(?!\$\$).)+)\$\$|\\\[(?P<brackets>(?:(?!\\\]|^[ \t]*\\\[).)+)\\\])[ \t]*$"
    r"|(?P<pipes>(?:^[ \t]*\|[^\n]*\|[ \t]*(?:\n|\Z))+)"
    r"|^[ \t]*(?P<hashes>\#{1,6})[ \t]+(?P<heading>[^\n]+)"
    r"|!\[(?P<picture>(?:(?!!\[)[^\]\n])*)\]\((?:(?!!\[)[^)\n])*\)(?:\d+,\d+,\d+,\d+)?",
    re.S | re.M | re.I,
)
_RULE = re.compile(r"^[ \t]*(?:-{3,}|\*{3,})[ \t]*$", re.M)
_DIVIDER_CELL = re.compile(r"\s*(?::?-{2,}:?|:-:?|-:)\s*")


def regions_of_markdown(text: str) -> list[Region]:
    text = _FENCE.sub("", text.replace("\r\n", "\n"))
    regions: list[Region] = []
    done = 0
    for island in _ISLAND.finditer(text):
        regions += [*_paragraphs(text[done : island.start()]), _region_of(island)]
        done = island.end()
    return [*regions, *_paragraphs(text[done:])]


def figure(description: str = "") -> Region:
    """What a model says of a picture is not printed on the page, and is marked as such."""
    is_empty = description.strip().lower() in ("", "image")
    text = None if is_empty else f"[Described by a model] {description.strip()}"
    return Region(kind=BlockKind.FIGURE, bbox=None, text=text)


def table(html: str) -> Region:
    return Region(kind=BlockKind.TABLE, bbox=None, html=html)


def _paragraphs(text: str) -> Iterator[Region]:
    for part in re.split(r"\n\s*\n", _RULE.sub("", text)):
        if words := plain_text(OTSL_TOKEN.sub(" ", part)):
            yield Region(kind=BlockKind.PARAGRAPH, bbox=None, text=words)


def _region_of(island: re.Match[str]) -> Region:
    if island["html"]:
        return table(tidy_html(island["html"]))
    if island["otsl"]:
        return table(html_of_otsl(island["otsl"]))
    if island["pipes"]:
        rows = [re.split(r"(?<!\\)\|", line.strip()[1:-1]) for line in island["pipes"].strip().split("\n")]
        is_divided = len(rows) > 1 and all(map(_DIVIDER_CELL.fullmatch, rows[1]))
        return table(html_of_rows([rows[0], *rows[2:]] if is_divided else rows))
    if island["heading"]:
        return Region(
            kind=BlockKind.HEADING, bbox=None, text=plain_text(island["heading"]), level=len(island["hashes"])
        )
    if island["picture"] is not None:
        return figure(island["picture"])
    return Region(kind=BlockKind.FORMULA, bbox=None, text=(island["dollars"] or island["brackets"]).strip())
