"""Whether words name a condition at all. It needs no edition, so extraction can ask."""

import re
from collections import defaultdict
from functools import cache

from chartlake.tasks.coding.data_files import common_diagnoses, read_sections
from chartlake.tasks.coding.qualifiers import without_qualifiers
from chartlake.tasks.coding.wording import has_chinese, normalised, wording

_PATTERNS = read_sections("conditions.txt")
_CONDITION = re.compile("|".join(_PATTERNS["condition"]), re.IGNORECASE)
_MEDICAL = re.compile("|".join(_PATTERNS["medical"]))
_CARE = re.compile("|".join(_PATTERNS["care"]), re.IGNORECASE)


def names_a_condition(text: str) -> bool:
    """Whether it holds a word for a disorder, or all the words of a common diagnosis."""
    if _CONDITION.search(normalised(text)):
        return True
    language, tokens = _tokens(text)
    return any(name <= tokens for token in tokens for name in _common_names(language).get(token, ()))


def is_common_diagnosis(text: str) -> bool:
    """Whether it is one diagnosis of the vocabulary, and but for qualifiers nothing else."""
    return any(
        tokens in _common_names(language).get(min(tokens, default=""), ())
        for language, tokens in (_tokens(text), _tokens(without_qualifiers(text)))
    )


def is_medical_word(stem: str) -> bool:
    """Whether an English word is built as medical terms are."""
    return bool(_MEDICAL.search(stem))


def without_care_words(text: str) -> str:
    """The text without everyday words on the course and care of a condition that the patient has."""
    return _CARE.sub(" ", text)


def _tokens(text: str) -> tuple[str, frozenset[str]]:
    language = "zh" if has_chinese(text) else "en"
    words = wording(language)
    return language, words.essence(words.read(text).tokens) - words.sides


@cache
def _common_names(language: str) -> dict[str, set[frozenset[str]]]:
    """The tokens of each name, under the first of them."""
    names = defaultdict(set)
    words = wording(language)
    for diagnosis in common_diagnoses(language):
        for name in diagnosis.names:
            if tokens := words.essence(words.read(name).tokens) - words.sides:
                names[min(tokens)].add(tokens)
    return names
