"""Cards that stand side by side, as patient portals set results: a name, a labelled range under it, and a value."""

from bisect import bisect
from collections.abc import Iterator, Sequence

from chartlake.records.structure import BlockKind, Cell
from chartlake.tasks.structure.drafts import DraftBlock, draft_of, styled
from chartlake.tasks.structure.fragments import Fragment, PageGeometry
from chartlake.tasks.structure.rows import Row, rows_of
from chartlake.tasks.structure.tables.grid import table_of
from chartlake.tasks.structure.wording import starts_with_range_label

_WIDEST_GAP = 3.5
_MOST_ROWS = 6


def with_cards(rows: Sequence[Row], geometry: PageGeometry) -> Iterator[DraftBlock | Sequence[Row]]:
    """Each band of cards as a table with a row for each card, and the runs of rows between them."""
    done = 0
    bands = [(start, lefts) for index in range(len(rows)) for start, lefts in _band_at(rows, index)]
    for number, (start, lefts) in enumerate(bands):
        limit = min(bands[number + 1][0] if number + 1 < len(bands) else len(rows), start + _MOST_ROWS)
        end = start + 1
        while end < limit and _is_within_cards(rows[end], rows[end - 1]):
            end += 1
        if start >= done and end > start + 1:
            yield rows[done:start]
            yield _table(rows[start:end], lefts, geometry)
            done = end
    yield rows[done:]


def _band_at(rows: Sequence[Row], index: int) -> Iterator[tuple[int, list[float]]]:
    """If the row holds the ranges of several cards: the row of their names, and their left edges."""
    row = rows[index]
    lefts = [phrase.x0 for phrase in row.phrases if starts_with_range_label(phrase.text)]
    for start in range(index - 1, max(index - 3, -1), -1) if len(lefts) > 1 else ():
        names = [phrase.x0 for phrase in rows[start].phrases if phrase.text[0].isalpha()]
        if all(any(abs(left - name) < row.height for name in names) for left in lefts):
            yield start, lefts
            return


def _is_within_cards(row: Row, above: Row) -> bool:
    are_short = all(len(phrase.text) < 24 or starts_with_range_label(phrase.text) for phrase in row.phrases)
    is_value = any(map(str.isdigit, row.text)) or len(row.phrases) > 1
    return are_short and is_value and row.y - above.y < _WIDEST_GAP * max(row.height, above.height)


def _table(rows: Sequence[Row], lefts: list[float], geometry: PageGeometry) -> DraftBlock:
    held: dict[tuple[int, int], list[Fragment]] = {}
    for row in rows:
        for phrase in row.phrases:
            card = bisect(lefts[1:], phrase.x0 + row.height)
            is_name = row is rows[0] and (card, 0) not in held
            column = 0 if is_name else 2 if starts_with_range_label(phrase.text) else 1
            held.setdefault((card, column), []).extend(phrase.fragments)
    cells = []
    for (card, column), fragments in held.items():
        text = draft_of(BlockKind.PARAGRAPH, rows_of(fragments), geometry)
        sources = [span.sources for span in text.spans]
        cells.append(
            Cell(row=card, column=column, text=text.text, page_number=geometry.number, bbox=text.bbox, sources=sources)
        )
    return styled(table_of(cells, geometry.number), rows, geometry)
