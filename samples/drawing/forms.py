"""Labelled values, as the head of a form prints them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from samples.drawing.sheet import Sheet

BOX_PADDING = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class FormStyle:
    arrangement: str
    """`columns`, `flowing`, `underlined`, `boxed` or `above`."""
    columns: int
    colon: str
    spaced_labels: bool = False
    bold_labels: bool = False

    def spell(self, label: str) -> str:
        if self.spaced_labels and len(label) in {2, 3} and not label.isascii():
            label = (" " * (7 if len(label) == 2 else 2)).join(label)
        return label if self.arrangement in {"boxed", "above"} else label + self.colon


def draw_form(sheet: Sheet, entries: Sequence[tuple[str, str]], style: FormStyle) -> list[int]:
    """Draws (label, value) pairs row by row, and returns the page number of each."""
    pitch = sheet.body_width / style.columns
    rows: list[list[tuple[float, str, str]]] = [[]]
    x = 0.0
    for plain_label, value in entries:
        label = style.spell(plain_label)
        widths = sheet.measure(label, style.bold_labels), sheet.measure(value)
        width = (max(widths) if style.arrangement == "above" else sum(widths)) + 2 * sheet.size
        if style.arrangement != "flowing":
            width = -(-width // pitch) * pitch
        if rows[-1] and x + width > sheet.body_width + 1:
            rows.append([])
            x = 0
        rows[-1].append((sheet.margin + x, label, value))
        x += width
    page_numbers = []
    for row in rows:
        sheet.need(2 * sheet.leading)
        (_draw_labels_above if style.arrangement == "above" else _draw_labels_beside)(sheet, row, style)
        page_numbers += [sheet.page_number] * len(row)
    sheet.skip(0.3)
    return page_numbers


def _draw_labels_above(sheet: Sheet, row: list[tuple[float, str, str]], style: FormStyle) -> None:
    for x, label, _ in row:
        sheet.put(x, label, style.bold_labels)
    sheet.y += 1.3 * sheet.size
    for x, _, value in row:
        sheet.put(x, value)
    sheet.page.lines += ["\t".join(label for _, label, _ in row), "\t".join(value for _, _, value in row)]
    sheet.skip(1.3)


def _draw_labels_beside(sheet: Sheet, row: list[tuple[float, str, str]], style: FormStyle) -> None:
    boxed = style.arrangement == "boxed"
    padding = BOX_PADDING if boxed else 0
    height = sheet.size + 2 * padding if boxed else sheet.leading
    top, page = sheet.y, sheet.page
    sheet.y += padding
    for (x, label, value), (end, _, _) in pairwise([*row, (sheet.right, "", "")]):
        label_end = x + sheet.measure(label, style.bold_labels) + 2 * padding
        gap = 0 if boxed or label.endswith("：") else sheet.size / 2
        sheet.put(x + padding, label, style.bold_labels)
        sheet.put(label_end + padding + gap, value)
        if boxed:
            for edge in (x, label_end, end):
                page.rule(edge, top, edge, top + height)
        elif style.arrangement == "underlined":
            page.rule(label_end, top + sheet.size + 1.5, end - sheet.size, top + sheet.size + 1.5, 0.4)
    if boxed:
        for edge in (top, top + height):
            page.rule(sheet.margin, edge, sheet.right, edge)
    page.lines.append("\t".join(f"{label} {value}".rstrip() for _, label, value in row))
    sheet.y = top + height
