"""The cells of a table's record, as the reader of orders needs them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from chartlake.tasks.clinical.grids import Record
from chartlake.tasks.clinical.headings import Column
from chartlake.tasks.clinical.medications.drug_names import is_name_like
from chartlake.tasks.clinical.medications.grammar import AMOUNT, read_amount
from chartlake.tasks.clinical.medications.supply import PACKS, duration_in_cell, is_quantity_cell
from chartlake.tasks.clinical.medications.tokens import ASSERTIONS, Kind, tokenise
from chartlake.tasks.clinical.names import identify_drug
from chartlake.tasks.clinical.page_text import TextCell
from chartlake.tasks.clinical.text import HAS_HAN, Text, unwrap
from chartlake.tasks.clinical.vocabulary import Vocabulary

_MOST_LINES = 12


def cells_of(record: Record) -> list[tuple[Column, Text]]:
    """The record's cells, each with its lines joined. The strength comes first, as it does in a sentence."""
    lines: dict[Column, list[Text]] = {}
    for column, cell in sorted(record.cells, key=lambda each: (each[0].role != "strength", each[0].left, each[1].y)):
        lines.setdefault(column, []).append(cell.text)
    return [(column, unwrap(own)) for column, own in lines.items()]


def supply_of(record: Record) -> tuple[Text, Text]:
    """The duration and the quantity, where they have columns of their own."""
    duration, quantity = Text(), Text()
    for column, text in cells_of(record):
        if column.role == "other":
            duration = duration or duration_in_cell(column.heading.text, text)
        elif column.role == "quantity" and is_quantity_cell(column.heading.text, text):
            quantity = quantity or text
        elif column.role == "unit" and quantity.text.isdigit() and read_amount(f"1{text.text}")[1] in PACKS:
            quantity = Text.join([quantity, text], " ")
    return duration, quantity


def name_cell(lines: Sequence[Text], vocabulary: Vocabulary) -> Text:
    """The name's cell. A generic name on a line under a brand and its strength is set in brackets."""
    for index, (line, following) in enumerate(pairwise(lines[:_MOST_LINES]), 1):
        is_generic = any(hit.start == 0 for hit in vocabulary.drugs.find(following.text))
        has_strength = AMOUNT.search(line.text) or line.text[-1].isdigit()
        if is_generic and has_strength and not HAS_HAN.search(line.text) and not _differ(line, following, vocabulary):
            return Text.join([unwrap(lines[:index]), "\n(", unwrap(lines[index:]), ")"])
    return unwrap(lines)


def parts_of(record: Record, vocabulary: Vocabulary) -> Iterator[Record]:
    """The record; or its parts, where it took in a second drug's row or a caption for the rows below."""
    names = sorted((cell for column, cell in record.cells if column.role == "name"), key=lambda cell: cell.y)
    tops = [
        cell.y - cell.height / 2
        for earlier, cell in pairwise(names[:_MOST_LINES])
        if _is_caption(cell, record, vocabulary)
        or (_differ(earlier.text, cell.text, vocabulary) and _has_amount_beside(cell, record))
    ]
    if not tops:
        yield record
        return
    for top, bottom in pairwise([float("-inf"), *tops, float("inf")]):
        cells = [placed for placed in record.cells if top <= placed[1].y < bottom]
        yield replace(record, cells=cells, rows=[row for row in record.rows if top <= row.y < bottom])


def _differ(one: Text, other: Text, vocabulary: Vocabulary) -> bool:
    """Whether two lines each name a known drug, and not the same."""
    first, second = (
        next(
            (identify_drug(text.text[hit.start : hit.end], vocabulary) for hit in vocabulary.drugs.find(text.text)),
            None,
        )
        for text in (one, other)
    )
    return first is not None and second is not None and first is not second


def _has_amount_beside(name: TextCell, record: Record) -> bool:
    return any(
        column.role != "name" and abs(cell.y - name.y) < name.height / 2 and AMOUNT.search(cell.text.text)
        for column, cell in record.cells
    )


def _is_caption(name: TextCell, record: Record, vocabulary: Vocabulary) -> bool:
    """Whether the line is the record's last, stands alone in its row, and opens with a word that is no name."""
    last = max(record.rows, key=lambda row: row.y)
    if len(last.cells) > 1 or abs(last.y - name.y) > name.height / 2 or name.text.text[0].islower():
        return False
    first = tokenise(name.text.text, vocabulary)[0]
    return first.kind in ASSERTIONS or (first.kind is Kind.WORD and not is_name_like(first))
