"""The entries of a list of diagnoses: its rows, joined where they wrap and cut where one holds several numbers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from chartlake.tasks.clinical.diagnoses.wording import BELONGS_BEFORE, MARKER, NARRATIVE, NUMBER, bare, lead_in
from chartlake.tasks.clinical.sections import SectionLine
from chartlake.tasks.clinical.text import Text, unwrap
from chartlake.tasks.coding.conditions import is_common_diagnosis
from chartlake.tasks.coding.syntax import find_codes

_ENDS_OPEN = re.compile(
    r"(?i)(?:[伴及和与性型的]|合并|\b(?:with|without|of|and|or|to|due|in|type|stage|acute|chronic))$"
)
_STARTS_AS_REST = re.compile(r"[a-z]|\((?!\w{1,2}\))(?![A-Z]\d\d)|性(?![病交早功腺欲传])|[型期级症]|\w\W?$")
_BOX = re.compile(r"(?<!\S)[☑☒]|[☐□]|\[[xX ]\]")
_LOOK_BACK = 200
_LONGEST_NAME = 10
"""In words."""


@dataclass(frozen=True, slots=True)
class Entry:
    """One item of a list, without its number."""

    text: Text
    is_numbered: bool = False
    is_marked: bool = False
    """It has a number or a bullet."""
    is_indented: bool = False
    """It starts to the right of the marked entry above it."""


def entries_of(lines: Sequence[SectionLine]) -> Iterator[Entry]:
    expected, indent = 1, None
    for text in _unwrapped(lines):
        start, is_numbered, is_marked = 0, False, bool(MARKER.match(text.text))
        indent = text.left if is_marked else indent
        is_indented = indent is not None and text.left > indent + 0.4 * lines[0].row.height
        for match in NUMBER.finditer(text.text):
            number = int(match[1]) if match[1] else ord(match[0]) - ord("①") + 1
            before = text.text[max(start, match.start() - _LOOK_BACK) : match.start()]
            closes_bracket = match[0].endswith(")") and before.count("(") > before.count(")")
            ends_a_term = re.search(r"(?i)(?:type|stage|grade|class) $", before) and match.start()
            is_next = number - expected in (0, 1) and not closes_bracket and not ends_a_term
            if match.start() == 0 or before.endswith("\t") or is_next:
                yield from _boxes(text[start : match.start()], is_numbered, is_marked, is_indented)
                start, is_numbered, is_marked, expected = match.end(), True, True, number + 1
        yield from _boxes(text[start:], is_numbered, is_marked, is_indented)


def _boxes(text: Text, is_numbered: bool, is_marked: bool, is_indented: bool) -> Iterator[Entry]:
    """One entry for each tick box in the text, which it then starts with."""
    starts = [0, *(match.start() for match in _BOX.finditer(text.text)), len(text)]
    if len(starts) > 2 and not text.text[starts[-2] + 1 :].strip(" \t]xX"):
        starts = [0, len(text)]  # The boxes follow their words.
    for start, end in pairwise(starts):
        if part := text[start:end].strip():
            yield Entry(part, is_numbered, is_marked, is_indented)


def _unwrapped(lines: Sequence[SectionLine]) -> list[Text]:
    entries = [[lines[0].text]]
    for previous, line in pairwise(lines):
        if not MARKER.match(line.text.text) and _goes_on(unwrap(entries[-1][-3:]).text, previous, line):
            entries[-1].append(line.text)
        else:
            entries.append([line.text])
    return [_joined(parts) for parts in entries]


def _joined(parts: list[Text]) -> Text:
    """A code on a line of its own keeps a space before it, also after Chinese."""
    return unwrap(
        Text.join([" ", part]) if index and _is_code_alone(part) else part for index, part in enumerate(parts)
    )


def _is_code_alone(text: Text) -> bool:
    codes = find_codes(text.text)
    return bool(codes) and not bare(text[: codes[0].start]) and not bare(text[codes[-1].end :])


def _goes_on(entry: str, previous: SectionLine, line: SectionLine) -> bool:
    text = line.text.text
    if _is_code_alone(line.text):
        return not find_codes(entry[-_LOOK_BACK:]) or entry.endswith(",")
    opening = lead_in(entry)
    if entry.endswith(":") or (opening and opening[1] == len(entry)):
        return False
    if line.text.text.endswith(":"):
        return False
    is_rest = bool(_STARTS_AS_REST.match(text) or BELONGS_BEFORE.fullmatch(text)) and not find_codes(entry[-24:])
    is_open = entry.count("(") > entry.count(")") or bool(_ENDS_OPEN.search(entry[-12:]))
    return is_rest or is_open or (previous.runs_into(line) and not _is_new(entry, previous, line))


def _is_new(entry: str, previous: SectionLine, line: SectionLine) -> bool:
    """Whether a line starts afresh although the one before is full: as a paragraph, or as the next diagnosis."""
    text = line.text.text
    if text[0].isupper() and len(text.split()) > _LONGEST_NAME:
        return bool(NARRATIVE.search(text)) or line.row.y - previous.row.y > 1.7 * line.row.height
    last = re.split(r"[;。、]|\d\.", entry[-_LOOK_BACK:])[-1]
    return is_common_diagnosis(last) and is_common_diagnosis(text) and not is_common_diagnosis(f"{last} {text}")
