"""Forms without boxes whose labels stand above their values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from chartlake.records.structure import BlockKind, Cell
from chartlake.tasks.structure.drafts import DraftBlock, draft_of, styled
from chartlake.tasks.structure.fragments import PageGeometry, box_of, sources_of
from chartlake.tasks.structure.rows import Phrase, Row, phrase_of
from chartlake.tasks.structure.tables.grid import table_of
from chartlake.tasks.structure.wording import (
    is_column_name,
    is_diagnosis_name,
    is_field_name,
    opens_block,
    starts_with_label,
)

_LONGEST_LABEL = 28
_FURTHEST_VALUE = 2.0
_FURTHEST_LABEL = 3.0
# Labels are closer to their own values than to those above, which the rows of a table are not.
_WIDER = 1.15


@dataclass(frozen=True, slots=True)
class _Fields:
    """A row of labels, and the row of their values."""

    labels: Row
    values: Row
    filled: dict[int, Phrase]
    """The values, by the index of their label."""


def with_stacked_forms(rows: Sequence[Row], geometry: PageGeometry) -> Iterator[DraftBlock | Sequence[Row]]:
    """Each form as a block, and the runs of rows between them."""
    index = done = 0
    while index < len(rows):
        form: list[_Fields] = []
        while fields := _fields_at(rows, index + 2 * len(form), form[-1] if form else None):
            form.append(fields)
        if form:
            yield rows[done:index]
            yield _draft(form, geometry)
            done = index + 2 * len(form)
        index = max(done, index + 1)
    yield rows[done:]


def _fields_at(rows: Sequence[Row], index: int, above: _Fields | None) -> _Fields | None:
    if index + 1 >= len(rows):
        return None
    labels, values, *rest = rows[index : index + 3]
    if above and labels.y - above.values.y > _FURTHEST_LABEL * labels.height:
        return None
    pitch = values.y - labels.y
    if pitch > _FURTHEST_VALUE * labels.height or not _are_labels(labels, is_in_form=above is not None):
        return None
    if any(is_field_name(value.text) or starts_with_label(value.text) for value in values.phrases):
        return None
    is_table = any(row.y - values.y < _WIDER * pitch and not _are_labels(row, is_in_form=False) for row in rest)
    if is_table or opens_block(values.text):
        return None
    filled = _values_by_label(labels, values)
    return _Fields(labels, values, filled) if filled else None


def _are_labels(row: Row, is_in_form: bool) -> bool:
    """Whether the row is one of labels. A form's first row needs well-known ones; further rows may have others."""
    texts = [phrase.text for phrase in row.phrases]
    if any(map(str.isdigit, row.text)) or max(map(len, texts)) > _LONGEST_LABEL or row.names_columns:
        return False
    unknown = [text for text in texts if not is_field_name(text)]
    if any(is_column_name(text) or starts_with_label(text) for text in unknown):
        return False
    if is_in_form:
        return len(texts) > 1 or not unknown or (is_diagnosis_name(row.text) and not opens_block(row.text))
    return 2 * len(unknown) < len(texts) or (2 * len(unknown) == len(texts) and is_field_name(texts[-1]))


def _values_by_label(labels: Row, values: Row) -> dict[int, Phrase]:
    """The values by the index of their label. Empty unless each starts under a label, or is centred under one."""
    groups: dict[int, list[Phrase]] = {}
    for value in values.phrases:
        offsets = [min(abs(value.x0 - label.x0), abs(value.x - label.x)) for label in labels.phrases]
        if min(offsets) < labels.height:
            groups.setdefault(offsets.index(min(offsets)), []).append(value)
        elif groups and value.x0 - groups[max(groups)][-1].x1 < 1.5 * labels.height:
            groups[max(groups)].append(value)
        else:
            return {}
    return {index: phrase_of([part for value in group for part in value.fragments]) for index, group in groups.items()}


def _draft(form: list[_Fields], geometry: PageGeometry) -> DraftBlock:
    rows = [row for fields in form for row in (fields.labels, fields.values)]
    if len(form) == 1 and len(form[0].labels.phrases) == 1:
        draft = draft_of(BlockKind.PARAGRAPH, rows, geometry, on_new_lines=rows[1:])
    else:
        printed = [row for fields in form for row in (dict(enumerate(fields.labels.phrases)), fields.filled)]
        cells = [
            Cell(
                row=number,
                column=column,
                text=phrase.text,
                page_number=geometry.number,
                bbox=box_of(phrase.fragments),
                sources=[sources_of(phrase.fragments)],
            )
            for number, row in enumerate(printed)
            for column, phrase in row.items()
        ]
        draft = styled(table_of(cells, geometry.number), rows, geometry)
    draft.is_form = True
    return draft
