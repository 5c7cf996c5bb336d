"""Blocks in the making, with the evidence that document-wide decisions need."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace

from chartlake.records import Box
from chartlake.records.page import Line
from chartlake.records.structure import BlockKind, Cell, Span
from chartlake.tasks.structure.fragments import Area, PageGeometry, box_of, enclosing, sources_of, weighted_median
from chartlake.tasks.structure.rows import Row
from chartlake.tasks.structure.wording import joint


@dataclass(slots=True, eq=False, kw_only=True)
class DraftBlock:
    """A block whose kind, level and extent may still change."""

    kind: BlockKind
    page_number: int
    text: str = ""
    spans: list[Span] = field(default_factory=list)
    bbox: Box | None = None
    cells: list[Cell] = field(default_factory=list)
    """A table's cells. A lone row has them too, as it may be the last row of the previous page's table."""
    first_line: Line | None = None
    size: float = 0.0
    """The size of its type, as a fraction of the page's shorter side. 0 where the engine does not say."""
    weight: float = 0.0
    centred: bool = False
    indented: bool = False
    fills_last_line: bool = False
    is_form: bool = False
    from_engine: bool = False
    """Whether the engine gave its kind."""
    level: int | None = None
    running: bool = False

    def append(self, text: str, spans: Sequence[Span], on_new_line: bool = False) -> None:
        """Adds the paragraph's next line, or its rest from the next column or page."""
        dropped, between = (0, "\n") if on_new_line else joint(self.text, text) if self.text else (0, "")
        self.text = self.text[: len(self.text) - dropped] + between
        offset = len(self.text)
        if dropped:
            self.spans[-1] = replace(self.spans[-1], end=offset)
        self.spans += [replace(span, start=span.start + offset, end=span.end + offset) for span in spans]
        self.text += text

    def split_off_heading(self, length: int) -> tuple["DraftBlock", "DraftBlock"]:
        """Parts a run-in heading of that length from its paragraph."""
        name, text = self.text[:length].rstrip(), self.text[length:].lstrip()
        start, line = len(self.text) - len(text), self.first_line
        box = line.span_box(0, min(length, len(line.text))) if line else self.spans[0].bbox
        spans = [replace(s, start=max(s.start - start, 0), end=s.end - start) for s in self.spans if s.end > start]
        name_span = Span(0, len(name), self.page_number, box)
        return (
            replace(self, kind=BlockKind.HEADING, text=name, spans=[name_span], bbox=box, cells=[]),
            replace(self, text=text, spans=spans, cells=[]),
        )


@dataclass(slots=True, eq=False, kw_only=True)
class FixedArea(Area):
    """An area whose blocks are known already, such as a ruled table. It only needs its place in the order."""

    drafts: list[DraftBlock]
    floats: bool = False
    """Text flows around it, so it does not end the columns beside it."""


def draft_of(
    kind: BlockKind, rows: Sequence[Row], geometry: PageGeometry, on_new_lines: Container[Row] = ()
) -> DraftBlock:
    page_number = geometry.number
    draft = DraftBlock(kind=kind, page_number=page_number)
    for row in rows:
        span = Span(0, len(row.text), page_number, box_of(row.fragments), sources_of(row.fragments))
        draft.append(row.text, [span], row in on_new_lines)
    draft.bbox = enclosing(span.bbox for span in draft.spans)
    return styled(draft, rows, geometry)


def styled(draft: DraftBlock, rows: Sequence[Row], geometry: PageGeometry) -> DraftBlock:
    draft.size = weighted_median((row.height, len(row.text)) for row in rows) / min(geometry.width, geometry.height)
    draft.weight = weight_of(rows)
    return draft


def weight_of(rows: Sequence[Row]) -> float:
    """The usual stroke weight of the rows. 0 where the engine does not say."""
    return weighted_median((f.line.stroke_weight or 0.0, len(f.text)) for row in rows for f in row.fragments)
