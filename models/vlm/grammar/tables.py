"""Tables as HTML, which is how a region holds them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape, unescape

from chartlake.models.vlm.grammar.inline import plain_text, without_maths

OTSL_TOKEN = re.compile(r"<(fcel|ecel|lcel|ucel|xcel|nl|ched|rhed|srow)>")
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_NOT_A_TABLE_TAG = re.compile(
    r"<(?!/?(?:table|thead|tbody|tfoot|tr|td|th|caption|colgroup|col|br|p|div|span|b|i|u|em|strong|sub|sup|ul|li)"
    r"(?:\s+[\w-]+\s*=[^<>]*+)?\s*/?>)",
    re.I,
)


@dataclass(slots=True)
class _ParsedCell:
    text: str
    is_header: bool = False
    rows: int = 1
    columns: int = 1


def tidy_html(html: str) -> str:
    """Models leave the `<` of `<LOD` unescaped, which a parser would take for a tag and drop."""
    return _NOT_A_TABLE_TAG.sub("&lt;", without_maths(html))


def html_of_rows(rows: Sequence[Sequence[str]]) -> str:
    return _html([[_ParsedCell(text) for text in row] for row in rows])


def html_of_otsl(otsl: str) -> str:
    """Rows may be ragged. Text after a merge token, or outside any cell, gets a cell of its own."""
    first, *parts = OTSL_TOKEN.split(otsl)
    rows: list[list[_ParsedCell]] = [[_ParsedCell(first)], []] if first.strip() else [[]]
    above: list[_ParsedCell] = []
    grid: list[_ParsedCell] = []
    for token, text in zip(parts[::2], parts[1::2], strict=True):
        if token == "nl":
            rows.append([])
            above, grid = grid, []
            if not text.strip():
                continue
        upper = above[len(grid)] if len(grid) < len(above) else None
        if text.strip() or token not in ("lcel", "ucel", "xcel") or not (cell := _extend(token, grid, upper, rows[-1])):
            rows[-1].append(cell := _ParsedCell(text, is_header=token == "ched"))
        grid.append(cell)
    return _html(rows[:-1] if not grid else rows)


def _extend(
    token: str, grid: list[_ParsedCell], upper: _ParsedCell | None, row: list[_ParsedCell]
) -> _ParsedCell | None:
    if token == "lcel" and grid and row and grid[-1] is row[-1]:
        grid[-1].columns += 1
        return grid[-1]
    if upper and not (grid and grid[-1] is upper):
        if token == "lcel":
            return None
        upper.rows += 1
    return upper


def _html(rows: Sequence[Sequence[_ParsedCell]]) -> str:
    def written(cell: _ParsedCell) -> str:
        tag = "th" if cell.is_header else "td"
        spans = {"rowspan": cell.rows, "colspan": cell.columns}
        attributes = "".join(f' {name}="{span}"' for name, span in spans.items() if span > 1)
        return f"<{tag}{attributes}>{escape(plain_text(cell.text), quote=False)}</{tag}>"

    return "<table>" + "".join(f"<tr>{''.join(map(written, row))}</tr>" for row in rows) + "</table>"


def text_of_html(html: str) -> str:
    return unescape(_TAG.sub(" ", html))
