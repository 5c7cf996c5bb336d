"""Joins the characters of a text layer into lines, cut where a scan's lines would be."""

import math
import statistics
from bisect import bisect_left, insort
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from chartlake.models.height_index import HeightIndex, index_boxes
from chartlake.models.imaging.geometry import box_around
from chartlake.models.imaging.typography import ASCENT, DESCENT, is_wide
from chartlake.models.rows import around
from chartlake.records import Box
from chartlake.records.page import Line
from chartlake.tasks.pages.reading.pdf.characters import Character

Run = list[Character]

_CELL_GAP, _WORD_GAP, _CHINESE_GAP = 1.15, 0.14, 0.45
"""In ems, between one character's end and the next one's start."""
_FARTHEST_BASELINE = 1.25
"""In ems of a run: no run that it follows or repeats has its baseline farther away, even in larger type."""
SUPERSCRIPTS = str.maketrans("0123456789-−+", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁺")


def join_runs(characters: Sequence[Character], rules: Sequence[Box]) -> list[Run]:
    """`rules` are in points. A rule between two characters parts two cells."""
    drawn: list[Run] = []
    for character in characters:
        if drawn and _follows(drawn[-1][-1], character, 0.5):
            drawn[-1].append(character)
        else:
            drawn.append([character])
    indexed = index_boxes(rules)
    return [cell for run in _rejoined(_with_columns(drawn)) for cell in _cut_at_rules(run, indexed)]


def overprinted(runs: Sequence[Run]) -> set[int]:
    """The runs that lie on one another, as when a correction is typed on a white box over the old value."""
    boxes = np.array([(*_extent(run), run[0].baseline, run[0].style.em, run[0].style.angle) for run in runs])
    by_baseline = np.argsort([run[0].baseline for run in runs])
    baselines = [runs[index][0].baseline for index in by_baseline]
    clashes = set()
    for index, (start, end, baseline, em, angle) in enumerate(boxes.tolist()):
        level = by_baseline[bisect_left(baselines, baseline - em) : bisect_left(baselines, baseline + em)]
        near = boxes[level]
        ems = np.minimum(near[:, 3], em)
        overlap = np.minimum(near[:, 1], end) - np.maximum(near[:, 0], start)
        is_alike = (near[:, 4] == angle) & (np.maximum(near[:, 3], em) < 2 * ems)
        for other in level[is_alike & (overlap > 0.35 * ems) & (abs(near[:, 2] - baseline) < 0.4 * ems)].tolist():
            if other > index and _collide(runs[index], runs[other]):
                clashes |= {index, other}
    return clashes


def ink_box(run: Run) -> Box:
    return around([character.ink for character in run])


def to_line(run: Run, width: float, height: float) -> Line:
    em = statistics.median_high(character.style.em for character in run)
    angle = run[0].style.angle
    if _is_column(run):
        pieces = [(character.text, character.ink[1], character.ink[3]) for character in run]
        corners, vertical, runs_forward = np.reshape(ink_box(run), (2, 2)), True, True
    else:
        baseline = statistics.median(character.baseline for character in run if character.style.em == em)
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        frame = [(u, baseline + v * em) for u in _extent(run) for v in (-ASCENT, DESCENT)]
        corners = np.array([(u * cos - v * sin, u * sin + v * cos) for u, v in frame])
        pieces, vertical, runs_forward = _spelled(run, baseline), abs(sin) > 0.8, angle in (0, 90)
    extent = height if vertical else width
    text = "".join(letters for letters, _, _ in pieces)
    edges = np.array([[piece[side] for piece in pieces for _ in piece[0]] for side in (1, 2)])
    starts, ends = (edges / extent).clip(0, 1).tolist()
    return Line(
        text=text,
        bbox=box_around(corners / (width, height)),
        char_confidences=[1.0] * len(text),
        char_starts=starts if runs_forward else (),
        char_ends=ends if runs_forward else (),
        vertical=vertical,
        from_text_layer=True,
        text_height=round(em / height, 5),
    )


def _extent(run: Run) -> tuple[float, float]:
    return run[0].start, max(character.end for character in run[-3:])


def _follows(before: Character, after: Character, widest_gap: float) -> bool:
    one, other = before.style.em, after.style.em
    least, em = (one, other) if one < other else (other, one)
    is_alike = before.style.angle == after.style.angle and least > 0.45 * em
    may_be_raised = least != em or abs(after.start - before.end) < 0.1 * em
    is_level = abs(before.baseline - after.baseline) < (0.55 if may_be_raised else 0.3) * em
    # Ligatures and accents share their place with the character before.
    is_ahead = after.start > before.start - 0.1 * em
    return is_alike and is_level and is_ahead and after.start - before.end < widest_gap * em


def _is_under(before: Character, after: Character) -> bool:
    em = before.style.em
    is_level = before.style.angle == after.style.angle == 0 and (is_wide(before.text[0]) or is_wide(after.text[0]))
    return (
        is_level and abs(after.start - before.start) < 0.3 * em and 0.7 < (after.baseline - before.baseline) / em < 1.22
    )


def _is_column(run: Run) -> bool:
    return len(run) > 2 and _is_under(run[0], run[1])


def _with_columns(runs: list[Run]) -> list[Run]:
    """Vertical Chinese arrives as single characters, one under the other."""
    stacks: list[list[Run]] = []
    for run in runs:
        if stacks and len(run) == len(stacks[-1][-1]) == 1 and _is_under(stacks[-1][-1][0], run[0]):
            stacks[-1].append(run)
        else:
            stacks.append([run])
    return [run for stack in stacks for run in ([[single for (single,) in stack]] if len(stack) > 2 else stack)]


def _rejoined(runs: list[Run]) -> list[Run]:
    """Joins neighbours in a row, whatever the order of drawing, and drops text drawn twice to look bold."""
    joined = [run for run in runs if _is_column(run)]
    level = sorted((run for run in runs if not _is_column(run)), key=lambda run: (run[0].style.angle, run[0].start))
    for _, same_angle in groupby(level, key=lambda run: run[0].style.angle):
        # The runs that may still go on, as their last baseline and their place in `joined`.
        ends: list[tuple[float, int]] = []
        for run in same_angle:
            first, reach = run[0], _FARTHEST_BASELINE * run[0].style.em
            near = slice(bisect_left(ends, (first.baseline - reach,)), bisect_left(ends, (first.baseline + reach,)))
            ends[near] = open_ends = [end for end in ends[near] if _is_within_reach(joined[end[1]][-1], first)]
            if any(_repeats(run, joined[place]) for _, place in open_ends):
                continue
            if before := [end for end in open_ends if _carries_on(joined[end[1]][-1], first)]:
                baseline, place = min(before, key=lambda end: (abs(end[0] - first.baseline), end[1]))
                del ends[bisect_left(ends, (baseline, place))]
                joined[place].extend(run)
            else:
                place = len(joined)
                joined.append(run)
            insort(ends, (run[-1].baseline, place))
    return joined


def _is_within_reach(last: Character, first: Character) -> bool:
    return first.start - last.end < 3 * last.style.em


def _carries_on(last: Character, first: Character) -> bool:
    return _follows(last, first, _CELL_GAP) and first.start > last.end - 0.3 * first.style.em


def _repeats(run: Run, other: Run) -> bool:
    tolerance = 0.12 * run[0].style.em
    if abs(other[-1].baseline - run[0].baseline) > tolerance or len(run) > len(other):
        return False
    pairs = zip(run, other[-len(run) :], strict=True)
    return all(one.text == two.text and abs(one.start - two.start) < tolerance for one, two in pairs)


def _collide(run: Run, other: Run) -> bool:
    starts = [character.start for character in other]
    for character in run:
        middle = (character.start + character.end) / 2
        under = other[max(0, bisect_left(starts, middle) - 1)]
        if under.start < middle < under.end and character.text.isalnum() and under.text.isalnum():
            return True
    return False


def _cut_at_rules(run: Run, rules: HeightIndex[Box]) -> list[Run]:
    x0, y0, x1, y1 = ink_box(run)
    along, across = (1, 0) if run[0].style.angle % 180 else (0, 1)
    low, high, middle = (y0, y1, (x0 + x1) / 2) if along else (x0, x1, (y0 + y1) / 2)
    reach = 0.45 * run[0].style.em
    walls = [
        (rule[along] + rule[along + 2]) / 2
        for rule in rules.near(y0, y1)
        if low < rule[along] < high and rule[across] < middle - reach and rule[across + 2] > middle + reach
    ]
    if not walls:
        return [run]
    cells = [run[:1]]
    for before, after in pairwise(run):
        ends = min(before.ink[along + 2], after.ink[along + 2]), max(before.ink[along], after.ink[along])
        if after.start - before.end > 0.05 * reach and any(ends[0] - 0.5 < wall < ends[1] + 0.5 for wall in walls):
            cells.append([])
        cells[-1].append(after)
    return cells


def _spelled(run: Run, baseline: float) -> list[tuple[str, float, float]]:
    """Each character and space, with its start and end."""
    gaps = [(after.start - before.end) / after.style.em for before, after in pairwise(run)]
    # Letters set wide apart are still one word.
    tracking = min(0.3, max(0.0, statistics.median_low(gaps))) if len(gaps) > 5 else 0.0
    pieces = [(run[0].text, run[0].start, run[0].end)]
    is_exponent = False
    for (before, after), gap in zip(pairwise(run), gaps, strict=True):
        needed = _CHINESE_GAP if is_wide(before.text[0]) or is_wide(after.text[0]) else _WORD_GAP + tracking
        is_spaced = gap > needed or (after.after_space and gap > 0.04)
        if is_spaced:
            pieces.append((" ", before.end, after.start))
        # 10 with a raised 9 must not become 109.
        is_raised = baseline - after.baseline > 0.25 * after.style.em
        is_exponent = (
            is_raised
            and not is_spaced
            and (is_exponent or (before.text.isdigit() and before.baseline > after.baseline))
        )
        pieces.append((after.text.translate(SUPERSCRIPTS) if is_exponent else after.text, after.start, after.end))
    return pieces
