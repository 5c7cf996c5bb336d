"""Finds the test or drug that a printed name stands for, and mends a misread character of the name."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice, permutations

from rapidfuzz.distance import Levenshtein

from chartlake.document_cache import document_cache
from chartlake.tasks.clinical.terms import Terms, key_of
from chartlake.tasks.clinical.text import HAN, HAS_HAN, Text
from chartlake.tasks.clinical.units import read_unit, unit_readings
from chartlake.tasks.clinical.vocabulary import Concept, Vocabulary, read_data


def _any_word(kind: str) -> re.Pattern[str]:
    words = sorted((word for key, line in read_data("name_words") if key == kind for word in line.split("|")), key=len)
    latin = "|".join(re.escape(word) for word in reversed(words) if word.isascii())
    chinese = "|".join(word for word in reversed(words) if not word.isascii())
    return re.compile(rf"(?<![A-Za-z])(?:{latin})(?![A-Za-z])|{chinese}", re.IGNORECASE)


_BESIDE_TEST, _BESIDE_DRUG, _NARROWING = map(_any_word, ("test", "drug", "narrowing"))
_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_WORD = re.compile(rf"[{HAN}]+|[^\W_{HAN}]+(?:-[^\W_{HAN}]+)*[#%+]*")
_STRENGTH = re.compile(r"(?<![\d.])[\d.]+ ?(?:%|(?i:mg|mcg|g|ml|iu|units?)\b)?")
_SPELLINGS = dict(
    pair.split(">") for key, line in read_data("name_words") if key == "spelling" for pair in line.split("|")
)
_VARIANT = re.compile("|".join(map(re.escape, _SPELLINGS)))
_URINE = re.compile(r"^u(?:r|ri)?[-. ]")
_RATIO = re.compile(r"ratio$|比[值率例]?$")
_ANTIBODY_CLASS = re.compile(r"(?i:Ig[GMAE])")
_SOLVENTS = ("Sodium chloride", "Dextrose", "Dextrose/sodium chloride")
_CORE = re.compile(
    r"(?:注射用|盐酸|[\u4e00-\u9fff]{1,2}酸(?=.{4}))?(.+?)"
    r"(?:(?:肠溶|[缓控]释|分散)?(?:片|胶囊)|注射液|颗粒)?\s{0,8}(?:[(\[]|$)"
)
_TELLS_TESTS_APART = re.compile(
    "[a-z原体甲乙丙丁戊高低大小支衣酸碱直间血尿粪便总前非红白抗酶比率值数钾钠钙镁铁锌铜氯磷]"
)
_UNSURE_CHARACTER = 0.9
_LONGEST_NAME = 160
_MOST_WORDS_TURNED = 6
_MOST_INGREDIENTS = 3


@dataclass(frozen=True, slots=True)
class _Reading:
    """What a printed name can stand for."""

    concepts: list[Concept]
    is_whole: bool
    """Whether every word outside brackets is accounted for."""
    is_contradictory: bool = False


def identify_test(name: str, vocabulary: Vocabulary, unit: str | None = None) -> Concept | None:
    """The test that all parts of the name agree on, or that is one misread character away.

    `unit` decides between the meanings of a short form, such as PCT.
    """
    tests = vocabulary.tests
    reading = _read_test(name, tests)
    if not reading.is_whole:
        return None if reading.is_contradictory else _misread_test(name, tests)
    first = reading.concepts[0]
    is_main_meaning = tests.get(name) is first or any(hit.entry is first for hit in tests.find(name))
    fitting = [test for test in reading.concepts if _is_reported_in(test, unit)]
    if len(fitting) == 1 and (first.usual or not is_main_meaning):
        return fitting[0]
    return first if is_main_meaning or len(reading.concepts) == 1 else None


def identify_drug(name: str, vocabulary: Vocabulary) -> Concept | None:
    """The one drug that the name holds. A combination is none of its parts, whose doses it does not share."""
    drug = next(iter(_read_drug(name, vocabulary.drugs).concepts), None)
    return None if drug and drug.is_herb and len(name) > len(drug.name) + 2 and not vocabulary.drugs.get(name) else drug


def is_known(name: str, terms: Terms[Concept]) -> bool:
    """Whether the vocabulary has the name, apart from its specimen, salt, form and unknown words in brackets.

    A name may give its test or drug twice, in two languages or as brand and generic, if both agree.
    """
    return _read(name, terms).is_whole


def is_contradictory(name: str, terms: Terms[Concept]) -> bool:
    """Whether the name's parts stand for different tests or drugs, as in `铁 Magnesium`."""
    return _read(name, terms).is_contradictory


def is_near_miss(name: str, terms: Terms[Concept]) -> bool:
    """Whether the name is not known, but is one character from a name that is, as 肌肝 is from 肌酐."""
    if len(name) > _LONGEST_NAME or is_known(name, terms):
        return False
    bare = _BRACKETED.sub("", name).strip()
    core = _CORE.match(bare)
    forms = {bare, core[1] if core else bare, _BESIDE_TEST.sub("", bare), *re.findall(f"[{HAN}]+", bare)}
    return any(
        len(key) == len(other) or (key.isascii() and (key + other).isalpha())
        for key in map(key_of, forms)
        if len(key) >= (2 if HAS_HAN.search(key) else 5) and not terms.get(key)
        for other in terms.neighbours(key)
    )


def is_stump(name: str, vocabulary: Vocabulary) -> bool:
    """Whether a test's name may be what OCR left of a longer one."""
    tests = vocabulary.tests
    if not name or is_known(name, tests):
        return False
    # Chinese has no spaces, so a name can break off anywhere and still look whole.
    if HAS_HAN.search(name):
        return tests.has_prefix(name) or tests.has_suffix(name)
    return len(name) < 5 and tests.has_prefix(name)


def is_drug_stump(name: str, vocabulary: Vocabulary) -> bool:
    """Whether a word only starts a known drug's name, as when a narrow cell wraps it."""
    drugs = vocabulary.drugs
    return name.isascii() and name.isalpha() and not drugs.get(name) and drugs.has_prefix(name)


def _read(name: str, terms: Terms[Concept]) -> _Reading:
    holds_drugs = any(entry.is_drug for entry in islice(terms.entries(), 1))
    return _read_drug(name, terms) if holds_drugs else _read_test(name, terms)


@document_cache
def _read_test(name: str, tests: Terms[Concept]) -> _Reading:
    if len(name) > _LONGEST_NAME:
        return _Reading([], False)
    if whole := _look_up(name, tests):
        return _Reading(whole, True)
    # A bracket may belong to the name, as in 脂蛋白(a)(LPa).
    end = name.find(")") + 1
    if end and (first := tests.meanings(name[:end])) and not _BRACKETED.sub("", name[end:]).strip():
        parts, name = [first], name[end:]
    else:
        parts = _named_tests(_BRACKETED.sub(" ", name), tests)
    if not parts:
        return _Reading([], False)
    for aside in _BRACKETED.findall(name):
        # A short form that is no test's main name, like the A of 白蛋白(A), contradicts nothing.
        is_antibody_class = _ANTIBODY_CLASS.fullmatch(aside) and parts[0][0].name.endswith("antibody")
        if any(tests.find(aside)) and not read_unit(aside) and not is_antibody_class:
            parts += _named_tests(aside, tests)
    agreed = parts[0]
    for meanings in parts[1:]:
        same = [test for test in agreed if test in meanings]
        if not same and "/" in name and any(_narrower(one, other) for one in agreed for other in meanings):
            return _Reading([], False)  # `Free PSA/total PSA` is a ratio, and neither of the two.
        agreed = same or [test for one in agreed for other in meanings if (test := _narrower(one, other))]
    return _Reading(agreed, bool(agreed), is_contradictory=not agreed)


def _named_tests(text: str, tests: Terms[Concept]) -> list[list[Concept]]:
    """The meanings of each name in the text. Empty if a word is left over."""
    if whole := _look_up(text, tests):
        return [whole]
    for cut in re.finditer(rf"(?<=[{HAN}])(?=[^{HAN}])|(?<=[^{HAN}])(?=[{HAN}])|[ /]", text):
        if (first := _look_up(text[: cut.start()], tests)) and (second := _look_up(text[cut.end() :], tests)):
            return [first, second]
    parts, rest, reached = [], "", 0
    for hit in tests.find(text):
        parts.append(tests.meanings(text[hit.start : hit.end]))
        rest, reached = f"{rest} {text[reached : hit.start]}", hit.end
    parts += map(tests.meanings, _WORD.findall(_BESIDE_TEST.sub(" ", f"{rest} {text[reached:]}")))
    return parts if all(parts) else []


@document_cache
def _look_up(text: str, tests: Terms[Concept]) -> list[Concept]:
    return next(filter(None, map(tests.meanings, _wordings(text))), [])


def _wordings(name: str) -> Iterator[str]:
    """The name; then respelt, without its specimen and method, and turned round as `Bilirubin, Total` needs."""
    yield name
    plain = _URINE.sub("urine ", _VARIANT.sub(lambda match: _SPELLINGS[match[0]], name.lower()))
    if "/" in (slashed := _RATIO.sub("", plain.replace(":", "/"))):
        yield from (slashed, f"{slashed} ratio")
    if plain.startswith("anti"):
        yield plain.removesuffix("antibody")
    words = re.sub(r"[()\[\],;:*★☆△▲]| - ", " ", plain)
    shorter = _BESIDE_TEST.sub(" ", words, count=1)
    for text in (words,) if shorter == words else (words, shorter, _BESIDE_TEST.sub(" ", words)):
        yield text
        if len(split := text.split()) <= _MOST_WORDS_TURNED:
            yield from (" ".join(split[at:] + split[:at]) for at in range(1, len(split)))


def _narrower(one: Concept, other: Concept) -> Concept | None:
    """The test that is the other with a word such as `fasting` or `total` before it."""
    wide, narrow = sorted((one, other), key=lambda test: len(test.name))
    rest = key_of(_NARROWING.sub("", narrow.name))
    return narrow if rest.removesuffix("s") == key_of(wide.name).removesuffix("s") else None


def _is_reported_in(test: Concept, printed: str | None) -> bool:
    return any(
        known.base == unit.base and 0.009 < known.size / unit.size < 101
        for unit in unit_readings(printed or "")
        for usual in test.usual
        if (known := read_unit(usual.unit))
    )


@document_cache
def _misread_test(name: str, tests: Terms[Concept]) -> Concept | None:
    """The test a character away, unless that character is what tells tests apart, as in IgG and IgM."""
    bare = _BRACKETED.sub("", name)
    key, nearest = key_of(bare), tests.nearest_key(bare, shortest=5)
    if nearest is None:
        return None
    (edit,) = Levenshtein.editops(key, nearest)
    read = "" if edit.tag == "insert" else key[edit.src_pos]
    known = "" if edit.tag == "delete" else nearest[edit.dest_pos]
    if HAS_HAN.search(key):
        is_telling = edit.src_pos == 0 or all(_TELLS_TESTS_APART.match(character) for character in read + known)
    else:
        words = list(map(key_of, bare.split()))
        ends = list(accumulate(map(len, words)))
        is_telling = len(words[min(bisect_right(ends, edit.src_pos), len(words) - 1)]) <= 4
    return None if is_telling or not (read + known).isalnum() else tests.get(nearest)


@document_cache
def _read_drug(name: str, drugs: Terms[Concept]) -> _Reading:
    if whole := drugs.get(name):
        return _Reading([whole], True)
    hits = list(drugs.find(name))
    # A herb's short name occurs by chance inside the name of a salt.
    hits = [hit for hit in hits if not hit.entry.is_herb] or hits
    bare = _BRACKETED.sub(lambda match: " " * len(match[0]), name)
    named = list(dict.fromkeys(hit.entry for hit in hits))
    # A brand that is also an ordinary word counts when it is the whole name.
    named = named or drugs.meanings(bare) or drugs.meanings(_BESIDE_DRUG.sub("", _STRENGTH.sub("", bare)))
    drug = _one_drug(named, drugs)
    if drug is None:
        # Drugs side by side are a mixture; only a gloss in brackets or in the other script can contradict.
        places = {(bare[hit.start] == " ", bool(HAS_HAN.search(name, hit.start, hit.end))) for hit in hits}
        return _Reading([], False, is_contradictory=len(named) == len(places) == 2)
    rest = list(bare if hits else "")
    for hit in hits:
        rest[hit.start : hit.end] = " " * (hit.end - hit.start)
    words = _WORD.findall(_BESIDE_DRUG.sub(" ", _STRENGTH.sub(" ", "".join(rest))))
    return _Reading([drug], all(drug in drugs.meanings(word) for word in words))


def _one_drug(named: list[Concept], drugs: Terms[Concept]) -> Concept | None:
    """The drug that all the names stand for: itself, a combination with its parts, or a drug in its solvent."""
    for drug in named:
        parts = {key_of(part) for part in (drug.name, *drug.name.split("/"), drug.name.partition(" ")[0])}
        if all(key_of(other.name) in parts for other in named):
            return drug
    if len(named) == 2 and named[1].name in _SOLVENTS and named[0].name not in _SOLVENTS:
        return named[0]
    orders = permutations(named) if len(named) <= _MOST_INGREDIENTS else ()
    return next(filter(None, (drugs.get("/".join(drug.name for drug in order)) for order in orders)), None)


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
