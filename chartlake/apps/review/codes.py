"""Looks up and searches ICD-10 codes for a reviewer."""

import re
from functools import cache, cached_property
from itertools import islice

from chartlake.apps.review.refusals import InvalidDecision
from chartlake.apps.review.wording import Message, Wording
from chartlake.settings import Settings
from chartlake.tables import Row
from chartlake.tasks.clinical.text import fold, squash
from chartlake.tasks.coding.data_files import common_diagnoses
from chartlake.tasks.coding.edition import CodeEntry, Edition
from chartlake.tasks.coding.editions import Editions, find_entry
from chartlake.tasks.coding.fit import Fit, judge_fit
from chartlake.tasks.coding.syntax import parse_code
from chartlake.tasks.coding.wording import has_chinese

_MOST_FOUND = 30
_START_OF_A_CODE = re.compile(r"[A-Z](?:\d[0-9A-Z.]{0,8})?")


class CodeBook:
    """The editions of a review's settings, each loaded when it is first needed."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def _editions(self) -> Editions:
        return Editions(self._settings)

    def edition(self, name: str | None, language: str | None) -> Edition:
        """A row's own, or else the one for its document's language."""
        edition = self._editions.edition(name or self._editions.main_edition("zh" if language == "zh" else "en").name)
        if edition is None:
            raise InvalidDecision(
                Message("This row was coded with a site's table. Start the review with the same setting icd_table.")
            )
        return edition

    def has_edition(self, name: str | None) -> bool:
        return name is None or self._editions.edition(name) is not None

    def fit(self, edition: Edition, entry: CodeEntry, text: str) -> Fit:
        return judge_fit(self._editions, edition, entry, text)

    def described(self, code: str, edition_name: str | None) -> Row:
        edition = self._editions.edition(edition_name)
        entry = entry_of(code, edition) if edition else None
        return _described(entry or CodeEntry(code, "", ""))

    def search(self, text: str, edition: Edition) -> Row:
        """The entry for exactly this code, if any, and the complete codes that start so or have these words."""
        exact, start = entry_of(text, edition), squash(fold(text)).upper()
        if exact or _START_OF_A_CODE.fullmatch(start):
            key = exact.key if exact else start.replace(".", "")
            found = [entry for entry in edition.entries.values() if entry.key.startswith(key)]
        else:
            found = self._by_words(fold(text).lower(), edition) if text.strip() else []
        complete = (entry for entry in dict.fromkeys(found) if entry.is_complete)
        return {
            "exact": _described(exact) if exact and exact.is_complete else None,
            "codes": [_described(entry) for entry in islice(complete, _MOST_FOUND)],
        }

    def _by_words(self, text: str, edition: Edition) -> list[CodeEntry]:
        """Names that have all the words come first, the closest first. The matcher knows synonyms beside titles."""
        words = text.split()
        is_chinese = has_chinese(text) or (edition is self._editions.site and self._editions.site_language == "zh")
        ranked = self._editions.matcher(edition, "zh" if is_chinese else "en").rank(text)
        close = [each.entry for each in ranked if each.features.is_same or _has_all(words, each.name)]
        titled = [
            entry for entry in edition.entries.values() if _has_all(words, f"{entry.title} {_chinese_name(entry)}")
        ]
        return [*close, *sorted(titled, key=lambda entry: len(entry.title)), *(each.entry for each in ranked)]


def entry_of(text: str, edition: Edition) -> CodeEntry | None:
    code = parse_code(text)
    return find_entry(edition, code) if code else None


def title_of(entry: CodeEntry) -> Wording:
    example = _chinese_name(entry)
    return Wording(entry.title, f"如{example} · {entry.title}" if example else entry.title)


def _has_all(words: list[str], name: str) -> bool:
    lowered = name.lower()
    return all(word in lowered for word in words)


def _described(entry: CodeEntry) -> Row:
    return {"code": entry.code, "title": entry.title, "chinese": title_of(entry).chinese}


def _chinese_name(entry: CodeEntry) -> str:
    """The built-in editions have English titles, so a common diagnosis of the code serves as an example."""
    return _chinese_names().get(entry.code, "") if entry.title.isascii() else ""


@cache
def _chinese_names() -> dict[str, str]:
    return {diagnosis.who_code: diagnosis.names[0] for diagnosis in reversed(common_diagnoses("zh"))}
