"""Drugs that a letter or a narrative reports as taken or given."""

import re
from collections.abc import Iterator, Sequence

from chartlake.tasks.clinical.medications.tokens import AMOUNTS, ASSERTIONS, Kind, Token
from chartlake.tasks.clinical.medications.wording import Standing, read_lead
from chartlake.tasks.clinical.sections import Section
from chartlake.tasks.clinical.text import fold, unwrap
from chartlake.tasks.clinical.vocabulary import Vocabulary, read_data

_PATTERNS = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in read_data("order_narrative")}
_ENDS_CLAUSE = frozenset({Kind.COMMA, Kind.AND, Kind.COLON, Kind.DASH, Kind.CELL})
_SUBJECTS = frozenset({"i", "we", "he", "she", "patient", "i've", "we've"})
_SENTENCE_END = re.compile(r"[。;]|\. ")


def is_reporting(token: Token) -> bool:
    """Whether the word tells what is or was done, and not what is to be done."""
    return token.kind is Kind.REPORTED or _PATTERNS["reports"].fullmatch(token.text) is not None


def is_plain_report(lead: Sequence[Token], *, is_listed: bool) -> bool:
    """Whether the words before a drug's name say that it is or was given.

    The clause that leads to the name must be understood. Earlier ones may tell of anything but a time or a condition.
    """
    verb = next((index for index in reversed(range(len(lead))) if is_reporting(lead[index])), None)
    if verb is None or any(map(_may_change_order, lead)):
        return False
    # In a story 后 tells what came first, but in a plan it tells what to wait for.
    if is_listed and any(token.kind is Kind.UNCLEAR and token.text.endswith("后") for token in lead):
        return False
    start = max((index + 1 for index, token in enumerate(lead) if token.kind in _ENDS_CLAUSE), default=0)
    if start < verb and lead[verb - 1].text.endswith("后"):
        start = verb
    elif start < verb and _PATTERNS["opens_aside"].match(lead[start].text):
        start = next((index for index in range(start, verb) if lead[index].text.lower() in _SUBJECTS), start)
    return read_lead(lead[start:]) == Standing()


def _may_change_order(token: Token) -> bool:
    if token.kind is Kind.UNCLEAR:
        return not _PATTERNS["usual_in_narrative"].fullmatch(token.text)
    is_time = _PATTERNS["other_time"].search(token.text) is not None
    return token.kind in (*ASSERTIONS, *AMOUNTS, Kind.SWITCH, Kind.DRUG) or is_time


def is_history(heading: str | None) -> bool:
    """Whether the heading is over what came before this visit or stay."""
    return _PATTERNS["history"].search(fold(heading or "")) is not None


def is_of_family(heading: str | None) -> bool:
    return _PATTERNS["family"].search(fold(heading or "")) is not None


def says_given(heading: str | None) -> bool:
    return _PATTERNS["given"].search(fold(heading or "")) is not None


def is_present(token: Token) -> bool:
    """Whether the word says that the drug is still taken."""
    return _PATTERNS["present"].fullmatch(token.text) is not None


def tells_a_change(text: str) -> bool:
    return _PATTERNS["change"].search(text) is not None


def changes_told(sections: Sequence[Section], vocabulary: Vocabulary) -> Iterator[str]:
    """The standard names of drugs that a sentence tells a change of: "Warfarin was later halved".

    The name is empty where the sentence does not say which drug: "The antibiotic was stopped".
    """
    for section in sections:
        for sentence in _SENTENCE_END.split(unwrap(stretch.text for stretch in section.stretches).text):
            if tells_a_change(sentence):
                names = {hit.entry.name for hit in vocabulary.drugs.find(sentence)}
                yield from names or ([""] if _PATTERNS["unnamed_drug"].search(sentence) else [])
