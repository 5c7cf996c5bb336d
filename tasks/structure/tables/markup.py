"""Cells from the HTML that an engine gives for a table. Only its text and spans are kept."""

from html.parser import HTMLParser

from chartlake.records.structure import Cell

# An engine that runs wild must not be able to ask for millions of cells.
_WIDEST_SPAN = 60


def cells_of_html(html: str, page_number: int) -> list[Cell]:
    parser = _TableParser(page_number)
    parser.feed(html)
    parser.close()
    last_row = max((cell.row for cell in parser.cells), default=0)
    # A `th` at the start of a row of data does not make it a header row.
    first_data_row = min((cell.row for cell in parser.cells if cell.text.strip() and not cell.is_header), default=1)
    for cell in parser.cells:
        cell.is_header = cell.row < first_data_row
        cell.text = " ".join(cell.text.split())
        cell.row_span = min(cell.row_span, last_row - cell.row + 1)
    return parser.cells


class _TableParser(HTMLParser):
    """Collects the cells of an HTML table.

    Tolerates missing end tags. Text outside any cell, such as a caption, becomes a cell so that it is not lost.
    """

    def __init__(self, page_number: int) -> None:
        super().__init__()
        self.cells: list[Cell] = []
        self._page_number = page_number
        self._row = 0
        self._column = 0
        self._taken: set[tuple[int, int]] = set()
        self._open: Cell | None = None
        self._in_head = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "tr":
            self._end_row()
        elif tag in ("td", "th"):
            spans = dict(attrs)
            self._start_cell(_span(spans.get("rowspan")), _span(spans.get("colspan")), tag == "th" or self._in_head)
        elif tag in ("thead", "tbody"):
            self._in_head = tag == "thead"
        elif tag in ("br", "p", "div", "li"):
            self.handle_data(" ")
        elif tag == "sup":
            # Without it 10⁹ would read as 109.
            self.handle_data("^")

    def handle_endtag(self, tag: str) -> None:
        if tag in ("td", "th"):
            self._open = None
        elif tag in ("tr", "caption"):
            self._end_row()
        elif tag == "thead":
            self._in_head = False

    def handle_data(self, data: str) -> None:
        if self._open or data.strip():
            (self._open or self._start_cell(1, 1, is_header=False)).text += data

    def _end_row(self) -> None:
        self._row += bool(self._column)
        self._column, self._open = 0, None

    def _start_cell(self, rows: int, columns: int, is_header: bool) -> Cell:
        while (self._row, self._column) in self._taken:
            self._column += 1
        self._open = Cell(
            row=self._row,
            column=self._column,
            row_span=rows,
            column_span=columns,
            text="",
            page_number=self._page_number,
            is_header=is_header,
        )
        self.cells.append(self._open)
        self._taken |= {(self._row + down, self._column + across) for down in range(rows) for across in range(columns)}
        self._column += columns
        return self._open


def _span(value: str | None) -> int:
    return min(max(int(value), 1), _WIDEST_SPAN) if value and value.isdecimal() and len(value) < 9 else 1
