"""Accounts for the words of an order or a heading, and reads what they say of whether the drug is taken."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from chartlake.records.clinical import Assertion
from chartlake.tasks.clinical.medications.drug_names import NAME_KINDS, is_name_like
from chartlake.tasks.clinical.medications.tokens import (
    AMOUNTS,
    ASSERTIONS,
    DIRECTIONS,
    PUNCTUATION,
    Kind,
    Token,
    kind_at,
    kinds_of,
)
from chartlake.tasks.clinical.vocabulary import pattern_of

_NEVER_EXPLAINED = frozenset({Kind.WORD, Kind.UNCLEAR, Kind.DRUG, Kind.SUBJECT, Kind.SWITCH, *ASSERTIONS})
_INSIDE_INDICATION = frozenset({Kind.CONDITION, Kind.GLUE, Kind.AND, Kind.HARMLESS, Kind.COMMA, Kind.DASH, Kind.OPEN})
ENDS_TAKING = frozenset({Kind.HELD, Kind.STOPPED})
_ABOUT_A_DRUG = frozenset({*ENDS_TAKING, *AMOUNTS, Kind.GO, Kind.SWITCH, Kind.DRUG})
_IN_ANY_ADVICE = re.compile(pattern_of("unclear_but_usual_in_advice"), re.IGNORECASE)
_CLAUSE_ENDS = frozenset({Kind.COMMA, Kind.END, Kind.LINE, Kind.CELL})
_OPENS_TERM = frozenset({"until", "till", "while", "whilst"})
_INSIDE_TERM = frozenset({Kind.WORD, Kind.DRUG, Kind.CONDITION, Kind.SUBJECT, Kind.GLUE, Kind.HARMLESS, Kind.CAPTION})
_ALREADY_OVER = re.compile(pattern_of("already_over"), re.IGNORECASE)
_LONGEST_TERM = 4
_PURPOSES = frozenset({"prophylaxis", "prevention", "protection", "control", "relief"})
_POINTS_BACK = frozenset({"it", "which", "dose", "dosage", "once", "剂量"})
_LATER = re.compile(r"(?i)^后|(?:[后时则即前]|期间|^(?:to|will|then|after|when|once|until|till|tomorrow))$")
_DONE = re.compile(r"(?i)^已|ed$|held$|hold$|^do")
_LONGEST_BRACKET = 14
"""In tokens, of a bracket that holds another name for the drug."""


@dataclass(frozen=True, slots=True)
class Standing:
    """What the words around a drug say of whether it is taken now."""

    assertion: Assertion | None = None
    is_open: bool = False
    """They leave it open."""
    is_unexplained: bool = False

    def __or__(self, other: "Standing") -> "Standing":
        return Standing(
            self.assertion or other.assertion,
            self.is_open or other.is_open,
            self.is_unexplained or other.is_unexplained,
        )

    def weakened(self) -> "Standing":
        """The standing of a drug that the words may or may not be about."""
        return Standing(None, self.is_open or self.assertion is not None, self.is_unexplained)


def read_lead(tokens: Sequence[Token]) -> Standing:
    """What a heading, or the words before a drug's name, say."""
    # The last clause leads to the drug, whatever else it speaks of: "Ask your doctor about".
    # In Chinese, a drug needs no verb and is a clause of its own: `低盐饮食，氨氯地平 5mg`.
    is_closed = len(tokens) > 1 and tokens[-1].text == "," and tokens[-2].is_chinese
    ends = tokens if is_closed else tokens[:-1]
    last = max((index + 1 for index, token in enumerate(ends) if token.kind in _CLAUSE_ENDS), default=0)
    own = [token for token in (*without_other_subjects(tokens[:last]), *tokens[last:]) if token.kind is not Kind.SWITCH]
    cues = [token.kind for token in own if token.kind in ASSERTIONS]
    if not cues:
        # "If symptoms return, start ..." speaks of another subject, and is a condition all the same.
        return Standing(
            is_open=Kind.CONDITIONAL in kinds_of(tokens),
            is_unexplained=any(not _is_harmless_in_lead(token) for token in unexplained(own)),
        )
    if Kind.CONDITIONAL in cues:
        return Standing(Assertion.CONDITIONAL)
    since = kinds_of(own[max(index for index, token in enumerate(own) if token.kind in ASSERTIONS) :])
    # "New and stopped medicines" holds both, and in "stopped smoking, aspirin ..." the word is about something else.
    is_mixed = {Kind.GO, Kind.AND} <= kinds_of(own) or not since.isdisjoint({Kind.COMMA, Kind.SUBJECT})
    return Standing(is_open=True) if is_mixed else Standing(ASSERTIONS[cues[-1]])


def _is_harmless_in_lead(token: Token) -> bool:
    is_picture = ord(token.text[0]) > 0xFFFF
    return token.kind is Kind.CONDITION or is_picture


def read_tail(tokens: Sequence[Token]) -> Standing:
    """What the words after a drug's name say. `tokens` are those that `own_tokens` keeps."""
    kinds = kinds_of(tokens)
    cues = [token.kind for token in tokens if token.kind in ASSERTIONS and token.kind is not Kind.AVOID]
    # "If dizzy, stop" is no stopped drug, and in "10 mg daily (previously 5 mg)" only a dose is past.
    is_about_dose = cues == [Kind.PAST] and sum(token.kind in AMOUNTS for token in tokens) > 1
    if cues and Kind.CONDITIONAL not in kinds and not is_about_dose:
        at = next(index for index, token in enumerate(tokens) if token.kind is cues[0])
        is_open = _may_be_of_another(tokens, at) or _may_lie_ahead(tokens, at)
        return Standing(is_open=True) if is_open else Standing(ASSERTIONS[cues[0]])
    return Standing(is_unexplained=not is_understood(tokens))


def _may_be_of_another(tokens: Sequence[Token], cue: int) -> bool:
    """Whether a word such as "stop" stands in a later sentence that has its own object, or far from the order."""
    breaks = [index for index, token in enumerate(tokens) if token.kind in (Kind.END, Kind.LINE)]
    if not (earlier := [index for index in breaks if index < cue]):
        return False
    sentence = tokens[earlier[-1] : next((index for index in breaks if index > cue), len(tokens))]
    after = [token for token in sentence[cue + 1 - earlier[-1] :] if token.kind not in (Kind.GLUE, *PUNCTUATION)]
    has_object = Kind.DRUG in kinds_of(sentence) or (kind_at(after, 0) is Kind.WORD and after[0].text.istitle())
    is_far = sum(tokens[index].kind is Kind.END for index in earlier) > 1
    return (has_object or is_far) and Kind.SWITCH not in kinds_of(sentence)


def _may_lie_ahead(tokens: Sequence[Token], cue: int) -> bool:
    """Whether a word such as "stop" follows directions and is tied to a time or an event: `bid，退热后停用`."""
    if tokens[cue].kind not in ENDS_TAKING or Kind.FREQUENCY not in kinds_of(tokens[:cue]):
        return False
    clause = takewhile(lambda token: token.kind not in (*PUNCTUATION, Kind.FREQUENCY), reversed(tokens[:cue]))
    near = [*clause, *tokens[cue + 1 : cue + 2]]
    is_done = _DONE.search(tokens[cue].text) and tokens[cue - 1].text.lower() not in _OPENS_TERM
    return any(_LATER.search(token.text) for token in near) and not is_done


def is_understood(tokens: Sequence[Token]) -> bool:
    return not any(unexplained(tokens))


def unexplained(tokens: Sequence[Token]) -> Iterator[Token]:
    """The words that are not known to be harmless where they stand. Amounts are left to the choice of the dose."""
    in_indication = False
    for index, token in enumerate(tokens):
        is_alternative = in_indication and token.text.lower() == "or" and kind_at(tokens, index + 1) is Kind.CONDITION
        if is_alternative or (in_indication and _qualifies_condition(tokens, index)):
            continue
        is_side_effect = token.kind is Kind.CONDITION and not in_indication and not _names_purpose(tokens, index)
        if token.kind in _NEVER_EXPLAINED or is_side_effect or _lacks_its_amount(tokens, index):
            yield token
        opens_indication = token.kind is Kind.FOR or (token.kind is Kind.FREQUENCY and _is_as_needed(token))
        in_indication = opens_indication or (in_indication and token.kind in _INSIDE_INDICATION)


def _qualifies_condition(tokens: Sequence[Token], index: int) -> bool:
    """Whether an unknown word only says what kind of illness is meant: "for Lyme disease"."""
    rest = (token for token in tokens[index : index + 3] if token.kind is not Kind.WORD)
    head = next(rest, None)
    return tokens[index].kind is Kind.WORD and head is not None and head.kind is Kind.CONDITION and not head.is_chinese


def _names_purpose(tokens: Sequence[Token], index: int) -> bool:
    return any(token.text.lower() in _PURPOSES for token in tokens[index : index + 3])


def _lacks_its_amount(tokens: Sequence[Token], index: int) -> bool:
    """Whether a word such as "total" leads to no number. A lone `*` or `X` may be a footnote's mark or a cross."""
    token = tokens[index]
    if token.kind not in (Kind.DAILY, Kind.LIMIT) and token.text not in ("x", "X", "×", "*"):
        return False
    following = (other for other in tokens[index + 1 : index + 5] if other.kind not in (*PUNCTUATION, Kind.GLUE))
    return not re.match(r"[\d一二两三四半]|(?i:one|two|three|four)", next((other.text for other in following), ""))


def _is_as_needed(token: Token) -> bool:
    return token.text.lower().replace(".", "").endswith(("prn", "sos", "needed", "required", "necessary", "时"))


def own_tokens(tokens: Sequence[Token]) -> list[Token]:
    """The tokens after a drug's name, without its other names, free values and remarks on other subjects."""
    return without_other_subjects(list(_without_free_text(tokens)))


def _without_free_text(tokens: Sequence[Token]) -> Iterator[Token]:
    at = 0
    while at < len(tokens):
        token, end = tokens[at], at + 1
        if token.kind in (Kind.FREE_LABEL, Kind.ALIAS):
            while kind_at(tokens, end) in (Kind.COLON, Kind.CELL):
                end += 1
            is_value = end > at + 1 or token.kind is Kind.ALIAS or kind_at(tokens, at - 1) is Kind.LINE
            while is_value and end < len(tokens) and tokens[end].kind not in _ENDS_VALUE:
                end += 1
        elif token.kind is Kind.OPEN and (close := _end_of_other_name(tokens, at)):
            end = close
        elif other_end := next(filter(None, (find(tokens, at) for find in _FREE_TEXTS)), None):
            end = other_end
        else:
            yield token
        at = end


_ENDS_VALUE = frozenset({Kind.LINE, Kind.CELL, Kind.END, Kind.DOSE, *DIRECTIONS, *ENDS_TAKING})


def _end_of_other_name(tokens: Sequence[Token], start: int) -> int | None:
    """Where a bracket ends that holds only a brand or a generic name, perhaps with its strength."""
    for end in range(start + 1, min(start + _LONGEST_BRACKET, len(tokens))):
        token = tokens[end]
        if token.kind is Kind.CLOSE:
            inside = kinds_of(tokens[start:end])
            is_by_name = kinds_of(tokens[max(start - _LONGEST_BRACKET, 0) : start]).isdisjoint(DIRECTIONS)
            is_generic = Kind.DRUG in inside and kind_at(tokens, start - 1) is Kind.LINE
            is_brand = is_by_name and not inside.isdisjoint({Kind.DRUG, Kind.WORD})
            return end + 1 if is_generic or is_brand else None
        is_part = token.kind in (*NAME_KINDS, Kind.DASH, Kind.AND, Kind.COMMA, Kind.MEASURE, Kind.CONCENTRATION)
        if not is_part or (token.kind is Kind.WORD and not is_name_like(token)):
            return None
    return None


def _end_of_indication(tokens: Sequence[Token], start: int) -> int | None:
    """Where a line of its own ends that gives a diagnosis with its code."""
    if kind_at(tokens, start - 1) is not Kind.LINE:
        return None
    line = list(takewhile(lambda token: token.kind is not Kind.LINE, tokens[start : start + 2 * _LONGEST_BRACKET]))
    kinds = kinds_of(line)
    return start + len(line) if Kind.CODE in kinds and kinds.isdisjoint(_ABOUT_A_DRUG | DIRECTIONS) else None


def _end_of_translation(tokens: Sequence[Token], start: int) -> int | None:
    """Where the Chinese name ends that follows a Latin name and its strength in a table's cell, as in Taiwan."""
    if start not in (1, 2) or tokens[0].kind not in AMOUNTS or tokens[0].is_chinese:
        return None
    name = list(takewhile(lambda token: token.is_chinese, tokens[start : start + _LONGEST_BRACKET]))
    is_name = name and name[0].kind in (Kind.WORD, Kind.DRUG) and kinds_of(name) <= {*NAME_KINDS, Kind.CONDITION}
    is_long = sum(len(token.text) for token in name) > 2
    fills_cell = kind_at(tokens, start + len(name)) in (Kind.CELL, Kind.LINE)
    return start + len(name) if is_name and is_long and fills_cell and all(map(is_name_like, name)) else None


def _end_of_brand(tokens: Sequence[Token], start: int) -> int | None:
    """Where a brand in capitals ends that fills the cell between a drug's name and its amount."""
    if start != 1 or [token.kind for token in tokens[:3]] != [Kind.CELL, Kind.WORD, Kind.CELL]:
        return None
    return 2 if tokens[1].text.isupper() and is_name_like(tokens[1]) and kind_at(tokens, 3) in AMOUNTS else None


def _end_of_term(tokens: Sequence[Token], start: int) -> int | None:
    """Where a clause ends that follows the directions and only says how long they hold: "until fully mobile"."""
    if tokens[start].text.lower() not in _OPENS_TERM or kind_at(tokens, start - 1) not in (*DIRECTIONS, Kind.HARMLESS):
        return None
    rest = tokens[start + 1 : start + _LONGEST_TERM + 2]
    words = list(takewhile(lambda token: token.kind not in (*_CLAUSE_ENDS, Kind.OPEN, Kind.CLOSE), rest))
    is_plain = kinds_of(words) <= _INSIDE_TERM and not any(_ALREADY_OVER.search(token.text) for token in words)
    # "Until the bleed" tells of the past, and "until the pain settles" does not.
    is_event = tokens[start].text.lower().endswith(("til", "till")) and kind_at(words, len(words) - 1) is Kind.CONDITION
    return start + 1 + len(words) if is_plain and not is_event and 0 < len(words) <= _LONGEST_TERM else None


_FREE_TEXTS = (_end_of_indication, _end_of_translation, _end_of_brand, _end_of_term)


def without_other_subjects(tokens: Sequence[Token]) -> list[Token]:
    """Leaves out each clause on another subject, and the rest of its sentence, unless it speaks of a drug."""
    kept: list[Token] = []
    is_elsewhere = False
    for clause in _clauses(tokens):
        was_elsewhere = is_elsewhere
        is_elsewhere |= Kind.SUBJECT in kinds_of(clause)
        is_condition = clause[0].kind is Kind.CONDITIONAL and not clause[0].is_chinese and not was_elsewhere
        if (
            not is_elsewhere
            or speaks_of_a_drug(clause)
            or (is_condition and kind_at(kept, len(kept) - 1) is Kind.COMMA)
        ):
            kept += clause
        elif clause[-1].kind in PUNCTUATION:
            kept.append(clause[-1])
        is_elsewhere &= clause[-1].kind in (Kind.COMMA, Kind.AND)
    return kept


def speaks_of_a_drug(tokens: Sequence[Token]) -> bool:
    """Whether words on another subject may also bear on an order, as in "GP to review before restarting"."""
    kinds = kinds_of(tokens)
    if tokens and tokens[-1].kind is not Kind.SUBJECT and kinds & {Kind.ALLERGY, Kind.PAST, Kind.AVOID}:
        return Kind.SUBJECT not in kinds
    is_advice = not kinds & (_ABOUT_A_DRUG - {Kind.GO}) and any(token.is_chinese for token in tokens)
    has_step = any(token.kind is Kind.UNCLEAR and not _IN_ANY_ADVICE.fullmatch(token.text) for token in tokens)
    return (
        has_step
        or any(token.text.lower() in _POINTS_BACK for token in tokens)
        or (bool(kinds & _ABOUT_A_DRUG) and not is_advice)
    )


def _clauses(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    start = 0
    for end, token in enumerate(tokens, 1):
        opens_advice = kind_at(tokens, end) is Kind.OPEN and kind_at(tokens, end + 1) is Kind.SUBJECT
        is_joined = token.kind is Kind.AND and kind_at(tokens, end) in (Kind.GLUE, Kind.SUBJECT)
        if token.kind in _CLAUSE_ENDS or opens_advice or is_joined or end == len(tokens):
            yield tokens[start:end]
            start = end
