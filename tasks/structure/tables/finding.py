"""Finds the runs of rows that line up as a table, and the panels of a table printed in two or three."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from rapidfuzz import fuzz

from chartlake.tasks.structure.cutting import cut_at, cut_at_wide_spaces
from chartlake.tasks.structure.fragments import Fragment, PageGeometry, bounds
from chartlake.tasks.structure.rows import Row, row_of
from chartlake.tasks.structure.tables.boundaries import boundaries_of
from chartlake.tasks.structure.tables.serials import with_serials_parted
from chartlake.tasks.structure.wording import (
    ends_sentence,
    is_caption,
    is_column_name,
    is_field_name,
    is_filled_field,
    is_value,
    numbering_of,
    opens_block,
    section_opening,
    squeezed,
    starts_with_label,
)

_WIDEST_GAP = 3.5
_MOST_LONE_ROWS = 6


def table_ranges(rows: Sequence[Row], geometry: PageGeometry) -> Iterator[tuple[int, int]]:
    start = free = 0
    while start < len(rows):
        end = _table_end(rows, start, geometry) if _has_cells(rows[start]) else start
        spread = [row for row in rows[start:end] if len(row.phrases) > 1]
        wide = sum(len(row.phrases) > 2 for row in spread)
        if len(spread) >= 3 or wide >= 2 or (len(spread) == 2 and (spread[0].names_columns or _has_values(spread))):
            above = rows[max(free, start - 3) : start]
            yield (
                start
                - (_staggered_rows(above, rows[start:end]) or _upper_header_rows(above, rows[start:end], geometry)),
                end,
            )
            start = free = end
        else:
            start += 1


def _staggered_rows(above: Sequence[Row], table: Sequence[Row]) -> int:
    """How many of the rows above belong to a table whose names each stand a line above the rest of their row."""
    names = [*above[-1:], *table[1::2]]
    if not above or len(table) < 5 or len(names) != len(table[::2]):
        return 0
    if not all(len(name.phrases) == 1 and name.x1 < rest.x0 for name, rest in zip(names, table[::2], strict=True)):
        return 0
    return 2 if len(above) > 1 and above[-2].names_columns else 1


def _upper_header_rows(above: Sequence[Row], table: Sequence[Row], geometry: PageGeometry) -> int:
    """How many of the rows above the table belong to its header.

    Names that span several columns do not line up, but lie between the table's top rule and its header's rule.
    """
    extent = bounds(table)
    rules = [rule.y for rule in geometry.across if rule.x_overlap(extent) > 0.9 * extent.width]
    under = [y for y in rules if table[0].y < y < table[min(3, len(table) - 1)].y]
    over = max((y for y in rules if y < table[0].y), default=None)
    if over is None or not under or _has_values(table[:1]) or table[0].y - over > 5 * table[0].height:
        return 0
    between = [row for row in above if row.y > over]
    is_text = any(r.is_form or opens_block(r.text) or is_filled_field(r.text) or ends_sentence(r.text) for r in between)
    return 0 if is_text or table[0].names_columns else len(between)


def panels_of(rows: Sequence[Row]) -> list[list[Fragment]]:
    """The fragments of each of the table's panels.

    They run from the left, and are known by a header that repeats, or else by two runs of names and values.
    """
    rows = [row_of([part for whole in row.fragments for part in cut_at_wide_spaces(whole)]) for row in rows]
    rows = with_serials_parted(rows)
    header = rows[0].phrases
    starts = [p.x0 for p in header[2:-1] if _alike(p.text, header[0].text) and _is_name(p.text, shortest=1)]
    is_stub_left = sum(row.phrases[0].x1 < header[0].x0 - 2 * row.height for row in rows) > len(rows) / 2
    names = [squeezed(phrase.text) for phrase in header]
    if not starts or len(set(names)) < 2 or (is_stub_left and not is_column_name(header[0].text)):
        starts = _second_names(rows)
    fragments = [fragment for row in rows for fragment in row.fragments]
    if not starts:
        return [fragments]
    boundaries = boundaries_of(rows, [])
    panels = []
    for start in starts:
        seam = max((x for x in boundaries if x < start + rows[0].height / 2), default=start)
        parts = [part for fragment in fragments for part in cut_at(fragment, seam, start)]
        panels.append([part for part in parts if part.x < seam])
        fragments = [part for part in parts if part.x >= seam]
    return [panel for panel in (*panels, fragments) if panel]


def _second_names(rows: Sequence[Row]) -> list[float]:
    """Where the second of two tests starts, if most rows hold two with a unit or range each."""
    starts = []
    for row in rows:
        phrases = row.phrases
        tests = [i for i, (a, b) in enumerate(pairwise(phrases)) if _is_name(a.text) and is_value(b.text)]
        if len(tests) == 2 and tests[0] == 0 and tests[1] >= 3 and len(phrases) - tests[1] >= 3:
            second = phrases[tests[1]]
            if abs(second.x0 - row.x) < 0.12 * row.width:
                starts.append(second.x0)
    return [min(starts)] if len(starts) >= max(3, 0.6 * len(rows)) and not rows[0].names_columns else []


def _is_name(text: str, shortest: int = 2) -> bool:
    return (text[0].isalpha() or text == "#") and "/" not in text and not is_value(text) and len(text) >= shortest


def _alike(one: str, other: str) -> bool:
    return fuzz.ratio(squeezed(one), squeezed(other)) >= 75


def _has_cells(row: Row) -> bool:
    gaps = [after.x0 - before.x1 for before, after in pairwise(row.phrases)]
    if row.is_form or (starts_with_label(row.phrases[0].text) and not any(map(str.isdigit, row.text))):
        return False
    return bool(gaps) and (max(gaps) > row.height or len(gaps) > 1 or _has_values([row]))


def _has_values(rows: Sequence[Row]) -> bool:
    return all(any(is_value(phrase.text) for phrase in row.phrases[1:]) for row in rows)


def _table_end(rows: Sequence[Row], start: int, geometry: PageGeometry) -> int:
    spread = [rows[start]]
    end = start + 1
    for index in range(start + 1, len(rows)):
        row, above = rows[index], rows[index - 1]
        widest = _WIDEST_GAP * row.height
        if len(spread) >= 3 and not any(geometry.is_ruled_between(above.y, row.y, r.x) for r in geometry.down):
            pitch = max(lower.y - upper.y for upper, lower in pairwise(rows[max(start, index - 8) : index]))
            widest = min(widest, max(2.2 * pitch - row.height, 2 * row.height))
        if row.y0 - above.y1 > widest or index - end >= _MOST_LONE_ROWS:
            break
        if len(row.phrases) > 1:
            first = row.phrases[0].text
            are_labels = len(spread) > 2 and all(is_field_name(phrase.text) for phrase in row.phrases)
            is_new_header = row.names_columns and (len(spread) > 1 or index > end or len(spread[0].phrases) > 2)
            is_form = row.is_form and (
                is_filled_field(first) or is_field_name(first) or _crossings(row, spread) or len(spread) < 2
            )
            if is_new_header or is_form or are_labels or _repeats_header(row, spread):
                break
            if _lines_up(row, spread):
                spread.append(row)
                end = index + 1
            elif not (index == end and len(row.phrases) == 2 and len(spread[-1].phrases) > 3):
                # Only a group's name with its remark may run across the columns.
                break
        elif _ends_table(row, spread):
            break
        elif end == index and len(spread) > 1 and _is_wrapped_cell(row, rows[start:index], geometry):
            end = index + 1
    return end


def _repeats_header(row: Row, spread: Sequence[Row]) -> bool:
    is_wordy = len(row.phrases) > 2 and not any(map(str.isdigit, row.text))
    return is_wordy and len(spread) > 1 and _has_values(spread[1:2]) and squeezed(row.text) == squeezed(spread[0].text)


def _crossings(row: Row, spread: Sequence[Row]) -> int:
    """How many of the table's gaps the row runs right across, in the recent row where that is fewest."""
    return min(
        sum(
            phrase.x0 < before.x1 - 0.5 * row.height and phrase.x1 > after.x0 + 0.5 * row.height
            for phrase in row.phrases
            for before, after in pairwise(other.phrases)
        )
        for other in sorted(spread[-8:], key=lambda other: -len(other.phrases))[:3]
    )


def _lines_up(row: Row, spread: Sequence[Row]) -> bool:
    def fits(other: Row) -> bool:
        fewer, more = sorted((row, other), key=lambda one: len(one.phrases))
        slack = row.height
        met = sum(any(phrase.x_overlap(mate) > -slack for mate in more.phrases) for phrase in fewer.phrases)
        return met >= max(2, 0.6 * len(fewer.phrases))

    return any(map(fits, spread[-8:])) and _crossings(row, spread) <= max(1, len(row.phrases) / 2)


def _ends_table(row: Row, spread: Sequence[Row]) -> bool:
    """Whether a row of one phrase is a heading or a sentence, and not a wrapped cell or a group's name."""
    in_first_column = row.x0 < spread[-1].phrases[0].x1
    numbering = numbering_of(row.text)
    is_numbered = numbering is not None and numbering.style not in ("•", "(a)")
    has_begun = len(spread) > 1 or spread[0].names_columns or (len(spread[0].phrases) > 2 and _has_values(spread))
    if in_first_column and (section_opening(row.text) or is_caption(row.text) or is_numbered):
        return True
    # Small print in brackets, close under a name, is often boxed too tall.
    is_large = row.height > 1.3 * max(other.height for other in spread[-8:]) and row.text[0] not in "(（"
    if is_large and len(row.text) > 3 and len(spread) > 1:
        return True
    crossings = _crossings(row, spread)
    is_sentence = ends_sentence(row.text) or "，" in row.text or starts_with_label(row.text)
    return bool(crossings) and (is_sentence or not has_begun or row.width > 0.75 * max(r.width for r in spread[-8:]))


def _is_wrapped_cell(row: Row, table: Sequence[Row], geometry: PageGeometry) -> bool:
    """Whether a row under the last one with several cells is still part of the table."""
    above = table[-1]
    if geometry.is_ruled_between(above.y, row.y, row.x) or _crossings(
        row, [r for r in table[-12:] if len(r.phrases) > 1] or table
    ):
        return False
    pitch = row.y - above.y
    usual = max(lower.y - upper.y for upper, lower in pairwise(table[-8:]))
    is_closed_below = geometry.is_ruled_between(row.y, row.y + 1.5 * row.height, row.x)
    goes_on = row.text[0] in "(（" or row.text[0].islower() or row.x0 > above.phrases[0].x1
    return pitch < 0.85 * usual or (pitch < 1.1 * usual and (goes_on or is_closed_below))
