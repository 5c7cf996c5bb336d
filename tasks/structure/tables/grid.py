"""A table's cells as a draft, as text and as HTML."""

from collections.abc import Sequence
from html import escape

from chartlake.records.structure import BlockKind, Cell
from chartlake.tasks.structure.drafts import DraftBlock
from chartlake.tasks.structure.fragments import enclosing
from chartlake.tasks.structure.wording import is_column_name, is_value


def table_of(cells: Sequence[Cell], page_number: int) -> DraftBlock:
    ordered = sorted(cells, key=lambda cell: (cell.row, cell.column))
    box = enclosing(cell.bbox for cell in ordered)
    return DraftBlock(kind=BlockKind.TABLE, page_number=page_number, text=table_text(ordered), cells=ordered, bbox=box)


def cells_by_row(cells: Sequence[Cell]) -> list[list[Cell]]:
    rows: list[list[Cell]] = [[] for _ in range(max(cell.row + cell.row_span for cell in cells))]
    for cell in cells:
        rows[cell.row].append(cell)
    return rows


def column_count(cells: Sequence[Cell]) -> int:
    return max(cell.column + cell.column_span for cell in cells)


def table_text(cells: Sequence[Cell]) -> str:
    width = column_count(cells)
    texts = ({cell.column: cell.text for cell in row} for row in cells_by_row(cells))
    return "\n".join("\t".join(row.get(column, "") for column in range(width)) for row in texts)


def table_html(cells: Sequence[Cell]) -> str:
    width = column_count(cells)
    covered = {
        (cell.row + down, cell.column + across)
        for cell in cells
        for down in range(cell.row_span)
        for across in range(cell.column_span)
    }
    html = []
    for number, row in enumerate(cells_by_row(cells)):
        tag = "th" if any(cell.is_header for cell in row) else "td"
        parts = {column: f"<{tag}></{tag}>" for column in range(width) if (number, column) not in covered}
        for cell in row:
            spans = {"rowspan": cell.row_span, "colspan": cell.column_span}
            attributes = "".join(f' {name}="{span}"' for name, span in spans.items() if span > 1)
            parts[cell.column] = f"<{tag}{attributes}>{escape(cell.text, quote=False)}</{tag}>"
        html.append(f"<tr>{''.join(parts[column] for column in sorted(parts))}</tr>")
    return f"<table>{''.join(html)}</table>"


def mark_header(cells: Sequence[Cell], stands_out: bool = False) -> None:
    """Marks the cells of the header rows. `stands_out`: weight or a rule sets the first row apart from the others."""
    rows = [[cell for cell in row if cell.text] for row in cells_by_row(cells)]
    with_values = {cell.column for row in rows[1:] for cell in row if is_value(cell.text)}
    depth = 0
    for row in rows[:3]:
        names = sum(is_column_name(cell.text) for cell in row)
        is_wordy = not any(is_value(cell.text) or cell.text[0].isdigit() for cell in row[1:])
        above_values = any(cell.column + offset in with_values for cell in row for offset in range(cell.column_span))
        if names < 2 and not (is_wordy and (above_values or (stands_out and not depth))):
            break
        depth += 1
        if not any(cell.column_span > 1 for cell in row):
            break
    while depth and len(rows[depth - 1]) < 2:
        depth -= 1
    if depth < len(rows) or sum(is_column_name(cell.text) for cell in cells) >= 2:
        for cell in cells:
            cell.is_header = cell.row < depth
