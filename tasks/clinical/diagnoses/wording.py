"""What the words around a diagnosis say: its role, whether it is denied or doubted, and what is harmless."""

import re

from chartlake.records.clinical import Assertion
from chartlake.tasks.clinical.sections import LIST_MARKER
from chartlake.tasks.clinical.text import HAN, Text
from chartlake.tasks.clinical.vocabulary import Topic, Vocabulary, pattern_of, read_data
from chartlake.tasks.coding.qualifiers import without_qualifiers
from chartlake.tasks.coding.syntax import FoundCode, find_codes


def _compiled(name: str) -> re.Pattern[str]:
    return re.compile("|".join(line for key, line in read_data("diagnosis_wording") if key == name), re.IGNORECASE)


ROLES = {Topic.PRINCIPAL_DIAGNOSIS: "principal", Topic.OTHER_DIAGNOSES: "other"}
NUMBER = re.compile(r"(?<![A-Za-z\d.+/-])\(?(\d{1,2})(?:[、)]|\.(?!\d)|\.(?=[12I]型|\d度|\d级))|[①-⑳]")
MARKER = re.compile(rf"{NUMBER.pattern}|{LIST_MARKER.pattern}|[☒✓✔√#]\s*|\[[xX ]\]|\(?[A-La-l][.)](?=\s|$)(?! [a-z])")
NOTHING = re.compile(rf"{pattern_of('blank')}|[\W\d_]*|\d\W?[有无]", re.IGNORECASE)
CODE_WORD = re.compile(
    r"(?i)(?:\bI[CG]D[- ]?(?:1[0O](?:-?[CA]M)?)?(?: ?(?:code(?:s|\(s\))?|编?码))?"
    r"|(?:疾病|诊断|形态学)?[编代]码|\bcode\b)\s*[:#]?"
)
ADVICE = _compiled("advice")
BELONGS_BEFORE = _compiled("belongs_before")
BILLING = _compiled("billing")
CODE_LABEL = _compiled("code_label")
OTHER_CODE_LABEL = _compiled("other_code_label")
HEDGED_CAUSE = _compiled("hedged_cause")
NARRATIVE = _compiled("narrative")
PLAN_ITEM = _compiled("plan_item")
RESOLVED = _compiled("resolved")

_ROLE_WORD = re.compile(
    r"(?i)(?:^|[(\[])\s*(?:(?P<principal>主要?诊断|主要(?=\W|$)|主(?=[)\]]|$)"
    r"|(?:principal|primary|main)(?: diagnosis|(?=\s*(?:[:\t]|$))|(?<!\(primary)(?=[)\]])|(?=\)$)))"
    r"|其[他它]诊断|次要?诊断|(?:其他|次要)(?=\W|$)|次(?=[)\]]|$)"
    r"|(?:secondary|other|additional)(?: diagnos[ie]s|(?=\s*(?:[:)\]\t]|$))))\s*[:)\]]?"
)
_EMPTY_BRACKETS = re.compile(r"[(\[][\s:,]*[)\]]|[(\[][\s:]*$|^\s*[)\]]")
_EDGES = ":,.;、。-_|/"
_WORD = re.compile(rf"[A-Za-z]+|[{HAN}]+|[^\W\d_]")
_DASH = re.compile(r"(?<=[^\d\s] )-")
"""Between words and their code it is no minus sign."""
_HAS_WORDS = re.compile(rf"[A-Za-z]{{3}}|[{HAN}]")
_SECOND_BOX = re.compile(r"[\t ](\d{1,3}[A-Z]?)(?=\t|$)")
_SUBTYPE = _compiled("subtype")
_REMARK_WORD = _compiled("remark_word")
_HEADING_WORD = _compiled("heading_word")
_BEFORE = {
    assertion: _compiled(f"{assertion}_before")
    for assertion in (Assertion.FAMILY, Assertion.SUSPECTED, Assertion.DENIED, Assertion.PAST)
}
_WITHIN = {
    assertion: _compiled(f"{assertion}_within")
    for assertion in (Assertion.FAMILY, Assertion.DENIED, Assertion.SUSPECTED, Assertion.PAST, Assertion.ALLERGY)
}


def role_in(text: str) -> str | None:
    match = _ROLE_WORD.search(text)
    return None if match is None else "principal" if match["principal"] else "other"


def bare(text: Text) -> Text:
    """The diagnosis without its number, its role, and what introduced its code."""
    text = _unmarked(text.strip()).without(_ROLE_WORD).without(CODE_WORD).without(_EMPTY_BRACKETS)
    return _unmarked(text.strip(_EDGES)).strip(_EDGES)


def _unmarked(text: Text) -> Text:
    marker = MARKER.match(text.text)
    return text[marker.end() if marker else 0 :]


def lead_in(text: str) -> tuple[Assertion, int] | None:
    """What the opening words say of all that they introduce, and where they end."""
    return next(((said, match.end()) for said, pattern in _BEFORE.items() if (match := pattern.match(text))), None)


def assertion_in(text: str) -> Assertion | None:
    """Why the words are no current diagnosis, if they say so. `HER2 negative` denies nothing."""
    if opening := lead_in(text):
        return opening[0]
    text = _SUBTYPE.sub(" ", text)
    words = without_qualifiers(text)
    return next((said for said, pattern in _WITHIN.items() if pattern.search(text) and pattern.search(words)), None)


def is_harmless(remark: str, vocabulary: Vocabulary) -> bool:
    """Whether every word of it is about the course or the treatment of a condition that the patient has."""
    for terms in (vocabulary.drugs, vocabulary.tests):
        edges = [0, *(edge for hit in terms.find(remark) for edge in (hit.start, hit.end)), len(remark)]
        remark = " ".join(remark[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return all(_REMARK_WORD.fullmatch(word) for word in _WORD.findall(remark))


def is_caption(text: str) -> bool:
    """Whether it only says that a diagnosis follows."""
    return bool(CODE_LABEL.search(text)) and all(_HEADING_WORD.fullmatch(word) for word in _WORD.findall(text))


def codes_in(text: str) -> list[FoundCode]:
    """What may be codes in a row. Where it has no words, a form's two boxes `R11` and `0` are one code."""
    codes = find_codes(_DASH.sub(":", text))
    if _HAS_WORDS.search(text):
        return codes
    return [
        FoundCode(code.text + rest[1], code.start, rest.end(), is_doubtful=True)
        if len(code.text) == 3 and (rest := _SECOND_BOX.match(text, code.end))
        else code
        for code in codes
    ]


def is_plain_heading(heading: str, vocabulary: Vocabulary) -> bool:
    """Whether a heading is known, or made only of words that leave its diagnoses current."""
    words = bare(Text(heading, heading)).text
    return bool(vocabulary.labels.get(words)) or all(_HEADING_WORD.fullmatch(word) for word in _WORD.findall(words))
