"""Notes which words are struck out, and what that leaves of the text beside them."""

import re
from collections.abc import Iterator
from itertools import groupby

from chartlake.records.marks import Marking
from chartlake.tasks.structure.marks.items import NUMBERING, item_of
from chartlake.tasks.structure.marks.sheet import Sheet, SheetRow, Stretch

Strokes = dict[tuple[int, int], bool]
"""By a line's id and a character's index: whether the stroke through it surely cancels it."""

_JOINED = re.compile(r"[A-Za-z]{2}|[\d.,]{2}")
_WORD = re.compile(r"[a-z]{3,}|[\u3400-\u9fff]")
_AMOUNT = re.compile(r"[<>≤≥]?\d")
_NUMBER = re.compile(r"[<>≤≥]?\d[\d.,]*")
_SENTENCE_END = re.compile(r"[。；;]|\. (?=[A-Z])")
_REPLACEMENT_GAP = 2.5
"""In ems."""
_CONTEXT = 200
"""Characters on either side of a stroke that it can leave incomplete."""


def note_strikes(sheet: Sheet, strokes: Strokes) -> None:
    runs = {row: found for row in sheet.rows if (found := list(_runs(row, strokes)))}
    for row, found in runs.items():
        for stretch, is_sure in found:
            if not is_sure or _cuts_a_word(stretch):
                sheet.note(Marking.UNCLEAR, [stretch])
            elif _is_whole_item(stretch):
                sheet.note(Marking.STRUCK, [stretch])
                sheet.note(None, [row.whole.part(0, stretch.start), row.whole.part(stretch.end)])
                item = item_of(sheet, stretch, runs)
                sheet.note(Marking.INCOMPLETE, [*item.sure[1:], *item.unsure])
            elif _is_value_of_row(stretch):
                sheet.note(Marking.STRUCK, [stretch], keeps_its_place=True)
                sheet.note(Marking.UNCLEAR, [row.whole])
            else:
                sheet.note(Marking.STRUCK, [stretch])
                if not _is_replaced(stretch):
                    sheet.note(Marking.INCOMPLETE, _rest_of_sentence(stretch))


def _runs(row: SheetRow, strokes: Strokes) -> Iterator[tuple[Stretch, bool]]:
    inked = [(index, strokes.get((id(c.line), c.position))) for index, c in enumerate(row.characters) if c]
    for is_struck, group in groupby(inked, lambda pair: pair[1] is not None):
        indices, sureness = zip(*group, strict=True)
        stretch = Stretch(row, indices[0], indices[-1] + 1)
        if is_struck and any(map(str.isalnum, stretch.text)):
            yield _to_word_ends(stretch), 2 * sureness.count(True) > len(sureness)


def _to_word_ends(stretch: Stretch) -> Stretch:
    """A pen stops short of a word's last letter, and OCR knows only roughly where a letter lies."""
    row, start, end = stretch
    if stretch.characters[0].line.from_text_layer or end - start < 4:
        return stretch
    if start and row.text[start - 1 : start + 1].encode().isalpha():
        start -= 1
    if end < len(row.text) and row.text[end - 1 : end + 1].encode().isalpha():
        end += 1
    return Stretch(row, start, end)


def _cuts_a_word(stretch: Stretch) -> bool:
    text = stretch.row.text
    pairs = (text[edge - 1 : edge + 1] for edge in (stretch.start, stretch.end) if edge)
    return any(_JOINED.fullmatch(pair) and not (pair[1] in ".," and _ends_clause(stretch)) for pair in pairs)


def _ends_clause(stretch: Stretch) -> bool:
    return not stretch.row.text[stretch.end + 1 : stretch.end + 2].isdigit()


def _is_whole_item(stretch: Stretch) -> bool:
    text = stretch.row.text
    if stretch.start > 8 or len(text) - stretch.end > 8:
        return False
    numbering = NUMBERING.match(text, 0, stretch.start)
    return not any(map(str.isalnum, text[numbering.end() if numbering else 0 : stretch.start] + text[stretch.end :]))


def _is_value_of_row(stretch: Stretch) -> bool:
    """Whether it is a number that fills a cell of a table, with no correction beside it."""
    text = stretch.row.text
    before, after = text[max(0, stretch.start - _CONTEXT) : stretch.start], text[stretch.end : stretch.end + 1]
    is_cell = before.endswith("\t") and after == "\t" and not any(sign in before for sign in ":：")
    return is_cell and _NUMBER.fullmatch(stretch.text) is not None and not _is_replaced(stretch)


def _is_replaced(stretch: Stretch) -> bool:
    """Whether a correction follows: another amount for an amount, or words that repeat one of the struck ones."""
    row, end = stretch.row, stretch.end
    after = Stretch(row, end, min(len(row.text), end + len(stretch.text) + 3)).stripped()
    if not after.text or "\t" in stretch.text or after.x0 - stretch.x1 > _REPLACEMENT_GAP * row.em:
        return False
    if _AMOUNT.match(stretch.text):
        # "5 mg" is not replaced by the "2 times daily" that follows it.
        unit = stretch.text.lstrip("<>≤≥0123456789., ")[:1]
        follows = row.text[after.start : after.start + 20].lstrip("<>≤≥0123456789., ")[:1]
        return bool(_AMOUNT.match(after.text)) and unit in ("", follows)
    has_name = stretch.text[0].isupper() or not row.text[: stretch.start].strip("0123456789.、) \t")
    return not has_name and bool(set(_WORD.findall(stretch.text)) & set(_WORD.findall(after.text)))


def _rest_of_sentence(stretch: Stretch) -> list[Stretch]:
    row = stretch.row
    first, last = max(0, stretch.start - _CONTEXT), min(len(row.text), stretch.end + _CONTEXT)
    start = max((match.end() for match in _SENTENCE_END.finditer(row.text, first, stretch.start)), default=first)
    stop = _SENTENCE_END.search(row.text, stretch.end - 1, last)
    return [
        Stretch(row, start, stretch.start),
        Stretch(row, stretch.end, max(stretch.end, stop.start() if stop else last)),
    ]
