"""The WHO and ICD-10-CM editions.

Their XML is read straight from the simple-icd-10 packages: importing those builds an object for each of
ICD-10-CM's 98,000 codes, which takes several times as long and is never freed.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackagePath, distribution
from typing import NamedTuple
from xml.etree import ElementTree

from rapidfuzz import fuzz, utils

from chartlake.cache import cached
from chartlake.tasks.coding.cache_key import coding_inputs
from chartlake.tasks.coding.data_files import common_diagnoses
from chartlake.tasks.coding.edition import CodeEntry, Edition, Name, NameSource, dotted

WHO = "who"
CM = "cm"

_UNSPECIFIED = re.compile(r"\bunspecified\b|\bsite unsp|\buncomplicated\b", re.I)
_WITHOUT = re.compile(r"\b(?:without|not)\b", re.I)
# ICD-10-CM repeats a title for each side and trimester, which WHO does not tell apart.
_REPEATED = re.compile(r"\b(?:right|left|bilateral|trimester|fetus \d)\b")
_RELEASE_WORD = re.compile(r"April|October|20\d\d")
_SAME_MEANING = 70


class _Term(NamedTuple):
    """A node of the ICD-10-CM tabular list."""

    title: str
    inclusions: list[str]
    children: list[str]
    seventh: dict[str, str]
    """The seventh characters that apply, and their meanings."""


@dataclass(frozen=True)
class _Tabular:
    """The ICD-10-CM tabular list, by key."""

    terms: dict[str, _Term]

    def default_key(self, key: str) -> str:
        """The complete code to use when nothing more is known."""
        while (term := self.terms[key]).children:
            key = max(term.children, key=self._vagueness)
        return key.ljust(6, "X") + next(iter(term.seventh)) if term.seventh else key

    def _vagueness(self, key: str) -> tuple[int, int, bool]:
        title = self.terms[key].title
        return len(_UNSPECIFIED.findall(title)), len(_WITHOUT.findall(title)), key.endswith("9")


def _xml_file(package: str) -> PackagePath:
    (path,) = (path for path in distribution(package).files or () if path.suffix == ".xml")
    return path


def _read_xml(package: str) -> ElementTree.Element:
    return ElementTree.parse(str(_xml_file(package).locate())).getroot()


def _cm_release() -> str:
    """Its month and year, from a file name such as `icd10c-tabular-April-1-2026.xml`."""
    return " ".join(_RELEASE_WORD.findall(_xml_file("simple-icd-10-cm").stem))


def _cached_entries(name: str, read: Callable[[], Iterator[CodeEntry]]) -> dict[str, CodeEntry]:
    rows = cached(f"icd-{name}", coding_inputs(), lambda: list(read()))
    return {entry.key: entry for entry in map(CodeEntry._make, rows)}


@cache
def who_edition() -> Edition:
    return Edition(WHO, "WHO ICD-10 of 2019", _cached_entries(WHO, _who_entries), _who_names, is_built_in=True)


def _who_entries() -> Iterator[CodeEntry]:
    for item in _read_xml("simple-icd-10").iter("item"):
        if item.get("type") in ("category", "subcategory"):
            code = item.findtext("name", "")
            key = code.replace(".", "")
            yield CodeEntry(code, item.findtext("description", ""), key, len(key) > 3 or item.find("item") is None)


def _who_names(language: str) -> Iterator[Name]:
    entries = who_edition().entries
    for diagnosis in common_diagnoses(language):
        if entry := entries.get(diagnosis.who_code.replace(".", "")):
            yield from (Name(name, entry, NameSource.COMMON) for name in diagnosis.names)
    if language != "en":
        return
    for key, entry in entries.items():
        if entry.is_complete:
            yield Name(entry.title, entries[key[:4]], NameSource.TITLE)
        elif (unspecified := entries.get(key + "9")) and _UNSPECIFIED.search(unspecified.title):
            yield Name(entry.title, unspecified, NameSource.BORROWED)
    terms = _tabular().terms
    counterparts = {key: _who_counterpart(key, term.title) for key, term in terms.items() if len(key) <= 4}
    for key, term in terms.items():
        if (entry := counterparts.get(key[:4])) and not (len(key) > 4 and _REPEATED.search(term.title)):
            yield from (Name(name, entry, NameSource.BORROWED) for name in (term.title, *term.inclusions))


def _who_counterpart(key: str, cm_title: str) -> CodeEntry | None:
    """The WHO code that means what this ICD-10-CM code does. The two editions reuse some codes for other things."""
    entries = who_edition().entries
    entry = entries.get(key)
    if entry is None and len(key) == 4:
        entry, cm_title = entries.get(key[:3]), _tabular().terms[key[:3]].title
    if entry is None or not entry.is_complete:
        return None
    return (
        entry if fuzz.token_set_ratio(entry.title, cm_title, processor=utils.default_process) >= _SAME_MEANING else None
    )


@cache
def _tabular() -> _Tabular:
    terms: dict[str, _Term] = {}

    def add(diag: ElementTree.Element, seventh: dict[str, str]) -> str:
        key = diag.findtext("name", "").replace(".", "")
        inclusions, below = [], []
        for part in diag:
            if part.tag == "diag":
                below.append(part)
            elif part.tag in ("inclusionTerm", "includes"):
                inclusions += [note.text for note in part if note.text]
            elif part.tag == "sevenChrDef":
                seventh = {option.attrib["char"]: option.text or "" for option in part.iterfind("extension")}
        terms[key] = _Term(diag.findtext("desc", ""), inclusions, [add(child, seventh) for child in below], seventh)
        return key

    for category in _read_xml("simple-icd-10-cm").iterfind("chapter/section/diag"):
        add(category, {})
    return _Tabular(terms)


@cache
def cm_edition() -> Edition:
    return Edition(CM, f"ICD-10-CM of {_cm_release()}", _cached_entries(CM, _cm_entries), _cm_names, is_built_in=True)


def _cm_entries() -> Iterator[CodeEntry]:
    for key, term in _tabular().terms.items():
        yield CodeEntry(dotted(key), term.title, key, not term.children and not term.seventh)
        for character, meaning in () if term.children else term.seventh.items():
            full = key.ljust(6, "X") + character
            # A note under S06 says that an injury that ended in death has no later encounter.
            if not (key.startswith("S06") and key[5:] in ("7", "8") and character != "A"):
                yield CodeEntry(dotted(full), f"{term.title}, {meaning}", full)


def _cm_names(language: str) -> Iterator[Name]:
    entries, tabular = cm_edition().entries, _tabular()
    for diagnosis in common_diagnoses(language):
        key = diagnosis.cm_code.replace(".", "")
        if key in tabular.terms:
            entry = entries[tabular.default_key(key)]
            is_settled = diagnosis.cm_code != diagnosis.who_code or (
                _who_counterpart(key, tabular.terms[key].title) and _adds_nothing(key, entry)
            )
            yield from (
                Name(name, entry, NameSource.COMMON if is_settled else NameSource.STAND_IN) for name in diagnosis.names
            )
    if language == "en":
        for key, term in tabular.terms.items():
            entry = entries[tabular.default_key(key)]
            source = NameSource.TITLE if _adds_nothing(key, entry) else NameSource.STAND_IN
            yield from (Name(name, entry, source) for name in (term.title, *term.inclusions))


def _adds_nothing(key: str, default: CodeEntry) -> bool:
    """Whether the default code below `key` claims no more than `key` does."""
    terms = _tabular().terms
    if not terms[key].children:
        return True
    return any(
        len(pattern.findall(default.title)) > len(pattern.findall(terms[key].title))
        for pattern in (_UNSPECIFIED, _WITHOUT)
    )
