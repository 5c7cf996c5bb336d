"""Cells of a table that is borderless or only partly ruled, from the way its text lines up."""

from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from chartlake.records.structure import BlockKind, Cell
from chartlake.tasks.structure.cutting import cut_at
from chartlake.tasks.structure.drafts import DraftBlock, draft_of, styled, weight_of
from chartlake.tasks.structure.fragments import Area, Fragment, PageGeometry, bounds
from chartlake.tasks.structure.rows import Row, row_of, rows_of
from chartlake.tasks.structure.tables.boundaries import boundaries_of
from chartlake.tasks.structure.tables.grid import cells_by_row, mark_header, table_of
from chartlake.tasks.structure.wording import (
    has_open_bracket,
    is_cjk,
    is_field_name,
    is_measurement,
    is_value,
    starts_in_lower_case,
)

# One printed row: its text, by column.
Slots = dict[int, Row]


def aligned_table(fragments: Sequence[Fragment], geometry: PageGeometry) -> DraftBlock:
    rows = rows_of(fragments)
    extent = bounds(rows)
    ruled = sorted(
        r.x for r in geometry.down if extent.x0 < r.x < extent.x1 and r.y_overlap(extent) > 0.6 * extent.height
    )
    boundaries = boundaries_of(rows, ruled)
    printed = _slots(rows, boundaries)
    used = sorted({column for slots in printed for column in slots})
    cells = []
    for number, group in enumerate(_table_rows(rows, printed, geometry)):
        filled = sorted({column for slots in group for column in slots})
        for column, following in zip(filled, [*filled[1:], len(boundaries) + 1], strict=True):
            lines = [slots[column] for slots in group if column in slots]
            text = draft_of(BlockKind.PARAGRAPH, lines, geometry)
            last = min(bisect(boundaries, max(line.x1 - line.height for line in lines)), following - 1)
            width = max(1, sum(column <= other <= last for other in used))
            cells.append(
                Cell(
                    row=number,
                    column=used.index(column),
                    column_span=width,
                    text=text.text,
                    page_number=geometry.number,
                    bbox=text.bbox,
                    sources=[span.sources for span in text.spans],
                )
            )
    _widen_group_names(cells)
    ruled_under = [geometry.is_ruled_between(upper.y, lower.y, extent.x) for upper, lower in pairwise(rows)]
    is_bold = weight_of(rows[:1]) > 1.25 * weight_of(rows[1:]) > 0
    mark_header(cells, stands_out=is_bold or (sum(ruled_under) == 1 and len(rows) > 2 and ruled_under[0]))
    return styled(table_of(cells, geometry.number), rows, geometry)


def _slots(rows: Sequence[Row], boundaries: list[float]) -> list[Slots]:
    starts: list[list[float]] = [[] for _ in range(len(boundaries) + 1)]
    for row in rows:
        for phrase in row.phrases:
            starts[bisect(boundaries, phrase.x0 + row.height / 4)].append(phrase.x0)
    lefts = [median(edges) if edges else None for edges in starts]
    printed = []
    for row in rows:
        by_column: dict[int, list[Fragment]] = {}
        for phrase in row.phrases:
            parts = phrase.fragments
            for boundary, left in zip(boundaries, lefts[1:], strict=True):
                if phrase.x0 < boundary < phrase.x1:
                    is_data = len(row.phrases) > 1 and any(character.isdigit() for character in row.text)
                    parts = [cut for part in parts for cut in cut_at(part, boundary, left if is_data else None)]
            for part in parts:
                column = bisect(boundaries, min(part.x, part.x0 + 1.5 * row.height))
                by_column.setdefault(column, []).append(part)
        printed.append({column: row_of(parts) for column, parts in by_column.items()})
    return printed


def _table_rows(rows: Sequence[Row], printed: list[Slots], geometry: PageGeometry) -> list[list[Slots]]:
    """Groups the printed rows, since a cell may wrap over several."""
    middle = bounds(rows).x
    usual_count = median(sorted(map(len, printed))[len(printed) // 2 :])
    ruled = [geometry.is_ruled_between(upper.y, lower.y, middle) for upper, lower in pairwise(rows)]
    pitches = [(lower.y - upper.y) / max(upper.height, lower.height) for upper, lower in pairwise(rows)]
    full = [index for index, slots in enumerate(printed[1:]) if len(slots) >= usual_count]
    has_ruled_rows = sum(ruled) >= 3 and sum(ruled) >= 0.8 * len(full)
    steps = [lower.y - upper.y for upper, lower in pairwise(rows)]
    row_step = median([steps[index] for index in full if pitches[index] > 0.95] or [max(steps, default=0.0)])
    spread = [slots for slots in printed if len(slots) > max(1, usual_count / 3)]
    columns = {c: bounds([slots[c] for slots in spread if c in slots]) for c in {c for slots in spread for c in slots}}

    is_staggered = _is_staggered(printed[rows[0].names_columns :])
    groups = [[printed[0]]]
    for index, slots in enumerate(printed[1:]):
        group = groups[-1]
        above = {column: line for earlier in group for column, line in earlier.items()}
        shared = above.keys() & slots.keys()
        is_next = _is_next_entry(above, slots, under_header=len(groups) == 1 and rows[0].names_columns)
        if ruled[index] or is_next or any(is_value(above[c].text) and is_value(slots[c].text) for c in shared):
            wraps = False
        elif is_staggered:
            wraps = len(above) == 1
        elif not has_ruled_rows and pitches[index] > 1.2 and min(pitches[index + 1 : index + 2], default=1) < 0.95:
            # The first line of a cell that is centred on the row below.
            wraps = False
        elif not has_ruled_rows and 2 * sum(is_field_name(line.text) for line in group[-1].values()) > len(group[-1]):
            # A form's labels, with their values under them.
            wraps = False
        elif len(shared) >= usual_count:
            wraps = has_ruled_rows and steps[index] < 0.85 * row_step
        elif pitches[index] < 0.95 or has_ruled_rows or steps[index] < 0.88 * row_step:
            wraps = True
        else:
            is_closer = steps[index] < 0.93 * row_step
            wraps = (
                len(shared) == len(slots)
                and steps[index] < 1.4 * row_step
                and _goes_on(above, slots, columns, is_closer)
            )
        if wraps:
            group.append(slots)
        else:
            groups.append([slots])
    return groups


def _is_next_entry(above: Slots, slots: Slots, under_header: bool) -> bool:
    """Whether the line has numbers under a header, or numbers of its own under those of the line above."""
    numbers = [column for column, line in slots.items() if is_measurement(line.text)]
    if under_header:
        return any(not slots[column].text.startswith(("(", "（")) for column in numbers)
    is_named = min(slots) in above and min(slots) not in numbers and slots[min(slots)].text[0] not in "(（"
    repeated = sum(column in above and is_measurement(above[column].text) for column in numbers)
    fills_gap = min(above) < min(slots) and min(slots) in numbers and len(above.keys() & slots.keys()) > 1
    # A row without its value still has a name, a unit and a range.
    is_as_full = repeated > 0 and len(above.keys() & slots.keys()) > 2
    return (is_named and (repeated >= 2 or is_as_full)) or (fills_gap and min(slots) not in above and repeated > 0)


def _is_staggered(printed: Sequence[Slots]) -> bool:
    """Whether each name has a line to itself, with the rest of its row on the next."""
    names, rests = printed[::2], printed[1::2]
    return len(names) == len(rests) > 2 and all(
        len(name) == 1 and min(name) < min(rest) for name, rest in zip(names, rests, strict=True)
    )


def _goes_on(above: Slots, slots: Slots, columns: dict[int, Area], is_closer: bool) -> bool:
    """Whether these lines finish the cells above them. `is_closer`: they are set a little closer than rows are."""

    def finishes(column: int) -> bool:
        upper, text = above[column], slots[column].text
        widest = columns.get(column, upper).width
        if has_open_bracket(upper.text) or (text[0] in "(（" and len(text) > 3) or upper.text[-1] in "-/,，、;；":
            return True
        is_filled = upper.width + slots[column].width > widest and not is_value(text)
        following = min((area.x0 for other, area in columns.items() if other > column), default=upper.x1)
        has_no_room = following - upper.x1 < 4 * upper.height or len(text) < 3
        is_cut_off = is_cjk(upper.text[-1]) and upper.width > max(widest - upper.height, 4.5 * upper.height)
        if weight_of([slots[column]]) > 1.25 * weight_of([upper]) > 0:
            return False
        return is_filled and (
            is_closer or starts_in_lower_case(text) or min(slots) > min(above) or (is_cut_off and has_no_room)
        )

    return all(map(finishes, slots))


def _widen_group_names(cells: list[Cell]) -> None:
    """Makes a name in the first row span all those in the second that it stands over."""
    rows = cells_by_row(cells)
    if len(rows) < 3 or any(is_value(cell.text) for cell in rows[0] + rows[1]):
        return
    names = [cell for cell in rows[0] if cell.column]
    below = [cell for cell in rows[1] if cell.column]
    if not names or len(below) < 1.5 * len(names):
        return

    def middle(cell: Cell) -> float:
        return cell.bbox[0] + cell.bbox[2] if cell.bbox else 0.0

    stub_end = max((cell.column + cell.column_span for cell in rows[0] if not cell.column), default=0)
    reach = {id(name): [name.column] for name in names}
    for cell in below:
        if cell.column >= stub_end:
            reach[id(min(names, key=lambda name: abs(middle(name) - middle(cell))))].append(cell.column)
    ranges = [(min(reach[id(name)]), max(reach[id(name)])) for name in names]
    if all(earlier[1] < later[0] for earlier, later in pairwise(ranges)):
        for name, (first, last) in zip(names, ranges, strict=True):
            name.column, name.column_span = first, last - first + 1
