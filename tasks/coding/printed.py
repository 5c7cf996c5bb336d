"""Looks a printed code up in the editions that it may come from, and repairs a misreading where all agrees."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from chartlake.tasks.coding.builtin import CM, WHO
from chartlake.tasks.coding.edition import CodeEntry, Edition
from chartlake.tasks.coding.editions import Editions, find_entry, find_who_stem
from chartlake.tasks.coding.fit import Fit, judge_fit
from chartlake.tasks.coding.syntax import Code, parse_code, plain_spelling, respellings


class CodeMeaning(NamedTuple):
    """What a code means in one edition."""

    edition: Edition
    entry: CodeEntry
    doubt: str | None = None
    remark: str | None = None


@dataclass(frozen=True, slots=True)
class Lookup:
    """A spelling of a printed code, its meaning, and whether that fits the text."""

    spelling: str
    code: Code
    meaning: CodeMeaning
    fit: Fit

    @property
    def is_valid(self) -> bool:
        return self.meaning.entry.is_complete and not self.meaning.doubt

    @property
    def is_sound(self) -> bool:
        return self.fit is Fit.FITS and self.is_valid


def look_up(editions: Editions, printed: str, text: str, main: Edition, language: str) -> Lookup | None:
    """The code as read if it exists, or else the one respelling of it that exists and fits the text.

    Where the text says nothing either way, a leading stroke is taken for the letter that it most often is.
    """
    sound, likeliest = {}, None
    for spelling in respellings(printed):
        lookup = _look_up_spelling(editions, spelling, text, main, language)
        if lookup and spelling.upper() == plain_spelling(printed).upper() and not printed.startswith("l"):
            return lookup
        if lookup and lookup.is_sound:
            sound[lookup.meaning.entry.code] = lookup
        elif lookup and lookup.is_valid and lookup.fit is Fit.UNKNOWN and printed[0] in "1l|":
            likeliest = likeliest or lookup
    return next(iter(sound.values())) if len(sound) == 1 else None if sound else likeliest


def _look_up_spelling(editions: Editions, spelling: str, text: str, main: Edition, language: str) -> Lookup | None:
    code = parse_code(spelling)
    if code is None:
        return None
    lookups = []
    for meaning in _meanings(editions, code, main, language):
        lookups.append(Lookup(spelling, code, meaning, judge_fit(editions, meaning.edition, meaning.entry, text)))
        if lookups[-1].is_sound or (lookups[-1].is_valid and not text.strip()):
            return lookups[-1]
    return max(lookups, key=lambda lookup: (lookup.fit, lookup.is_valid), default=None)


def _meanings(editions: Editions, code: Code, main: Edition, language: str) -> Iterator[CodeMeaning]:
    """The code's meanings, likeliest first, so that ICD-10-CM is loaded only when WHO does not explain it."""
    if entry := find_entry(main, code):
        yield CodeMeaning(main, entry)
    if main is editions.site:
        if not entry and (entry := find_entry(editions.built_in(WHO), code)):
            yield CodeMeaning(
                editions.built_in(WHO), entry, doubt="The code is in WHO ICD-10, but not in the site's table."
            )
        return
    # `J45.909` has the shape of a Chinese code too, so the shape counts only on a Chinese page, or with its `x`.
    is_extension = code.looks_chinese and (language == "zh" or code.detail.startswith("X0"))
    is_open = editions.chosen_for(language) is None and not is_extension
    other = editions.built_in(CM if main.name == WHO else WHO) if is_open else None
    if other and (entry := find_entry(other, code)):
        yield CodeMeaning(other, entry)
    if code.looks_chinese and editions.site and editions.site_language == "zh":
        if entry := editions.site.find(code):
            yield CodeMeaning(editions.site, entry)
    elif is_extension and (stem := find_who_stem(code)):
        remark = f"Only the code's stem was checked, against WHO ICD-10 ({stem.code}): no Chinese table was given."
        yield CodeMeaning(editions.built_in(WHO), stem, remark=remark)
