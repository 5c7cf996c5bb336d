"""Reads one order. Of all the amounts after a drug's name, at most one is its dose."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from chartlake.records.clinical import Medication
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.finding import Finding, unjudged
from chartlake.tasks.clinical.medications.grammar import AMOUNT, FREQUENCY, ROUTE, read_amount, times_per_day
from chartlake.tasks.clinical.names import identify_drug, is_drug_stump, is_known, mended_name
from chartlake.tasks.clinical.plausibility import implausible_dose
from chartlake.tasks.clinical.text import HAS_HAN, Text, squash
from chartlake.tasks.clinical.vocabulary import Vocabulary, pattern_of


class _Use(Enum):
    """What an amount in an order is for."""

    DOSE = auto()
    STRENGTH = auto()
    SUPPLY = auto()
    DAILY = auto()
    UNSAID = auto()


@dataclass(frozen=True, slots=True)
class _Amount:
    """A measure or a count in an order's directions."""

    text: Text
    start: int
    end: int
    is_count: bool
    use: _Use


_DOSE_BEFORE = re.compile(rf"{pattern_of('before_dose')}[\s:]*$", re.IGNORECASE)
_SUPPLY_BEFORE = re.compile(
    rf"(?:{pattern_of('before_supply')}|[×*]|(?<![A-Za-z])x|(?<=[gl])x)[\s:.#]*$|#[\s:.]*$", re.IGNORECASE
)
_STRENGTH_BEFORE = re.compile(r"(?:规格|含量|含|strength|每[片粒支袋]含?)[\s:]*$", re.IGNORECASE)
_DAILY_BEFORE = re.compile(r"(?:每[日天]|一[日天]|日剂?量|daily dose)[\s:]*$", re.IGNORECASE)
_DAILY_AFTER = re.compile(r" ?(?:/ ?(?:[日天]|d\b|day|kg|m2|m²|h|min)|per (?:day|kg|hour))", re.IGNORECASE)
_PER_PIECE = re.compile(
    r" ?(?:/|per )(?: ?[\d.]* ?(?:m[l1]|g\b)|[片粒支袋瓶包丸喷揿吸贴]"
    r"|(?:tab|cap|actuat|puff|dose|spray|vial)[a-z]*)| ?: ?[\d.]+ ?(?:[mμu]?[gl]|万?单位|i?u)",
    re.IGNORECASE,
)
_TIMES_PACK = re.compile(
    r"\s*[×*xX]\s*\d+(?![\d.]|\s*(?:[天日周月剂付次]|d\b|days?|weeks?|wks?|months?|doses?))", re.IGNORECASE
)
_CHANGES = re.compile(pattern_of("changing_dose"), re.IGNORECASE)
_BARE_COUNT = re.compile(
    r"(?i)(?<![\w.#/-])(?:(?:[2-9]|\d\.5|1/[24]|[½¼]|two|three|four|half)(?:#| ?(?:po\b|p\.o\.))?"
    r"|(?:i{2,3}|ss)(?: ?(?:tab|cap)[a-z]*)?)[ \t]*$"
)
# Not a lone 1, which leaves the dose as it is; nor a date, a time, a duration or a number of packs.
_NUMBER_IN_CELL = re.compile(
    r"(?i)\t(?!1(?:\t|$| (?:tab|cap)))(?!\d+[-/.]\d+[-/.]\d|\d\d?:\d\d|\d\d-\d\d\b)[\d½¼]"
    r"(?![\d.]* ?(?:[天日周月盒瓶]|d\b|days?|weeks?|wks?|months?|refills?))"
)
_DIVIDED = re.compile(r"(?i)分(?:为|成)?[\d二两三四~-]{1,3}次|\bdivided\b")
_NUMBER_AFTER_NAME = re.compile(r" ?(?<![\d.A-Z])(\d+\.\d+)$")
_PACKAGE = re.compile(pattern_of("name_and_package"), re.IGNORECASE)
_MOST_PIECES_A_DOSE = 8
_MOST_NUMBERS_A_DOSE = 6
"""`AMOUNT` matches only the end of a very long chain of numbers, and that end has more than this."""
_LONGEST_DIRECTION = 80
"""In characters, of one route or frequency."""


def read_order(name: Text, directions: Text, vocabulary: Vocabulary, *, is_herbal: bool = False) -> Finding[Medication]:
    """The medication that an order gives. `directions` is all of the order but its name."""
    if is_herbal:
        # The lines after the last herb are about the whole decoction.
        directions = directions[: len(directions.text.split("\n")[0])]
    amounts = _amounts(directions)
    route = next((directions.group(match) for match in ROUTE.finditer(directions.text)), Text())
    frequency = _frequency(directions)
    drug = identify_drug(name.text, vocabulary)
    is_directed = bool(route or frequency) or is_herbal or bool(drug and drug.is_herb)
    dose, strength, doubts = _choose(amounts, directions, is_directed=is_directed)
    value = dose.text if dose else Text()
    if not dose and (number := _NUMBER_AFTER_NAME.search(name.text)):
        name, value, doubts = name[: number.start()], name.group(number, 1), [Reason.UNSUITED_UNIT]
    printed = value.printed if value.is_exact else re.sub(r"(?<=[\d.]) (?=[\d.])|(?<=μ) ", "", value.printed)
    amount, unit = read_amount(value.text)
    row = Medication(
        name=mended_name(name, vocabulary.drugs),
        raw_name=name.printed,
        standard_name=drug.name if drug else None,
        dose=printed or None,
        strength=_with_volume(strength, directions).printed if strength else None,
        route=route.printed or None,
        frequency=frequency.printed or None,
        dose_amount=amount,
        dose_unit=unit,
        times_per_day=times_per_day(frequency.text),
        **unjudged(value or name),
    )
    if not drug and is_drug_stump(name.text, vocabulary):
        doubts.append(Reason.INCOMPLETE_NAME)
    if dose:
        doubts += _doubts_of(dose, name, directions)
        each, each_unit = read_amount(strength.text.text) if strength else (None, None)
        total = f"{amount * each:f} {each_unit}" if amount and each and unit in ("{tablet}", "{capsule}") else None
        if any(implausible_dose(row.name, taken, row.frequency, vocabulary) for taken in (row.dose, total)):
            doubts.append(Reason.IMPLAUSIBLE)
    return Finding(row, value, name, doubts, is_key=True, is_name_known=is_known(name.text, vocabulary.drugs))


def _frequency(directions: Text) -> Text:
    """The first frequency, with any that follow at once: "q6h prn"."""
    start = end = 0
    for match in FREQUENCY.finditer(directions.text):
        if end and directions.text[end : match.start()].strip(" ,"):
            break
        start, end = start if end else match.start(), match.end()
    found = directions[start:end]
    return found.strip(".") if found.text.count(".") == 1 else found


def _amounts(directions: Text) -> list[_Amount]:
    text = directions.text
    amounts: list[_Amount] = []
    reached = 0
    for match in AMOUNT.finditer(text):
        if match.start() < reached:
            continue
        # Only punctuation parts an amount from the word that says what it is, so none lies before the last amount.
        before, is_count = (text, amounts[-1].start if amounts else 0, match.start()), bool(match["count"])
        per_piece = None if is_count else _PER_PIECE.match(text, match.end())
        reached = per_piece.end() if per_piece else match.end()
        if _DAILY_AFTER.match(text, match.end()) or _DAILY_BEFORE.search(*before):
            use = _Use.DAILY
        elif _SUPPLY_BEFORE.search(*before) or read_amount(match[0])[1] == "{box}":
            use = _Use.SUPPLY
        elif per_piece or _STRENGTH_BEFORE.search(*before) or (not is_count and _TIMES_PACK.match(text, match.end())):
            use = _Use.SUPPLY if is_count else _Use.STRENGTH
        elif _DOSE_BEFORE.search(*before) or re.match(r" ?/ ?次", text[match.end() :]):
            use = _Use.DOSE
        elif is_count and (
            ((read_amount(match[0])[0] or 0) > _MOST_PIECES_A_DOSE and "滴" not in match[0])
            or re.match("/[盒瓶]", text[match.end() :])
        ):
            use = _Use.SUPPLY
        else:
            use = _Use.UNSAID
        amounts.append(_Amount(directions.group(match), match.start(), match.end(), is_count, use))
    return amounts


def _choose(
    amounts: list[_Amount], directions: Text, *, is_directed: bool
) -> tuple[_Amount | None, _Amount | None, list[Reason]]:
    """The dose, the strength, and the doubts about that choice."""
    text = directions.text
    said, unsaid = ([amount for amount in amounts if amount.use is use] for use in (_Use.DOSE, _Use.UNSAID))
    strength = next((amount for amount in amounts if amount.use is _Use.STRENGTH), None)
    # In "0.5g（2片）" and "2 tablets (1000 mg)" the brackets say the same again.
    unsaid = [
        a
        for a in unsaid
        if not (text[: a.start].rstrip().endswith("(") and any(b.end < a.start <= b.end + 3 for b in amounts))
    ]
    if not said and (pieces := next((a for a in amounts if a.use is _Use.DAILY and a.is_count), None)):
        # In "5mg 每天6片" the measure is that of one tablet.
        strength, unsaid = strength or next((a for a in unsaid if not a.is_count), None), []
        amounts = [pieces]
    candidates = said or [amount for amount in unsaid if _leads_to_directions(amount, text)] or unsaid
    if not candidates:
        daily = next((amount for amount in amounts if amount.use is _Use.DAILY), None)
        if daily:
            return daily, strength, [Reason.NOT_ONE_ADMINISTRATION]
        return (
            None,
            strength,
            [Reason.NO_DOSE],
        )
    dose = (
        candidates[0]
        if said
        else candidates[-1]
        if len(candidates) == 2 and not _leads_to_directions(candidates[0], text)
        else candidates[0]
    )
    earlier = [amount for amount in unsaid if amount.start < dose.start and not amount.is_count]
    strength = strength or (earlier[0] if earlier else None)
    doubts = []
    rivals = [
        a
        for a in (said or unsaid)
        if a is not dose and a is not strength and squash(a.text.text) != squash(dose.text.text)
    ]
    rivals = [
        a for a in rivals if said or not a.is_count or dose.is_count or (a.start > dose.start and _may_be_dose(a, text))
    ]
    # An unmarked amount before the dose passes for the strength only if no words stand between the two.
    between = AMOUNT.sub("", text[earlier[0].end : dose.start]).split("\n")[0] if strength in earlier else ""
    if rivals or (not said and not dose.is_count and re.search(r"[^\W\d_x]", between)):
        doubts.append(Reason.SEVERAL_VALUES)
    if not said and (not is_directed or (strength is None and _is_left_behind(dose, text))):
        doubts.append(Reason.NOT_ONE_ADMINISTRATION)
    if (
        not said
        and dose.is_count
        and (not _leads_to_directions(dose, text) or (read_amount(dose.text.text)[0] or 0) > 4)
    ):
        doubts.append(Reason.NOT_ONE_ADMINISTRATION)
    may_be_strength = not (said or dose.is_count or strength)
    if may_be_strength and _has_count_beside(dose, amounts, text):
        doubts.append(Reason.NOT_ONE_ADMINISTRATION)
    if may_be_strength and _has_unread_cell(dose, text):
        doubts.append(Reason.NOT_ONE_ADMINISTRATION)
    if _DIVIDED.search(text) and not re.search("每次|一次|/ ?次", FREQUENCY.sub("", text)):
        doubts.append(Reason.NOT_ONE_ADMINISTRATION)
    if dose.is_count and not HAS_HAN.search(dose.text.text) and strength:
        count, unit = read_amount(dose.text.text)
        if count == 1 and unit in ("{tablet}", "{capsule}"):
            return strength, strength, doubts
        if count is None or count % 1:
            doubts.append(Reason.NOT_ONE_ADMINISTRATION)
    return dose, strength, doubts


def _may_be_dose(count: _Amount, text: str) -> bool:
    """Whether a count after a measured dose may be the dose.

    In Chinese, one that ends the order is what to dispense.
    """
    if HAS_HAN.search(count.text.text):
        return _leads_to_directions(count, text)
    return read_amount(count.text.text)[0] != 1


def _has_count_beside(dose: _Amount, amounts: list[_Amount], text: str) -> bool:
    """Whether a number of tablets is printed with the dose.

    "5 mg 2 daily", "0.25g 2# tid", "5 mg (3 tabs)" and "20mg qd 2片" may all mean several times the amount.
    """
    for pattern in (ROUTE, FREQUENCY):
        starts = [dose.end, *(match.start() for match in pattern.finditer(text, dose.end))]
        if any(_BARE_COUNT.search(text, earlier, start) for earlier, start in pairwise(starts)):
            return True
    for other in amounts:
        count, unit = read_amount(other.text.text)
        is_restated = HAS_HAN.search(other.text.text) and text[: other.start].rstrip().endswith("(")
        is_few = unit in ("{tablet}", "{capsule}") and count != 1 and (count or 0) <= 4
        if other.use is _Use.UNSAID and is_few and not is_restated:
            return True
    return False


def _has_unread_cell(dose: _Amount, text: str) -> bool:
    """Whether another cell holds a number that was not understood.

    In a table whose headings were not read, the real dose may have lost its unit, or a count its word.
    """
    rest = f"{text[: dose.start]} {text[dose.end :]}"
    return _NUMBER_IN_CELL.search(AMOUNT.sub(" ", FREQUENCY.sub(" ", rest))) is not None


def _leads_to_directions(amount: _Amount, text: str) -> bool:
    after = text[amount.end :].lstrip(" \t,;)/")
    before = text[: amount.start].rstrip(" \t,:")
    nearby = max(len(before) - _LONGEST_DIRECTION, 0)
    follows = any(match.end() == len(before) for each in (ROUTE, FREQUENCY) for match in each.finditer(before, nearby))
    return bool(ROUTE.match(after) or FREQUENCY.match(after)) or (
        follows and not after[:1].isdigit() and not (amount.is_count and not HAS_HAN.search(before[-2:]))
    )


def _is_left_behind(amount: _Amount, text: str) -> bool:
    """Whether the directions hold a number that may be a dose whose unit was not read."""
    rest = FREQUENCY.sub(" ", AMOUNT.sub(" ", text[amount.end :]))
    return re.search(
        r"(?i)(?:每次|一次|用量|剂量|take|give|sig|用法)[\s:]*(?:[2-9]|\d[\d.]|two|three|half)", rest
    ) is not None or (
        "\n" in text[amount.end :]
        and HAS_HAN.search(text) is not None
        and not _leads_to_directions(amount, text.replace("\n", " "))
    )


def _with_volume(strength: _Amount, directions: Text) -> Text:
    """The strength with its volume, as in `125 mg/5 mL` and `2ml:10mg`, but without the piece of `0.25g/片`."""
    per = _PER_PIECE.match(directions.text, strength.end)
    return directions[strength.start : per.end()] if per and re.search(r"(?i)\d|ml", per[0]) else strength.text


def _doubts_of(dose: _Amount, name: Text, directions: Text) -> list[Reason]:
    text, doubts = directions.text, []
    run = dose.text.runs()[0]
    glued_to = run.source.line.text[max(run.start - 2, 0) : run.start]
    if (
        re.search(r"(?:[A-Za-z]|\d[ .,·]|[.·])$", glued_to)
        and not dose.text.is_exact
        and not re.search(r"(?i)d$|po$|[a-z]{2}$", glued_to)
    ):
        doubts.append(Reason.UNCLEAR_EDGES)
    if re.search(r"\d[ .,]?$", text[: dose.start]) and not dose.text.is_exact:
        doubts.append(Reason.UNCLEAR_EDGES)
    if re.search(r"(?:^| )\d\d? $", f"{name.text} {text[: dose.start].strip()}".rstrip() + " ") and re.match(
        r"\d{3}(?![\d.,])", dose.text.text
    ):
        doubts.append(Reason.UNCLEAR_EDGES)
    if re.match(r"0\d|[.,]|\d+,\d\d?(?!\d)", dose.text.text) and not dose.text.is_exact:
        doubts.append(Reason.ODD_NUMBER)
    if len(re.findall(r"\d+", dose.text.text)) > _MOST_NUMBERS_A_DOSE:
        doubts.append(Reason.SEVERAL_VALUES)
    if dose.use is _Use.UNSAID and _PACKAGE.fullmatch(f"{name.text}\t{squash(dose.text.text)}"):
        doubts.append(Reason.NOT_ONE_ADMINISTRATION)
    if _CHANGES.search(name.text[-1:] + text):
        doubts.append(Reason.SEVERAL_VALUES)
    if re.search(r"[2½] ?- ?\d ?- ?\d|\d ?- ?[2½] ?- ?\d|\d ?- ?\d ?- ?[2½]", _frequency(directions).text):
        doubts.append(Reason.NOT_ONE_ADMINISTRATION)
    if dose.text.page_number != name.page_number:
        doubts.append(Reason.UNCLEAR_PLACE)
    return doubts
