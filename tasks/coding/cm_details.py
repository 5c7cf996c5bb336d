"""What ICD-10-CM records beyond the diagnosis: the side, and the encounter in the seventh character."""

import re
from string import ascii_uppercase, digits

from chartlake.tasks.coding.edition import CodeEntry, Edition
from chartlake.tasks.coding.wording import wording

_ENCOUNTER = re.compile(r"[,(]\s*((?:initial|subsequent) encounter[^)]{0,200}+|sequela)\)?\s*$", re.I)
_SEVENTH = 6


def split_encounter(text: str) -> tuple[str, str]:
    """The diagnosis, and the words after it that a seventh character records, such as `initial encounter`."""
    match = _ENCOUNTER.search(text)
    return (text[: match.start()], match[1].strip().lower()) if match else (text, "")


def encounters(entry: CodeEntry, edition: Edition) -> list[CodeEntry]:
    """The codes that differ from this one in the seventh character alone, itself included, the default first."""
    return _variants(entry, _SEVENTH, edition) if len(entry.key) > _SEVENTH else []


def for_side_in(text: str, entry: CodeEntry, edition: Edition) -> CodeEntry:
    """The code that says the same for the side that the text gives, or this one if there is none."""
    words = wording("en")
    side = words.sides.intersection(words.read(text).tokens)
    wanted = side.union(words.read(entry.title).tokens) - words.generic
    places = range(3, min(len(entry.key), _SEVENTH)) if len(side) == 1 else ()
    others = (other for place in places for other in _variants(entry, place, edition))
    return next((other for other in others if set(words.read(other.title).tokens) - words.generic == wanted), entry)


def _variants(entry: CodeEntry, place: int, edition: Edition) -> list[CodeEntry]:
    entries = edition.entries
    keys = (entry.key[:place] + character + entry.key[place + 1 :] for character in digits + ascii_uppercase)
    return [entries[key] for key in keys if key in entries and entries[key].is_complete]
