"""The page's tables of medications or diagnoses, as records."""

import re
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from operator import attrgetter

from chartlake.tasks.clinical.fields import Marks
from chartlake.tasks.clinical.headings import Column, columns_over, is_under_another, nearest_column, read_headings
from chartlake.tasks.clinical.page_text import BlockCell, BlockRow, PageText, TextCell, TextRow
from chartlake.tasks.clinical.sections import LIST_MARKER
from chartlake.tasks.clinical.terms import Terms
from chartlake.tasks.clinical.text import HAS_HAN, Text, unwrap
from chartlake.tasks.clinical.vocabulary import Topic

_REMARK = re.compile(r"(?:用法|用量|服法|每次|Sig|Take|Instructions?|Note)\b|用法")
_PAGE_NUMBER = re.compile(r"\t(?:第 ?\d{1,3} ?页|(?i:page) \d{1,3}(?: of \d{1,3})?$)")
_SPACES = re.compile(r"\s+")
_ROLE_LABELS = (Topic.PRINCIPAL_DIAGNOSIS, Topic.OTHER_DIAGNOSES)
_FARTHEST_LINE = 6
"""Text heights between a record and a line that may belong to it."""
_RECORDS_FOR_A_PITCH = 200
_Y = attrgetter("y")


@dataclass(slots=True, eq=False)
class Record:
    """One medication or diagnosis of a table, which may take several printed rows."""

    y: float
    height: float
    cells: list[tuple[Column, TextCell]] = field(default_factory=list)
    rows: list[TextRow] = field(default_factory=list)
    remarks: Text = field(default_factory=Text)
    """A line under the record that runs across its columns."""
    is_unclear: bool = False
    shared: list[tuple[Column, TextCell]] = field(default_factory=list)
    """Those of its cells that span other records too, such as the route of an infusion group."""
    last_y: float = 0.0

    @property
    def roles(self) -> set[str]:
        return {column.role for column, _ in self.cells}

    def lines(self, role: str) -> list[Text]:
        return [cell.text for column, cell in sorted(self.cells, key=lambda placed: placed[1].y) if column.role == role]

    def heading(self, role: str) -> Text:
        """The headings of the columns in which it has cells of the role."""
        return Text.join((c.heading for c in dict.fromkeys(column for column, _ in self.cells) if c.role == role), "\t")

    def text(self, role: str) -> Text:
        """The cells of all columns that have the role, left to right, each with its lines joined."""
        own = sorted(
            (placed for placed in self.cells if placed[0].role == role),
            key=lambda placed: (placed[0].left, placed[1].y),
        )
        return Text.join(
            (unwrap(cell.text for _, cell in cells) for _, cells in groupby(own, lambda placed: placed[0])), "\t"
        )


@dataclass(slots=True)
class Grid:
    """A table of medications or diagnoses: its columns, and the rows of its head and body."""

    page: PageText
    columns: list[Column]
    head: list[TextRow]
    body: list[TextRow]
    topic: Topic | None
    """The topic of the last heading above it on its page."""
    heading: str | None
    block_rows: list[BlockRow]
    """The body as structure found it."""
    _right_edges: dict[Column, float] = field(default_factory=dict)
    """How far the cells of the records found so far reach in each column."""

    def records(self, is_core: Callable[[Record], bool]) -> Iterator[Record]:
        """The table's records, panel by panel and from the top.

        `is_core` tells the one line that every full record has, such as that with its dose or its code.
        """
        placed = [(row, self._placed(row.cells, row)) for row in self.block_rows]
        for panel in sorted({column.panel for column in self.columns}):
            lines = []
            for row, cells in placed:
                if _REMARK.match(row.text.text) and cells[0][0].role not in ("directions", "dose"):
                    lines.append(Record(row.y, row.height, [], list(row.printed), row.text, last_y=row.last_y))
                elif own := [(column, cell) for column, cell in cells if column.panel == panel]:
                    lines.append(Record(_top(row), row.height, own, list(row.printed), last_y=row.last_y))
                    spanning = self._placed([*row.from_above, *(c for c in row.cells if c.row_span > 1)], row)
                    lines[-1].shared = [(column, cell) for column, cell in spanning if column.panel == panel]
                    own += [each for each in self._placed(row.from_above, row) if each[0].panel == panel]
            cores = dict.fromkeys(filter(is_core, lines))
            records = sorted(cores, key=_Y)
            for line in cores:
                self._note_right_edges(line)
            for line in lines:
                if line not in cores:
                    self._join(line, records)
                    self._note_right_edges(line)
            yield from records

    def _note_right_edges(self, line: Record) -> None:
        for column, cell in line.cells:
            self._right_edges[column] = max(cell.right, self._right_edges.get(column, cell.right))

    def _placed(self, cells: Sequence[BlockCell], row: BlockRow) -> list[tuple[Column, TextCell]]:
        """The cells' printed lines, each with its column."""
        lines: dict[tuple[Column, int], list[TextCell]] = {}
        for cell in cells:
            over = columns_over(cell, row, self.columns) or self.columns
            for number, line in enumerate(cell.lines):
                for piece in line:
                    own = self.columns if is_under_another(piece, over, self.columns) else over
                    for part in _parted(piece, own):
                        lines.setdefault((nearest_column(part, own), number), []).append(part)
        return [
            (column, own[0].part(Text.join((part.text for part in own), " "))) for (column, _), own in lines.items()
        ]

    def _join(self, line: Record, records: list[Record]) -> None:
        """Adds the line to the record that it is nearest to, or makes it one of its own. `records` run from the top."""
        reach = _FARTHEST_LINE * line.height
        near = records[bisect_left(records, line.y - reach, key=_Y) : bisect_right(records, line.y + reach, key=_Y)]
        near = [record for record in near if not self._is_ruled_off(line, record)]
        above = max((record for record in near if record.y <= line.y), key=lambda record: record.y, default=None)
        below = min((record for record in near if record.y > line.y), key=lambda record: record.y, default=None)
        up = line.y - min(above.last_y, line.y) if above else 1.0
        down = below.y - line.last_y if below else 1.0
        is_tail = bool(line.remarks) or "code" in line.roles
        if below and not is_tail and down < min(0.85 * up, 1.3 * line.height):
            owner = below
        elif (
            above and up < (3 if is_tail else 2) * line.height and (is_tail or self._goes_on(above, line, records, up))
        ):
            owner = above
        else:
            insort(records, line, key=_Y)
            return
        owner.is_unclear |= "name" in line.roles - owner.roles and 0.75 < down / max(up, 1e-6) < 1.3
        owner.cells += [placed for placed in line.cells if placed not in owner.cells]
        owner.last_y = max(owner.last_y, line.last_y)
        owner.rows += line.rows
        owner.remarks = Text.join([owner.remarks, line.remarks], "\t")

    def _goes_on(self, record: Record, line: Record, records: list[Record], step: float) -> bool:
        """Whether the line continues the record. A second name does so only if the first had no room for it."""
        names = [(column, cell) for column, cell in record.cells if column.role == "name"]
        if not names or "name" not in line.roles:
            return bool(names) or step < 1.3 * line.height
        column, cell = names[-1]
        rest = line.text("name").text
        edge = min((other.left for other in self.columns if other.left > column.right), default=self.page.aspect)
        word = 1 if HAS_HAN.match(rest) else 0.55 * len(rest.split()[0])
        is_fragment = rest[0].islower() or rest[0] == "(" or len(rest) < 2
        widest = self._right_edges[column]
        if (below := bisect_right(records, line.y, key=_Y)) < len(records):
            following = records[below].y - line.y
        else:
            others = (found.y for found in records[-_RECORDS_FOR_A_PITCH:] if found.y != record.y)
            following = min((b - a for a, b in pairwise(others)), default=1.0)
        if line.y - cell.y > 2 * line.height or ("other" in line.roles and not is_fragment):
            return False
        is_full = cell.right + (word + 4) * cell.height > edge
        is_tight = cell.right + (word + 1) * cell.height > widest and step < 0.87 * following
        return is_fragment or ((is_full or is_tight) and not LIST_MARKER.match(rest))

    def _is_ruled_off(self, line: Record, record: Record) -> bool:
        one, other = (found.cells[0][1].text.box if found.cells else None for found in (line, record))
        if not one or not other:
            return False
        top, bottom = sorted(((one[1] + one[3]) / 2, (other[1] + other[3]) / 2))
        return any(
            top < rule[1] and rule[3] < bottom and rule[0] < one[2] and rule[2] > one[0]
            for rule in self.page.rules.near(top, bottom)
        )


def find_grids(
    page: PageText, marks: Marks, headings: Terms[str], is_wanted: Callable[[Sequence[str]], bool]
) -> Iterator[Grid]:
    """The tables whose headings have the wanted roles. A table goes on below its block until something ends it."""
    rows, position = page.free_rows(), 0
    topic, heading = None, None
    while position < len(rows):
        columns, height = read_headings(rows, position, headings)
        if not is_wanted(_roles(columns)) or 2 * sum(c.role == "unknown" for c in columns) > len(columns):
            for printed in rows[position].printed:
                for mark in marks[printed]:
                    if mark.label.topic:
                        topic, heading = mark.label.topic, printed.text[mark.start : mark.end].strip(":[]").printed
            position += 1
            continue
        end = position + height
        while (
            end < len(rows)
            and not _ends_table(rows[end], rows[end - 1], marks)
            and not is_wanted(_roles(read_headings(rows, end, headings)[0]))
        ):
            end += 1
        head, body = rows[position : position + height], rows[position + height : end]
        yield Grid(page, columns, _printed(head), _printed(body), topic, heading, body)
        position = end


def _roles(columns: Sequence[Column]) -> list[str]:
    return [role for column in columns for role in (column.role, *column.other_roles)]


def _printed(rows: Sequence[BlockRow]) -> list[TextRow]:
    return list(dict.fromkeys(printed for row in rows for printed in row.printed))


def _top(row: BlockRow) -> float:
    """The height of the row's first line, apart from cells that span the rows below."""
    return min((cell.lines[0][0].y for cell in row.cells if cell.row_span == 1), default=row.y)


def _ends_table(row: BlockRow, previous: BlockRow, marks: Marks) -> bool:
    text = row.text.text
    if _REMARK.match(text):
        return False
    is_sentence = len(text) > 12 and (text[-1] in "。." or len(text) > 60 or text.count(",") > 1)
    is_apart = not -row.height < row.y - previous.last_y < 7 * row.height
    if (is_apart and (row.table is None or row.table != previous.table)) or (is_sentence and len(row.cells) == 1):
        return True
    if row.table is None and _PAGE_NUMBER.search(text):
        return True
    printed = next(iter(row.printed))
    return abs(printed.cells[0].left - row.pieces[0].left) < row.height and any(
        mark.opens_row
        and mark.label.topic not in _ROLE_LABELS
        and (mark.has_colon or len(row.cells) == 1 or len(marks[printed]) > 1)
        for mark in marks[printed]
    )


def _parted(piece: TextCell, columns: Sequence[Column]) -> list[TextCell]:
    """The piece, or its words if it lies under several headings."""
    is_across = sum(piece.gap_to(column.left, column.right) < 0 for column in columns) > 1
    return [piece.part(word) for word in piece.text.split(_SPACES)] if is_across else [piece]
