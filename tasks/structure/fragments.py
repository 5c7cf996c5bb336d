"""Lines as layout sees them: in pixels, on a page whose slope and curl are taken out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from chartlake.models.height_index import HeightIndex
from chartlake.models.rows import around
from chartlake.records import Box
from chartlake.records.page import Line, PageReading
from chartlake.records.structure import Source
from chartlake.tasks.structure.straightening import fall_of, type_height

_A4 = 1000, 1414


@dataclass(slots=True, eq=False, kw_only=True)
class Area:
    """A rectangle on the page, in pixels."""

    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def x(self) -> float:
        return (self.x0 + self.x1) / 2

    @property
    def y(self) -> float:
        return (self.y0 + self.y1) / 2

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    def holds(self, other: "Area") -> bool:
        return self.x0 <= other.x <= self.x1 and self.y0 <= other.y <= self.y1

    def x_overlap(self, other: "Area") -> float:
        return min(self.x1, other.x1) - max(self.x0, other.x0)

    def y_overlap(self, other: "Area") -> float:
        return min(self.y1, other.y1) - max(self.y0, other.y0)


@dataclass(slots=True, eq=False, kw_only=True)
class Fragment(Area):
    """A line, or `line.text[start:end]` where it ran over several table cells. Its height is the size of its type."""

    text: str
    line: Line
    start: int
    end: int
    page_width: float
    after_rule: bool = False
    """A vertical rule stands just before it."""

    @property
    def bbox(self) -> Box:
        whole = self.end - self.start == len(self.line.text)
        return self.line.bbox if whole else self.line.span_box(self.start, self.end)

    def part(self, start: int, end: int) -> "Fragment":
        shift = self.x0 - self.bbox[0] * self.page_width
        left, _, right, _ = self.line.span_box(start, end)
        x0, x1 = left * self.page_width + shift, right * self.page_width + shift
        return replace(self, text=" ".join(self.line.text[start:end].split()), start=start, end=end, x0=x0, x1=x1)

    def laid_flat(self) -> "Fragment":
        """A vertical line as it lies once the page is turned left, when it reads like any other."""
        return replace(self, x0=self.y0, x1=self.y1, y0=-self.x1, y1=-self.x0)


AreaType = TypeVar("AreaType", bound=Area)


def by_height(areas: Iterable[AreaType]) -> HeightIndex[AreaType]:
    return HeightIndex(areas, lambda area: (area.y0, area.y1))


@dataclass(frozen=True)
class PageGeometry:
    """One page's geometry."""

    number: int
    width: float
    height: float
    fragments: list[Fragment]
    across: list[Area]
    """Horizontal rules."""
    down: list[Area]
    """Vertical rules."""
    em: float
    """The usual size of its type."""

    def area_of(self, box: Box) -> Area:
        return Area(x0=box[0] * self.width, y0=box[1] * self.height, x1=box[2] * self.width, y1=box[3] * self.height)

    def is_ruled_between(self, top: float, bottom: float, x: float) -> bool:
        return any(
            top < rule.y < bottom and rule.x0 <= x <= rule.x1 for rule in self.across_by_height.near(top, bottom)
        )

    @cached_property
    def across_by_height(self) -> HeightIndex[Area]:
        return by_height(self.across)

    @cached_property
    def down_by_height(self) -> HeightIndex[Area]:
        return by_height(self.down)


def geometry_of(reading: PageReading) -> PageGeometry:
    width, height = (reading.width, reading.height) if reading.width and reading.height else _A4
    lines = sorted((line for line in reading.lines if line.text.strip()), key=lambda line: (line.bbox, line.text))
    fall = fall_of(lines, width / height)
    fragments = []
    for line in lines:
        x0, y0, x1, y1 = line.bbox
        if not line.vertical:
            size = type_height(line)
            middle = (y0 + y1) / 2 - fall((x0 + x1) / 2, (y0 + y1) / 2)
            y0, y1 = middle - size / 2, middle + size / 2
        fragments.append(
            Fragment(
                x0=x0 * width,
                y0=y0 * height,
                x1=max(x1 * width, x0 * width + 1),
                y1=max(y1 * height, y0 * height + 1),
                text=" ".join(line.text.split()),
                line=line,
                start=0,
                end=len(line.text),
                page_width=width,
            )
        )
    em = usual_size([f.laid_flat() if f.line.vertical else f for f in fragments]) if fragments else height / 70
    text = by_height(fragments)
    across: list[Area] = []
    down: list[Area] = []
    for x0, y0, x1, y1 in sorted(reading.rules):
        drop = fall((x0 + x1) / 2, (y0 + y1) / 2)
        rule = Area(x0=x0 * width, y0=(y0 - drop) * height, x1=x1 * width, y1=(y1 - drop) * height)
        if not _is_stroke(rule, text.near(rule.y0, rule.y1)):
            (across if rule.width >= rule.height else down).append(rule)
    geometry = PageGeometry(reading.page_number, width, height, fragments, across, down, em)
    for fragment in fragments:
        fragment.after_rule = any(
            abs(rule.x - fragment.x0) < fragment.height / 2 and rule.y0 < fragment.y < rule.y1
            for rule in geometry.down_by_height.around(fragment.y)
        )
    return geometry


def _is_stroke(rule: Area, fragments: Sequence[Fragment]) -> bool:
    """Whether what looks like a rule is only part of a large or tightly set character."""
    length = max(rule.width, rule.height)
    return any(
        length < 3 * f.height and f.x0 < rule.x < f.x1 and rule.y_overlap(f) > min(rule.height, f.height) / 2
        for f in fragments
    )


def usual_size(fragments: Sequence[Fragment]) -> float:
    return weighted_median((fragment.height, len(fragment.text)) for fragment in fragments)


def weighted_median(pairs: Iterable[tuple[float, int]]) -> float:
    ordered = sorted(pairs)
    remaining = sum(weight for _, weight in ordered) / 2
    for value, weight in ordered:
        remaining -= weight
        if remaining <= 0:
            return value
    return 0.0


def bounds(areas: Sequence[Area]) -> Area:
    return Area(
        x0=min(area.x0 for area in areas),
        y0=min(area.y0 for area in areas),
        x1=max(area.x1 for area in areas),
        y1=max(area.y1 for area in areas),
    )


def enclosing(boxes: Iterable[Box | None]) -> Box | None:
    known = [box for box in boxes if box]
    return around(known) if known else None


def box_of(fragments: Iterable[Fragment]) -> Box | None:
    return enclosing(fragment.bbox for fragment in fragments)


def sources_of(fragments: Iterable[Fragment]) -> tuple[Source, ...]:
    return tuple(Source(fragment.line, fragment.start, fragment.end) for fragment in fragments)
