"""What is a word of the language or of medicine, and so is less likely a name."""

import re
import threading
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from spellchecker import SpellChecker

from chartlake.cache import cached
from chartlake.tasks.privacy.words import HAN

_EVERYDAY = 150
"""The least count in pyspellchecker's corpus of an everyday word. The surnames that it holds are mostly rarer."""
_LOADING = threading.Lock()
_VOCABULARIES = {
    "chartlake.tasks.clinical": ("drugs.tsv", "herbs.tsv", "tests.tsv"),
    "chartlake.tasks.coding": ("diagnoses-en.txt", "diagnoses-zh.txt", "wording-en.txt"),
}


def everyday_english() -> frozenset[str]:
    # A run's first documents all ask at once, and each would load it.
    with _LOADING:
        return _everyday_english()


@cache
def _everyday_english() -> frozenset[str]:
    def read() -> list[str]:
        counts = SpellChecker(language="en").word_frequency.dictionary
        return [word for word, count in counts.items() if count >= _EVERYDAY]

    inputs = version("pyspellchecker").encode(), Path(__file__).read_bytes()
    return frozenset(cached("everyday-english", inputs, read))


@cache
def medical_words() -> frozenset[str]:
    """English words in lower case, and whole Chinese terms, of the built-in drugs, tests and diagnoses."""
    texts = [
        (files(package) / "data" / name).read_text(encoding="utf-8")
        for package, names in _VOCABULARIES.items()
        for name in names
    ]
    return frozenset(re.findall(rf"[a-z]{{2,}}|{HAN}{{2,}}", re.sub(r"(?m)^#.*", "", "\n".join(texts)).lower()))
