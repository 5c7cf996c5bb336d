"""Flows text down a page and on to the next."""

import re
from dataclasses import dataclass, field

from samples.drawing.fonts import Typeface
from samples.drawing.page import Page, Text

# A line may break after a Latin word or a Chinese character, but not before closing punctuation.
UNBREAKABLE = re.compile(r"[（【]?(?:[!-~°×±µμ]+|.)[，。；：、）】？℃]* *")
RUNNING_TEXT_ROOM = 26


@dataclass(slots=True)
class Sheet:
    typeface: Typeface
    width: float
    height: float
    margin: float
    size: float
    """Of body text."""
    line_spacing: float
    pages: list[Page] = field(default_factory=list)
    y: float = 0

    def __post_init__(self) -> None:
        self.turn_page()

    @property
    def page(self) -> Page:
        return self.pages[-1]

    @property
    def page_number(self) -> int:
        return len(self.pages)

    @property
    def right(self) -> float:
        return self.width - self.margin

    @property
    def body_width(self) -> float:
        return self.width - 2 * self.margin

    @property
    def leading(self) -> float:
        return self.size * self.line_spacing

    @property
    def room(self) -> float:
        return self.height - self.margin / 2 - RUNNING_TEXT_ROOM - self.y

    def turn_page(self) -> None:
        self.pages.append(Page(self.width, self.height, self.typeface))
        self.y = self.margin / 2 + RUNNING_TEXT_ROOM

    def need(self, height: float) -> None:
        if self.room < height:
            self.turn_page()

    def skip(self, lines: float) -> None:
        self.y += lines * self.leading

    def rule(self, weight: float = 0.6) -> None:
        self.page.rule(self.margin, self.y, self.right, self.y, weight)
        self.skip(0.4)

    def measure(self, text: str, bold: bool = False) -> float:
        return self.typeface.width(text, self.size, bold)

    def put(self, x: float, text: str, bold: bool = False) -> None:
        """Body text on the current line. The caller records the reading order."""
        if text:
            self.page.texts.append(Text(x, self.y, text, self.size, bold))

    def aligned(self, text: str, top: float, size: float, bold: bool = False, align: float = 0) -> Text:
        """`align` runs from 0 (left) to 1 (right)."""
        return Text(
            self.margin + align * (self.body_width - self.typeface.width(text, size, bold)), top, text, size, bold
        )

    def line(self, text: str, size: float, bold: bool = False, align: float = 0) -> None:
        size = min(size, self.body_width / self.typeface.width(text, 1, bold))
        self.need(size)
        self.page.texts.append(self.aligned(text, self.y, size, bold, align))
        self.page.lines.append(text)
        self.y += size + self.leading - self.size

    def wrap(self, text: str, width: float, bold: bool = False, first_line_shorter: float = 0) -> list[str]:
        """Lines keep their trailing spaces, so that they join up to the text again."""
        lines, used = [""], first_line_shorter
        for word in UNBREAKABLE.findall(text):
            for piece in [word] if self.measure(word.rstrip(), bold) <= width else word:
                if lines[-1] and used + self.measure(piece.rstrip(), bold) > width:
                    lines.append("")
                    used = 0
                lines[-1] += piece
                used += self.measure(piece, bold)
        return lines

    def paragraph(
        self, text: str, indent: float = 0, hanging: float = 0, lead: str = "", bold_lead: bool = False
    ) -> list[int]:
        """Returns the page number of each character. `lead` is run in before the first line."""
        start = indent + self.measure(lead, bold_lead)
        page_numbers: list[int] = []
        for line in self.wrap(text, self.body_width - hanging, first_line_shorter=start - hanging):
            self.need(self.size)
            self.put(self.margin + indent, lead, bold_lead)
            self.put(self.margin + start, line.rstrip())
            self.page.lines.append((lead + line).rstrip())
            page_numbers += [self.page_number] * len(line)
            self.skip(1)
            lead, start = "", hanging
        return page_numbers
