"""Turns a tree of HTML elements into blocks. CSS counts where it hides, strikes, raises or parts text."""

import base64
import re
from contextlib import closing, suppress
from typing import NamedTuple

from cssselect2 import ElementWrapper

from chartlake.errors import DocumentError, ErrorCode
from chartlake.records.page import UNREAD_STYLES
from chartlake.settings.reading import ReadingSettings
from chartlake.tasks.pages.reading.markup.css import (
    MAY_CANCEL,
    Declarations,
    Stylesheet,
    decoration,
    is_invisible,
    is_zero,
    points,
)
from chartlake.tasks.pages.reading.markup.symbols import as_shown
from chartlake.tasks.pages.reading.markup.xml import Element, number
from chartlake.tasks.pages.reading.typeset.content import (
    BODY_SIZE,
    MOST_COLUMNS,
    UNKNOWN_SIGN,
    UNREAD_OBJECT,
    UNREAD_PICTURE,
    Alignment,
    Block,
    Cell,
    PageBreak,
    Paragraph,
    Picture,
    Span,
    Table,
    TextStyle,
)
from chartlake.tasks.pages.reading.typeset.drawing import open_picture

_BLOCKS = (
    "html body div p h1 h2 h3 h4 h5 h6 ul ol dl dt dd section article header footer main nav aside address blockquote "
    "center pre form fieldset legend figure figcaption details summary hr caption thead tbody tfoot"
)
_DISPLAYS = {
    **dict.fromkeys(_BLOCKS.split(), "block"),
    **dict.fromkeys(("title", "script", "style", "template", "meta", "link", "datalist", "rt", "rp"), "none"),
    "table": "table",
    "tr": "table-row",
    "td": "table-cell",
    "th": "table-cell",
    "li": "list-item",
}
_HEADING_SIZES = {"h1": 17, "h2": 14, "h3": 12}
_BOLD = {"b", "strong", "th", "h1", "h2", "h3", "h4", "h5", "h6", "legend", "caption"}
_OBJECTS = {"iframe", "frame", "object", "embed", "canvas", "svg", "math"}
_WITH_OWN_FONT = {"input", "select", "textarea", "font"}
_GAPS = [f"{kind}{side}" for kind in ("margin", "padding") for side in ("", "-left", "-right")]
_ALIGNMENTS: dict[str | None, Alignment] = {"left": "left", "center": "center", "right": "right"}
_WHITE_SPACE = re.compile(r"[ \t\r\n\f]+")
_REPEAT = re.compile(r"repeat\(([0-9]{1,2}),")
_BROWSER_SIZE = 12
_LIST_INDENT = 14
_MOST_CELLS = 256
_RAISED_SIZE_SHARE = 0.8
_LEAST_RISE = 3


class _Inherited(NamedTuple):
    style: TextStyle = TextStyle()
    alignment: Alignment = "left"
    indent: float = 0
    white_space: str = "normal"
    font: str = ""
    is_sizeless: bool = False
    """The font's size is zero."""


class _Flow:
    """Gathers text into paragraphs."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._open: Paragraph | None = None

    def write(self, text: str | None, inherited: _Inherited) -> None:
        is_kept = inherited.white_space in ("pre", "pre-wrap")
        if text and not is_kept:
            lines = text.split("\n") if inherited.white_space == "pre-line" else [text]
            text = "\n".join(_WHITE_SPACE.sub(" ", line) for line in lines)
            text = text.lstrip(" ") if not self._open or self._open.spans[-1].text[-1] in " \t\n" else text
        self.put(as_shown(text or "", inherited.font), inherited)

    def put(self, text: str, inherited: _Inherited) -> None:
        if text and (text.isspace() or not inherited.is_sizeless):
            is_fixed = inherited.white_space == "pre"
            self._open = self._open or Paragraph([], inherited.alignment, inherited.indent, is_fixed_width=is_fixed)
            self._open.spans.append(Span(text, inherited.style))

    def part(self, gap: str, inherited: _Inherited) -> None:
        """Keeps what follows apart from the text before it."""
        if self._open and self._open.spans[-1].text[-1] not in f"{gap}\t\n":
            self.put(gap, inherited)

    def end_paragraph(self) -> None:
        if self._open and any(span.text.strip() for span in self._open.spans):
            self.blocks.append(self._open)
        self._open = None

    def add(self, block: Block) -> None:
        self.end_paragraph()
        last = self.blocks[-1] if self.blocks else None
        if isinstance(block, Table) and isinstance(last, Table) and _continues(block, last):
            last.rows += block.rows
        else:
            self.blocks.append(block)


class HtmlBlocks:
    """Reads one tree."""

    def __init__(self, root: Element, settings: ReadingSettings) -> None:
        self._root, self._settings = root, settings
        self._sheet = Stylesheet(root)
        self._item_numbers: dict[Element, int] = {}
        self.review_reasons: dict[str, None] = {}
        # A style that cancels one order has to pick it out.
        if self._sheet.is_incomplete and root.xpath("//@class | //@id | //@*[starts-with(name(), 'data-')]"):
            self.review_reasons[UNREAD_STYLES] = None

    def blocks(self) -> list[Block]:
        return self._blocks_of(ElementWrapper.from_html_root(self._root), _Inherited())

    def _blocks_of(self, element: ElementWrapper, inherited: _Inherited) -> list[Block]:
        flow = _Flow()
        self._visit(element, flow, inherited)
        flow.end_paragraph()
        return flow.blocks

    def _visit(self, element: ElementWrapper, flow: _Flow, outer: _Inherited) -> None:
        node, styles = element.etree_element, self._sheet.of(element)
        own, display = styles[None], _display(node, styles[None])
        if display == "none":
            return
        inherited, is_inline = _inherit(node, own, outer), display.startswith(("inline", "contents"))
        is_apart = display.startswith("inline-") or own.get("float", "none") != "none" or "left" in own
        gap = "\t" if is_apart else " " if any(own.get(name, "0") != "0" for name in _GAPS) else ""
        if own.get("page-break-before", own.get("break-before")) in ("always", "page"):
            flow.add(PageBreak())
        if not is_inline:
            flow.end_paragraph()
        elif gap:
            flow.part(gap, outer)
        if display == "list-item" and "none" not in own.get("list-style", own.get("list-style-type", "")):
            flow.put(self._list_marker(node), inherited)
        flow.write(styles.get("before", {}).get("content"), inherited)
        if display.endswith("table"):
            self._add_table(element, flow, inherited)
        elif columns := _columns_of(node, display, own):
            self._add_side_by_side(element, flow, inherited, columns)
        elif not self._add_replaced(node, flow, inherited):
            flow.write(node.text, inherited)
            for child in element.iter_children():
                self._visit(child, flow, inherited)
                # The items of a grid or a flex box never run into one another.
                if display.endswith(("flex", "grid")):
                    flow.part("\n" if "column" in own.get("flex-direction", "") else "\t", inherited)
                flow.write(child.etree_element.tail, inherited)
        flow.write(styles.get("after", {}).get("content"), inherited)
        if not is_inline:
            flow.end_paragraph()
        elif gap:
            flow.part(gap, outer)
        if own.get("page-break-after", own.get("break-after")) in ("always", "page"):
            flow.add(PageBreak())

    def _list_marker(self, item: Element) -> str:
        parent = item.getparent()
        if parent is None or parent.tag != "ol":
            return "• "
        self._item_numbers[parent] = self._item_numbers.get(parent, int(number(parent.get("start"), 1)) - 1) + 1
        return f"{self._item_numbers[parent]}. "

    def _add_replaced(self, node: Element, flow: _Flow, inherited: _Inherited) -> bool:
        """Adds an element that shows something else than its text. Returns whether it is one."""
        if node.tag == "br":
            flow.put("\n", inherited)
        elif node.tag == "img":
            self._add_picture(node, flow, inherited)
        elif node.tag in _OBJECTS:
            self.review_reasons[UNREAD_OBJECT] = None
        elif node.tag in ("input", "select"):
            flow.write(f" {_field_value(node)} ", inherited)
        else:
            return False
        return True

    def _add_picture(self, node: Element, flow: _Flow, inherited: _Inherited) -> None:
        kind, _, encoded = node.get("src", "").partition(",")
        if kind.strip().lower().startswith("data:") and kind.lower().endswith(";base64"):
            with suppress(ValueError, DocumentError):
                data = base64.b64decode(encoded)
                with closing(open_picture(data, self._settings)) as image:
                    width, height = image.size
                shown = points(node.get("width", "").removesuffix("px")) if "%" not in node.get("width", "") else None
                shown = shown or 0.75 * width
                flow.add(Picture(lambda: data, shown, shown * height / width))
                return
        self.review_reasons[UNREAD_PICTURE] = None
        # It may be an arrow or a tick box.
        if any(ancestor.tag in ("td", "li", "label") for ancestor in node.iterancestors()):
            flow.put(UNKNOWN_SIGN, inherited)

    def _add_side_by_side(self, element: ElementWrapper, flow: _Flow, inherited: _Inherited, columns: int) -> None:
        shown = (child for child in element.iter_children() if self._display_of(child) != "none")
        cells = [Cell(self._blocks_of(child, inherited)) for child in shown]
        if cells:
            flow.add(Table([cells[start : start + columns] for start in range(0, len(cells), columns)], is_ruled=False))

    def _add_table(self, element: ElementWrapper, flow: _Flow, inherited: _Inherited) -> None:
        rows: list[list[Cell]] = []
        merges: dict[int, tuple[int, int]] = {}
        """By its first column, how many more rows a merged cell covers, and its columns."""

        def gather(parent: ElementWrapper, outer: _Inherited, row: list[Cell] | None) -> None:
            # What stands in a table but in no cell is shown above it.
            flow.write(parent.etree_element.text, outer)
            for child in parent.iter_children():
                node, own = child.etree_element, self._sheet.of(child)[None]
                display = _display(node, own)
                if display == "table-row":
                    rows.append([])
                    gather(child, _inherit(node, own, outer), rows[-1])
                    _continue_merges(rows[-1], merges, to_the_end=True)
                elif display == "table-cell":
                    if row is None:
                        rows.append(row := [])
                    column = _continue_merges(row, merges)
                    across = min(max(1, int(number(node.get("colspan"), 1))), max(1, MOST_COLUMNS - column))
                    row.append(Cell([] if is_invisible(own) else self._blocks_of(child, outer), across))
                    if (down := int(number(node.get("rowspan"), 1))) > 1:
                        merges[column] = down - 1, across
                elif display != "none" and (node.tag in ("thead", "tbody", "tfoot", "form") or "-group" in display):
                    gather(child, _inherit(node, own, outer), row)
                    merges.clear()
                else:
                    self._visit(child, flow, outer)
                flow.write(node.tail, outer)

        gather(element, inherited._replace(alignment="left", indent=0), None)
        flow.add(Table(rows))

    def _display_of(self, element: ElementWrapper) -> str:
        return _display(element.etree_element, self._sheet.of(element)[None])


def _display(node: Element, own: Declarations) -> str:
    # An invisible cell keeps its column.
    if (is_invisible(own) and node.tag not in ("td", "th")) or node.get("hidden") is not None:
        return "none"
    return own.get("display") or _DISPLAYS.get(node.tag, "inline")


def _inherit(node: Element, own: Declarations, outer: _Inherited) -> _Inherited:
    tag, style, weight = node.tag, outer.style, own.get("font-weight")
    length = points(own.get("font-size"), style.size * _BROWSER_SIZE / BODY_SIZE)
    size = length * BODY_SIZE / _BROWSER_SIZE if length else _HEADING_SIZES.get(tag, style.size)
    may_be_unseen = own.get("color") == "transparent" or is_zero(own.get("opacity"))
    return _Inherited(
        TextStyle(
            min(max(BODY_SIZE, size), 24),
            ("bold" in weight or number(weight) >= 600) if weight else style.is_bold or tag in _BOLD,
            style.is_struck or "line-through" in decoration(own, "line-through" * (tag in ("s", "strike", "del"))),
            style.is_raised or _is_raised(node, own, is_small=size < _RAISED_SIZE_SHARE * style.size),
            style.may_be_struck or MAY_CANCEL in own or may_be_unseen,
        ),
        _ALIGNMENTS.get(own.get("text-align") or node.get("align") or tag, outer.alignment),
        outer.indent + _LIST_INDENT * (tag in ("ul", "ol", "dd", "blockquote")),
        own.get("white-space") or {"pre": "pre", "textarea": "pre-line"}.get(tag, outer.white_space),
        _first_family(own.get("font-family") or own.get("font") or node.get("face")) or outer.font,
        _is_sizeless(node, own, outer),
    )


def _is_sizeless(node: Element, own: Declarations, outer: _Inherited) -> bool:
    size = own.get("font-size") or own.get("font", "").replace("/", " ").partition(" ")[0]
    if not size:
        return outer.is_sizeless and node.tag not in _WITH_OWN_FONT
    is_relative = size == "inherit" or (size.endswith(("em", "%")) and not size.endswith("rem"))
    return is_zero(size) or (outer.is_sizeless and is_relative)


def _is_raised(node: Element, own: Declarations, *, is_small: bool) -> bool:
    alignment, top = own.get("vertical-align"), own.get("top", "")
    if node.tag == "sup" or alignment == "super":
        return True
    # Word saves raised text as text that is moved up.
    is_moved = own.get("position") == "relative" and top.startswith("-") and (points(top[1:]) or 0) >= _LEAST_RISE
    is_at_top = is_small and (alignment in ("top", "text-top") or bool(points(alignment)))
    return _display(node, own) == "inline" and (is_moved or is_at_top)


def _first_family(fonts: str | None) -> str:
    """Of a list of font families, which a size may stand before."""
    words = (fonts or "").partition(",")[0].replace('"', " ").replace("'", " ").split()
    sizes = [index for index, word in enumerate(words) if word[0] in ".0123456789" and not word.isdigit()]
    return " ".join(words[sizes[-1] + 1 :] if sizes else words)


def _columns_of(node: Element, display: str, own: Declarations) -> int:
    """In how many columns its children stand, or 0 if they are not side by side."""
    has_loose_text = (node.text or "").strip() or any((child.tail or "").strip() for child in node)
    if has_loose_text or len(node) < 2:
        return 0
    if display == "grid":
        template = own.get("grid-template-columns", "")
        columns = int(found[1]) if (found := _REPEAT.match(template)) else len(template.split())
        return min(max(1, columns), MOST_COLUMNS)
    is_row = display == "table-row" or (display == "flex" and "column" not in own.get("flex-direction", ""))
    return min(len(node), 4 if own.get("flex-wrap") == "wrap" else MOST_COLUMNS) if is_row else 0


def _continue_merges(row: list[Cell], merges: dict[int, tuple[int, int]], to_the_end: bool = False) -> int:
    """Adds the cells that reach down from the row above. Returns the next free column."""
    if len(row) > _MOST_CELLS:
        raise DocumentError(ErrorCode.PAGE_TOO_LARGE)
    column = sum(cell.columns for cell in row)
    while column in merges or (to_the_end and any(later > column for later in merges)):
        left, across = merges.pop(column, (0, 1))
        row.append(Cell([], across, is_continued=left > 0))
        if left > 1:
            merges[column] = left - 1, across
        column += across
    return column


def _field_value(node: Element) -> str:
    if node.tag == "select":
        options = list(node.iter("option"))
        chosen = [option for option in options if option.get("selected") is not None] or options[:1]
        return ", ".join(option.text or "" for option in chosen)
    kind = node.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return "☐" if node.get("checked") is None else "☑"
    return "" if kind in ("hidden", "password", "submit", "button", "reset") else str(node.get("value", ""))


def _continues(table: Table, above: Table) -> bool:
    """Rows of boxes that are alike make one table."""
    return not (table.is_ruled or above.is_ruled) and len(table.rows[0]) == len(above.rows[0])
