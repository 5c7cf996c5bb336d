"""Chinese names without a sure cue. A dictionary parts the text into words, and a name is what falls between them."""

import re
from collections.abc import Iterator
from itertools import accumulate

from chartlake.tasks.privacy.name_characters import FREQUENT, GIVEN, GRAMMAR, PLAIN, SURNAMES
from chartlake.tasks.privacy.words import any_of, chinese_words

_HINT_BEFORE = re.compile(rf"{any_of(chinese_words('hint_before_name'))}$")
_HINT_AFTER = re.compile(any_of(chinese_words("hint_after_name")))
_LONGEST_HINT = 4
_CONTEXT = 6


def segmented_names(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The ranges of the names in `text[start:end]`, which is all Chinese characters."""
    if SURNAMES.isdisjoint(text[start:end]):
        return
    words = _tagged(text[start:end])
    edges = list(accumulate((len(word) for word, _ in words), initial=start))
    for first, left in enumerate(edges[:-1]):
        # 2周 and 3张 are counts.
        if text[left] not in SURNAMES or text[left - 1 : left].isdigit():
            continue
        is_hinted = bool(_HINT_BEFORE.search(text, max(0, left - _LONGEST_HINT), left))
        for last in range(min(first + 3, len(words)), first, -1):
            right = edges[last]
            hints = is_hinted + bool(_HINT_AFTER.match(text, right))
            if 2 <= right - left <= 3 and _is_name(words[first:last], hints):
                yield left, right
                break


def is_one_word(text: str, first: int, second: int) -> bool:
    """Whether the dictionary puts the characters at both places into one word that is no person's name."""
    if first < 0:
        return False
    start = max(first - _CONTEXT, 0)
    for word, role in _tagged(text[start : second + _CONTEXT].encode(errors="replace").decode()):
        if (start := start + len(word)) > first:
            return start > second and _is_everyday(word, role)
    return False


def _tagged(text: str) -> list[tuple[str, str]]:
    # Importing it loads its dictionary, which an English document does not need.
    import rjieba

    return list(rjieba.tag(text, False))


def _is_everyday(word: str, role: str) -> bool:
    return len(word) > 1 and not role.startswith("nr")


def _is_name(words: list[tuple[str, str]], hints: int) -> bool:
    """Whether the words make a name. Each comes with its part of speech, of which `nr` is a person's name."""
    name = "".join(word for word, _ in words)
    surname, given = name[0], name[1:]
    if PLAIN.issuperset(given) or not GIVEN.issuperset(PLAIN.intersection(given)):
        return False
    is_everyday = any(_is_everyday(word, role) for word, role in words)
    is_usual = GIVEN.issuperset(given)
    is_frequent = surname in FREQUENT and surname not in GRAMMAR
    signs = hints + is_frequent + is_usual + (len(given) == 2 and not GIVEN.isdisjoint(given))
    # A character that is mostly found in given names seldom stands alone as a word.
    signs += is_usual and PLAIN.isdisjoint(given) and len(words[-1][0]) == 1 and surname not in GRAMMAR
    if is_everyday:
        return is_usual and signs >= 4
    if len(words) == 1:
        return is_usual and signs >= 3 and (is_frequent or len(given) == 2)
    return signs >= 3
