"""Forms and tables that print a row of labels above their values."""

import re
from collections.abc import Iterator
from itertools import pairwise

from chartlake.tasks.privacy.birth_dates import ANY_DATE
from chartlake.tasks.privacy.words import HAN, label

_IDENTIFYING = label("birth_date", "id", "phone", "address", "name")
_LABEL = re.compile(rf"(?:{HAN}{{1,4}}|[A-Za-z']+ )?{_IDENTIFYING}(?: ?\(.*\))? ?:?")
_LABEL_IN_LINE = re.compile(rf"{_IDENTIFYING}(?=[:\s]|$)")
_BIRTH_LABEL = re.compile(label("birth_date"))
_DATE_LABEL = re.compile(r"(?i)date|admitted|discharged|collected|日期|时间")
_ROW_LABEL = re.compile(rf"{HAN}{{0,4}}{label('other', 'birth_date')}|(?:[A-Za-z]+ )?(?i:date|time)")
_CLINICAL_HEADER = re.compile(label("clinical_header"))
_THING = re.compile(label("thing"))
_LONGEST_LABEL_LINE = 120

Value = tuple[str, int, int]
"""A label with its separator, and the start and end of the text that may hold its value."""


def values_under_labels(text: str) -> Iterator[Value]:
    lines = list(re.finditer(r"[^\n]+", text))
    yield from _in_table(lines)
    for above, below in pairwise(lines):
        if _is_label_line(above[0]) and ":" not in re.sub(r"\d:\d", "", below[0]):
            yield from _in_loose_line(above[0], below)


def _in_table(lines: list[re.Match[str]]) -> Iterator[Value]:
    labels: dict[int, str] = {}
    width = 0
    for line in lines:
        cells = line[0].split("\t")
        if _is_header(cells):
            labels, width = _labels_by_column(cells), len(cells)
        elif len(cells) != width or re.search(r"\D:", line[0]):
            labels = {}
        else:
            # Another label ends the values of its column.
            labels = {column: name for column, name in labels.items() if not _ROW_LABEL.fullmatch(cells[column])}
            for column, name in labels.items():
                start = line.start() + sum(len(cell) + 1 for cell in cells[:column])
                yield f"{name}:", start, start + len(cells[column])


def _is_header(cells: list[str]) -> bool:
    if len(cells) < 2 or re.search(r"\d", "".join(cells)):
        return False
    return any(_LABEL.fullmatch(cell.strip()) or _CLINICAL_HEADER.match(cell) for cell in cells)


def _labels_by_column(cells: list[str]) -> dict[int, str]:
    is_clinical = any(_CLINICAL_HEADER.search(cell) for cell in cells)
    names = {column: cell.strip() for column, cell in enumerate(cells)}
    return {
        column: name.rstrip(" :")
        for column, name in names.items()
        if _LABEL.fullmatch(name) and not _THING.match(name) and not (is_clinical and name.lower() == "name")
    }


def _is_label_line(line: str) -> bool:
    if len(line) > _LONGEST_LABEL_LINE or re.search(r"\d|[,。]| [a-z]{4}", line) or _CLINICAL_HEADER.search(line):
        return False
    return len(_LABEL_IN_LINE.findall(line)) > 1


def _in_loose_line(labels: str, line: re.Match[str]) -> Iterator[Value]:
    """The possible values in a line without cells.

    Any word may start any label's value. Only the dates can be told apart, by their order.
    """
    for name in _LABEL_IN_LINE.finditer(labels):
        if _BIRTH_LABEL.fullmatch(name[0]):
            earlier = len(_DATE_LABEL.findall(labels, 0, name.start()))
            starts = [date.start() for date in ANY_DATE.finditer(line[0])][earlier : earlier + 1]
        else:
            starts = [word.start() for word in re.finditer(r"\S+", line[0][:_LONGEST_LABEL_LINE])]
        for start in starts:
            yield f"{name[0]} ", line.start() + start, min(line.end(), line.start() + start + _LONGEST_LABEL_LINE)
