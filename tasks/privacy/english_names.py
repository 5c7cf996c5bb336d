"""Names in Latin letters: after a label, a title or a relative, before a degree, or by a common given name."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from chartlake.tasks.privacy.latin_words import CREDENTIALS, GIVEN, RELATIVES, SURNAMES, WORDLIKE, Word, words_of
from chartlake.tasks.privacy.near import NearSet
from chartlake.tasks.privacy.spans import IdentifierSpan, Kind
from chartlake.tasks.privacy.unlisted_names import unlisted_names
from chartlake.tasks.privacy.words import GAP, any_of, english_words, is_sure_name_label, label

_AFTER_EPONYM = english_words("after_eponym")
_MOST_WORDS = 5

# In capitals, MS, MR and DR are also a disease, a scan and a kind of tablet.
_TITLE = re.compile(
    r"(?<![A-Za-z])(?:(?:Dr|Drs|Mr|Mrs|Ms|Mx|Prof|Smt|Shri)(?:\.\s?|\s)|(?:Miss|Doctor|Professor|Master|Dear) "
    r"|(?:DR|MR|MRS|MS|PROF)\. ?|(?:DR|MR|MRS|MISS) (?=[A-Z]+ [A-Z]{2}))+"
)
_PERSONAL_TITLE = re.compile(r"(?:DR\.|MRS\.?|PROF\.) ?$")
_LABELLED = re.compile(rf"(?P<thing>{label('thing')} )?(?P<label>{label('name')})(?! ?{label('name')}){GAP}")
_RELATIVE = re.compile(rf"\b(?:[Hh]is|[Hh]er|[Tt]heir|[Pp]atient's|by|with) {RELATIVES}(?:,| named)? \(?(?![\w-]+'s)")
_INTRODUCTION = re.compile(
    rf"\b{RELATIVES}(?:,| is| named)? \(?|/s/ ?|\b(?i:sincerely|regards),?\s+"
    r"|\b(?i:(?:spoke|spoken|talked|explained|discussed|lives|met) (?:to|with)|witnessed by"
    r"|for (?:referring|seeing)|informed|notified|called) "
)
_PERSON_AHEAD = re.compile(
    rf",? (?=[A-Z])(?i:{any_of(CREDENTIALS)})\b|, DO\b|,? (?:is|was) an? (?:\w+ ){{0,2}}\d+[- ]?(?:y|month)"
    rf"|, an? \d+[- ]?y| \({RELATIVES}\)|, (?:his|her|the patient's) {RELATIVES}\b"
)
_INSTITUTION_AHEAD = re.compile(
    r" (?i:(?:general|community|university|regional|memorial) (?:hospital|clinic)|(?:medical|health) cent)"
)
_JOINED_PAIR = re.compile(r"(?=([A-Z][a-z]{1,20}[A-Z][A-Za-z'-]{1,30}))")
_JOINED_AT_END = re.compile(r"([A-Z][a-z]{3,20})[A-Z][a-z]{2,20}$")
_SHORTEST_JOINED = 7
_NUMBER = re.compile(r" \d")
# The letter belongs to "M/45", "M.D." or "K-55120".
_NOT_AN_INITIAL = re.compile(r"/|\.[A-Z]\b|-\d")


class _Cue(Enum):
    """What announces a name."""

    LABEL = auto()
    TITLE = auto()
    CAPITAL_TITLE = auto()
    WEAK_LABEL = auto()
    RELATIVE = auto()
    PROSE = auto()


class EnglishNames:
    """Finds names in one document. What it has learnt there, it finds again anywhere, even slightly misread."""

    def __init__(self, clinical_terms: Iterable[str], document_text: str) -> None:
        self._clinical = {word.lower for term in clinical_terms for word in words_of(term)}
        self._seen_in_lower_case = set(re.findall(r"(?<![\w@.])[a-z]++(?![\w@]|\.\w)", document_text))
        self._known = NearSet(shortest_inexact=4)
        self._whole_names: set[str] = set()

    def learn(self, value: str) -> None:
        words = [word for word in words_of(_TITLE.sub("", value)) if not word.is_initial and not word.is_ordinary]
        for key in (word.key for word in words):
            for spelling in {key, *key.split("-")}:
                self._known.add(spelling)
        if len(words) > 1:
            # OCR can lose the space.
            self._known.add("".join(word.key for word in words))
            self._whole_names.add("".join(word.lower for word in words))

    def find(self, text: str) -> Iterator[IdentifierSpan]:
        if not (words := words_of(text)):
            return
        spans = list(self._find_by_cues_and_lists(text, words))
        yield from spans
        yield from map(_span, unlisted_names(words, self._is_vocabulary, {span.end for span in spans}))

    def _find_by_cues_and_lists(self, text: str, words: list[Word]) -> Iterator[IdentifierSpan]:
        index_at = {word.start: index for index, word in enumerate(words)}
        may_open = any(not word.text[0].islower() or word.text in GIVEN for word in words)
        for start, cue in _cues(text) if may_open else ():
            name = self._name_from(words, index_at[start], cue) if start in index_at else []
            if name and self._is_announced_name(name, cue):
                yield _span(name)
        for index, word in enumerate(words):
            joined = _JOINED_AT_END.search(word.text)
            if joined and joined[1].lower() in GIVEN and joined[1].lower() not in WORDLIKE and not word.is_dosed:
                yield IdentifierSpan(word.start + joined.start(), word.end, Kind.NAME)
            if not _fits(word):
                continue
            if word.lower in GIVEN and word.lower not in self._clinical and not word.may_be_abbreviation:
                name = self._name_from(words, index, _Cue.PROSE)
                if len(name) > 1 and self._looks_like_name(name):
                    yield _span(name)
            is_surname = word.lower in SURNAMES and not word.may_be_abbreviation and word.lower not in WORDLIKE
            if is_surname and (given := _given_name_after_comma(words, index)):
                yield _span([word, given])
            if is_surname or word.precedes(_PERSON_AHEAD):
                name = self._name_up_to(words, index)
                if (len(name) > 1 or word.precedes(_PERSON_AHEAD)) and self._looks_like_name(name):
                    yield _span(name)

    def find_known(self, text: str) -> Iterator[IdentifierSpan]:
        words = words_of(text)
        near = {i for i, word in enumerate(words) if self._known.has_near(word.key) and not word.is_ordinary}
        # A form field can run on into the footer below it.
        near -= {index for index in near if _opens_an_institution(words[max(index - 2, 0) : index], words[index])}
        for word in words if self._whole_names else ():
            yield from self._known_within(word)
        for index in near:
            pairs = [words[first : first + 2] for first in (index - 1, index) if {first, first + 1} <= near]
            if any(self._is_known_pair(*pair) for pair in pairs) or self._is_person_alone(words[index]):
                yield _span(self._name_up_to(words, index))
            if words[index].key in self._known and (given := _given_name_after_comma(words, index)):
                yield _span([words[index], given])

    def _known_within(self, word: Word) -> Iterator[IdentifierSpan]:
        """The whole names in a sentence that OCR read without its spaces."""
        for pair in _JOINED_PAIR.finditer(word.text):
            ends = range(pair.end(1), pair.start() + _SHORTEST_JOINED - 1, -1)
            if end := next((end for end in ends if word.text[pair.start() : end].lower() in self._whole_names), None):
                yield IdentifierSpan(word.start + pair.start(), word.start + end, Kind.NAME)

    def _name_from(self, words: list[Word], first: int, cue: _Cue) -> list[Word]:
        opening = words[first]
        # "Dr. Lee: continue" and "Name: ann lee" are names; "Page 2" is none.
        opens_after_title = cue is _Cue.TITLE and opening.is_capitalised and not opening.is_ordinary
        is_lower_case = cue is _Cue.LABEL and opening.text in GIVEN
        is_counted = opening.lower in WORDLIKE and cue is not _Cue.TITLE and opening.precedes(_NUMBER)
        if is_counted or not (_fits(opening) or opens_after_title or is_lower_case):
            return []
        name = [opening]
        for word in words[first + 1 : first + _MOST_WORDS]:
            allows_comma = cue in (_Cue.LABEL, _Cue.WEAK_LABEL) and (len(name) == 1 or word.lower in GIVEN)
            fits = _fits(word) or (is_lower_case and len(name) == 1 and not word.is_ordinary and not word.is_label)
            is_term = len(name) > 1 and word.lower in self._clinical and word.lower not in WORDLIKE
            if not fits or is_term or not name[-1].joins(word, allows_comma=allows_comma):
                break
            if word.is_verb or _opens_an_institution(name, word) or _carries_the_sentence_on(name, word, cue):
                break
            name.append(word)
        while name and name[-1].is_initial and (len(name) == 1 or name[-1].precedes(_NOT_AN_INITIAL)):
            name.pop()
        return name

    def _name_up_to(self, words: list[Word], last: int) -> list[Word]:
        name = [words[last]]
        for word in reversed(words[max(last - _MOST_WORDS + 1, 0) : last]):
            if not _fits(word) or (word.lower in self._clinical and not word.is_initial) or not word.joins(name[0]):
                break
            if word.is_verb or (word.is_common and name[0].lower in GIVEN and name[0].lower not in SURNAMES):
                break
            name.insert(0, word)
        return name

    def _is_announced_name(self, name: list[Word], cue: _Cue) -> bool:
        if cue in (_Cue.LABEL, _Cue.TITLE):
            return True
        first = name[0]
        if len(name) > 1 and (first.is_verb or all(word.is_common for word in name)):
            return False
        if len(name) == 1 and cue is _Cue.CAPITAL_TITLE:
            is_rare = not (first.is_common or first.may_be_abbreviation or self._is_vocabulary(first))
            is_titled = _PERSONAL_TITLE.search(first.passage, max(first.start - 6, 0), first.start)
            if is_rare and not first.is_eponym and (is_titled or first.has_verb):
                return True
        return self._looks_like_name(name, cue is _Cue.RELATIVE)

    def _looks_like_name(self, name: list[Word], one_word_will_do: bool = False) -> bool:
        if name[-1].is_eponym or name[-1].lower in _AFTER_EPONYM:
            return False
        if any(word.lower in GIVEN for word in name):
            return True
        if any(self._is_vocabulary(word) and not word.is_initial and word.lower not in WORDLIKE for word in name):
            return False
        return len(name) > 1 or (name[0].text.istitle() and (one_word_will_do or name[0].is_subject))

    def _is_vocabulary(self, word: Word) -> bool:
        return word.lower in self._clinical or word.lower in self._seen_in_lower_case

    def _is_known_pair(self, first: Word, second: Word) -> bool:
        are_exact = first.key in self._known and second.key in self._known
        return first.joins(second, allows_comma=True) and (are_exact or first.is_capitalised or second.is_capitalised)

    def _is_person_alone(self, word: Word) -> bool:
        if word.is_eponym or word.is_dosed or word.is_initial:
            return False
        is_exact = word.key in self._known
        if not word.is_capitalised:
            # A capital I or O, misread.
            return not is_exact and word.text[0] in "l015" and len(word.text) > 5 and word.is_subject
        if word.lower in self._clinical or word.lower in WORDLIKE or word.may_be_abbreviation:
            return is_exact and (word.is_subject or (word.is_proper_noun and word.lower not in self._clinical))
        return is_exact or (not self._is_vocabulary(word) and (len(word.text) > 4 or word.is_subject))


def _cues(text: str) -> Iterator[tuple[int, _Cue]]:
    """Where a name may start."""
    for match in _TITLE.finditer(text):
        yield match.end(), _Cue.TITLE if match[0][:2].istitle() else _Cue.CAPITAL_TITLE
    for match in _LABELLED.finditer(text):
        if not match["thing"] and match["gap"]:
            is_sure = is_sure_name_label(match)
            yield (_TITLE.match(text, match.end()) or match).end(), _Cue.LABEL if is_sure else _Cue.WEAK_LABEL
    for match in _RELATIVE.finditer(text):
        yield match.end(), _Cue.RELATIVE
    for match in _INTRODUCTION.finditer(text):
        yield match.end(), _Cue.PROSE


def _opens_an_institution(name: list[Word], word: Word) -> bool:
    """Whether a whole name is followed by that of a hospital, as where a signature stands above a footer."""
    is_whole = len(name) > 1 and not name[-1].is_initial and name[-1].lower not in GIVEN
    return is_whole and word.lower not in SURNAMES and word.precedes(_INSTITUTION_AHEAD)


def _carries_the_sentence_on(name: list[Word], word: Word, cue: _Cue) -> bool:
    """Whether a word in capitals is no more of the name. Its letter case cannot tell."""
    if cue is _Cue.LABEL or not word.text.isupper() or not word.is_common:
        return False
    last = name[-1]
    if last.is_initial or last.lower in GIVEN:
        return cue is _Cue.PROSE and last.lower in WORDLIKE
    is_inflected = word.lower.endswith(("s", "ing", "ly")) and bool(word.next_word)
    return len(name) > 1 or last.lower in SURNAMES or is_inflected


def _given_name_after_comma(words: list[Word], index: int) -> Word | None:
    for word in words[index + 1 : index + 2]:
        if word.lower in GIVEN and _fits(word) and word.passage[words[index].end : word.start] in (",", ", "):
            return word
    return None


def _fits(word: Word) -> bool:
    return not word.text[0].islower() and not (word.is_ordinary or word.is_label or word.is_dosed)


def _span(name: list[Word]) -> IdentifierSpan:
    return IdentifierSpan(name[0].start, name[-1].end, Kind.NAME)
