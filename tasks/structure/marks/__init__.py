"""Finds what a page's marks govern: tick boxes, strokes through text, raised digits, seals and watermarks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from chartlake.models.doubts import struck_characters
from chartlake.models.height_index import HeightIndex
from chartlake.models.rows import holds
from chartlake.records import Box
from chartlake.records.marks import MarkedText, Marking, PageMarks
from chartlake.records.page import Line, MarkKind, PageReading
from chartlake.tasks.structure.drafts import DraftBlock
from chartlake.tasks.structure.marks.boxes import SYMBOL, Shape, find_boxes
from chartlake.tasks.structure.marks.columns import Columns, Heading
from chartlake.tasks.structure.marks.drawn import with_drawn_marks
from chartlake.tasks.structure.marks.lines import characters_in, only, shown_as_struck
from chartlake.tasks.structure.marks.options import note_options
from chartlake.tasks.structure.marks.overlays import Overlays, lift_overlays
from chartlake.tasks.structure.marks.questions import note_questions
from chartlake.tasks.structure.marks.sheet import Note, Sheet
from chartlake.tasks.structure.marks.strikes import Strokes, note_strikes

_Characters = defaultdict[int, set[int]]
"""Indices of characters, by the id of their line."""


@dataclass(slots=True)
class MarkedPage:
    """A page whose marks have been read."""

    shown: PageReading
    """The page for blocks and chunks: boxes as characters, struck text between `~~`, and no overlays."""
    overlays: list[DraftBlock]
    """The blocks of its seals and watermarks."""
    marks: PageMarks


def read_marks(readings: Sequence[PageReading]) -> Iterator[MarkedPage]:
    """The pages must be in order, since a table of ticks can go on overleaf."""
    headings: list[Heading] = []
    for reading in readings:
        page, overlays = lift_overlays(reading)
        page = with_drawn_marks(page)
        notes, headings = _notes(page, headings)
        yield _applied(page, notes, overlays)


def _notes(page: PageReading, earlier: Sequence[Heading]) -> tuple[list[Note], list[Heading]]:
    lines = list({id(line): line for line in page.lines_and_witnesses()}.values())
    strokes = _strokes(page, lines)
    if not strokes and not any(SYMBOL.search(line.text) for line in lines):
        return [], []
    sheet = Sheet(replace(page, lines=lines, rules=_without_strokes(page)))
    note_strikes(sheet, strokes)
    boxes = find_boxes(sheet, [mark.bbox for mark in page.marks if mark.kind is MarkKind.BOX and not mark.is_sure])
    columns = Columns(sheet, boxes, earlier)
    in_columns = columns.note()
    for found in boxes.values():
        free = [box for box in found if box not in in_columns]
        answered = note_questions(sheet, free, boxes, columns.headings)
        # Elsewhere, a lone tick or cross is a flag, a sign or a nurse's note.
        lone = {box for box in free if box.shape in (Shape.TICK, Shape.CROSS) and box.place.start}
        lone |= {box for box in free if box.place.text in "xX×"}
        if options := [box for box in free if box not in answered and box not in lone]:
            note_options(sheet, options, boxes)
    return sheet.notes, columns.to_carry_over()


def _strokes(page: PageReading, lines: Sequence[Line]) -> Strokes:
    if not page.marks_revision:
        # Without a look at the page itself, a rule through words is the only sign.
        rules = HeightIndex(page.rules, lambda box: (box[1], box[3]))
        struck = ((line, struck_characters(line, rules.near(line.bbox[1], line.bbox[3]))) for line in lines)
        return {(id(line), index): False for line, indices in struck for index in indices}
    marks = HeightIndex((m for m in page.marks if m.kind is MarkKind.STROKE), lambda m: (m.bbox[1], m.bbox[3]))
    return {
        (id(line), index): mark.is_sure
        for line in lines
        for mark in marks.near(line.bbox[1], line.bbox[3])
        for index in characters_in(line, mark.bbox)
    }


def _without_strokes(page: PageReading) -> list[Box]:
    """The page's rules. A stroke through words looks like one, and would part a table's rows."""
    struck = [mark.bbox for mark in page.marks if mark.kind is MarkKind.STROKE and mark.is_sure]
    if not struck:
        return page.rules
    near = HeightIndex(struck, lambda box: (box[1], box[3]))
    return [
        rule
        for rule in page.rules
        if not any(holds(box, rule) and rule[3] - rule[1] < box[3] - box[1] for box in near.near(rule[1], rule[3]))
    ]


def _applied(page: PageReading, notes: Sequence[Note], overlays: Overlays) -> MarkedPage:
    marked = [MarkedText(Marking.OVERLAID, lines) for lines in overlays.stamps]
    if overlays.cancel_the_page and page.lines_and_witnesses():
        marked.append(MarkedText(Marking.INCOMPLETE, page.lines_and_witnesses()))
    if not notes:
        return MarkedPage(page, overlays.drafts(page.page_number), PageMarks(page, marked))
    own = {id(line) for line in page.lines}
    gone: _Characters = defaultdict(set)
    struck: _Characters = defaultdict(set)
    # The marks themselves go first, so that they are no part of what they govern.
    for note in sorted(notes, key=lambda note: (note.marking is not None, bool(note.marking and note.marking.stands))):
        lines: dict[int, Line] = {}
        chosen: _Characters = defaultdict(set)
        for line, index, _, _ in (character for stretch in note.stretches for character in stretch.characters):
            if note.marking is Marking.STRUCK:
                struck[id(line)].add(index)
            if index not in gone[id(line)]:
                lines[id(line)] = line
                chosen[id(line)].add(index)
        pieces = {key: piece for key, line in lines.items() if (piece := only(line, chosen[key]))}
        # A block that an engine read whole keeps its text, so its rows can only be doubted.
        marking = note.marking if pieces.keys() <= own else note.marking and Marking.UNCLEAR
        if marking and pieces:
            marked.append(MarkedText(marking, list(pieces.values())))
        if not (note.keeps_its_place or (marking and marking.stands)):
            for key in pieces.keys() & own:
                gone[key] |= chosen[key]
    rules, aspect = _without_strokes(page), page.width / page.height if page.height else 0.707
    shown = [shown_as_struck(line, struck[id(line)], aspect) if struck[id(line)] else line for line in page.lines]
    standing = (
        only(line, set(range(len(line.text))) - gone[id(line)]) if gone[id(line)] else line for line in page.lines
    )
    return MarkedPage(
        replace(page, lines=shown, rules=rules),
        overlays.drafts(page.page_number),
        PageMarks(replace(page, lines=list(filter(None, standing)), rules=rules), marked),
    )
