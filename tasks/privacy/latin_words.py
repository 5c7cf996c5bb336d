"""Words in Latin letters, and what each one's spelling and neighbours say about its being a name."""

import re
from dataclasses import dataclass

from chartlake.tasks.privacy.words import UNIT, any_of, english_words

WORDLIKE = english_words("wordlike_names")
CREDENTIALS = english_words("credentials")
_ORDINARY = (english_words("ordinary_words") | CREDENTIALS) - WORDLIKE
_MEDICAL_ENDING = re.compile(
    r"\w{3}(?:olog(?:y|ist)|itis|a?emia|osis|pathy|tomy|scopy|graphy|iatrics?|[ts]ion|statin|cillin)$"
)
_PARTICLES = english_words("particles")

_LETTER = "[A-Za-zÀ-ÖØ-öø-ž]"
# OCR turns a letter into a digit now and then.
_WORD = re.compile(
    rf"(?<!{_LETTER})(?<!\d)(?:{_LETTER}|[015](?=[a-z]{{3}}))"
    rf"(?:{_LETTER}|\d(?={_LETTER})|(?<=[a-z]{{2}})[01](?!\d)|['-](?=[A-Z]|[a-z]{{3}}))*"
)
_SPACING = re.compile(rf" {{1,2}}(?:{any_of(_PARTICLES)} )*")
_EPONYM_AHEAD = re.compile(rf"(?:'s|s'|')?[ \n](?i:{any_of(english_words('after_eponym'))})s?\b(?! ?:)")
_VERB_AHEAD = re.compile(
    r"'s\b| (?:is|was|has|had|will|would|should|must|may|can|does|did|who|[a-z]+ed|took|felt|went|came|ate|slept"
    r"|reports|denies|states|says|presents|lives|takes|feels|agrees|needs|remains|understands)\b"
)
_DOSE_AHEAD = re.compile(rf" [\d.]+{UNIT}|\d")
_LABEL_AHEAD = re.compile(r" ?[:#]| (?i:no|number|id)\b\.? ?[:#]")


@dataclass(frozen=True, slots=True)
class Word:
    """A word in Latin letters, and its place in a passage."""

    text: str
    start: int
    end: int
    passage: str

    @property
    def lower(self) -> str:
        return self.text.lower()

    @property
    def key(self) -> str:
        """One form for the spellings that OCR confuses most."""
        return self.lower.replace("rn", "m")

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


def words_of(passage: str) -> list[Word]:
    """The words of a passage. Particles such as `van` count as part of the space between two words."""
    return [Word(match[0], *match.span(), passage) for match in _WORD.finditer(passage) if match[0] not in _PARTICLES]
