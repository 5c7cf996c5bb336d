"""Builds page readings the way a printer would, in points on an A4 page."""

from chartlake.records.page import Line, PageReading, PageStatus
from chartlake.tasks.structure import build_structure

WIDTH, HEIGHT = 595, 842
PITCH = 16


def line(text, x, y, size=10, bold=False):
    edges = [x]
    for character in text:
        edges.append(edges[-1] + size * (0.5 if character.isascii() else 1))
    return Line(
        text=text,
        bbox=(x / WIDTH, y / HEIGHT, edges[-1] / WIDTH, (y + size) / HEIGHT),
        char_starts=[edge / WIDTH for edge in edges[:-1]],
        char_ends=[edge / WIDTH for edge in edges[1:]],
        text_height=size / HEIGHT,
        stroke_weight=0.15 if bold else 0.1,
    )


def column(texts, x, y, **style):
    return [line(text, x, y + PITCH * index, **style) for index, text in enumerate(texts) if text]


def table(rows, xs, y, pitch=PITCH):
    return [
        line(text, x, y + pitch * index)
        for index, row in enumerate(rows)
        for text, x in zip(row, xs, strict=True)
        if text
    ]


def wrapped(text, characters):
    return [text[start : start + characters] for start in range(0, len(text), characters)]


def across(y, x0, x1):
    return x0 / WIDTH, (y - 0.3) / HEIGHT, x1 / WIDTH, (y + 0.3) / HEIGHT


def down(x, y0, y1):
    return (x - 0.3) / WIDTH, y0 / HEIGHT, (x + 0.3) / WIDTH, y1 / HEIGHT


def lattice(xs, ys):
    return [*(across(y, xs[0], xs[-1]) for y in ys), *(down(x, ys[0], ys[-1]) for x in xs)]


def page(lines=(), number=1, **more):
    return PageReading(page_number=number, status=PageStatus.OK, width=WIDTH, height=HEIGHT, lines=list(lines), **more)


def blocks_of(*pages):
    """Each argument is a page's lines."""
    return build_structure([page(lines, number) for number, lines in enumerate(pages, 1)]).blocks


def outline(blocks):
    return [(str(block.kind), block.text) for block in blocks]


def rows_in(block):
    return [row.split("\t") for row in block.text.split("\n")]
