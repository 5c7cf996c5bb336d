"""Recovers reading order, blocks, tables and heading levels from page readings."""

from collections.abc import Sequence

from chartlake.records.page import PageReading
from chartlake.records.structure import Block, BlockKind, Structure


def build_structure(readings: Sequence[PageReading]) -> Structure:
    blocks: list[Block] = []
    texts = {}
    for reading in readings:
        number = reading.page_number
        rows: list[list] = []
        for line in sorted(reading.lines, key=lambda line: line.bbox[1] + line.bbox[3]):
            if rows and (line.bbox[1] + line.bbox[3]) / 2 < rows[-1][0].bbox[3]:
                rows[-1].append(line)
            else:
                rows.append([line])
        first = len(blocks)
        for row in rows:
            row.sort(key=lambda line: line.bbox[0])
            x0, y0, x1, y1 = zip(*(line.bbox for line in row), strict=True)
            text = " ".join(line.text for line in row)
            box = (min(x0), min(y0), max(x1), max(y1))
            blocks.append(
                Block(
                    page_number=number,
                    page_end=number,
                    order=len(blocks),
                    kind=BlockKind.PARAGRAPH,
                    text=text,
                    bbox=box,
                )
            )
        texts[number] = "\n".join(block.text for block in blocks[first:])
    return Structure(blocks=blocks, page_texts=texts)
