"""The later values of one test in a sentence, as in `164 mg/L on admission and had fallen to 18`."""

import re
from collections.abc import Callable

from chartlake.tasks.clinical.labs.cells import TIME
from chartlake.tasks.clinical.labs.moments import WHEN, Order, Step
from chartlake.tasks.clinical.labs.sentences import words_of
from chartlake.tasks.clinical.text import HAN
from chartlake.tasks.clinical.units import unit_readings

_WORD = re.compile(
    rf"\s*+(?:(?P<moment>(?![\d.]{{1,5}}复?查)(?:{WHEN})|at (?:{TIME}|\d\d? (?:hours?|h)\b))"
    rf"|(?P<arrow>-{{0,2}}>|→)|(?P<earlier>{words_of('earlier')})|(?P<change>{words_of('change')})"
    rf"|(?P<now>{words_of('now')})|(?P<later>{words_of('later')}|(?![入出]院)[{HAN}][{HAN}\dU]{{0,7}}?后(?=[复升降恢回]))|{words_of('step')}|[,:()])\s*+"
)
_DATED_AFTER = re.compile(rf"\s*+(?:(?:(?:on|in|by) |\()?(?:{WHEN})|(?:today|now)\b)")
_TOLD_AFTER = re.compile(r"\s*+(?:on|at|in|by|during|before|previously)\b")
"""Words that may tell of a time that is not understood."""
_LOOKS_BACK = re.compile(r"peak|(?:but|which) had|最高|最低")
_ENDS = re.compile(rf"\s*+(?:$|[,;。、()\t→]|-{{0,2}}>|\.(?!\d)|{words_of('after')}|[降升])")
_NOW_AFTER = re.compile(r"\s*+(?:now|today)(?:$|[,;.)]| \(| and )")
_FROM = re.compile(r"from|[由从自]")
_TO = re.compile(r"\b(?:to|at)\b|[至到]")
BEFORE_DIFFERENCE = re.compile(rf"(?:{words_of('change')}|\b(?:by|up|down|further))\s{{0,4}}$")
"""The number after such a word says how much a value changed."""
_MOST_WORDS = 10

ReadValue = Callable[[str, int], re.Match[str] | None]


def next_step(
    text: str, first: re.Match[str], last: re.Match[str], read: ReadValue
) -> tuple[re.Match[str], Step] | None:
    """The value after `last`, if only words of time and of change lead to it. `first` is the one after the name."""
    position, kinds, lead = last.end(), set(), ""
    for _ in range(_MOST_WORDS):
        if not (word := _WORD.match(text, position)):
            break
        position = word.end()
        kinds.add(word.lastgroup)
        lead += "" if word.lastgroup in ("moment", "now") else word[0]
    value = read(text, position) if position > last.end() else None
    if not value or not value["value"][-1].isdigit() or not last["value"][-1].isdigit():
        return None
    lead = lead.strip(" ,") or ","
    order = _order(lead, kinds, first, value)
    if order is None or not (order is Order.SAME or _is_in_same_unit(first, value)):
        return None
    is_dated, is_told = _DATED_AFTER.match(text, value.end()), _TOLD_AFTER.match(text, value.end())
    if not (value["unit"] or _ENDS.match(text, value.end()) or is_dated or is_told or "arrow" in kinds):
        return None
    is_after_now = _NOW_AFTER.match(text, last.end())
    step = step_of(value, lead, order, is_now="now" in kinds and order is not Order.EARLIER and not is_after_now)
    return value, step._replace(is_past=bool(is_told or is_after_now or _LOOKS_BACK.search(lead)))


def step_of(value: re.Match[str], lead: str = "", order: Order = Order.SAME, *, is_now: bool = False) -> Step:
    is_now = is_now or _NOW_AFTER.match(value.string, value.end()) is not None
    return Step(value.start("value"), value.end(), lead, order, is_now)


def _order(lead: str, kinds: set[str | None], first: re.Match[str], value: re.Match[str]) -> Order | None:
    """None where nothing says that the number is a value of the same test."""
    is_dated = "moment" in kinds or _DATED_AFTER.match(value.string, value.end())
    is_aside = lead.count("(") > lead.count(")")
    if BEFORE_DIFFERENCE.search(value.string[max(value.start() - 24, 0) : value.start()]):
        return None
    if lead.endswith(" at") and kinds.isdisjoint({"change", "now"}) and not value["unit"]:
        return None  # In `repeat at 1400` it is the time.
    if "arrow" in kinds or (_FROM.search(first["link"]) and _TO.search(lead)):
        return Order.END_OF_CHANGE
    if "earlier" in kinds:
        return Order.EARLIER
    if kinds & {"later", "now"} or ("change" in kinds and _TO.search(lead)):
        return Order.LATER
    if lead == "(" and "/" in (value["unit"] or "") and value["unit"] != first["unit"]:
        return Order.SAME if value.string.startswith(")", value.end()) else None
    if lead.lstrip("(") == "was" or (is_aside and is_dated):
        return Order.EARLIER
    return Order.LATER if is_dated and lead != "to" and "change" not in kinds else None


def _is_in_same_unit(first: re.Match[str], value: re.Match[str]) -> bool:
    """Where the first value has no unit, the last may give it for both; but `2 units` and `500 mg` are doses."""
    if not value["unit"]:
        return True
    if not first["unit"]:
        return "/" in value["unit"] or value["unit"] in ("%", "s", "sec", "seconds", "秒", "fL", "kPa", "mmHg")
    own, others = ({unit.base for unit in unit_readings(match["unit"])} for match in (value, first))
    return own == others or not own.isdisjoint(others)
