"""Fills pages with strips, between their headers and footers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from chartlake.errors import DocumentError, ErrorCode
from chartlake.records import Box
from chartlake.settings.reading import ReadingSettings
from chartlake.tasks.pages.reading.limits import check_page_count
from chartlake.tasks.pages.reading.typeset.blocks import simplified, strips_of, widths_of
from chartlake.tasks.pages.reading.typeset.content import PAGE_COUNT, PAGE_NUMBER, Block, Content, Section
from chartlake.tasks.pages.reading.typeset.strips import PlacedText, Strip

_HEIGHT, _SIDE_MARGIN, _EDGE, _MARGIN, _HEADER_GAP = 842, 40, 26, 62, 14
_USUAL_WIDTH, _WIDEST_BY_CHOICE, _WIDEST = 515, 900, 4000
"""Of the text. The first gives A4; a page is widened for a table or a line of fixed width that would wrap."""
_TALLEST_HEADER = 200


class _Page(NamedTuple):
    header: Strip
    body: Strip
    footer: Strip

    @property
    def top(self) -> float:
        return max(_MARGIN, _EDGE + self.header.height + _HEADER_GAP)

    @property
    def bottom(self) -> float:
        return max(_MARGIN, _EDGE + self.footer.height + _HEADER_GAP)


class Pages:
    """A document's pages, which are all equally wide."""

    def __init__(self, content: Content, settings: ReadingSettings) -> None:
        sections = [replace(section, blocks=list(simplified(section.blocks))) for section in content.sections]
        widths = [(0.0, 0.0), *(widths_of(block) for section in sections for block in section.blocks)]
        least, liked = max(least for least, _ in widths), max(liked for _, liked in widths)
        if least > _WIDEST:
            raise DocumentError(ErrorCode.PAGE_TOO_LARGE)
        self._width = max(_USUAL_WIDTH, least, min(liked + 1, _WIDEST_BY_CHOICE))
        self._pages: list[_Page] = []
        self._margins: dict[int, Strip] = {}
        for page in (page for section in sections for page in self._filled(section)):
            self._pages.append(page)
            check_page_count(len(self._pages), settings)
        self._pages = self._pages or [_Page(Strip(), Strip(), Strip())]

    def __len__(self) -> int:
        return len(self._pages)

    def page(self, number: int) -> Strip:
        page = self._pages[number - 1]
        whole = Strip(self._width + 2 * _SIDE_MARGIN, max(_HEIGHT, page.top + page.body.height + page.bottom))
        whole.place(page.header, _SIDE_MARGIN, _EDGE)
        whole.place(page.body, _SIDE_MARGIN, page.top)
        whole.place(page.footer, _SIDE_MARGIN, whole.height - _EDGE - page.footer.height)
        whole.texts = [_numbered(text, {PAGE_NUMBER: str(number), PAGE_COUNT: str(len(self))}) for text in whole.texts]
        whole.rules = _joined(whole.rules)
        return whole

    def _filled(self, section: Section) -> Iterator[_Page]:
        headers, footers = (
            {kind: self._margin(blocks) for kind, blocks in each.items()} for each in (section.headers, section.footers)
        )
        blocks = section.blocks
        # One that would crowd out the text is shown once, as part of it.
        for margins, sources in ((headers, section.headers), (footers, section.footers)):
            for kind in [kind for kind, strip in margins.items() if strip.height > _TALLEST_HEADER]:
                margins[kind], own = Strip(), list(simplified(sources[kind]))
                blocks = [*own, *blocks] if margins is headers else [*blocks, *own]

        def new_page(is_first: bool) -> _Page:
            kind = "first" if is_first else "even" if len(self._pages) % 2 else "default"
            header, footer = (each.get(kind) or each.get("default") or Strip() for each in (headers, footers))
            return _Page(header, Strip(), footer)

        page, is_first = new_page(is_first=True), True
        for strip in strips_of(blocks, self._width):
            is_full = not strip.is_empty and page.top + page.body.height + strip.height + page.bottom > _HEIGHT
            if (strip.starts_page or is_full) and not page.body.is_empty:
                yield page
                page, is_first = new_page(is_first=False), False
            if not (strip.is_empty and page.body.is_empty):
                page.body.stack(strip)
        if not page.body.is_empty or (is_first and not (page.header.is_empty and page.footer.is_empty)):
            yield page

    def _margin(self, blocks: Sequence[Block]) -> Strip:
        """Sections share their headers."""
        if id(blocks) not in self._margins:
            whole = self._margins[id(blocks)] = Strip()
            for strip in strips_of(list(simplified(blocks)), self._width, paragraph_gap=0):
                if not strip.is_empty:
                    whole.stack(strip)
        return self._margins[id(blocks)]


def _numbered(text: PlacedText, numbers: dict[str, str]) -> PlacedText:
    if numbers.keys().isdisjoint(text.text):
        return text
    pieces = [numbers.get(character, character) for character in text.text]
    styles = [style for piece, style in zip(pieces, text.styles, strict=True) for _ in piece]
    return text._replace(text="".join(pieces), styles=styles)


def _joined(rules: Sequence[Box]) -> list[Box]:
    """Joins the cells' borders into whole lines."""
    joined: list[Box] = []
    rounded = {(round(x0, 2), round(y0, 2), round(x1, 2), round(y1, 2)) for x0, y0, x1, y1 in rules}
    for along, across in ((0, 1), (1, 0)):
        lines = sorted(
            (rule[across], rule[along], rule[along + 2]) for rule in rounded if rule[across] == rule[across + 2]
        )
        runs: list[list[float]] = []
        for place, start, end in lines:
            if runs and place == runs[-1][0] and start <= runs[-1][2] + 0.05:
                runs[-1][2] = max(runs[-1][2], end)
            else:
                runs.append([place, start, end])
        joined += [(at, start, at, end) if along else (start, at, end, at) for at, start, end in runs]
    return joined
