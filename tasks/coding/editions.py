"""The editions that a run may use, each loaded when it is first needed."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache

from chartlake.settings.coding import CodingSettings
from chartlake.tasks.coding.builtin import CM, WHO, cm_edition, who_edition
from chartlake.tasks.coding.cms_files import load_cms_release
from chartlake.tasks.coding.edition import CodeEntry, Edition
from chartlake.tasks.coding.matcher import Matcher
from chartlake.tasks.coding.rules import formerly_complete, listed, successors
from chartlake.tasks.coding.site_table import load_site_table
from chartlake.tasks.coding.syntax import Code

Loading = Callable[[], AbstractContextManager[object]]
"""A context around the first load of an edition or its index, which is no document's work."""

_BUILT_IN = {WHO: who_edition, CM: cm_edition}
# Documents are coded in several threads, and each edition should be loaded once.
_LOADING = threading.Lock()
_FIFTH_CHARACTERS = {"J": "019", "M": "0123456789"}


@cache
def _built_in_matcher(name: str, language: str) -> Matcher:
    return Matcher(_BUILT_IN[name](), language)


class Editions:
    """The built-in editions and the site's table, with a matcher for each."""

    def __init__(self, settings: CodingSettings, loading: Loading = nullcontext) -> None:
        self._loading = loading
        self._loaded: dict[str, Edition] = {}
        self.chosen: str | None = settings.icd_edition
        self.site: Edition | None = None
        self.site_language: str | None = None
        self.release = load_cms_release(settings.icd_table, settings.text_encoding) if settings.icd_table else None
        """A release of ICD-10-CM from CMS's files, which takes the place of the built-in one."""
        if self.release:
            self._loaded[CM] = self.release
        elif settings.icd_table:
            self.site, self.site_language = load_site_table(settings.icd_table, settings.text_encoding)
        self._matchers: dict[tuple[str, str], Matcher] = {}

    def built_in(self, name: str) -> Edition:
        with _LOADING:
            if name not in self._loaded:
                with self._loading():
                    self._loaded[name] = _BUILT_IN[name]()
            return self._loaded[name]

    def edition(self, name: str | None) -> Edition | None:
        if name in _BUILT_IN:
            return self.built_in(name)
        return self.site if self.site and name == self.site.name else None

    def main_edition(self, language: str) -> Edition:
        """The edition for a language, where no printed code shows another."""
        if self.site and language == self.site_language:
            return self.site
        return self.built_in(self.chosen_for(language) or WHO)

    def chosen_for(self, language: str) -> str | None:
        """The edition that the settings name. CMS's files name ICD-10-CM for English."""
        return CM if self.release and language == "en" else self.chosen

    def matcher(self, edition: Edition, language: str) -> Matcher:
        key = (edition.name, language)
        with _LOADING:
            if key not in self._matchers:
                with self._loading():
                    self._matchers[key] = _built_in_matcher(*key) if edition.is_built_in else Matcher(edition, language)
            return self._matchers[key]


def find_entry(edition: Edition, code: Code) -> CodeEntry | None:
    """The entry for exactly this code, or for a WHO code with its optional fifth character."""
    entry = edition.find(code)
    if entry and edition.name == CM and entry.key in formerly_complete():
        return entry._replace(is_complete=True)
    if entry or edition.name != WHO or len(code.detail) != 2 or code.key not in listed("fifth character"):
        return entry
    is_allowed = code.detail[1] in _FIFTH_CHARACTERS.get(code.category[0], "01")
    stem = edition.entries.get(code.key[:4])
    return stem._replace(code=stem.code + code.detail[1]) if stem and is_allowed else None


def find_who_stem(code: Code) -> CodeEntry | None:
    """The WHO entry that a code of a Chinese edition extends."""
    who = who_edition()
    fourth = code.detail[:1]
    if successor := successors().get(code.category + fourth):
        return who.entries[successor]
    entry = who.find(Code(code.category, fourth.strip("X"), asterisk=code.asterisk[:5]))
    return entry if entry and entry.is_complete else None
