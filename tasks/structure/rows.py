"""Groups fragments into printed rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from chartlake.tasks.structure.fragments import Area, Fragment, usual_size
from chartlake.tasks.structure.wording import (
    TICK_BOXES,
    is_cjk,
    is_column_name,
    is_field_name,
    is_filled_field,
    is_section_name,
    numbering_of,
    starts_with_label,
)

# Distances are in ems throughout the package.
_SAME_ROW = 0.55
_WORD_GAP = 0.45
_AFTER_MARKER = 3.0
_WITHIN_PADDED_NAME = 5.0


@dataclass(slots=True, eq=False, kw_only=True)
class Phrase(Area):
    """Fragments of one row that no wide gap parts."""

    fragments: list[Fragment]
    text: str


@dataclass(eq=False, kw_only=True)
class Row(Area):
    """The phrases on one baseline."""

    phrases: list[Phrase]
    text: str

    @property
    def fragments(self) -> list[Fragment]:
        return [fragment for phrase in self.phrases for fragment in phrase.fragments]

    @cached_property
    def is_form(self) -> bool:
        """Whether it holds fields side by side, each with its own label or tick box."""
        texts = [phrase.text for phrase in self.phrases]
        if len(texts) < 2:
            return False
        labelled = sum(is_filled_field(text) or text[0] in f":：{TICK_BOXES}" for text in texts)
        if len(texts) == 2:
            return labelled == 2 or any(starts_with_label(text) or text[0] in ":：" for text in texts)
        labelled += sum(
            is_field_name(a) and not is_field_name(b) and not is_filled_field(a) for a, b in pairwise(texts)
        )
        return labelled >= max(2, len(texts) / 3) and sum(map(is_column_name, texts)) < 2

    @cached_property
    def names_columns(self) -> bool:
        named = sum(is_column_name(phrase.text) for phrase in self.phrases)
        return named >= 2 and named * 2 >= len(self.phrases) and not self.is_form


def rows_of(fragments: Sequence[Fragment]) -> list[Row]:
    """The fragments as rows.

    They run from the top. The closest in height are joined first, so a wrapped cell cannot steal a row.
    """
    ordered = sorted(fragments, key=lambda fragment: (fragment.y, fragment.x0))
    runs = [[fragment] for fragment in ordered]
    first, last = list(range(len(ordered))), list(range(len(ordered)))
    for seam in sorted(range(len(ordered) - 1), key=lambda index: ordered[index + 1].y - ordered[index].y):
        top, bottom = first[seam], last[seam + 1]
        if _share_a_row(runs[top], runs[seam + 1]):
            runs[top], runs[seam + 1] = runs[top] + runs[seam + 1], []
            last[top], first[bottom] = bottom, top
    return [row_of(run) for run in runs if run]


def row_of(fragments: Sequence[Fragment]) -> Row:
    groups: list[list[Fragment]] = []
    for fragment in sorted(fragments, key=lambda fragment: fragment.x0):
        if groups and _is_one_phrase(groups[-1], fragment, is_whole_row=len(fragments) == 2):
            groups[-1].append(fragment)
        else:
            groups.append([fragment])
    phrases = [phrase_of(group) for group in groups]
    size, middle = usual_size(fragments), _middle(fragments)
    return Row(
        x0=phrases[0].x0,
        y0=middle - size / 2,
        x1=max(phrase.x1 for phrase in phrases),
        y1=middle + size / 2,
        phrases=phrases,
        text=" ".join(phrase.text for phrase in phrases),
    )


def phrase_of(fragments: list[Fragment]) -> Phrase:
    text = fragments[0].text
    for before, after in pairwise(fragments):
        touching = after.x0 - before.x1 < 0.1 * after.height and before.line.from_text_layer
        text += ("" if touching or (is_cjk(text[-1]) and is_cjk(after.text[0])) else " ") + after.text
    return Phrase(
        x0=fragments[0].x0,
        y0=min(fragment.y0 for fragment in fragments),
        x1=max(fragment.x1 for fragment in fragments),
        y1=max(fragment.y1 for fragment in fragments),
        fragments=fragments,
        text=text,
    )


def _middle(fragments: Sequence[Fragment]) -> float:
    return sum(fragment.y for fragment in fragments) / len(fragments)


def _share_a_row(upper: list[Fragment], lower: list[Fragment]) -> bool:
    size = (upper[-1].height + lower[0].height) / 2
    if _middle(lower) - _middle(upper) > _SAME_ROW * size:
        return False
    return not any(
        a.x_overlap(b) > max(size, 0.5 * min(a.width, b.width)) and b.y - a.y > 0.3 * size for a in upper for b in lower
    )


def _is_one_phrase(group: list[Fragment], fragment: Fragment, is_whole_row: bool) -> bool:
    previous = group[-1]
    are_two_names = is_cjk(fragment.text[0]) and is_column_name(previous.text) and is_column_name(fragment.text)
    if fragment.after_rule or are_two_names:
        return False
    gap = (fragment.x0 - previous.x1) / max(fragment.height, previous.height)
    numbering = numbering_of(previous.text + " A") if len(group) == 1 else None
    is_marker = numbering is not None and numbering.end >= len(previous.text)
    if is_marker and (is_whole_row or previous.text in TICK_BOXES):
        return gap < _AFTER_MARKER
    # Chinese labels are padded to one width: "姓  名：".
    is_padded = len(previous.text) == 1 and is_cjk(previous.text) and _completes_label(group, fragment.text)
    widest = _WORD_GAP if not is_padded else _WITHIN_PADDED_NAME if is_cjk(fragment.text[0]) else _AFTER_MARKER
    return gap < widest and not (previous.text[-1] + fragment.text[0]).isdigit()


def _completes_label(group: list[Fragment], text: str) -> bool:
    word = "".join(fragment.text for fragment in group) + text.split(" ")[0]
    return text[1:2] in (":", "：") or is_field_name(word) or is_column_name(word) or is_section_name(word)
