"""Finds the test or drug that a printed name stands for, and mends a misread character of the name."""

import re

from chartlake.tasks.clinical.terms import Terms, key_of
from chartlake.tasks.clinical.text import HAS_HAN, Text
from chartlake.tasks.clinical.vocabulary import Concept, Vocabulary

_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_SPECIMEN = re.compile(
    r"(?i)^(?:血清|血浆|全血|serum |plasma |blood |s\. ?)|(?:测定|检测|定量|[,;]? (?:serum|plasma|level))$"
)
_CORE = re.compile(
    r"(?:注射用|盐酸|[\u4e00-\u9fff]{1,2}酸(?=.{4}))?(.+?)"
    r"(?:(?:肠溶|[缓控]释|分散)?(?:片|胶囊)|注射液|颗粒)?\s{0,8}(?:[(\[]|$)"
)
_UNSURE_CHARACTER = 0.9


def identify_test(name: str, vocabulary: Vocabulary) -> Concept | None:
    """The test, found by its whole name, by the name without brackets and specimen, or with one character misread."""
    whole, bare, without_specimen = _forms(name)
    for form in (whole, bare, without_specimen):
        if test := vocabulary.tests.get(form):
            return test
    return vocabulary.tests.nearest(bare)


def identify_drug(name: str, vocabulary: Vocabulary) -> Concept | None:
    """The one drug that the name holds. A combination is none of its parts, whose doses it does not share."""
    drugs = {id(hit.entry): hit.entry for hit in vocabulary.drugs.find(name)}
    if len(drugs) != 1:
        return vocabulary.drugs.get(_BRACKETED.sub("", name))
    drug = next(iter(drugs.values()))
    return None if drug.is_herb and len(name) > len(drug.name) + 2 else drug


def is_known(name: str, terms: Terms[Concept]) -> bool:
    """Whether the vocabulary has the name, apart from its salt, its form and what stands in brackets."""
    core = _CORE.match(name)
    return any(terms.get(form) for form in (name, core[1] if core else name))


def is_stump(name: str, vocabulary: Vocabulary) -> bool:
    """Whether a test's name may be what OCR left of a longer one."""
    tests = vocabulary.tests
    if not name or any(tests.get(form) for form in _forms(name)):
        return False
    # Chinese has no spaces, so a name can break off anywhere and still look whole.
    if HAS_HAN.search(name):
        return tests.has_prefix(name) or tests.has_suffix(name)
    return len(name) < 5 and tests.has_prefix(name)


def is_drug_stump(name: str, vocabulary: Vocabulary) -> bool:
    """Whether a word only starts a known drug's name, as when a narrow cell wraps it."""
    drugs = vocabulary.drugs
    return name.isascii() and name.isalpha() and not drugs.get(name) and drugs.has_prefix(name)


def _forms(name: str) -> tuple[str, str, str]:
    bare = _BRACKETED.sub("", name).strip()
    return name, bare, _SPECIMEN.sub("", bare)


def mended_name(name: Text, terms: Terms[Concept]) -> str:
    """The name as read; or a term's spelling where they differ in one unsure character that is not a digit."""
    confidences = name.confidences()
    if not confidences or min(confidences) >= _UNSURE_CHARACTER or terms.get(name.text):
        return name.printed
    core = _CORE.match(name.text)
    start, head = (core.start(1), name.group(core, 1)) if core else (0, name)
    key, term = key_of(head.text), terms.nearest_key(head.text, shortest=3)
    if terms.get(head.text) or term is None or len(term) != len(key):
        return name.printed
    wrong = next(index for index in range(len(key)) if key[index] != term[index])
    position = [index for index, character in enumerate(head.text, start) if key_of(character)][wrong]
    if min(name[position : position + 1].confidences() or [1.0]) >= _UNSURE_CHARACTER:
        return name.printed
    is_capital = head.text.isupper() or (position == 0 and not head.text[0].islower())
    right = term[wrong].upper() if is_capital else term[wrong]
    return " ".join((name.raw[:position] + right + name.raw[position + 1 :]).split())
