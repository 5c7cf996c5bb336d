"""Parts the patient's details from a table, where they stand down its left side."""

import re
from collections.abc import Iterator, Sequence

from chartlake.tasks.structure.rows import Phrase, Row, rows_of
from chartlake.tasks.structure.wording import is_column_name, is_field_name

_LABEL = re.compile(r"[^\W\d][^:：]{0,30}[:：]")
_FEWEST_FIELDS = 3
_MOST_ROWS = 60
_WIDEST_GAP = 4.0


def without_side_forms(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    """The rows in runs, with each such form as a run of its own before its table."""
    index = done = 0
    while index < len(rows):
        fields = _fields_beside(rows[index : index + _MOST_ROWS])
        if len(fields) < _FEWEST_FIELDS:
            index += 1
            continue
        end = index + max(fields) + 1
        aside = dict.fromkeys(fragment for phrase in fields.values() for fragment in phrase.fragments)
        yield rows[done:index]
        yield rows_of(list(aside))
        table = rows_of([fragment for row in rows[index:end] for fragment in row.fragments if fragment not in aside])
        rows, index, done = [*table, *rows[end:]], len(table), 0
    yield rows[done:]


def _fields_beside(rows: Sequence[Row]) -> dict[int, Phrase]:
    """The fields left of the table that the first row heads, by the index of their row."""
    names = [phrase for phrase in rows[0].phrases if is_column_name(phrase.text)]
    if len(names) < 3:
        return {}
    fields: dict[int, Phrase] = {}
    for index, row in enumerate(rows):
        first = row.phrases[0]
        if index and (row.y - rows[index - 1].y > _WIDEST_GAP * row.height or row.names_columns):
            break
        if first.x1 < names[0].x0 and _LABEL.match(first.text):
            fields[index] = first
        elif first.x0 < names[0].x0 - 3 * row.height < names[0].x0 < first.x1:
            break
    known = sum(is_field_name(field.text.replace("：", ":").partition(":")[0]) for field in fields.values())
    return fields if known >= 2 else {}
