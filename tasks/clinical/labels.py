"""Finds the labels and headings in a row. A label's words also occur in prose, so its surroundings decide."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tasks.clinical.sheet import Row
from tasks.clinical.text import HAN, HAS_HAN
from tasks.clinical.vocabulary import Label, Topic, Vocabulary, pattern_of

_COLON = re.compile(r"(?:\.|#|\s*\([^()\t]{1,32}\)|[)\]])*\s*[:;](?:\s*-(?=\s))?|\]")
_NUMBERING = re.compile(
    r"(?:^|\t)\s*(?:[(\[]?(?:\d{1,2}[a-z]?|[IVX]{1,4}|[A-H]|[一二三四五六七八九十]{1,2})[.、)\]]"
    r"|\d\d?(?:\.\d\d?)*(?= |$)"
    r"|第.{1,2}(?:部分|节|章)|(?i:section|part) \w{1,2}[.:]?|[•●■◆▶▌*#\[(]+)\s*$"
)
_HINT = re.compile(r"\s*\([^\d()]+\)")
_LEADING_NUMBER = re.compile(r"[(\[]?(?:\d\d?(?:\.\d)?|[IVX]{1,4}|[一二三四五六七八九十])[.、)\]\s]\s*|\[")
_HEADING = re.compile(rf"(?P<words>[{HAN}]{{3,8}}|[A-Z][A-Za-z]*(?:[ /&-]+[A-Za-z]+){{1,6}})(?: ?(?P<colon>[:\]])|$)")
_HEADINGS_BY_WORD = {
    topic: re.compile(pattern_of(f"heading_{topic}"), re.IGNORECASE)
    for topic in (Topic.NOT_ORDERS, Topic.MEDICATIONS, Topic.DIAGNOSES)
}
_ADVICE = re.compile(
    r"(?i)allergic|induced|\bno known|^(?:take|continue|keep|bring|use|avoid|do)\b"
    r"|过敏[性反]|药物[性中]|规律|按时|坚持|继续|遵|注意|[避否无未勿对]|过敏$"
)
_ID_PREFIX = re.compile(r"[A-Z]-?\d")
_ANOTHERS = re.compile(rf"{pattern_of('other_owner')}(?:'s)?\.? ?$", re.IGNORECASE)
_REST_OF_HEADING = re.compile(r"(?: ?(?:&|/|and\b|AND\b)[A-Za-z &/-]{2,40}| ?\([^()\t]{1,32}\))?[.)\]]?(?=\t|$)")
_UNKNOWN_LABEL = re.compile(
    rf"(?:(?<=\t)[A-Za-z][A-Za-z ./'#]{{0,28}}|(?<=\s)(?:[{HAN}]{{1,8}}|[A-Z][A-Za-z./'#]*))\s*:"
)


@dataclass(frozen=True, slots=True)
class Mark:
    """A label where it is printed. `end` is past its colon."""

    label: Label
    start: int
    end: int
    has_colon: bool
    opens_row: bool


def find_marks(row: Row, vocabulary: Vocabulary) -> list[Mark]:
    text = row.text.text
    marks: list[Mark] = []
    for hit in vocabulary.labels.find(text):
        label, before = hit.entry, text[: hit.start]
        if marks and hit.start < marks[-1].end:
            continue
        colon = _COLON.match(text, hit.end)
        numbering = _NUMBERING.search(before)
        if numbering and numbering.start() and numbering[0].strip().isdigit():
            numbering = None
        starts_cell = not before or before[-1] == "\t" or numbering is not None
        if colon and colon[0][-1] != ":" and not starts_cell:
            colon = None
        is_chinese = HAS_HAN.match(text, hit.start) is not None
        follows_label = bool(marks) and marks[-1].label.topic is None and hit.start - marks[-1].end < 40
        ends_phrase = not before.rstrip(" ")[-1:].isalpha() or (before[-1] == " " and is_chinese)
        end = colon.end() if colon else hit.end
        if not starts_cell and label.id_kind in (None, "other") and _ANOTHERS.search(before):
            label = Label()
        if colon:
            is_label = starts_cell or ends_phrase or follows_label or (not is_chinese and not before[-1].isascii())
        elif label.topic:
            rest = _REST_OF_HEADING.match(text, hit.end)
            runs_on = text[hit.end : hit.end + 1] in (" ", ".") and (is_chinese or text[hit.start] in "R℞")
            is_label = starts_cell and not label.needs_colon and (rest is not None or runs_on)
            is_label &= not text[hit.start].islower() and (rest is None or not rest[0].endswith(".") or end < 4)
            end = rest.end() if rest else end
        else:
            is_label = (starts_cell or follows_label or (is_chinese and ends_phrase)) and not text[hit.start].islower()
            # "Patient" alone is a label over a table's cell, but a mere word in a sentence.
            is_label &= not label.needs_colon or (starts_cell and text[hit.end : hit.end + 1] == "\t")
            end = hint.end() if (hint := _HINT.match(text, hit.end)) else end
        # In "MRN: MRN-0042" the second is part of the value, and "R: 20" is a rate of breathing.
        is_prefix = not colon and _ID_PREFIX.match(text, hit.end - 1)
        if is_prefix and (text[hit.end] == "-" or (marks and not text[marks[-1].end : hit.start].strip())):
            continue
        if is_label and not (text[hit.start : hit.end] == "R" and (before or re.match(r"\s*\d\d", text[end:]))):
            start = numbering.start() if numbering and label.topic else hit.start
            marks.append(Mark(label, start, end, colon is not None, opens_row=not text[:start].strip()))
    return marks if marks and marks[0].opens_row else [*_guessed_heading(text, marks), *marks]


def _guessed_heading(text: str, marks: list[Mark]) -> Iterator[Mark]:
    """A heading that no vocabulary has may still say what it is about, as "Medicines to take at home" does."""
    numbering = _LEADING_NUMBER.match(text)
    match = _HEADING.match(text, numbering.end() if numbering else 0)
    if match and not (marks and marks[0].start < match.end()):
        for topic, pattern in _HEADINGS_BY_WORD.items():
            # Without a colon, a numbered "规律用药" is advice, so only the telling words count.
            is_plain_advice = not match["colon"] and _ADVICE.search(match["words"])
            if pattern.fullmatch(match["words"]) and not is_plain_advice:
                yield Mark(Label(topic=topic), 0, match.end(), bool(match["colon"]), opens_row=True)
                return


def value_end(row: Row, marks: list[Mark], index: int) -> int:
    """Where the text that belongs to a label ends: at the next label, known or not."""
    end = marks[index + 1].start if index + 1 < len(marks) else len(row.text)
    unknown = _UNKNOWN_LABEL.search(row.text.text, marks[index].end, end)
    return unknown.start() if unknown else end
