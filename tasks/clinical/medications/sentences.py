"""Cuts a line of running text into its orders, and gives each the words that are about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from chartlake.records.clinical import Assertion
from chartlake.tasks.clinical.medications.drug_names import DrugName, find_names
from chartlake.tasks.clinical.medications.narrative import is_plain_report, is_present, is_reporting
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
from chartlake.tasks.clinical.medications.wording import (
    Standing,
    own_tokens,
    read_lead,
    read_tail,
    speaks_of_a_drug,
    unexplained,
)

_SENTENCE_ENDS = frozenset({Kind.END, Kind.MARKER})
_STARTS = frozenset({Kind.GO, Kind.REPORTED, Kind.SWITCH})
_STATUS = _STARTS | set(ASSERTIONS)
_BEFORE_A_NAME = _STATUS | {Kind.WORD, Kind.UNCLEAR, Kind.GLUE, Kind.CAPTION, Kind.COLON, Kind.NAME_LABEL, Kind.OPEN}
_POINTS_BACK = frozenset({"it", "they", "these", "both", "dose", "dosage", "剂量"})
_REACH = 12
"""In tokens, between a name and what shows that it opens an order."""


@dataclass(slots=True)
class Phrase:
    """One order's tokens in a line."""

    name: DrugName
    lead: Sequence[Token]
    tail: Sequence[Token]
    opens_sentence: bool
    standing: Standing
    is_stated: bool = False
    """Words such as "start" or "takes" say that the drug is taken."""
    is_reported: bool = False
    """A whole sentence says so, which a heading that was only guessed cannot change."""
    is_present: bool = False
    """They say that it still is."""


def split_line(tokens: Sequence[Token], *, is_listed: bool, is_herbal: bool) -> tuple[Sequence[Token], list[Phrase]]:
    """The tokens before the first order's sentence, and the orders."""
    names = list(_order_names(tokens))
    starts = [
        _start_of_order(tokens, name, names[index - 1].end if index else None) for index, name in enumerate(names)
    ]
    phrases = []
    for index, (name, start) in enumerate(zip(names, starts, strict=True)):
        limit = starts[index + 1] if index + 1 < len(names) else len(tokens)
        opens = not index or kind_at(tokens, start - 1) in _SENTENCE_ENDS
        is_story = any(token.kind is Kind.REPORTED for token in tokens[max(start - 2 * _REACH, 0) : name.start])
        tail = _tail(tokens[name.end : limit], is_listed=is_listed and not is_story)
        phrases.append(Phrase(name, tokens[start : name.start], tail, opens, Standing()))
    _pass_leads_on(phrases, tokens, is_listed=is_listed)
    _pass_tails_back(phrases, tokens, is_herbal=is_herbal)
    return tokens[: starts[0]] if names else tokens, phrases


def _order_names(tokens: Sequence[Token]) -> Iterator[DrugName]:
    """The names that open an order. Any other is a word of the order that it stands in."""
    previous = None
    for name in find_names(tokens):
        before = tokens[max(name.start - _REACH, previous.end if previous else 0) : name.start]
        after = tokens[name.end : name.end + _REACH]
        after = after[: next((index for index, token in enumerate(after) if token.kind is Kind.END), len(after))]
        brackets = [token.kind for token in before if token.kind in (Kind.OPEN, Kind.CLOSE)]
        word = next((token.kind for token in reversed(before) if token.kind not in (Kind.GLUE, Kind.COLON)), None)
        if previous and (word is Kind.ALIAS or (brackets[-1:] == [Kind.OPEN] and word not in ASSERTIONS)):
            continue
        following = next((token.kind for token in after if token.kind not in PUNCTUATION | {Kind.GLUE}), None)
        is_brand: bool = (
            previous is not None and previous.is_known and not name.is_known and kinds_of(before) == {Kind.CELL}
        )
        if previous and (
            (is_brand and not tokens[name.start].is_chinese) or _is_other_language(tokens, previous, name)
        ):
            continue
        has_directions = not kinds_of(after).isdisjoint(AMOUNTS | DIRECTIONS)
        ends_list = word in (Kind.COMMA, Kind.AND) and following in (None, Kind.AND, Kind.DRUG)
        is_enumerated: bool = previous is not None and kinds_of(before) <= {Kind.COMMA, Kind.AND}
        is_item = word in (Kind.MARKER, Kind.END, Kind.NAME_LABEL) or (word is None and not previous)
        is_item |= [token.kind for token in before[-2:]] == [Kind.MARKER, Kind.CELL]
        if has_directions or is_enumerated or ends_list or is_item or word in _STATUS or following in ASSERTIONS:
            yield name
            previous = name


def _is_other_language(tokens: Sequence[Token], previous: DrugName, name: DrugName) -> bool:
    """Whether a Chinese name only repeats the Latin one before it: `Linagliptin 5mg/tab 糖渐平`."""
    between = tokens[previous.end : min(name.start, previous.end + _REACH)]
    is_by_strength = kinds_of(between) <= {Kind.MEASURE, Kind.CONCENTRATION, Kind.FORM}
    is_translated = tokens[name.start].is_chinese and not tokens[previous.start].is_chinese
    return is_by_strength and is_translated and kind_at(tokens, name.end) not in AMOUNTS


def _start_of_order(tokens: Sequence[Token], name: DrugName, floor: int | None) -> int:
    """Where the words that lead to the name begin: at its sentence, or after another order at its clause."""
    start = name.start
    while start > (floor or 0) and tokens[start - 1].kind not in _SENTENCE_ENDS:
        start -= 1
    if floor is None or start > floor:
        return start
    for index in range(name.start - 1, floor - 1, -1):
        if tokens[index].kind in (Kind.COMMA, Kind.AND, Kind.CELL):
            return index + 1
    start = name.start
    while start > floor and tokens[start - 1].kind in _BEFORE_A_NAME:
        start -= 1
    return start


def _tail(tokens: Sequence[Token], *, is_listed: bool) -> Sequence[Token]:
    """An order's words reach to the next item of a list, or to a sentence that is about something else."""
    for index, token in enumerate(tokens):
        if token.kind is Kind.MARKER:
            return tokens[:index]
        if token.kind is Kind.END:
            following = tokens[index + 1 : index + _REACH]
            is_short = len(following) < _REACH - 1 or Kind.END in kinds_of(following)
            goes_on = kind_at(following, 0) in (*AMOUNTS, *DIRECTIONS, Kind.DOSE, Kind.SUPPLY, Kind.UNCLEAR)
            goes_on |= any(word.text.lower() in _POINTS_BACK for word in following[:3])
            goes_on |= is_listed and (is_short or speaks_of_a_drug(following))
            if not goes_on and kinds_of(following).isdisjoint({Kind.HELD, Kind.STOPPED}):
                return tokens[:index]
    return tokens


def _pass_leads_on(phrases: Sequence[Phrase], tokens: Sequence[Token], *, is_listed: bool) -> None:
    """What leads to a drug also holds for those after it, until other words say otherwise: "stop A and B, start C"."""
    carried = Standing()
    is_stated = is_now = is_reported = has_colon = False
    for phrase in phrases:
        kinds = kinds_of(phrase.lead)
        is_plain = is_plain_report(phrase.lead, is_listed=is_listed)
        own = Standing() if is_plain else read_lead(phrase.lead)
        before = tokens[max(phrase.name.start - len(phrase.lead) - 1, 0)]
        is_conditional = carried.assertion is Assertion.CONDITIONAL and not phrase.opens_sentence
        if phrase.opens_sentence and not has_colon:
            carried = carried.weakened() if before.text == ";" and carried.assertion else Standing()
            is_stated = is_now = is_reported = False
        if kinds & _STATUS and not is_conditional:
            carried = Standing(is_unexplained=carried.is_unexplained and not phrase.opens_sentence)
            has_colon = False
        elif (before.text == "," and not has_colon and not is_conditional) or before.text in ("。", "."):
            carried = carried.weakened()
        has_colon |= Kind.COLON in kinds
        is_stated |= bool(kinds & (_STARTS | {Kind.DOSE})) or any(token.text == "taking" for token in phrase.lead)
        is_now |= any(map(is_present, phrase.lead))
        is_reported |= is_plain and len(phrase.lead) > 1
        carried = own | carried
        phrase.standing, phrase.is_present, phrase.is_reported = carried, is_now, is_reported
        phrase.is_stated = is_stated or any(map(is_reporting, phrase.tail[:_REACH]))


def _ends_in_misread_frequency(tail: Sequence[Token]) -> bool:
    """Whether all that is not understood is one short form after the route, where the frequency is missing."""
    words = [token for token in tail if token.kind not in PUNCTUATION]
    if len(words) < 2 or words[-2].kind is not Kind.ROUTE or Kind.FREQUENCY in kinds_of(words):
        return False
    last = words[-1]
    return last.kind is Kind.WORD and last.text.isascii() and len(last.text) <= 3 and list(unexplained(tail)) == [last]


def _pass_tails_back(phrases: Sequence[Phrase], tokens: Sequence[Token], *, is_herbal: bool) -> None:
    """Doubts an order if words that went to the next one may be about it: "A and B were stopped"."""
    carried = Standing()
    for earlier, phrase in zip(reversed(phrases[:-1]), reversed(phrases), strict=False):
        before = kind_at(tokens, phrase.name.start - len(phrase.lead) - 1)
        if phrase.opens_sentence or kinds_of(phrase.lead) & _STATUS or before is Kind.CELL:
            carried = Standing()
        elif phrase is phrases[-1] or kind_at(phrase.tail, len(phrase.tail) - 1) is not Kind.COMMA:
            tail = own_tokens(phrase.tail)
            is_apart = before is Kind.COMMA and Kind.FREQUENCY in kinds_of(earlier.tail)
            carried |= Standing() if is_apart and _ends_in_misread_frequency(tail) else read_tail(tail).weakened()
        is_run_on = before not in (*PUNCTUATION, Kind.AND)
        is_doubtful_name = not (phrase.name.looks_like_drug or is_herbal or before is Kind.MARKER)
        is_step = any(token.kind in (Kind.UNCLEAR, Kind.SWITCH) for token in phrase.lead) and before is not Kind.MARKER
        if is_doubtful_name or is_step or (is_run_on and read_lead(phrase.lead) != Standing()):
            earlier.standing |= Standing(is_unexplained=True)
        if is_run_on and not (phrase.name.is_known or is_herbal) and kinds_of(earlier.tail).isdisjoint(DIRECTIONS):
            phrase.standing |= Standing(is_unexplained=True)  # It may be a word of the earlier order's directions.
        earlier.standing |= carried
