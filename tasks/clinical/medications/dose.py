"""Chooses an order's dose.

The words beside an amount say whether it is a strength, a supply, a limit or a day's total. What describes the product
comes before the directions. Every amount that is left is about one administration, and all of those must agree.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.medications.grammar import read_amount, read_number, slots_of, times_per_day
from chartlake.tasks.clinical.medications.schedule import doses_a_day
from chartlake.tasks.clinical.medications.supply import PACKS, days_in
from chartlake.tasks.clinical.medications.tokens import AMOUNTS, DIRECTIONS, Kind, Token, kind_at, kinds_of
from chartlake.tasks.clinical.text import squash
from chartlake.tasks.clinical.units import read_unit

_SOLIDS = ("{tablet}", "{capsule}")
_MOST_PIECES_UNSAID = 4
"""More pieces than this are a dose only where a word says so."""
_MOST_PIECES = 12
"""More pieces than this are a supply. Fewer may be a dose, as of prednisolone or methotrexate."""
_USUAL_SUPPLIES = (7, 14, 21, 28, 56, 84, 90, 112, 180)
_INSULIN_MIXES = (25, 30, 50)
_REACH = 8
"""In tokens, between an amount and a word that says what it is."""
_FILLERS = frozenset({Kind.COLON, Kind.GLUE, Kind.DASH, Kind.CELL, Kind.OPEN})
_INSIDE_DIRECTIONS = _FILLERS | DIRECTIONS | {Kind.COMMA, Kind.HARMLESS, Kind.TIME}
_BEFORE_DIRECTIONS = _FILLERS | {Kind.COMMA, Kind.CLOSE, Kind.HARMLESS, Kind.EACH, Kind.FORM, Kind.NAME_PART}
_DIVIDED = re.compile(r"(?i)分.{0,3}次|^分服|divided|^(?:in|daily)\b.{1,40} doses$")
_OF_A_DAY = re.compile(r"(?i)(?:in|per|/) ?24")
_PER_DAY = re.compile(r"(?i)([^/]{1,24}?) ?(?:/|per |a ) ?(?:[日天d]|day)")
_PIECES_OR_WEEKS = re.compile(r"(?i)[2-9] weekly")
"""`2.5 mg 4 weekly` is every four weeks, or four tablets a week."""
_PRICE = re.compile(r"\d{1,5}\.\d\d")
_DISPENSED = ("supplied", "dispensed", "issued")


class _Use(Enum):
    """What an amount is for."""

    DOSE = auto()
    STRENGTH = auto()
    SUPPLY = auto()
    TOTAL = auto()
    """Of a day, or by weight."""
    UNSAID = auto()


_USE_AFTER = {
    Kind.DOSE: _Use.DOSE,
    Kind.STRENGTH: _Use.STRENGTH,
    Kind.SUPPLY: _Use.SUPPLY,
    Kind.LIMIT: _Use.SUPPLY,
    Kind.DAILY: _Use.TOTAL,
}


@dataclass(frozen=True, slots=True)
class _Amount:
    """An amount or a bare number among an order's tokens."""

    token: Token
    index: int
    use: _Use
    is_directed: bool
    """Whether a route or a frequency follows it at once."""
    number: float | None
    unit: str | None

    @property
    def is_measure(self) -> bool:
        return self.token.kind is Kind.MEASURE

    @property
    def is_one_piece(self) -> bool:
        return self.number == 1 and (self.unit in _SOLIDS or self.token.kind is Kind.NUMBER)


@dataclass(frozen=True, slots=True)
class Choice:
    """An order's dose and strength, and what speaks against them."""

    dose: Token | None
    strength: Token | None
    doubts: list[Reason]
    is_said: bool = False
    """A word, a heading or a count of pieces says that it is one administration."""


def choose_dose(tokens: Sequence[Token], *, is_directed: bool) -> Choice:
    """`is_directed` says that the order tells how the drug is taken, in these tokens or for its whole group."""
    amounts = list(_amounts(tokens))
    taken = [amount for amount in amounts if amount.use in (_Use.DOSE, _Use.UNSAID)]
    strays = [amount for amount in taken if _is_stray(amount, tokens)]
    taken = [amount for amount in taken if not _is_stray(amount, tokens)]
    totals = [amount for amount in amounts if amount.use is _Use.TOTAL]
    strength = next((amount for amount in amounts if amount.use is _Use.STRENGTH), None)
    strength, taken = _without_product(taken, strength, tokens)
    if strays and taken and (not taken[0].is_measure or taken[0].unit == "U") and _is_part_of_brand(strays[0], tokens):
        strays = strays[1:]
    doubts = [Reason.UNEXPLAINED_WORDS] if strays else []
    if not taken or (totals and totals[0].unit in _SOLIDS and taken[0].use is _Use.UNSAID):
        is_plain = is_directed and not (taken or strays or totals) and Kind.FREQUENCY in kinds_of(tokens)
        if strength and is_plain and _is_of_one_piece(strength, tokens):
            taken = [replace(strength, use=_Use.UNSAID, is_directed=False)]
        else:
            return _without_dose(totals, strength or next(iter(taken), None), strays, tokens)

    dose = next((amount for amount in taken if amount.token.kind is not Kind.NUMBER), taken[0])
    if not all(_agree(dose, other, strength, tokens) for other in taken):
        doubts.append(Reason.SEVERAL_VALUES)
        pieces = next((amount for amount in taken if amount.unit in _SOLIDS), None)
        if pieces and dose.is_measure and not strength:
            dose, strength = pieces, dose
    elif not all(_fits_total(dose, total, strength, tokens) for total in totals):
        doubts.append(Reason.SEVERAL_VALUES)
    is_said = any(amount.use is _Use.DOSE for amount in taken) or (bool(strength) and dose.is_directed)
    is_plain_strength = strength and (strength.is_measure or not re.search(r"(?i)m[l1]|毫升", strength.token.text))
    is_one_tablet = dose.is_one_piece and is_plain_strength and not dose.token.is_chinese
    shown = strength if strength and is_one_tablet else dose
    # In `0.25g 2#`, the measure may be that of both pieces, or the pieces a supply.
    is_per_piece = strength and strength.token.kind is Kind.CONCENTRATION
    is_bare = shown.token.kind is Kind.NUMBER or (shown.token.text.endswith("#") and not is_per_piece)
    if is_bare or not _is_one_administration(dose, tokens, is_directed=is_directed):
        doubts.append(Reason.NOT_ONE_ADMINISTRATION)
    return Choice(shown.token, strength.token if strength else None, doubts, is_said)


def _amounts(tokens: Sequence[Token]) -> Iterator[_Amount]:
    previous = None
    for index, token in enumerate(tokens):
        if token.kind not in AMOUNTS and token.kind is not Kind.NUMBER:
            continue
        bare = token.text.partition(" (")[0]
        of_a_day = _PER_DAY.fullmatch(token.text) if token.kind is Kind.RATE else None
        printed = of_a_day[1] if of_a_day else token.text
        number, unit = (read_number(bare), None) if token.kind is Kind.NUMBER else read_amount(printed)
        following = (other.kind for other in tokens[index + 1 : index + _REACH] if other.kind not in _BEFORE_DIRECTIONS)
        amount = _Amount(token, index, _Use.UNSAID, next(following, None) in DIRECTIONS, number, unit)
        is_adjacent = previous and kinds_of(tokens[previous.index + 1 : index]) <= {Kind.OPEN, Kind.DASH}
        if previous and is_adjacent and previous.use in (_Use.SUPPLY, _Use.STRENGTH) and _is_of_pack(amount, tokens):
            previous = replace(amount, use=_Use.SUPPLY)
        else:
            previous = replace(amount, use=_use_of(amount, tokens))
        yield previous


def _is_of_pack(amount: _Amount, tokens: Sequence[Token]) -> bool:
    """Whether an amount after a strength or a supply tells more of the pack: `100 units/mL (3 mL) pen`."""
    is_bracketed = kind_at(tokens, amount.index - 1) is Kind.OPEN and kind_at(tokens, amount.index + 1) is Kind.CLOSE
    return is_bracketed and not amount.is_directed and amount.unit == "mL"


def _use_of(amount: _Amount, tokens: Sequence[Token]) -> _Use:
    token, index = amount.token, amount.index
    before = list(reversed(tokens[max(index - _REACH, 0) : index]))
    word = next((other for other in before if other.kind not in _FILLERS), None)
    said = _USE_AFTER.get(word.kind) if word else None
    is_few = amount.unit in _SOLIDS and (amount.number or 0) <= _MOST_PIECES
    if word and word.text in "x×*X" and is_few and not token.is_chinese:
        return _Use.UNSAID  # "5 mg x 2 tablets" may be a dose.
    if word and word.text == "#" and amount.is_directed and 1 < (amount.number or 0) <= _MOST_PIECES_UNSAID:
        return _Use.UNSAID  # So may "5 mg #2 daily".
    is_dispensed = token.kind is Kind.COUNT and any(t.text.lower() in _DISPENSED for t in tokens[index + 1 : index + 2])
    if said is _Use.SUPPLY or amount.unit == "{box}" or (is_dispensed and kind_at(tokens, index - 1) is Kind.OPEN):
        return _Use.SUPPLY
    if token.kind is Kind.RATE or said is _Use.TOTAL:
        return _Use.TOTAL
    is_times_pack = kind_at(tokens, index + 1) is Kind.SUPPLY and tokens[index + 1].text in "x×*X"
    if token.kind is Kind.CONCENTRATION or (amount.is_measure and (said is _Use.STRENGTH or is_times_pack)):
        return _Use.STRENGTH
    if said is _Use.DOSE or kind_at(tokens, index + 1) is Kind.EACH:
        return _Use.DOSE
    is_many = token.kind is Kind.COUNT and (amount.number or 0) > _MOST_PIECES and amount.unit != "[drp]"
    is_packed = index + 1 < len(tokens) and tokens[index + 1].text.startswith("/") and tokens[index + 1].is_chinese
    if token.kind is Kind.COUNT and (is_packed or (is_many and not (amount.is_directed and amount.unit == "{pill}"))):
        return _Use.SUPPLY
    if token.kind is Kind.NUMBER:
        return _Use.SUPPLY if _is_quantity_or_price(amount, word, tokens) else _Use.UNSAID
    opener = next((other.kind for other in before if other.kind not in _INSIDE_DIRECTIONS), None)
    return _Use.DOSE if opener is Kind.DOSE else _Use.UNSAID


def _is_quantity_or_price(number: _Amount, word_before: Token | None, tokens: Sequence[Token]) -> bool:
    """Whether a bare number is a price after a pack, or a supply or a price after the directions: `1 po bd (60)`."""
    before, after = kind_at(tokens, number.index - 1), kind_at(tokens, number.index + 1)
    is_price = _PRICE.fullmatch(number.token.text) is not None
    if word_before and read_amount(word_before.text)[1] in PACKS:
        return is_price
    earlier = tokens[max(number.index - _REACH, 0) : number.index]
    fills_cell = before is Kind.CELL and after in (Kind.CELL, Kind.LINE, None)
    if kinds_of(earlier).isdisjoint(DIRECTIONS) or not (fills_cell or before is Kind.OPEN):
        return False
    if word_before and word_before.kind is Kind.NUMBER:
        return fills_cell and is_price
    if fills_cell and any(_PRICE.fullmatch(token.text) for token in tokens[number.index + 2 : number.index + 3]):
        return True
    if word_before and (days := days_in(word_before)):
        rates = (times_per_day(token.text) for token in earlier if token.kind is Kind.FREQUENCY)
        if any(rate and number.number == round(rate * days) > _MOST_PIECES_UNSAID for rate in rates):
            return True  # One piece for each dose of the course.
    return number.number in _USUAL_SUPPLIES if fills_cell else (number.number or 0) > _MOST_PIECES


def _is_stray(amount: _Amount, tokens: Sequence[Token]) -> bool:
    """Whether it is a bare number that does not stand where a count of pieces does, as in "take one daily"."""
    if amount.token.kind is not Kind.NUMBER:
        return False
    is_cell = kind_at(tokens, amount.index - 1) is Kind.CELL and kind_at(tokens, amount.index + 1) in (Kind.CELL, None)
    is_count = amount.number is not None and amount.number <= _MOST_PIECES and (amount.is_directed or is_cell)
    return not (is_count or amount.use is _Use.DOSE) or kind_at(tokens, amount.index + 1) in AMOUNTS


def _is_part_of_brand(number: _Amount, tokens: Sequence[Token]) -> bool:
    """Whether a bare number is a strength that is printed as a part of the name: `Zorvex 650`, `Trivent 87/5/9`."""
    is_large = number.number is None or number.number > _MOST_PIECES
    return (
        number.index == 0 and is_large and (kind_at(tokens, 1) is not Kind.MEASURE or number.number in _INSULIN_MIXES)
    )


def _without_product(
    taken: list[_Amount], strength: _Amount | None, tokens: Sequence[Token]
) -> tuple[_Amount | None, list[_Amount]]:
    """Takes out the amounts that describe the product: its strength, and in Chinese how many pieces to dispense."""
    if len(taken) > 1 and (first := taken[0]).is_measure and first.use is _Use.UNSAID:
        second = taken[1]
        between = kinds_of(tokens[first.index : second.index])
        is_directed = first.is_directed or (Kind.FREQUENCY in between and Kind.LINE not in between)
        # In "80 mg", then "Sig: once daily, take half a tablet", the directions begin after the measure.
        opens_directions = Kind.DOSE in kinds_of(tokens[first.index + 1 : first.index + 3]) and not second.is_measure
        is_only_routed = second.use is _Use.DOSE and (Kind.FREQUENCY not in between or opens_directions)
        # So they do in the next cell, where 每次 then names the dose.
        is_each = tokens[second.index - 1].text == "每次" and kind_at(tokens, first.index + 1) is Kind.CELL
        is_each &= between <= {Kind.MEASURE, Kind.DOSE, Kind.CELL, Kind.COLON, Kind.COMMA, *DIRECTIONS}
        is_described = Kind.AND not in between and (is_only_routed or is_each or not is_directed)
        is_restated = kind_at(tokens, second.index - 1) is Kind.OPEN
        # Two measures side by side may as well be an old dose and a new one.
        is_apart = between & {Kind.FORM, Kind.DOSE, Kind.CLOSE, Kind.SUPPLY, Kind.LINE, Kind.COUNT} or (
            Kind.CELL in between and _is_multiple(second, first)
        )
        is_last_word = second is taken[-1] and not second.is_directed and second.use is _Use.UNSAID
        if is_described and not is_restated and (not second.is_measure or (is_apart and not is_last_word)):
            strength, taken = strength or first, taken[1:]
    dose = next((a for a in taken if a.use is _Use.DOSE), None) or next((a for a in taken if a.is_directed), None)
    return strength, [amount for amount in taken if not (dose and _is_dispensed(amount, dose, strength, tokens))]


def _is_dispensed(amount: _Amount, dose: _Amount, strength: _Amount | None, tokens: Sequence[Token]) -> bool:
    is_timed = kind_at(tokens, amount.index - 1) in (Kind.TIME, Kind.UNCLEAR)
    if amount is dose or amount.use is _Use.DOSE or amount.token.kind is not Kind.COUNT or is_timed:
        return False
    is_dose_plain = dose.use is _Use.DOSE or strength is not None
    is_container = amount.unit in ("{ampoule}", "{packet}") and strength is not None
    is_of_product = amount.token.is_chinese and (amount.index < dose.index or is_container)
    is_many = (amount.number or 0) > _MOST_PIECES_UNSAID
    return not amount.is_directed and (amount.unit == "{bottle}" or (is_dose_plain and (is_of_product or is_many)))


def _is_of_one_piece(strength: _Amount, tokens: Sequence[Token]) -> bool:
    """Whether "Strength: 10 mg" with a frequency and no count says what "10 mg daily" does. 规格 never does."""
    is_packed = kind_at(tokens, strength.index + 1) is Kind.SUPPLY
    return strength.is_measure and not is_packed and not any(token.is_chinese for token in tokens)


def _without_dose(
    totals: list[_Amount], strength: _Amount | None, strays: list[_Amount], tokens: Sequence[Token]
) -> Choice:
    """What to show a reviewer where no amount is one administration."""
    token = strength.token if strength else None
    if totals:
        shown = totals[0].token
    elif strength and strength.is_measure and kind_at(tokens, strength.index + 1) is not Kind.SUPPLY:
        shown = strength.token
    elif strays and strays[0].index == 0 and not strength:
        shown = strays[0].token
    else:
        return Choice(None, token, [Reason.NO_DOSE])
    lacks_unit = [Reason.UNSUITED_UNIT] if shown.kind is Kind.NUMBER else []
    return Choice(shown, token, [*lacks_unit, Reason.NOT_ONE_ADMINISTRATION])


def _size(amount: _Amount, strength: _Amount | None = None) -> tuple[float, str] | None:
    """How much of the drug it is, in a base unit. Pieces count by their strength."""
    if amount.token.kind is Kind.CONCENTRATION:
        number, unit = read_amount(re.split("[/:]", amount.token.text)[0])
    else:
        number, unit = amount.number, amount.unit
    if number is None:
        return None
    if amount.token.kind in (Kind.COUNT, Kind.NUMBER):
        each = _size(strength) if strength else None
        return (number * each[0], each[1]) if each else None
    measure = read_unit(unit) if unit else None
    return (number * measure.size, measure.base) if measure else None


def _is_multiple(dose: _Amount, strength: _Amount) -> bool:
    one, other = _size(dose), _size(strength)
    if not one or not other or one[1] != other[1] or not other[0]:
        return False
    halves = 2 * one[0] / other[0]
    return math.isclose(halves, round(halves))


def _agree(dose: _Amount, other: _Amount, strength: _Amount | None, tokens: Sequence[Token]) -> bool:
    """Whether two amounts are two spellings of one dose."""
    if squash(dose.token.text).lower() == squash(other.token.text).lower():
        # "10 mg in the morning and 10 mg at night" is two administrations, which one frequency does not tell.
        between = kinds_of(tokens[dose.index : min(other.index, dose.index + 2 * _REACH)])
        return dose is other or other.use is _Use.DOSE or not between & {Kind.FREQUENCY, Kind.TIME}
    if other.token.kind is Kind.NUMBER and other.number == dose.number:
        return True
    one, two = _size(dose, strength), _size(other, strength)
    if one and two and one[1] == two[1]:
        return math.isclose(one[0], two[0])
    if other.is_one_piece and dose.is_measure:
        return not strength
    is_restated = other.index == dose.index + 2 and kind_at(tokens, other.index - 1) is Kind.OPEN
    # "5 mg (3 tabs)" may be three of 5 mg, unless a word says that 5 mg is the dose.
    is_clear = other.is_measure or dose.use is _Use.DOSE or other.token.is_chinese
    return is_restated and is_clear and dose.unit != other.unit


def _fits_total(dose: _Amount, total: _Amount, strength: _Amount | None, tokens: Sequence[Token]) -> bool:
    """Whether a total is that of one dose or of a day's doses. True where that cannot be checked."""
    one, whole = _size(dose, strength), _size(total, strength)
    times = doses_a_day(tokens) if Kind.FREQUENCY in kinds_of(tokens) else 1
    if not (one and whole and times) or one[1] != whole[1]:
        return True
    is_of_a_day = total.token.kind is Kind.RATE or any(
        token.text.lower() == "daily" for token in tokens[total.index + 1 : total.index + 2]
    )
    return math.isclose(one[0] * times, whole[0]) or (math.isclose(one[0], whole[0]) and not is_of_a_day)


def _is_one_administration(dose: _Amount, tokens: Sequence[Token], *, is_directed: bool) -> bool:
    frequencies = [token.text for token in tokens if token.kind is Kind.FREQUENCY]
    slots = {number for frequency in frequencies for number in slots_of(frequency)}
    if slots - {1} and (dose.is_measure or slots != {dose.number}):
        return False
    remarks = [token.text for token in tokens if token.kind is Kind.HARMLESS]
    if any(map(_OF_A_DAY.match, remarks)) and Kind.LIMIT not in kinds_of(tokens):
        return False
    if any(map(_DIVIDED.search, frequencies + remarks)):
        return any("次" in token.text for token in tokens if token.kind in (Kind.DOSE, Kind.EACH))
    if dose.use is _Use.DOSE:
        return True
    if kind_at(tokens, dose.index + 1) is Kind.DAILY and (doses_a_day(tokens) or 0) > 1:
        return False  # In `1.5g 每日 三餐后` it may be the day's.
    if Kind.ROUTE not in kinds_of(tokens) and any(map(_PIECES_OR_WEEKS.fullmatch, frequencies)):
        return False
    if dose.is_measure:
        return is_directed
    before = (other.kind for other in reversed(tokens[: dose.index]) if other.kind not in _BEFORE_DIRECTIONS)
    is_shared = is_directed and kinds_of(tokens).isdisjoint(DIRECTIONS)
    is_beside_directions = is_shared or dose.is_directed or next(before, None) in DIRECTIONS
    is_few = (dose.number or 0) <= _MOST_PIECES_UNSAID or dose.unit in ("[drp]", "{pill}")
    return is_beside_directions and is_few and dose.unit != "{bottle}"
