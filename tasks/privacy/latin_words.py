"""Words in Latin letters, and what each one's spelling and neighbours say about its being a name."""

import re
from typing import NamedTuple

from chartlake.document_cache import document_cache
from chartlake.tasks.privacy.dictionaries import everyday_english, medical_words
from chartlake.tasks.privacy.words import UNIT, any_of, english_words

WORDLIKE = english_words("wordlike_names")
GIVEN = english_words("given_names")
SURNAMES = english_words("surnames")
CREDENTIALS = english_words("credentials")
RELATIVES = f"(?i:{any_of(english_words('relatives'))})"
_ORDINARY = (english_words("ordinary_words") | CREDENTIALS) - WORDLIKE
_MEDICAL_ENDING = re.compile(
    r"\w{3}(?:olog(?:y|ist)|itis|a?emia|osis|pathy|tomy|scopy|graphy|iatrics?|[ts]ion|statin|cillin"
    r"|ician|metry|uria|coccus|bacter|abilis)$"
)
# Of clinical verbs, which a general dictionary lacks.
_VERB_ENDING = re.compile(r"\w{4}(?:at|iz|[ei]s)(?:ed|ing)$")
_PARTICLES = english_words("particles")

_LETTER = "[A-Za-zÀ-ÖØ-öø-ž]"
# OCR turns a letter into a digit now and then.
_WORD = re.compile(
    rf"(?<!{_LETTER})(?<!\d)(?:{_LETTER}|[015](?=[a-z]{{3}})|[0☐○](?='[A-Z]))"
    rf"(?:{_LETTER}|\d(?={_LETTER})|(?<=[a-z]{{2}})[01](?!\d)|['-](?=[A-Z]|[a-z]{{3}}))*"
)
_MISREAD_O = re.compile("^[0☐○]'")
_SPACING = re.compile(rf" {{1,2}}(?:{any_of(_PARTICLES)} )*")
_EPONYM_AHEAD = re.compile(rf"(?:'s|s'|')?[ \n](?i:{any_of(english_words('after_eponym'))})s?\b(?! ?:)")
_VERB = re.compile(
    r"is|was|has|had|will|would|should|must|may|can|does|did|who|[a-z]+ed|took|felt|went|came|ate|slept"
    r"|reports|denies|states|says|presents|lives|takes|feels|agrees|needs|remains|understands|declines"
)
_VERB_AHEAD = re.compile(rf"'s\b| (?:{_VERB.pattern})\b")
_WORD_AHEAD = re.compile(r" ([A-Za-z]{2,})\b(?! ?:)")
_DOSE_AHEAD = re.compile(rf" [\d.]+{UNIT}|\d")
_LABEL_AHEAD = re.compile(r" ?[:#]| (?i:no|number|id)\b\.? ?[:#]")


class Word(NamedTuple):
    """A word in Latin letters, and its place in a passage."""

    text: str
    lower: str
    start: int
    end: int
    passage: str

    @property
    def key(self) -> str:
        """One form for the spellings that OCR confuses most."""
        return _MISREAD_O.sub("o'", self.lower).replace("rn", "m")

    @property
    def is_capitalised(self) -> bool:
        return self.text[0].isupper()

    @property
    def is_initial(self) -> bool:
        return len(self.text) == 1

    @property
    def may_be_abbreviation(self) -> bool:
        """Whether it is short and in capitals, as ANA and DOE are."""
        return len(self.text) <= 3 and self.text.isupper()

    @property
    def is_ordinary(self) -> bool:
        first_part = self.lower.partition("-")[0]
        return not self.is_initial and (first_part in _ORDINARY or bool(_MEDICAL_ENDING.search(self.lower)))

    @property
    def is_common(self) -> bool:
        """Whether it is a word of the language or of medicine, and on no list of names."""
        return _is_common(self.lower)

    @property
    def is_verb(self) -> bool:
        """Whether it is a verb such as "refused" or "denies", or "will" before another."""
        if self.lower in ("will", "may"):
            return bool(following := self.next_word) and _is_common(following) and not _VERB.fullmatch(following)
        return bool(_VERB.fullmatch(self.lower)) and not self.lower.endswith("eed") and self.is_common

    @property
    def has_verb(self) -> bool:
        """Whether a verb follows, in any letter case."""
        return bool(_VERB.fullmatch(self.next_word))

    @property
    def next_word(self) -> str:
        """In lower case. Empty unless the sentence goes on with a word."""
        match = _WORD_AHEAD.match(self.passage, self.end)
        return match[1].lower() if match else ""

    @property
    def is_eponym(self) -> bool:
        return self.precedes(_EPONYM_AHEAD)

    @property
    def is_dosed(self) -> bool:
        return self.precedes(_DOSE_AHEAD)

    @property
    def is_label(self) -> bool:
        return self.precedes(_LABEL_AHEAD)

    @property
    def is_subject(self) -> bool:
        return self.precedes(_VERB_AHEAD)

    @property
    def is_proper_noun(self) -> bool:
        """Whether it is capitalised in the middle of a sentence."""
        before, after = self.passage[max(self.start - 2, 0) : self.start], self.passage[self.end : self.end + 2]
        return self.text.istitle() and bool(re.fullmatch("[a-z] ", before)) and not re.match(r" [A-Z\d]", after)

    def precedes(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self.passage, self.end) is not None

    def joins(self, following: "Word", *, allows_comma: bool = False) -> bool:
        """Whether the two can be parts of one name."""
        between = self.passage[self.end : following.start]
        if between in (".", ". "):
            return self.is_initial or self.text == "St"
        return bool(_SPACING.fullmatch(between)) or (allows_comma and between in (",", ", "))


def _is_common(word: str) -> bool:
    if len(word) == 1 or word in GIVEN or word in SURNAMES or word in WORDLIKE:
        return False
    return word in everyday_english() or word in medical_words() or bool(_VERB_ENDING.search(word))


@document_cache
def words_of(passage: str) -> list[Word]:
    """The words of a passage. Particles such as `van` count as part of the space between two words."""
    found = (match for match in _WORD.finditer(passage) if match[0] not in _PARTICLES)
    return [Word(match[0], match[0].lower(), *match.span(), passage) for match in found]
