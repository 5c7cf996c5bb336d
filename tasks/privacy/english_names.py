"""Names in Latin letters: after a label, a title or a relative, before a degree, or by a common given name."""

import re
from collections.abc import Iterable, Iterator

from tasks.privacy.near import NearSet
from tasks.privacy.spans import Kind, Span
from tasks.privacy.words import GAP, UNIT, any_of, english_words, label

_GIVEN = english_words("given_names")
_WORDLIKE = english_words("wordlike_names")
_CREDENTIALS = english_words("credentials")
_ORDINARY = (english_words("ordinary_words") | _CREDENTIALS) - _WORDLIKE
_MEDICAL_ENDING = re.compile(
    r"\w{3}(?:olog(?:y|ist)|itis|a?emia|osis|pathy|tomy|scopy|graphy|iatrics?|[ts]ion|statin|cillin)$"
)
_MOST_WORDS = 5

_LETTER = "A-Za-zÀ-ÖØ-öø-ž"
# OCR turns a letter into a digit now and then.
_WORD = re.compile(
    rf"(?<![{_LETTER}\d])[{_LETTER}](?:[{_LETTER}]|\d(?=[{_LETTER}])|(?<=[a-z]{{2}})[01]|['-](?=[A-Z]|[a-z]{{3}}))*"
)
_BETWEEN = re.compile(r"\.? {0,2}|, ?| (?:(?:van|von|de|del|della|der|den|da|di|la|le|bin|al|el) )+")
_TITLES = r"(?:Dr|Drs|Mr|Mrs|Ms|Mx|Prof|Smt|Shri)(?:\.[ \n]?|[ \n])|(?:Miss|Doctor|Professor|Master|Dear) |(?:DR|MR|MRS|MS|PROF)\. ?"
_TITLE = re.compile(rf"(?<![A-Za-z])(?:{_TITLES}|(?:DR|MR|MRS|MISS) (?=[A-Z]+ [A-Z]{{2}}))+")
_LABELLED = re.compile(rf"(?P<thing>{label('thing')} )?(?P<label>{label('name')})(?! ?{label('name')}){GAP}")
_WEAK_LABEL = re.compile(label("weak_name"))
_RELATIVE = re.compile(
    rf"\b(?i:{any_of(english_words('relatives'))})(?:,| is| named|:)? \(?|/s/ ?|(?i:sincerely|regards),?\s+"
)
_PERSON_AHEAD = re.compile(
    rf",? \(?(?=[A-Z])(?i:{any_of(_CREDENTIALS)})\b|, DO\b|,? (?:is|was) an? (?:\w+ ){{0,2}}\d+[- ]?(?:y|month)"
    rf"|, an? \d+[- ]?y| \((?i:{any_of(english_words('relatives'))})\)"
)
_EPONYM_AHEAD = re.compile(rf"(?:-[A-Z]\w+)*(?:'s|s'|')?[ \n](?i:{any_of(english_words('after_eponym'))})\b(?! ?:)")
_ACTS = re.compile(
    r"'s\b| (?:is|was|has|had|will|who|and|[a-z]+ed|reports|denies|states|says|presents|lives|takes|feels)\b"
)
_DOSE_AHEAD = re.compile(rf" [\d.]+{UNIT}")
_LABEL_AHEAD = re.compile(r" ?[:#]| (?i:no|number|id|name|date)\b\.? ?[:#]")

Word = re.Match[str]


class EnglishNames:
    """Finds names in one document. What it has learnt there, it finds again anywhere, even slightly misread."""

    def __init__(self, clinical_terms: Iterable[str], document_text: str) -> None:
        self._clinical = {word.lower() for term in clinical_terms for word in _WORD.findall(term)}
        self._seen_in_lower_case = set(re.findall(r"(?<![\w@.])[a-z]+(?![\w@]|\.\w)", document_text))
        self._known = NearSet(shortest_inexact=4)

    def learn(self, value: str) -> None:
        for word in _WORD.findall(_TITLE.sub("", value)):
            for part in {word, *word.split("-")}:
                if len(part) > 1 and not _is_ordinary(part):
                    self._known.add(_key(part))

    def find(self, text: str) -> Iterator[Span]:
        words = list(_WORD.finditer(text))
        index_at = {word.start(): index for index, word in enumerate(words)}
        for start, is_sure in self._cues(text):
            if start in index_at and (
                name := self._name_from(words, index_at[start], allows_comma=is_sure is not None)
            ):
                if is_sure or self._looks_like_name(name):
                    yield _span(name)
        for index, word in enumerate(words):
            if word[0].lower() in _GIVEN and len(name := self._name_from(words, index, allows_comma=False)) > 1:
                if not _EPONYM_AHEAD.match(text, name[-1].end()) and word[0].lower() not in self._clinical:
                    yield _span(name)
            if _PERSON_AHEAD.match(text, word.end()) and (name := self._name_up_to(words, index)):
                if self._looks_like_name(name):
                    yield _span(name)

    def find_known(self, text: str) -> Iterator[Span]:
        words = list(_WORD.finditer(text))
        is_near = [len(word[0]) > 1 and self._known.has_near(_key(word[0])) for word in words]
        for index, word in enumerate(words):
            if not is_near[index] or _is_ordinary(word[0]):
                continue
            neighbours = [i for i in (index - 1, index + 1) if 0 <= i < len(words) and is_near[i]]
            if any(_are_joined(words[min(i, index)], words[max(i, index)], True) for i in neighbours):
                if word[0][0].isupper() or all(_key(words[i][0]) in self._known for i in (index, *neighbours)):
                    yield _span(self._name_up_to(words, index) or [word])
            elif self._is_person_alone(word):
                yield _span(self._name_up_to(words, index) or [word])

    def _cues(self, text: str) -> Iterator[tuple[int, bool | None]]:
        """Where a name may start, and whether the cue is sure. None: unsure, and in prose, where a comma ends it."""
        for match in _TITLE.finditer(text):
            yield match.end(), match[0][:2].istitle() or None
        for match in _LABELLED.finditer(text):
            if not match["thing"] and match["gap"]:
                is_sure = ":" in match["gap"] and "\n" not in match["gap"] and not _WEAK_LABEL.fullmatch(match["label"])
                title = _TITLE.match(text, match.end())
                yield (title or match).end(), is_sure
        for match in _RELATIVE.finditer(text):
            yield match.end(), None

    def _name_from(self, words: list[Word], first: int, allows_comma: bool) -> list[Word]:
        name: list[Word] = []
        for word in words[first : first + _MOST_WORDS + 2]:
            if name and word[0].islower() and _BETWEEN.fullmatch(f" {word[0]} "):
                continue
            if not self._fits(word) or (name and not _are_joined(name[-1], word, allows_comma and len(name) == 1)):
                break
            if len(name) > 1 and word[0].lower() in self._clinical and word[0].lower() not in _WORDLIKE:
                break
            name.append(word)
        while (
            name
            and len(name[-1][0]) == 1
            and (len(name) == 1 or re.match(r"/|\.[A-Z]\.", name[-1].string[name[-1].end() :][:3]))
        ):
            name.pop()
        return name

    def _name_up_to(self, words: list[Word], last: int) -> list[Word]:
        name: list[Word] = []
        for word in reversed(words[max(last - 3, 0) : last + 1]):
            if not self._fits(word) or (
                name and (word[0].lower() in self._clinical or not _are_joined(word, name[0], False))
            ):
                break
            name.insert(0, word)
        return name

    def _fits(self, word: Word) -> bool:
        text, end = word.string, word.end()
        is_initial = len(word[0]) == 1 and not text[end : end + 1].isdigit()
        is_named = is_initial or not (_is_ordinary(word[0]) or text[end : end + 1].isdigit())
        return (
            word[0][0].isupper() and is_named and not _LABEL_AHEAD.match(text, end) and not _DOSE_AHEAD.match(text, end)
        )

    def _looks_like_name(self, name: list[Word]) -> bool:
        words = [word[0].lower() for word in name]
        if _EPONYM_AHEAD.match(name[0].string, name[-1].end()):
            return False
        if _GIVEN.intersection(words):
            return True
        is_fresh = all(
            w in _WORDLIKE or len(w) == 1 or (w not in self._clinical and w not in self._seen_in_lower_case)
            for w in words
        )
        is_set_off = name[0].string[max(name[0].start() - 2, 0) : name[0].start()] != ": " and name[0][0].istitle()
        return is_fresh and (len(words) > 1 or (is_set_off and bool(_ACTS.match(name[0].string, name[0].end()))))

    def _is_person_alone(self, word: Word) -> bool:
        text, lower = word.string, word[0].lower()
        if not word[0][0].isupper() or _EPONYM_AHEAD.match(text, word.end()) or _DOSE_AHEAD.match(text, word.end()):
            return False
        is_word = lower in _WORDLIKE or lower in self._clinical or (len(lower) <= 3 and word[0].isupper())
        if _key(word[0]) in self._known:
            return not is_word or (lower not in self._clinical and bool(_ACTS.match(text, word.end())))
        return (
            not is_word
            and lower not in self._seen_in_lower_case
            and (len(lower) > 4 or bool(_ACTS.match(text, word.end())))
        )


def _is_ordinary(word: str) -> bool:
    lower = word.lower()
    return lower in _ORDINARY or lower.partition("-")[0] in _ORDINARY or bool(_MEDICAL_ENDING.search(lower))


def _are_joined(first: Word, second: Word, allows_comma: bool) -> bool:
    between = first.string[first.end() : second.start()]
    if between.startswith(".") and len(first[0]) > 1 and first[0] != "St":
        return False
    return bool(_BETWEEN.fullmatch(between)) and (allows_comma or "," not in between)


def _key(word: str) -> str:
    return word.lower().replace("rn", "m")


def _span(name: list[Word]) -> Span:
    return Span(name[0].start(), name[-1].end(), Kind.NAME)
