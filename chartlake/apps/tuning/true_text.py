"""Finds what a read line truly says, from its page's typed text or from decisions. If in doubt, it finds nothing."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from chartlake.models.alignment import comparable
from chartlake.records.page import Line
from chartlake.tasks.review.log import Action, Decision
from chartlake.tasks.review.printed_text import occurrences
from chartlake.tasks.review.values import main_column

_CELL = re.compile(r"[^\t\r\n\f]+")
_LEAST_LIKENESS, _LEAST_LIKENESS_OUT_OF_ORDER, _LEAD_OVER_NEXT_CELL = 0.6, 0.75, 0.1
_SHORT = 6
"""A line of fewer characters resembles too many others to be placed by likeness alone."""
_SURE = 0.9


def from_page_text(read: Sequence[str], page_text: str) -> list[str | None]:
    """`read` are the page's lines, row by row."""
    places = [index for index, character in enumerate(page_text) if not character.isspace()]
    lines, truth = [comparable(line) for line in read], comparable(page_text)
    is_joint = [True, *(places[at] - places[at - 1] > 1 for at in range(1, len(places))), True]
    spans = _spans(lines, truth, is_joint)
    likenesses = [
        Levenshtein.normalized_similarity(line, truth[start:end])
        for line, (start, end) in zip(lines, spans, strict=True)
    ]
    cells = {comparable(cell): " ".join(cell.split()) for cell in _CELL.findall(page_text)}
    found: list[str | None] = []
    for index, (line, (start, end)) in enumerate(zip(lines, spans, strict=True)):
        neighbours = likenesses[max(0, index - 1) : index] + likenesses[index + 1 : index + 2]
        is_enclosed = min(neighbours, default=0) >= _LEAST_LIKENESS and abs(end - start - len(line)) <= 1
        is_alike = likenesses[index] >= (1 if len(line) < _SHORT else _LEAST_LIKENESS)
        # Chinese wraps anywhere, so an end that is no joint must have been read right.
        has_sure_ends = (is_joint[start] or line[:2] == truth[start:end][:2]) and (
            is_joint[end] or line[-2:] == truth[start:end][-2:]
        )
        if start < end and has_sure_ends and (is_alike or (is_enclosed and len(line) < _SHORT)):
            found.append(" ".join(page_text[places[start] : places[end - 1] + 1].split()))
        else:
            found.append(_like_cell(line, cells))
    return found


def from_decisions(line: Line, decisions: Sequence[Decision]) -> str | None:
    """`decisions` are those on values in the line. Nobody has checked the rest, so the engine must be sure of it."""
    replacements: dict[tuple[int, int], str] = {}
    for decision in decisions:
        if decision.action not in (Action.ACCEPT, Action.CORRECT):
            return None
        main = main_column(decision.table)
        for column in {main, *decision.changes} & decision.seen.keys():
            seen, true = (str(values[column] or "").strip() for values in (decision.seen, decision.outcome))
            spans = [span for value in {seen, true} if value for span in occurrences(value, line.text)]
            # A correction that is unlike the reading mends what was printed, not how it was read.
            is_misreading = Levenshtein.distance(seen, true) <= max(1, (1 - _LEAST_LIKENESS) * len(true))
            if len(spans) == 1 and true and is_misreading:
                as_read = line.text[slice(*spans[0])]
                replacements[spans[0]] = as_read if "".join(as_read.split()) == "".join(true.split()) else true
            elif spans or column == main:
                return None
    checked = [index for span in replacements for index in range(*span)]
    rest = [confidence for index, confidence in enumerate(line.char_confidences) if index not in checked]
    if not replacements or len(checked) != len(set(checked)) or min(rest, default=1) < _SURE:
        return None
    text = line.text
    for (start, end), true in sorted(replacements.items(), reverse=True):
        text = text[:start] + true + text[end:]
    return text


def _spans(lines: Sequence[str], truth: str, is_joint: Sequence[bool]) -> list[tuple[int, int]]:
    """Each line's part of the truth. What was skipped between two lines goes to them only as far as a joint."""
    read = "".join(lines)
    earliest, latest = [len(truth)] * (len(read) + 1), [0] * (len(read) + 1)
    for step in Levenshtein.opcodes(read, truth):
        for at in range(step.src_start, step.src_end + 1):
            place = min(step.dest_start + at - step.src_start, step.dest_end)
            earliest[at] = min(earliest[at], place)
            latest[at] = max(latest[at], step.dest_end if step.tag == "insert" else place)

    def joint(*candidates: int) -> int:
        return next((at for at in candidates if 0 <= at <= len(truth) and is_joint[at]), candidates[0])

    edges = [0, *accumulate(map(len, lines))]
    return [
        (joint(latest[start], latest[start] - 1, latest[start] - 2), joint(*range(earliest[end], earliest[end] + 3)))
        for start, end in pairwise(edges)
    ]


def _like_cell(line: str, cells: dict[str, str]) -> str | None:
    """For a line that the typed text has in another order, as with columns."""
    if line in cells or len(line) < _SHORT:
        return cells.get(line)
    best = process.extract(line, list(cells), scorer=Levenshtein.normalized_similarity, limit=2)
    likenesses = [likeness for _, likeness, _ in best] + [0, 0]
    is_clear = likenesses[0] >= max(_LEAST_LIKENESS_OUT_OF_ORDER, likenesses[1] + _LEAD_OVER_NEXT_CELL)
    return cells[best[0][0]] if is_clear and abs(len(best[0][0]) - len(line)) <= 1 else None
