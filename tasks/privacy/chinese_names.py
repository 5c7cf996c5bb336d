"""Chinese names: after a label, beside a title or a relative, or by their characters alone."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from chartlake.tasks.privacy.dictionaries import medical_words
from chartlake.tasks.privacy.name_characters import CLEAR, COMPOUND, FREQUENT, GIVEN, GRAMMAR, PLAIN, SURNAMES
from chartlake.tasks.privacy.segmented_names import is_one_word, segmented_names
from chartlake.tasks.privacy.spans import IdentifierSpan, Kind
from chartlake.tasks.privacy.words import GAP, HAN, any_of, chinese_words, is_sure_name_label, label

_WORDS = chinese_words("words")
_LONGEST_WORD = 6

_RUN = re.compile(f"{HAN}+")
_BEFORE = re.compile(rf"{any_of(chinese_words('before_name'))}(?:为|是|叫)?[ (,]?")
_AFTER = re.compile(
    rf" ?(?:{any_of(chinese_words('after_name'))}|[,( ] ?[男女](?:性|(?!{HAN}))|\(.{{0,2}}[子女妻夫父母偶]\))"
)
_INTRODUCED = re.compile(
    rf"(?:患者|患儿|病人)[ :,]?(?P<value>{HAN}{{2,4}}|{HAN}{{1,20}}·[·{HAN[1:]}{{1,40}})"
    rf"[,( ] ?[男女](?:性|(?!{HAN}))"
)
_LABELLED = re.compile(rf"(?P<label>{label('name')})(?! ?{label('name')}){GAP}(?={HAN})")
_NEXT_LABEL = re.compile(label("name", "id", "phone", "birth_date", "address", "other"))
# Forms pad a name with spaces, and the names of some peoples have a dot.
_VALUE = re.compile(rf"{HAN}{{2,8}}(?:[·.]{HAN}{{1,8}})+|{HAN}(?: {{1,4}}{HAN}){{1,2}}(?!{HAN})|[*{HAN[1:]}+")
_LIST_SEPARATOR = re.compile(rf" ?[、/,; ] ?(?={HAN})")
# What makes the characters before it a drug or a disease: 施慧达2.5mg, 艾迪生病.
_DOSE_AHEAD = re.compile(r"片|胶囊|颗粒|注射液|[ (]*[\d.]+ ?(?:[mμu]?g|ml|片|粒|克)")
_TERM_AHEAD = re.compile(
    rf"{_DOSE_AHEAD.pattern}|性(?!别)|病(?![情史历案危重程理房区假人])|-{HAN}|菌|结节|囊肿|中毒|染色|穴|征?[阴阳]性"
    r"|[省市县](?:立|人民|中心|第|中?医院)"
)
_EPONYM = re.compile(
    rf"{HAN}{{1,3}}?(?:氏|综合征|菌病|虫病|杆菌|球菌|普利|沙坦|洛尔|他汀|霉素|环素|沙星|拉唑|单抗|替尼|立酮)"
)


class ChineseNames:
    """Finds names in one document. What it has learnt there, it finds again anywhere, even slightly misread."""

    def __init__(self, clinical_terms: Iterable[str]) -> None:
        runs = {run for term in clinical_terms for run in _RUN.findall(term)}
        self._clinical = {
            run[start : start + size]
            for run in runs
            for size in range(2, _LONGEST_WORD + 1)
            for start in range(len(run) - size + 1)
        }
        self._words = _words_and_terms()
        self._known: set[str] = set()
        self._characters: set[str] = set()
        self._with_one_blank: set[str] = set()
        self._lengths: set[int] = set()

    def learn(self, value: str) -> None:
        for name in _RUN.findall(value.replace(" ", "")):
            if len(name) >= 2 and (name not in _WORDS or name[0] in FREQUENT):
                self._known.add(name)
                self._characters.update(name)
                self._lengths.add(len(name))
                self._with_one_blank.update(_blanked(name, index) for index in range(len(name)))

    def find(self, text: str) -> Iterator[IdentifierSpan]:
        if text.isascii():
            return
        for match in _INTRODUCED.finditer(text):
            if match["value"][0] in SURNAMES or not PLAIN.intersection(match["value"][:2]):
                yield IdentifierSpan(*match.span("value"), Kind.NAME)
        for match in _LABELLED.finditer(text):
            is_sure = is_sure_name_label(match)
            if match["gap"] or match["label"].endswith("名"):
                yield from self._listed(text, match.end(), is_sure or match["label"].startswith("姓"))
        introduced = {match.end() for match in _BEFORE.finditer(text)}
        for run in _RUN.finditer(text):
            for start in range(*run.span()):
                if end := self._end_in_prose(text, start, run.end(), start in introduced):
                    yield IdentifierSpan(start, end, Kind.NAME)
                    if text[end : end + 1] == "、":
                        introduced.add(end + 1)
            for start, end in segmented_names(text, *run.span()):
                is_term = _TERM_AHEAD.match(text, end) or _EPONYM.match(text, start)
                if not is_term and not any(self._is_in_word(text, index) for index in (start, end - 1)):
                    yield IdentifierSpan(start, end, Kind.NAME, is_guess=end - start == 2)

    def find_known(self, text: str) -> Iterator[IdentifierSpan]:
        if self._characters.isdisjoint(text):
            return
        # Line ends and padding can fall inside a name.
        positions = [index for index, character in enumerate(text) if character not in " \n"]
        packed = "".join(text[index] for index in positions)
        introduced = {match.end() for match in _BEFORE.finditer(packed)}
        for run in _RUN.finditer(packed):
            for size in self._lengths:
                for start in range(run.start(), run.end() - size + 1):
                    first, last = positions[start], positions[start + size - 1]
                    if packed[start : start + size] in self._known:
                        is_name = not self._is_inside_words(packed, start, start + size)
                    else:
                        is_name = last - first < size and self._is_misread(packed, start, size, start in introduced)
                    if is_name:
                        yield IdentifierSpan(first, last + 1, Kind.NAME)

    def _listed(self, text: str, start: int, is_sure: bool) -> Iterator[IdentifierSpan]:
        while end := self._end_of_value(text, start, is_sure):
            yield IdentifierSpan(start, end, Kind.NAME)
            if not (separator := _LIST_SEPARATOR.match(text, end)):
                return
            start, is_sure = separator.end(), False

    def _end_of_value(self, text: str, start: int, is_sure: bool) -> int | None:
        value = _VALUE.match(text, start)
        if not value or _NEXT_LABEL.match(text, start):
            return None
        cuts = (
            i
            for i in range(start + 2, min(value.end(), start + 6))
            if _NEXT_LABEL.match(text, i) or _AFTER.match(text, i)
        )
        end = next(cuts, value.end())
        name = text[start:end].replace(" ", "")
        if re.search("[·.]", name):
            return end if is_sure or "·" in name else None
        if len(name) > 4 or text[end : end + 1] == ":":
            return self._end_in_prose(text, start, end, introduced=True)
        return end if self._is_value_a_name(name, is_sure) and not _DOSE_AHEAD.match(text, end) else None

    def _is_value_a_name(self, value: str, is_sure: bool) -> bool:
        """Whether the text after a label is a name.

        A blank signature can be followed by any word, so even a sure label does not make a word a name.
        """
        is_word = value[:2] in _WORDS or value in _WORDS or value in self._clinical
        given = value[2:] if value[:2] in COMPOUND else value[1:] if value[0] in SURNAMES else ""
        is_name_like = 1 <= len(given) <= 2 and _may_be_given(given)
        if not is_sure:
            return is_name_like and not is_word
        if value[0] in FREQUENT:
            return is_name_like or not is_word
        is_phrase = len(value) == 4 and not given and is_one_word(value, 2, 3) and not _may_be_given(value[2:])
        return len(value) > 1 and not is_word and not is_phrase and not PLAIN.issuperset(value)

    def _end_in_prose(self, text: str, start: int, run_end: int, introduced: bool) -> int | None:
        """Where a name that begins at `start` ends, if one does."""
        surname = text[start : start + 2] if text[start : start + 2] in COMPOUND else text[start]
        given_start = start + len(surname)
        if surname not in SURNAMES and (surname in PLAIN or text[given_start : given_start + 1] not in GIVEN):
            return None
        if (len(surname) == 1 and self._is_in_word(text, start)) or _EPONYM.match(text, start):
            return None
        for end in range(min(given_start + 2, run_end), given_start - 1, -1):
            is_followed = bool(_AFTER.match(text, end))
            if _TERM_AHEAD.match(text, end) or (end > given_start and text[end - 2 : end + 1] in self._words):
                return None
            if any(_AFTER.match(text, index) for index in range(given_start, end)):
                continue
            if end == given_start + 2 < run_end and not is_followed and self._opens_other_word(text, end - 1):
                continue
            is_name = _is_name(surname, text[given_start:end], introduced, is_followed, end == run_end)
            if is_name and (surname in CLEAR or not _reads_as_words(text, start, end, introduced, is_followed)):
                return end
        return None

    def _opens_other_word(self, text: str, index: int) -> bool:
        """Whether the character more likely begins the next word than ends a name."""
        is_listed = text[index] in PLAIN or text[index : index + 2] in _WORDS
        return is_listed or (text[index] not in GIVEN and is_one_word(text, index, index + 1))

    def _words_at(self, text: str, index: int) -> Iterator[tuple[int, int]]:
        for size in range(2, _LONGEST_WORD + 1):
            for start in range(max(index - size + 1, 0), min(index, len(text) - size) + 1):
                if (word := text[start : start + size]) in self._words or word in self._clinical:
                    yield start, start + size

    def _is_in_word(self, text: str, index: int) -> bool:
        return any(self._words_at(text, index))

    def _ends_inside_word(self, text: str, end: int) -> bool:
        return any(high > end for _, high in self._words_at(text, end - 1))

    def _is_inside_words(self, text: str, start: int, end: int) -> bool:
        """Whether longer words account for every character, as 肌张力 does for a patient named 张力."""
        return all(any(low < start or high > end for low, high in self._words_at(text, i)) for i in range(start, end))

    def _is_misread(self, text: str, start: int, size: int, introduced: bool) -> bool:
        candidate = text[start : start + size]
        for index, character in enumerate(candidate):
            if _blanked(candidate, index) not in self._with_one_blank:
                continue
            has_cue = introduced or bool(_AFTER.match(text, start + size))
            if self._is_in_word(text, start + index) or (character in PLAIN and (size == 2 or not has_cue)):
                continue
            # One character of two is little to go by.
            if size == 2 and (is_one_word(text, start, start + 1) or self._ends_inside_word(text, start + size)):
                continue
            if has_cue or (size > 2 and not self._is_in_word(text, start + (index == 0))):
                return True
            is_likely = candidate[0] in CLEAR or (
                candidate[0] in FREQUENT and candidate[1] in GIVEN and candidate[0] not in GRAMMAR
            )
            if is_likely and not self._is_in_word(text, start):
                return True
        return False


@cache
def _words_and_terms() -> frozenset[str]:
    """The common words and the medical terms, less terms of two characters, which are too easily part of a name."""
    return _WORDS | {term for term in medical_words() if len(term) > 2}


def _is_name(surname: str, given: str, introduced: bool, followed: bool, ends_phrase: bool) -> bool:
    """Whether it is a name. The weaker the cues before and after it, the more name-like its characters must be."""
    is_possible = _may_be_given(given)
    is_usual = bool(given) and GIVEN.issuperset(given)
    is_telling = is_usual and not PLAIN.issuperset(given)
    if surname in GRAMMAR and not (followed and is_telling):
        return introduced and len(given) == 2 and is_usual and PLAIN.isdisjoint(given)
    if surname in CLEAR:
        return is_telling or given[:1] == "某" or (is_possible and (followed or (introduced and bool(given))))
    if surname in FREQUENT:
        if followed or (introduced and ends_phrase and given):
            return is_possible
        return given[:1] == "某" or (is_usual if introduced else is_telling and len(given) == 2)
    if surname in SURNAMES:
        return is_usual if followed else introduced and is_telling
    return (followed or (introduced and ends_phrase)) and len(given) == 2 and is_usual and PLAIN.isdisjoint(given)


def _reads_as_words(text: str, start: int, end: int, introduced: bool, followed: bool) -> bool:
    """Whether what looks like a name is parts of ordinary words, as 段增强 is in 前段增强."""
    if introduced or (followed and end - start > 1):
        return False
    return text[start + 1 : end] in _WORDS or is_one_word(text, start - 1, start) or is_one_word(text, end - 1, end)


def _may_be_given(characters: str) -> bool:
    return all(character in GIVEN or character not in PLAIN for character in characters)


def _blanked(name: str, index: int) -> str:
    return f"{name[:index]}?{name[index + 1 :]}"
