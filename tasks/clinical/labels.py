"""Finds the labels and headings in a row. A label's words also occur in prose, so its surroundings decide."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chartlake.tasks.clinical.page_text import TextRow
from chartlake.tasks.clinical.terms import Hit
from chartlake.tasks.clinical.text import HAN, HAS_HAN
from chartlake.tasks.clinical.vocabulary import Label, Topic, Vocabulary, pattern_of

_COLON = re.compile(r"(?:\.|#|\s*\([^()\t]{1,32}\)|[)\]])*\s*[:;](?:\s*-(?=\s))?|\]")
_TRANSLATION = re.compile(r" ?/? ?[A-Za-z][A-Za-zÀ-ÿº.' ]{1,28}:")
_NUMBER = (
    r"(?:[(\[]?(?:\d{1,2}[a-z]?|[IVX]{1,4}|[A-H]|[一二三四五六七八九十]{1,2})[.、)\]]"
    r"|\d\d?(?:\.\d\d?)*(?= |$)"
    r"|第.{1,2}(?:部分|节|章)|(?i:section|part) \w{1,2}[.:]?|[•●■◆▶▌*#\[(]+)"
)
_NUMBERING = re.compile(rf"(?:^|\t)\s{{0,8}}{_NUMBER}\s*$")
_NUMBERED = re.compile(rf"{_NUMBER}\s*")
_HINT = re.compile(r"\s*\([^\d()]+\)")
_LEADING_NUMBER = re.compile(r"[(\[]?(?:\d\d?(?:\.\d)?|[IVX]{1,4}|[一二三四五六七八九十])[.、)\]\s]\s*|\[")
_HEADING = re.compile(rf"(?P<words>[{HAN}]{{3,8}}|[A-Z][A-Za-z]*(?:[ /&-]+[A-Za-z]+){{1,6}})(?: ?(?P<colon>[:\]])|$)")
_HEADINGS_BY_WORD = {
    topic: re.compile(pattern_of(f"heading_{topic}"), re.IGNORECASE)
    for topic in (Topic.NOT_ORDERS, Topic.MEDICATIONS, Topic.DIAGNOSES)
}
_ADVICE = re.compile(
    r"(?i)allergic|seasonal|\w allergy$|induced|\bno known|^(?:take|continue|keep|bring|use|avoid|do)\b"
    r"|过敏[性反]|药物[性中]|规律|按时|坚持|继续|遵|注意|[避否无未勿对]|过敏$"
)
# In capitals, "DX" is a kind of X-ray.
_SHORT_DIAGNOSIS_LABEL = re.compile(r"Dx (?!Code|Date)[A-Z]")
_ID_FOLLOWS = re.compile(r"[ .:#\t]{0,4}[A-Z/ -]{0,6}\d[\d /-]{3}")
_ID_PREFIX = re.compile(r"[A-Z]-?\d")
_ANOTHERS = re.compile(rf"{pattern_of('other_owner')}(?:'s)?\.? ?$", re.IGNORECASE)
_REST_OF_HEADING = re.compile(r"(?: ?(?:&|/|and\b|AND\b)[A-Za-z &/-]{2,40}| ?\([^()\t]{1,32}\))?[.)\]]?(?=\t|$)")
_UNKNOWN_LABEL = re.compile(
    rf"(?:(?<=\t)[A-Za-z][A-Za-z ./'#]{{0,28}}|(?<=\s)(?:[{HAN}]{{1,8}}|[A-Z][A-Za-z./'#]*))\s*:"
    r"|(?<=\t)\d\d?[a-z]?\. [A-Z]{2}"
)
_LOOK_BACK = 80
"""Characters before a label that may hold its number or its owner."""


@dataclass(frozen=True, slots=True)
class PrintedLabel:
    """A label where it is printed. `end` is past its colon."""

    label: Label
    start: int
    end: int
    has_colon: bool
    opens_row: bool


def find_marks(row: TextRow, vocabulary: Vocabulary) -> list[PrintedLabel]:
    text = row.text.text
    marks: list[PrintedLabel] = []
    for hit in vocabulary.labels.find(text):
        previous = marks[-1] if marks else None
        if (previous is None or hit.start >= previous.end) and (mark := _as_mark(text, hit, previous)):
            marks.append(mark)
    return marks if marks and marks[0].opens_row else [*_guessed_heading(text, marks), *marks]


def _as_mark(text: str, hit: Hit[Label], previous: PrintedLabel | None) -> PrintedLabel | None:
    label, before = hit.entry, text[: hit.start]
    nearby = max(hit.start - _LOOK_BACK, 0)
    numbering = _NUMBERING.search(before, nearby)
    if numbering and numbering.start() and numbering[0].strip().isdigit():
        numbering = None
    starts_cell = not before or before[-1] == "\t" or numbering is not None
    if not starts_cell and label.id_kind in (None, "other") and _ANOTHERS.search(before, nearby):
        label = Label()
    is_chinese = HAS_HAN.match(text, hit.start) is not None
    follows_label = previous is not None and previous.label.topic is None and hit.start - previous.end < 40
    ends_phrase = not before.rstrip(" ")[-1:].isalpha() or (before[-1] == " " and is_chinese)
    colon = _COLON.match(text, hit.end) or (_TRANSLATION.match(text, hit.end) if is_chinese and label.fields else None)
    has_colon = colon is not None and (starts_cell or colon[0][-1] == ":")
    # These labels say whose number follows, so they count in the middle of a sentence too.
    names_patient = label.id_kind not in (None, "other", "card") and not before[-1:].isalpha()
    names_patient &= not _ANOTHERS.search(before, nearby) and _ID_FOLLOWS.match(text, hit.end) is not None
    if colon and has_colon:
        is_apart = (
            starts_cell
            or names_patient
            or ends_phrase
            or follows_label
            or (not is_chinese and not before[-1].isascii())
        )
        end = colon.end() if is_apart else None
    elif (text[hit.start].islower() and not names_patient) or _is_prefix_of_id(text, hit, previous):
        end = None
    elif label.topic:
        end = _end_of_heading(text, hit) if starts_cell and not label.needs_colon else None
    else:
        is_apart = starts_cell or names_patient or follows_label or (is_chinese and ends_phrase)
        # "Patient" alone is a label over a table's cell, but a mere word in a sentence.
        is_whole_cell = starts_cell and text[hit.end : hit.end + 1] == "\t"
        hint = _HINT.match(text, hit.end)
        end = (hint.end() if hint else hit.end) if is_apart and (is_whole_cell or not label.needs_colon) else None
    # "R:" opens a prescription, but "R: 20" is a rate of breathing.
    if end is None or (text[hit.start : hit.end] == "R" and (before or re.match(r"\s*\d\d", text[end:]))):
        return None
    start = numbering.start() if numbering and label.topic else hit.start
    return PrintedLabel(label, start, end, has_colon, opens_row=not text[:start].strip())


def _is_prefix_of_id(text: str, hit: Hit[Label], previous: PrintedLabel | None) -> bool:
    """Whether the label's letters start a value, as the second "MRN" in "MRN: MRN-0042" does."""
    is_value = previous is not None and not text[previous.end : hit.start].strip()
    return _ID_PREFIX.match(text, hit.end - 1) is not None and (text[hit.end] == "-" or is_value)


def _end_of_heading(text: str, hit: Hit[Label]) -> int | None:
    """Where a heading without a colon ends, if it is one.

    Only Chinese headings, "Rp." and "Dx" may run on after a space. Any other must fill its cell.
    """
    if rest := _REST_OF_HEADING.match(text, hit.end):
        return rest.end() if not rest[0].endswith(".") or hit.end < 4 else None
    is_short = text[hit.start : hit.end].lower() in ("rp", "rx", "℞") or _SHORT_DIAGNOSIS_LABEL.match(text, hit.start)
    may_run_on = is_short or HAS_HAN.match(text, hit.start)
    return hit.end if may_run_on and text[hit.end] in " ." else None


def _guessed_heading(text: str, marks: list[PrintedLabel]) -> Iterator[PrintedLabel]:
    """A heading that no vocabulary has but whose words say what it is about, like "Medicines to take at home"."""
    numbering = _LEADING_NUMBER.match(text)
    match = _HEADING.match(text, numbering.end() if numbering else 0)
    if match and not (marks and marks[0].start < match.end()):
        for topic, pattern in _HEADINGS_BY_WORD.items():
            # Without a colon, a numbered "规律用药" is advice, so only the telling words count.
            is_plain_advice = not match["colon"] and _ADVICE.search(match["words"])
            if pattern.fullmatch(match["words"]) and not is_plain_advice:
                yield PrintedLabel(Label(topic=topic), 0, match.end(), bool(match["colon"]), opens_row=True)
                return


def without_numbering(heading: str) -> str:
    numbering = _NUMBERED.match(heading)
    return heading[numbering.end() :] if numbering else heading


def value_end(row: TextRow, marks: list[PrintedLabel], index: int) -> int:
    """Where the text that belongs to a label ends: at the next label, known or not."""
    end = marks[index + 1].start if index + 1 < len(marks) else len(row.text)
    unknown = _UNKNOWN_LABEL.search(row.text.text, marks[index].end, end)
    return unknown.start() if unknown else end
