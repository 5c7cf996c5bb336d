"""Reads the paragraphs and tables of one part: the body, a header, a footer or the notes."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from chartlake.tasks.pages.reading.docx.fields import OpenFields, field_text
from chartlake.tasks.pages.reading.docx.numbering import Numbering
from chartlake.tasks.pages.reading.docx.package import Package, Part
from chartlake.tasks.pages.reading.docx.pictures import crop_of, size_of
from chartlake.tasks.pages.reading.docx.styles import Styles, is_on, properties_in, text_style, value_of
from chartlake.tasks.pages.reading.markup.symbols import as_shown
from chartlake.tasks.pages.reading.markup.xml import Element, attribute, number
from chartlake.tasks.pages.reading.typeset.content import (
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
)

_TWIPS = 20
_LARGEST_SIGN = 24
"""In points. A smaller picture in a line of text may be a tick box, an arrow or a unit."""
_NOT_SHOWN = {
    "del",
    "moveFrom",
    "pPr",
    "rPr",
    "sdtPr",
    "sdtEndPr",
    "tblPr",
    "tblGrid",
    "trPr",
    "tcPr",
    "rt",
    "Fallback",
}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_OBJECTS = {"chart", "relIds", "contentPart", "OLEObject", "control", "altChunk", "custGeom", "oval", "curve"}
_PLAIN_SHAPES = {"line", "straightConnector1", "rect", "roundRect"}
_ALIGNMENTS: dict[str | None, Alignment] = {"center": "center", "right": "right", "end": "right"}


@dataclass
class Shared:
    """What the parts of one document have in common."""

    package: Package
    styles: Styles
    numbering: Numbering
    review_reasons: dict[str, None] = field(default_factory=dict)
    notes: dict[tuple[str, str], int] = field(default_factory=dict)
    """The number of each footnote and endnote that is referred to, by its kind and its id."""


class Story:
    def __init__(self, part: Part, shared: Shared) -> None:
        self._targets, self._shared = part.targets, shared
        self._fields = OpenFields()

    def blocks(self, parent: Element) -> list[Block]:
        return [block for blocks, _ in self.sections(parent) for block in blocks]

    def sections(self, parent: Element) -> Iterator[tuple[list[Block], Element | None]]:
        """The blocks of each section, and its `sectPr`."""
        blocks: list[Block] = []
        carried: list[Span] = []
        for element in _shown(parent, {"p", "tbl", "altChunk"}):
            if element.tag == "p":
                carried = self._add_paragraph(element, carried, blocks)
            elif element.tag == "tbl":
                blocks += [*([Paragraph(carried)] if carried else []), self._table(element)]
                carried = []
            else:
                self._shared.review_reasons[UNREAD_OBJECT] = None
            if (ending := element.find("pPr/sectPr")) is not None:
                yield blocks, ending
                blocks = []
        yield [*blocks, *([Paragraph(carried)] if carried else [])], parent.find("sectPr")

    def _table(self, table: Element) -> Table:
        rows = []
        for row in (row for row in _shown(table, {"tr"}) if row.find("trPr/del") is None):
            skipped = min(int(number(attribute(row, "trPr/gridBefore"))), MOST_COLUMNS)
            cells = [Cell([], skipped)] if skipped > 0 else []
            for cell in _shown(row, {"tc"}):
                own = properties_in(cell, "tcPr")
                columns = min(max(1, int(number(value_of(own, "gridSpan"), 1))), MOST_COLUMNS)
                is_continued = "vMerge" in own and value_of(own, "vMerge") != "restart"
                cells.append(Cell([] if "cellDel" in own else self.blocks(cell), columns, is_continued))
            rows.append(cells)
        return Table(rows)

    def _add_paragraph(self, paragraph: Element, spans: list[Span], blocks: list[Block]) -> list[Span]:
        """Returns the text that goes on in the next paragraph, because the mark that ended this one was deleted."""
        own = self._shared.styles.of_paragraph(paragraph)
        is_joined = any(paragraph.find(f"pPr/rPr/{change}") is not None for change in ("del", "moveFrom"))
        stops = (stop for stop in own.get("tabs", ()) if stop.get("val") != "clear")
        shaped = partial(
            Paragraph,
            alignment=_ALIGNMENTS.get(value_of(own, "jc"), "left"),
            indent=number(value_of(own, "ind", "left")) / _TWIPS / 2,
            tab_stops=tuple(number(stop.get("pos")) / _TWIPS for stop in stops)[:MOST_COLUMNS],
        )
        blocks += [PageBreak()] if is_on(own, "pageBreakBefore") else []
        after: list[Block] = []
        for item in self._inline(paragraph, paragraph):
            if isinstance(item, Span):
                spans.append(item)
            elif isinstance(item, PageBreak):
                blocks += [shaped(spans), *after, item]
                spans, after = [], []
            else:
                is_sign = isinstance(item, Picture) and max(item.width, item.height) < _LARGEST_SIGN
                spans += [Span(UNKNOWN_SIGN)] if is_sign else []
                after.append(item)
        self._fields.end_paragraph()
        if not is_joined:
            marker = self._shared.numbering.next_marker(own.get("numPr"))
            lead = [Span(marker, spans[0].style._replace(is_raised=False))] if marker and spans else []
            blocks += [shaped([*lead, *spans])] if spans or not after else []
        blocks += after
        return spans if is_joined else []

    def _inline(self, parent: Element, paragraph: Element) -> Iterator[Span | Block]:
        for element in _shown(parent, {"r", "fldSimple", "den", "sup"}):
            if element.tag == "r":
                yield from self._run(element, paragraph)
            elif element.tag == "fldSimple" and (text := field_text(element.get("instr", ""), None)):
                yield Span(text)
            else:
                # A formula's fraction or power.
                yield Span({"den": "/", "sup": "^"}.get(element.tag, ""))
                yield from self._inline(element, paragraph)

    def _run(self, run: Element, paragraph: Element) -> Iterator[Span | Block]:
        own = self._shared.styles.of_run(run, paragraph)
        style = text_style(own)
        for element in run:
            tag = element.tag
            if tag in ("fldChar", "instrText"):
                shown = self._fields.follow(element)
                yield Span("" if is_on(own, "vanish") else shown, style)
            elif is_on(own, "vanish") or self._fields.hide_text:
                continue
            elif tag == "t":
                yield Span(as_shown(element.text or "", value_of(own, "rFonts", "ascii")), style)
            elif (symbol := element if tag == "sym" else element.find("Choice/symEx")) is not None:
                yield Span(_symbol(symbol), style)
            elif tag == "br" and element.get("type") == "page":
                yield PageBreak()
            elif tag in _CHARACTERS:
                yield Span(_CHARACTERS[tag], style)
            elif tag in ("footnoteReference", "endnoteReference"):
                notes, key = self._shared.notes, (tag.removesuffix("Reference"), element.get("id", ""))
                yield Span(str(notes.setdefault(key, len(notes) + 1)), style._replace(is_raised=True))
            elif tag == "ruby":
                yield from self._inline(element, paragraph)
            elif tag != "rPr":
                yield from self._drawn(element)

    def _drawn(self, drawing: Element) -> Iterator[Block]:
        """The pictures and the text boxes in a drawing."""
        for element in _shown(drawing, {"txbxContent", "blip", "imagedata", "prstGeom", *_OBJECTS}):
            if element.tag == "txbxContent":
                outer, self._fields = self._fields, OpenFields()
                yield from self.blocks(element)
                self._fields = outer
            elif element.tag in ("blip", "imagedata"):
                if name := self._targets.get(element.get("embed") or element.get("id", "")):
                    yield Picture(partial(self._shared.package.picture, name), *size_of(element), crop_of(element))
                else:
                    self._shared.review_reasons[UNREAD_PICTURE] = None
            elif element.get("prst") not in _PLAIN_SHAPES:
                self._shared.review_reasons[UNREAD_OBJECT] = None


def _shown(parent: Element, tags: set[str]) -> Iterator[Element]:
    """The outermost elements with these tags, within whatever wraps them, without those that Word does not show."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag == "sdt" and is_on(properties_in(child, "sdtPr"), "showingPlcHdr") and "r" in tags:
            continue
        elif child.tag not in _NOT_SHOWN:
            yield from _shown(child, tags)


def _symbol(element: Element) -> str:
    try:
        code = int(element.get("char", ""), 16)
    except ValueError:
        return UNKNOWN_SIGN
    is_character = 0 < code < 0xD800 or 0xE000 <= code <= sys.maxunicode
    return as_shown(chr(code), element.get("font")) if is_character else UNKNOWN_SIGN
