"""Cells of a table whose rules enclose each one, merged cells included."""

from bisect import bisect, bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from chartlake.records.structure import BlockKind, Cell
from chartlake.tasks.structure.cutting import cut_at
from chartlake.tasks.structure.drafts import DraftBlock, draft_of, styled, weight_of
from chartlake.tasks.structure.fragments import Area, Fragment, PageGeometry, bounds, by_height
from chartlake.tasks.structure.rows import Row, rows_of
from chartlake.tasks.structure.tables.grid import mark_header, table_of
from chartlake.tasks.structure.wording import is_section_name, is_value, section_opening, starts_with_label

_REACH = 0.6


@dataclass(slots=True, eq=False)
class _Box:
    """A cell that rules enclose. Its edges are numbers of grid lines."""

    top: int
    left: int
    bottom: int
    right: int
    fragments: list[Fragment] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)


@dataclass(slots=True)
class Frame:
    """An area that touching rules enclose, and what it holds."""

    area: Area
    fragments: list[Fragment]
    parts: list[DraftBlock | list[Fragment]]
    """In reading order: tables, and text that only has a box drawn around it."""


def frames_of(fragments: Sequence[Fragment], geometry: PageGeometry) -> Iterator[Frame]:
    free = list(fragments)
    lattices = [(bounds([*across, *down]), across, down) for across, down in _lattices(geometry)]
    unruled = [fragment for fragment in free if not any(area.holds(fragment) for area, _, _ in lattices)]
    for area, across, down in lattices:
        inside = [fragment for fragment in free if area.holds(fragment)]
        xs = _lines([area.x0, area.x1, *(rule.x for rule in down)], geometry.em)
        ys = _lines([area.y0, area.y1, *(rule.y for rule in across)], geometry.em)
        if len(xs) < 3 or len(ys) < 3 or len(inside) < 3 or _rows_run_on(area, len(ys) - 1, unruled):
            continue
        boxes = _filled_boxes(inside, xs, ys, across, down, geometry.em)
        if not _is_under_ruled(boxes, len(xs) - 1):
            free = [fragment for fragment in free if not area.holds(fragment)]
            yield Frame(area, inside, list(_parts(boxes, geometry)))


def _rows_run_on(area: Area, rows: int, unruled: list[Fragment]) -> bool:
    """Whether short cells stand right beside it, as when the edges of a few shaded cells were taken for rules."""
    beside = [f for f in unruled if area.y0 < f.y < area.y1 and 0 < -f.x_overlap(area) < 3 * f.height]
    return sum(is_value(fragment.text) for fragment in beside) >= max(2, rows / 2)


def _lattices(geometry: PageGeometry) -> list[tuple[list[Area], list[Area]]]:
    """The sets of horizontal and vertical rules that touch each other."""
    reach = _REACH * geometry.em
    lattices: list[tuple[list[Area], list[Area]]] = []
    for rule in geometry.across:
        across = [rule]
        near = geometry.down_by_height.near(rule.y0 - reach, rule.y1 + reach)
        down = [other for other in near if rule.x_overlap(other) > -reach and rule.y_overlap(other) > -reach]
        touched = set(down)
        for lattice in [lattice for lattice in lattices if not touched.isdisjoint(lattice[1])]:
            lattices.remove(lattice)
            across += lattice[0]
            down += [other for other in lattice[1] if other not in touched]
        if down:
            lattices.append((across, down))
    return lattices


def _lines(places: list[float], em: float) -> list[float]:
    runs: list[list[float]] = []
    for place in sorted(places):
        if runs and place - runs[-1][-1] < _REACH * em:
            runs[-1].append(place)
        else:
            runs.append([place])
    return [sum(run) / len(run) for run in runs]


def _filled_boxes(
    fragments: list[Fragment], xs: list[float], ys: list[float], across: list[Area], down: list[Area], em: float
) -> list[_Box]:
    walls = [by_height(rule for rule in down if abs(rule.x - x) < em) for x in xs]
    rules, reach = by_height(across), _REACH * em
    floors = [[(rule.x0, rule.x1) for rule in rules.around(y, reach) if abs(rule.y - y) < reach] for y in ys]

    def is_drawn(pieces: list[tuple[float, float]], low: float, high: float) -> bool:
        return sum(max(0.0, min(end, high) - max(start, low)) for start, end in pieces) > 0.5 * (high - low)

    def is_walled(column: int, top: float, bottom: float) -> bool:
        return is_drawn([(rule.y0, rule.y1) for rule in walls[column].near(top, bottom)], top, bottom)

    owners: dict[tuple[int, int], _Box] = {}
    for top in range(len(ys) - 1):
        for left in range(len(xs) - 1):
            if (top, left) in owners:
                continue
            bottom, right = top + 1, left + 1
            while right < len(xs) - 1 and (top, right) not in owners and not is_walled(right, ys[top], ys[bottom]):
                right += 1
            while bottom < len(ys) - 1 and not is_drawn(floors[bottom], xs[left], xs[right]):
                bottom += 1
            box = _Box(top, left, bottom, right)
            owners.update({(row, column): box for row in range(top, bottom) for column in range(left, right)})
    for fragment in fragments:
        row = bisect(ys, fragment.y, 1, len(ys) - 1) - 1
        parts = [fragment]
        for column, x in enumerate(xs[1:-1], 1):
            if owners[row, column - 1] is not owners[row, column]:
                parts[-1:] = cut_at(parts[-1], x, x + em / 3)
        for part in parts:
            owners[row, bisect(xs[1:-1], part.x)].fragments.append(part)
    boxes = list(dict.fromkeys(owners.values()))
    for box in boxes:
        box.rows = rows_of(box.fragments)
    return sorted(boxes, key=lambda box: (box.top, box.left))


def _is_under_ruled(boxes: list[_Box], width: int) -> bool:
    """Whether the boxes hold whole columns or panels, whose rows only alignment can tell."""
    for _, same_top in groupby(boxes, lambda box: box.top):
        band = [box for box in same_top if box.right - box.left < width]
        if any(sum(len(row.phrases) > 1 and not row.is_form for row in box.rows) >= 3 for box in band):
            return True
        stacked = [box for box in band if len(box.rows) >= 2]
        has_values = any(sum(is_value(row.text) for row in box.rows) >= 2 for box in stacked)
        tall = [box for box in stacked if len(box.rows) >= 3]
        is_listed = any(len(a.rows) == len(b.rows) and (_is_list(a) or _is_list(b)) for a, b in pairwise(tall))
        if (len(stacked) >= 2 and has_values) or is_listed:
            return True
    return False


def _is_list(box: _Box) -> bool:
    """Whether the box holds a list and not wrapped text, which fills every line but its last."""
    widest = max(row.width for row in box.rows)
    return any(row.width < 0.5 * widest for row in box.rows[:-1]) or all(
        row.text[0].isalnum() and any(map(str.isdigit, row.text)) for row in box.rows
    )


def _parts(boxes: list[_Box], geometry: PageGeometry) -> Iterator[DraftBlock | list[Fragment]]:
    bands: list[list[_Box]] = []
    bottom = 0
    for box in boxes:
        if box.top >= bottom:
            bands.append([])
        bands[-1].append(box)
        bottom = max(bottom, box.bottom)
    filled = [band for band in bands if any(box.rows for box in band)]
    for is_text, run in groupby(filled, _is_boxed_text):
        held = [box for band in run for box in band]
        if is_text or len(held) < 2 or sum(bool(box.rows) for box in held) < 2:
            yield from (box.fragments for box in held if box.rows)
        else:
            yield from (_table(panel, geometry) for panel in _panels(held))


def _is_boxed_text(band: list[_Box]) -> bool:
    """Whether the band is a section of a note, in a box of its own or beside a box with its name."""
    first = band[0]
    if not first.rows or len(band) > 2:
        return False
    if len(band) == 1:
        return len(first.rows) > 2 or bool(section_opening(first.rows[0].text))
    name = "".join(row.text for row in first.rows)
    is_named = is_section_name(name) or is_section_name(" ".join(row.text for row in first.rows))
    return (is_named and len(band[1].rows) > 1) or (starts_with_label(name) and len(first.rows) > 2)


def _panels(boxes: list[_Box]) -> list[list[_Box]]:
    header = [box for box in boxes if box.top == boxes[0].top]
    names = ["".join(row.text for row in box.rows) for box in header]
    seams = [box.left for box, name in zip(header[2:-1], names[2:-1], strict=True) if name and name == names[0]]
    if len(set(names)) < 2 or any(box.left < seam < box.right for box in boxes for seam in seams):
        return [boxes]
    return [[box for box in boxes if bisect(seams, box.left) == panel] for panel in range(len(seams) + 1)]


def _table(boxes: list[_Box], geometry: PageGeometry) -> DraftBlock:
    tops = sorted({box.top for box in boxes if box.rows})
    lefts = sorted({box.left for box in boxes})
    cells = []
    for box in boxes:
        rows = range(bisect_left(tops, box.top), bisect_left(tops, box.bottom))
        if not rows:
            continue
        text = draft_of(BlockKind.PARAGRAPH, box.rows, geometry)
        cells.append(
            Cell(
                row=rows[0],
                column=lefts.index(box.left),
                row_span=len(rows),
                column_span=sum(box.left <= left < box.right for left in lefts),
                text=text.text,
                page_number=geometry.number,
                bbox=text.bbox,
                sources=[span.sources for span in text.spans],
            )
        )
    first = [row for box in boxes if box.top == tops[0] for row in box.rows]
    rest = [row for box in boxes if box.top != tops[0] for row in box.rows]
    mark_header(cells, stands_out=weight_of(first) > 1.25 * weight_of(rest) > 0)
    return styled(table_of(cells, geometry.number), first + rest, geometry)
