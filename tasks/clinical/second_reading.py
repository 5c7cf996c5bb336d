"""Has values read again from the page, and says whether the two readings agree."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from chartlake.records.page import Crop, Line, SecondReader
from chartlake.tasks.clinical.text import CharacterRun, Text, fold, squash

_SAME = str.maketrans(
    {
        "~": "-",
        "一": "-",
        "十": "+",
        "士": "±",
        "×": "x",
        "X": "x",
        "μ": "u",
        "·": ".",
        "L": "l",
        "G": "g",
        "M": "m",
        "†": "+",
        "。": ".",
    }
)
_LOOK_ALIKES = str.maketrans("Iil|OoDQ", "11110000")
_CHANGES_A_VALUE = "0123456789<>≤≥+-.±"
_REACH = 8
"""How many characters beside a value may be read with it, so that its crop ends between words."""
_BEYOND_THE_LINE = 0.8
"""How far a crop reaches past the end of its line, in text heights."""
_BLOCK_CONTEXT = 3


@dataclass(frozen=True, slots=True)
class Rereading:
    """The outcome of reading a value a second time."""

    agrees: bool
    confidence: float = 0.0
    """The confidence of its weakest character in the value, or in all that it read if it differs. 0 if it read none."""
    agrees_but_for_look_alikes: bool = False


def ask(values: Sequence[tuple[Text, Text]], second_reader: SecondReader, variant: int) -> list[Rereading]:
    """Reads each value, given with its name, again. A value on several lines needs agreement on each."""
    crops = [[(run, _crop(run, variant)) for run in value.runs()] for value, _ in values]
    wanted = list(dict.fromkeys(crop for runs in crops for _, crop in runs if crop))
    lines = dict(zip(wanted, second_reader(wanted) if wanted else [], strict=True))
    rereadings = []
    for runs, (_, name) in zip(crops, values, strict=True):
        each = [_compare(run, name, lines[crop] if crop else _aligned_reading(run)) for run, crop in runs]
        differing = [rereading for rereading in each if not rereading.agrees]
        is_alike = all(rereading.agrees or rereading.agrees_but_for_look_alikes for rereading in each)
        rereadings.append(
            Rereading(not differing, min(rereading.confidence for rereading in differing or each), is_alike)
        )
    return rereadings


def _aligned_reading(run: CharacterRun) -> Line | None:
    return run.source.aligned.reading(run.start, run.end) if run.source.aligned else None


def _crop(run: CharacterRun, variant: int) -> Crop | None:
    source, number = run.source, run.source.page.page_number
    if source.aligned:
        return None
    if source.is_laid_out:
        return Crop(page_number=number, bbox=source.block, variant=variant, whole_block=True) if source.block else None
    start, end = _widened(run)
    x0, y0, x1, y1 = source.line.span_box(start, end)
    # A line's box may have left out a minus or a last digit, so a crop at its end looks a little further.
    room = _BEYOND_THE_LINE * (source.line.text_height or y1 - y0) / source.aspect
    others = [line.bbox for line in source.page.lines if line is not source.line]
    level = [box for box in (*others, *source.page.rules) if box[1] < (y0 + y1) / 2 < box[3]]
    if run.start == 0:
        x0 = min(x0, max([x0 - room, 0, *(box[2] + room / 3 for box in level if box[0] < x0)]))
    if run.end == len(source.line.text):
        x1 = max(x1, min([x1 + room, 1, *(box[0] - room / 3 for box in level if box[2] > x1)]))
    return Crop(page_number=number, bbox=(x0, y0, x1, y1), variant=variant)


def _widened(run: CharacterRun) -> tuple[int, int]:
    """The run's range with its neighbours, since a character that the first reading dropped lies beside the value."""
    line = run.source.line
    if not line.char_starts:
        return 0, len(line.text)
    before = re.search(rf"(?:[!-~]{{1,{_REACH}}}|\S\S?) ?$|$", line.text[: run.start])
    after = re.match(rf" ?(?:[!-~]{{1,{_REACH}}}|\S\S?)|", line.text[run.end :])
    assert before is not None and after is not None
    return before.start(), run.end + after.end()


def _plain(text: str) -> str:
    return squash(fold(text)).translate(_SAME)


def _compare(run: CharacterRun, name: Text, second: Line | None) -> Rereading:
    if second is None or not second.text.strip():
        return Rereading(agrees=False)
    places = [index for index, character in enumerate(second.text) if not character.isspace()]
    confidences = (
        [second.char_confidences[index] for index in places] if second.char_confidences else [0.9] * len(places)
    )
    read = _plain(second.text)
    first = run.source.line.text
    before, value, after = (_plain(text) for text in (first[: run.start], run.text, first[run.end :]))
    is_apart = [index == 0 or second.text[index - 1].isspace() for index in places] + [True]
    for table in ({}, _LOOK_ALIKES):
        wanted, within = value.translate(table), read.translate(table)
        for start in (start for start in range(len(read) + 1) if within.startswith(wanted, start)):
            end = start + len(value)
            is_block = run.source.is_laid_out and not run.source.aligned
            left_is_same = _is_same_edge(read[:start][::-1], before[::-1], is_apart=is_block and is_apart[start])
            right_is_same = _is_same_edge(read[end:], after, is_apart=is_block and is_apart[end])
            if left_is_same and right_is_same and (not is_block or _follows(read[:start], before, name)):
                return Rereading(not table, min(confidences[start:end]), agrees_but_for_look_alikes=bool(table))
    return Rereading(agrees=False, confidence=min(confidences))


def _is_same_edge(second: str, first: str, *, is_apart: bool) -> bool:
    """Whether the second reading finds nothing beside the value that would change it. Both run away from the value."""
    if not second or is_apart or second[0] == first[:1] or second[0] not in _CHANGES_A_VALUE:
        return not (
            second[:1].isascii() and second[:1].isalpha() and not first and not is_apart and second[0] not in "Hlht"
        )
    return False


def _follows(read_before: str, before: str, name: Text) -> bool:
    """Whether the value stands after the same words in both readings. A block holds many values."""
    anchor = (before or _plain(name.text))[-_BLOCK_CONTEXT:]
    return read_before.endswith(anchor) if before else anchor in read_before[-24:]
