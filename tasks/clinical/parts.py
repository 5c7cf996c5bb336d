"""The type of each page, and where a bundle's documents begin."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from chartlake.records.clinical import DocType, PageRole
from chartlake.tasks.clinical.fields import Marks
from chartlake.tasks.clinical.page_text import PageText
from chartlake.tasks.clinical.terms import key_of
from chartlake.tasks.clinical.text import HAS_HAN, squash
from chartlake.tasks.clinical.vocabulary import Vocabulary, pattern_of

_TYPES = (
    DocType.FRONT_SHEET,
    DocType.DISCHARGE_SUMMARY,
    DocType.ADMISSION_NOTE,
    DocType.PATHOLOGY_REPORT,
    DocType.RADIOLOGY_REPORT,
    DocType.PRESCRIPTION,
    DocType.OUTPATIENT_NOTE,
    DocType.LAB_REPORT,
    DocType.OTHER,
)
_TITLES = {kind: re.compile(pattern_of(f"title_{kind}"), re.IGNORECASE) for kind in _TYPES}
_CUES = {kind: re.compile(pattern_of(f"cue_{kind}"), re.IGNORECASE) for kind in _TYPES[:-1]}
_PAGE_NUMBER = re.compile(
    r"第(\d{1,4})(?:/\d+)?页|page:?(\d{1,4})(?:of|/|$)|页码?:(\d{1,4})/|^-?(\d{1,3})(?:/\d{1,3}|-)$"
)
_CONTINUED = re.compile(r"续页|\(续\)|continued|cont'd|contd", re.IGNORECASE)
_TITLE_ROWS = 12


@dataclass(frozen=True, slots=True)
class PageSignals:
    """What a page says about itself."""

    title_type: str | None
    title: str
    content_type: str | None
    printed_number: int | None
    is_continued: bool


def read_signals(page: PageText, marks: Marks, vocabulary: Vocabulary, *, has_lab_table: bool) -> PageSignals:
    title_type, title = _title(page, marks, vocabulary)
    text = "\n".join(squash(row.text.text) for row in page.rows)
    # The site's cues are counted first, so that its type wins a tie.
    cues = _site_cues(page, vocabulary)
    cues.update({kind: len({m.lower() for m in pattern.findall(text)}) for kind, pattern in _CUES.items()})
    cues[DocType.LAB_REPORT] += 2 * has_lab_table
    best, count = cues.most_common(1)[0]
    edges = [squash(cell.text.text).lower() for row in (*page.rows[:8], *page.rows[-5:]) for cell in row.cells]
    numbers = [int(next(filter(None, m.groups()))) for cell in edges if (m := _PAGE_NUMBER.search(cell))]
    is_continued = any(_CONTINUED.search(row.text.text) for row in page.rows[:4])
    return PageSignals(title_type, title, best if count >= 2 else None, numbers[-1] if numbers else None, is_continued)


def assign_parts(pages: Mapping[int, PageSignals], identities: Mapping[int, Mapping[str, str]]) -> dict[int, PageRole]:
    """The part of the bundle, and its type, for each page.

    `identities` holds, by page, the first value of each field that tells one report from the next.
    """
    groups: list[list[int]] = []
    head: PageSignals | None = None
    kind: str | None = None
    known: dict[str, str] = {}
    kinds: dict[int, str | None] = {}
    for number, signals in pages.items():
        own = identities.get(number, {})
        if not groups or (head and _starts_part(signals, head, kind, own, known)):
            groups.append([])
            head, kind, known = None, None, {}
        if signals.title_type or (head is None and (signals.content_type or signals.printed_number or own)):
            head = head if head and head.title_type else signals
        kind = kind or signals.title_type or signals.content_type
        known = {**own, **known}
        groups[-1].append(number)
        kinds[len(groups)] = kind
    return {
        number: PageRole(part=part, doc_type=kinds[part] or DocType.OTHER)
        for part, numbers in enumerate(groups, 1)
        for number in numbers
    }


def document_type(roles: Sequence[PageRole]) -> str:
    """The type that most pages have. In a tie, that of the earlier pages."""
    counts = Counter(role.doc_type for role in roles if role.doc_type != DocType.OTHER)
    return counts.most_common(1)[0][0] if counts else DocType.OTHER


def type_of_title(title: str) -> DocType | None:
    return next((kind for kind, pattern in _TITLES.items() if pattern.search(squash(title))), None)


def language_of(pages: Sequence[PageText]) -> str | None:
    texts = [row.text.text for page in pages for row in page.rows]
    chinese = sum(len(HAS_HAN.findall(text)) for text in texts)
    # Units and abbreviations are no sign of English, so only words count; a Chinese word has about two characters.
    english = 2 * sum(len(re.findall(r"\b(?:[A-Z]?[a-z]{4,}|[A-Z]{6,})\b(?!/)", text)) for text in texts)
    if chinese < 3 and chinese < english + 1:
        return "en" if any(character.isalpha() for text in texts for character in text) else None
    share = chinese / (chinese + english)
    return "zh" if share > 0.8 else "en" if share < 0.1 else "mixed"


def _starts_part(
    signals: PageSignals, head: PageSignals, kind: str | None, own: Mapping[str, str], known: Mapping[str, str]
) -> bool:
    if (
        signals.title_type
        and kind
        and signals.title_type != kind
        and (head.title_type or signals.printed_number in (None, 1))
    ):
        return True
    if signals.printed_number is not None or signals.is_continued:
        return signals.printed_number == 1
    differing = {name for name, value in own.items() if known.get(name, value) != value}
    if not signals.title_type:
        return bool(differing - {"patient_id"}) and signals.content_type not in (None, kind)
    # Another id under the same title, with nothing else to mark a new document, may be a misfiled page.
    return bool(differing) and "patient_id" not in differing


def _site_cues(page: PageText, vocabulary: Vocabulary) -> Counter[str]:
    text = "\n".join(row.text.text for row in page.rows)
    hits = {key_of(text[hit.start : hit.end]): hit.entry for hit in vocabulary.cues.find(text)}
    return Counter(kind for kinds in hits.values() for kind in kinds)


def _title(page: PageText, marks: Marks, vocabulary: Vocabulary) -> tuple[str | None, str]:
    found = []
    for position, row in enumerate(page.rows[:_TITLE_ROWS]):
        if row in page.taken:
            break
        is_heading = any(mark.label.topic for mark in marks[row])
        for text in (*(cell.text.text for cell in row.cells), row.text.text):
            title = squash(text)
            if len(title) > (32 if HAS_HAN.search(title) else 60) or re.search(r"[:,;。]|\.$|^\d+[.、]", title):
                continue
            own = next((hit.entry for hit in vocabulary.titles.find(text)), None) or vocabulary.titles.get(title)
            kind = own or type_of_title(title)
            if kind and not (is_heading and position > 3):
                found.append((round(row.height * 400), -position, bool(own), kind, title))
    if not found:
        return None, ""
    *_, kind, title = max(found)
    return kind, title
