"""Reads one order into a finding. It is free of doubts only if every word that is printed with it was understood."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from chartlake.records.clinical import Assertion, Medication
from chartlake.records.page import UNREAD_STYLES
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.finding import Finding, unjudged
from chartlake.tasks.clinical.medications.dose import Choice, choose_dose
from chartlake.tasks.clinical.medications.grammar import AMOUNT, read_amount
from chartlake.tasks.clinical.medications.schedule import doses_a_day, frequency_tokens, is_one_schedule, meals_of
from chartlake.tasks.clinical.medications.supply import find_duration, find_quantity
from chartlake.tasks.clinical.medications.tokens import DIRECTIONS, Kind, Token, kind_at, kinds_of, text_of, tokenise
from chartlake.tasks.clinical.medications.wording import Standing, is_understood, own_tokens, read_tail, unexplained
from chartlake.tasks.clinical.names import (
    identify_drug,
    is_contradictory,
    is_drug_stump,
    is_known,
    is_near_miss,
    mended_name,
)
from chartlake.tasks.clinical.plausibility import implausible_dose
from chartlake.tasks.clinical.standards import standardise_order
from chartlake.tasks.clinical.standards.orders import DOUBTS_OF_THE_DOSE, goes_on_as_combination, has_one_ingredient
from chartlake.tasks.clinical.text import HAS_HAN, Text, fold, squash
from chartlake.tasks.clinical.vocabulary import Vocabulary, pattern_of

INFUSED = re.compile(r"(?i)静|泵|雾化|\bi\.?v|intraven|infus")
_HOLDS_MANY_DOSES = re.compile(pattern_of("form_with_many_doses"), re.IGNORECASE)
_LIQUID = re.compile(r"(?i)syrup|syp|suspension|elixir|liquid|糖浆|口服溶?液|混悬液|合剂")
_SALT = re.compile(r"(?i) (?:magnesium|calcium|potassium|sodium)$")
_LEAST_BOTTLE_ML = 60
_AS_DIRECTED = ("as directed", "as instructed", "as advised", "mdu", "ud")
_NO_AMOUNT = ("not", "no", "but", "goal", "target", "was", "were", "had", "this")
"""Words that put an order in doubt, but neither give nor change an amount."""
_LEAST_TUBE_G = 5
_PLAIN_NUMBER = re.compile(r"\d{1,9}(?:\.\d{1,9})?")
_LETTERS = re.compile(r"[^\W\d]{1,12}")
_MOST_NUMBERS_A_DOSE = 6


@dataclass(slots=True, eq=False)
class Order:
    """All that is printed of one order."""

    name: Text
    parts: list[Text | str] = field(default_factory=list)
    """Its other words, with what parts them."""
    standing: Standing = field(default_factory=Standing)
    """What its heading and the words before its name say."""
    shared: Text = field(default_factory=Text)
    """Directions that are printed once for its group: an infusion, or a decoction of herbs."""
    printed: list[Text] = field(default_factory=list)
    """Its lines or cells as they stand on the page."""
    is_herb: bool = False
    has_schedule: bool = False
    """Columns for the times of day say when it is taken."""
    duration: Text = field(default_factory=Text)
    """From a column of its own, like `quantity`."""
    quantity: Text = field(default_factory=Text)


@dataclass(slots=True, eq=False)
class OrderFinding(Finding[Medication]):
    """An order as it was read."""

    is_told: bool = False
    """It stands in a narrative, and in no list of orders."""


def read_order(order: Order, vocabulary: Vocabulary) -> OrderFinding:
    name, text = order.name, Text.join(order.parts)
    drug = identify_drug(name.text, vocabulary)
    tokens = [
        token
        for index, token in enumerate(own_tokens(tokenise(text.text, vocabulary)))
        if not (drug and index < 2 and token.kind is Kind.DRUG and identify_drug(token.text, vocabulary) is drug)
    ]
    shared = own_tokens(tokenise(order.shared.text, vocabulary))
    route = _route(text, tokens) or _route(order.shared, shared)
    frequency = _frequency(text, tokens) or _frequency(order.shared, shared)
    is_herb = order.is_herb or bool(drug and drug.is_herb)
    is_timed = order.has_schedule or bool(meals_of(tokens))
    choice = choose_dose(tokens, is_directed=bool(route or frequency) or is_herb or is_timed)
    strength = _printed_strength(text, choice.strength)
    value = strength if choice.dose is choice.strength else text_of(text, [choice.dose] if choice.dose else [])
    value = value if choice.dose else Text()
    printed = value.printed if value.is_exact else re.sub(r"(?<=[\d.]) (?=[\d.])|(?<=μ) ", "", value.printed)
    amount, unit = read_amount(value.text)
    duration = order.duration or find_duration(text, tokens) or find_duration(order.shared, shared)
    quantity = order.quantity or find_quantity(text, tokens, choice.dose)
    if len(quantity) == 1 and goes_on_as_combination(name.text, text.text):
        quantity = Text()
    elif is_herb and not quantity:
        quantity = find_quantity(order.shared, shared, None)
    row = Medication(
        name=mended_name(name, vocabulary.drugs),
        raw_name=name.printed,
        dose=printed or None,
        strength=strength.printed or None,
        route=route.printed or None,
        frequency=frequency.printed or None,
        dose_amount=amount,
        dose_unit=unit,
        times_per_day=doses_a_day(tokens if Kind.FREQUENCY in kinds_of(tokens) else shared),
        duration=duration.printed or None,
        quantity=quantity.printed or None,
        **unjudged(value or name or text),
    )
    said = read_tail(tokens) | read_tail(shared)
    # An allergy that is listed under "Past history" is not past.
    standing = said | order.standing if said.assertion is Assertion.ALLERGY else order.standing | said
    doubts = [*choice.doubts, *(_doubts_of_print(value, name) if value else [])]
    is_two_drugs = (
        not re.search("[-/+(]", name.text)
        and name.text.isascii()
        and is_contradictory(_SALT.sub("", name.text), vocabulary.drugs)
    )
    is_unclear_name = is_two_drugs or (not name.is_exact and _may_be_misread(fold(row.name), vocabulary))
    checks = (
        (Reason.UNEXPLAINED_WORDS, standing.is_unexplained or not is_one_schedule(tokens) or is_unclear_name),
        # Of two dates, the second may be when it was stopped.
        (Reason.MAY_NOT_BE_CURRENT, standing.is_open or sum(token.kind is Kind.DATE for token in tokens) > 1),
        (Reason.INCOMPLETE_NAME, not name or (not drug and is_drug_stump(name.text, vocabulary))),
        (Reason.MAY_NOT_BE_CURRENT, any(UNREAD_STYLES in origin.source.page.review_reasons for origin in name.origins)),
        (Reason.NOT_ONE_ADMINISTRATION, not is_herb and _may_be_of_product(choice, row, tokens)),
        (Reason.SEVERAL_VALUES, _holds_steps(value.text, row.name, vocabulary)),
        (Reason.IMPLAUSIBLE, _is_implausible(row, vocabulary)),
    )
    doubts = list(dict.fromkeys([*doubts, *(reason for reason, applies in checks if applies)]))
    is_dose_sure = DOUBTS_OF_THE_DOSE.isdisjoint(doubts) and is_understood(tokens)
    standardise_order(row, vocabulary, text.text, is_dose_sure=is_dose_sure)
    return OrderFinding(
        row,
        value,
        name,
        doubts,
        assertion=standing.assertion,
        whole=Text.join(order.printed, " "),
        is_key=True,
        is_name_known=is_known(name.text, vocabulary.drugs),
        is_partly_read=_is_partly_read(choice, tokens),
    )


def _is_partly_read(choice: Choice, tokens: Sequence[Token]) -> bool:
    """Whether the order prints doses besides the one of its row, or unknown words that may hold its true dose."""
    has_no_dose = Reason.NO_DOSE in choice.doubts or Reason.NOT_ONE_ADMINISTRATION in choice.doubts
    may_hold_dose = any(token.text.lower() not in _NO_AMOUNT for token in unexplained(tokens))
    return Reason.SEVERAL_VALUES in choice.doubts or (has_no_dose and may_hold_dose)


def _may_be_misread(name: str, vocabulary: Vocabulary) -> bool:
    """Whether the name holds no known drug, but is one character from one, with or without its form word."""
    if any(vocabulary.drugs.find(name)):
        return False
    words = [token.text for token in tokenise(name, vocabulary) if token.kind is Kind.WORD and not token.is_chinese]
    return any(is_near_miss(text, vocabulary.drugs) for text in (name, *words))


def _route(text: Text, tokens: Sequence[Token]) -> Text:
    return _without_full_stop(text_of(text, [token for token in tokens if token.kind is Kind.ROUTE][:1]))


def _frequency(text: Text, tokens: Sequence[Token]) -> Text:
    return _without_full_stop(text_of(text, frequency_tokens(tokens)))


def _without_full_stop(text: Text) -> Text:
    return text.strip(".") if text.text.count(".") == 1 else text


def _printed_strength(text: Text, token: Token | None) -> Text:
    """The strength with its volume, as in `125 mg/5 mL` and `2ml:10mg`, but without the piece of `0.25g/片`."""
    amount = AMOUNT.match(token.text) if token else None
    if not token or not amount:
        return Text()
    has_volume = re.search(r"(?i)\d|ml", token.text[amount.end() :])
    return text[token.start : token.end if has_volume else token.start + amount.end()]


def _holds_steps(dose: str, name: str, vocabulary: Vocabulary) -> bool:
    """Whether a measure lists several doses, as `8-6-6 U` and `5/2.5 mg` do, and is no range and no combination."""
    numbers = [float(number) for number in _PLAIN_NUMBER.findall(dose)]
    if len(numbers) < 2 or read_amount(dose)[0] or not ((amount := AMOUNT.match(dose)) and amount["measure"]):
        return False
    is_falling = numbers[0] > numbers[1] and len(set(_LETTERS.findall(dose.lower())) - {"to", "or"}) < 2
    is_listed = "/" in dose or "+" in dose
    return (len(numbers) > 2 and not is_listed) or ((is_listed or is_falling) and has_one_ingredient(name, vocabulary))


def _may_be_of_product(choice: Choice, row: Medication, tokens: Sequence[Token]) -> bool:
    """Whether a measure may be the size of a tube, a bottle or a tablet."""
    if not choice.dose or choice.dose.kind is not Kind.MEASURE:
        return False
    forms = " ".join([row.name, *(token.text for token in tokens if token.kind is Kind.FORM)])
    holds_many = _HOLDS_MANY_DOSES.search(forms) is not None and not _LIQUID.search(forms)
    if choice.is_said:
        return holds_many and row.dose_unit == "g" and (row.dose_amount or 0) >= _LEAST_TUBE_G
    is_bottle = row.dose_unit == "mL" and (row.dose_amount or 0) >= _LEAST_BOTTLE_ML and _LIQUID.search(forms)
    # A Chinese prescription gives the product on one line and the dose with the directions on the next.
    rest = tokens[tokens.index(choice.dose) :]
    line = kinds_of(rest[: next((index for index, token in enumerate(rest) if token.kind is Kind.LINE), len(rest))])
    is_left_behind = HAS_HAN.search(row.name) and line.isdisjoint(DIRECTIONS) and not INFUSED.search(row.route or "")
    is_left_open = kind_at(rest, 1) is Kind.FORM and any(token.text.lower() in _AS_DIRECTED for token in rest)
    return bool(is_bottle or is_left_behind or is_left_open or holds_many)


def _is_implausible(row: Medication, vocabulary: Vocabulary) -> bool:
    each, unit = read_amount(row.strength or "")
    is_counted = row.dose_amount and each and row.dose_unit in ("{tablet}", "{capsule}")
    total = f"{(row.dose_amount or 0) * (each or 0):f} {unit}" if is_counted else None
    return any(implausible_dose(row.name, taken, row.frequency, vocabulary) for taken in (row.dose, total))


def _doubts_of_print(dose: Text, name: Text) -> list[Reason]:
    """Doubts about the dose's own characters: digits that run into it, and points that OCR may have lost or added."""
    run = dose.runs()[0]
    before = run.source.line.text[max(run.start - 2, 0) : run.start]
    is_glued = re.search(r"\d[.,/·]?$", before) or (
        not dose.is_exact and re.search(r"(?:(?<![A-Za-z])[A-CE-Za-ce-z]|[a-z][OIl]|[.·])$", before)
    )
    digits = squash(dose.text)
    is_odd = re.match(r"0\d", digits) or (not dose.is_exact and re.match(r"[.,]|\d{1,9},\d\d?(?!\d)", digits))
    may_hold_item_number = dose.is_exact and run.start == 0 and re.match(r"[1-9]\d?\. \d", dose.text)
    checks = (
        (Reason.UNCLEAR_EDGES, is_glued or may_hold_item_number),
        (Reason.ODD_NUMBER, is_odd),
        (Reason.SEVERAL_VALUES, len(re.findall(r"\d+", dose.text)) > _MOST_NUMBERS_A_DOSE),
        (Reason.UNCLEAR_PLACE, name and dose.page_number != name.page_number),
    )
    return [reason for reason, applies in checks if applies]
