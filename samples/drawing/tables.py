"""Tables: ruled, three-line or borderless, in one or two panels, and over page breaks."""

from collections.abc import Sequence
from dataclasses import dataclass

from samples.drawing.page import Patch, Text
from samples.drawing.sheet import Sheet

PADDING = 5
SUB_LINE_SCALE = 0.8
WRAPPED_LEADING = 1.2

Row = Sequence[str]
"""A row of one cell spans the table. What follows a newline in a cell is a sub-line in smaller type."""


@dataclass(frozen=True, slots=True, kw_only=True)
class TableStyle:
    rules: str
    """`grid`, `three-line`, `rows`, `shaded` or `none`."""
    bold_header: bool = False
    repeat_header: bool = False
    align: float = 0
    """Of all columns but the widest, from 0 (left) to 1 (right, which only columns of numbers take)."""
    squeeze: float = 1
    """Below 1, the longest entries of the widest column wrap."""


def draw_table(sheet: Sheet, header: Row | None, rows: Sequence[Row], style: TableStyle) -> list[int]:
    """Returns the page number of each row."""
    panel = _Panel(sheet, sheet.margin, sheet.body_width, [header, *rows] if header else rows, style)
    sheet.need(sum(map(panel.height, [header or [""], *rows[:2]])))
    panel.open(header)
    page_numbers = []
    for index, row in enumerate(rows):
        # A spanning row heads a group, and stays with it.
        if sheet.room < sum(map(panel.height, rows[index : index + (2 if len(row) == 1 else 1)])):
            panel.close()
            sheet.turn_page()
            panel.open(header if style.repeat_header else None)
        panel.draw(row)
        page_numbers.append(sheet.page_number)
    panel.close()
    sheet.skip(0.7)
    return page_numbers


def draw_two_panels(sheet: Sheet, header: Row, rows: Sequence[Row], style: TableStyle) -> list[int] | None:
    """The first half on the left, the rest on the right. Draws nothing if they do not fit side by side."""
    half_width, half = sheet.body_width / 2, (len(rows) + 1) // 2
    panels = [
        (_Panel(sheet, sheet.margin + side * half_width, half_width, [header, *rows], style), part)
        for side, part in enumerate((rows[:half], rows[half:]))
    ]
    left = panels[0][0]
    # Rows that stand side by side are equally high.
    heights = [max(map(left.height, rows[index::half])) for index in range(half)]
    height = left.height(header, style.bold_header) + sum(heights)
    if height > sheet.room or left.is_cramped:
        return None
    top = sheet.y
    for panel, part in panels:
        sheet.y = top
        panel.open(header)
        for row, row_height in zip(part, heights, strict=False):
            panel.draw(row, at_least=row_height)
        sheet.y = top + height
        panel.close()
    if style.rules == "three-line":
        sheet.page.rule(sheet.margin + half_width, top, sheet.margin + half_width, sheet.y)
    sheet.skip(0.7)
    return [sheet.page_number] * len(rows)


class _Panel:
    def __init__(self, sheet: Sheet, left: float, width: float, rows: Sequence[Row], style: TableStyle) -> None:
        self.sheet, self.left, self.width, self.style = sheet, left, width, style
        columns = list(zip(*(row for row in rows if len(row) > 1), strict=True))
        wanted = [max(map(self._cell_width, column)) + 2 * PADDING + 1 for column in columns]
        widest = wanted.index(max(wanted))
        numeric = [2 * sum(cell[:1].isdigit() for cell in column) >= len(column) - 1 for column in columns]
        self.aligns = [style.align if is_numeric or style.align < 1 else 0 for is_numeric in numeric]
        self.aligns[widest] = 0
        longest_word = max(
            (self._cell_width(word) for cell in columns[widest] for word in cell.split() if word.isascii()),
            default=0,
        )
        narrowest = min(max(longest_word, 6 * sheet.size) + 2 * PADDING + 1, wanted[widest])
        others = sum(wanted) - wanted[widest]
        wanted[widest] = max(narrowest, min(wanted[widest] * style.squeeze, width - others))
        self.is_cramped = sum(wanted) > width + 0.01
        self.text_widths = [column * min(1, width / sum(wanted)) - 2 * PADDING for column in wanted]
        self.gap = (width - sum(self.text_widths)) / len(wanted)

    def _cell_width(self, cell: str) -> float:
        text, _, sub_line = cell.partition("\n")
        return max(self.sheet.measure(text, self.style.bold_header), self.sheet.measure(sub_line) * SUB_LINE_SCALE)

    def _set(self, row: Row, bold: bool = False) -> list[list[tuple[str, float]]]:
        """For each cell, its lines with their sizes."""
        cells = []
        for cell, width in zip(row, self.text_widths if len(row) > 1 else [self.width], strict=True):
            text, _, sub_line = cell.partition("\n")
            lines = [(line, self.sheet.size) for line in self.sheet.wrap(text, width, bold)]
            lines += [
                (line, self.sheet.size * SUB_LINE_SCALE) for line in self.sheet.wrap(sub_line, width / SUB_LINE_SCALE)
            ]
            cells.append([(line.rstrip(), size) for line, size in lines if line])
        return cells

    def height(self, row: Row, bold: bool = False) -> float:
        extra = max(sum(size for _, size in lines[1:]) for lines in self._set(row, bold))
        return self.sheet.leading + (3 if self.style.rules in {"grid", "rows"} else 0) + extra * WRAPPED_LEADING

    def _rule(self, weight: float = 0.6) -> None:
        self.sheet.page.rule(self.left, self.sheet.y, self.left + self.width, self.sheet.y, weight)

    def open(self, header: Row | None) -> None:
        if self.style.rules in {"grid", "three-line"}:
            self._rule(0.9)
        if not header:
            return
        if self.style.rules == "shaded":
            height = self.height(header, self.style.bold_header)
            self.sheet.page.patches.append(Patch(self.left, self.sheet.y, self.width, height, grey=0.86))
        self.draw(header, self.style.bold_header)
        if self.style.rules == "three-line":
            self._rule()

    def close(self) -> None:
        if self.style.rules == "three-line":
            self._rule(0.9)

    def draw(self, row: Row, bold: bool = False, at_least: float = 0) -> None:
        sheet, height, x = self.sheet, max(self.height(row, bold), at_least), self.left
        for column, lines in enumerate(self._set(row, bold)):
            if self.style.rules == "grid":
                sheet.page.rule(x, sheet.y, x, sheet.y + height)
            span = self.text_widths[column] + self.gap
            align = 0 if len(row) == 1 else self.aligns[column]
            top = sheet.y + (self.height([""]) - sheet.size) / 2
            for line, size in lines:
                slack = span - 2 * PADDING - sheet.typeface.width(line, size, bold)
                sheet.page.texts.append(Text(x + PADDING + align * slack, top, line, size, bold or len(row) == 1))
                top += size * WRAPPED_LEADING
            x += span
        if self.style.rules == "grid":
            sheet.page.rule(self.left + self.width, sheet.y, self.left + self.width, sheet.y + height)
        sheet.page.lines.append("\t".join(cell.replace("\n", " ") for cell in row))
        sheet.y += height
        if self.style.rules in {"grid", "rows"}:
            self._rule()
