"""Forms and tables that print a row of labels above their values."""

import re
from collections.abc import Iterator

from tasks.privacy.words import HAN, label

_LABEL = re.compile(
    rf"(?:{HAN}{{1,4}}|[A-Za-z']+ )?{label('name', 'id', 'phone', 'birth_date', 'address')}(?: ?\(.*\))? ?:?"
)
_CLINICAL_HEADER = re.compile(label("clinical_header"))
_THING = re.compile(label("thing"))


def values_under_labels(text: str) -> Iterator[tuple[str, int, int]]:
    """The label, start and end of each cell that stands below one."""
    labels: dict[int, str] = {}
    width = start = 0
    for line in text.split("\n"):
        cells = line.split("\t")
        if _is_header(cells):
            labels, width = _labels(cells), len(cells)
        elif len(cells) != width or ":" in line.replace(":0", ""):
            labels = {}
        else:
            for column, name in labels.items():
                cell_start = start + sum(len(cell) + 1 for cell in cells[:column])
                yield name, cell_start, cell_start + len(cells[column])
        start += len(line) + 1


def _is_header(cells: list[str]) -> bool:
    """Not a row of label and value pairs, which has values with digits or labels in alternate cells only."""
    if len(cells) < 2 or re.search(r"\d", "".join(cells)):
        return False
    return any(_LABEL.fullmatch(cell.strip()) or _CLINICAL_HEADER.match(cell) for cell in cells)


def _labels(cells: list[str]) -> dict[int, str]:
    is_clinical = any(_CLINICAL_HEADER.search(cell) for cell in cells)
    return {
        column: name.rstrip(" :")
        for column, cell in enumerate(cells)
        if _LABEL.fullmatch(name := cell.strip())
        and not _THING.match(name)
        and not (is_clinical and name.lower() == "name")
    }
