"""How often an order is taken, where it may print several frequencies, times and weekdays."""

import re
from collections.abc import Sequence
from itertools import groupby

from chartlake.tasks.clinical.medications.grammar import times_per_day
from chartlake.tasks.clinical.medications.tokens import Kind, Token

_TIME_OF_DAY = re.compile(r"(?i)morning|evening|night|bed|nocte|mane|^q?\.?h\.?s|[ap]\.?m|晚|晨|早|睡前")
_EACH_MEAL = re.compile("(?:each|every) meal")
_MEAL = re.compile(r"breakfast|lunch|dinner|supper|[早午晚](?=[中午晚]{0,2}[餐饭])")


def frequency_tokens(tokens: Sequence[Token]) -> list[Token]:
    """The first frequency, with any that follow at once: "q6h prn". A time of day gives way to a later "weekly"."""
    words = (token for token in tokens if token.kind is not Kind.COMMA)
    runs = [list(run) for kind, run in groupby(words, lambda token: token.kind) if kind is Kind.FREQUENCY]
    rates = (run for run in runs if any(times_per_day(token.text) not in (1, None) for token in run))
    return next(rates, runs[0]) if runs and _is_time_of_day(runs[0][0].text) else next(iter(runs), [])


def doses_a_day(tokens: Sequence[Token]) -> float | None:
    """None where the frequencies do not fit each other, or one of them leaves the number open."""
    frequencies = "; ".join(token.text for token in tokens if token.kind is Kind.FREQUENCY)
    return times_per_day(frequencies) if is_one_schedule(tokens) else None


def meals_of(tokens: Sequence[Token]) -> set[str]:
    remarks = " ".join(token.text for token in tokens if token.kind is Kind.HARMLESS).lower()
    return set(_MEAL.findall(_EACH_MEAL.sub("breakfast lunch dinner", remarks)))


def is_one_schedule(tokens: Sequence[Token]) -> bool:
    """Whether all the frequencies, times of day, meals and weekdays fit each other."""
    frequencies = [token.text for token in tokens if token.kind is Kind.FREQUENCY]
    times_of_day = set(filter(_is_time_of_day, frequencies))
    has_daily = any(text.lower() == "daily" for text in frequencies)
    # "Daily" adds nothing to "1-0-1". But in "1 g daily, morning and evening" the amount may be the day's.
    said = (text for index, text in enumerate(frequencies) if not (index and text.lower() == "daily"))
    rates = {rate for text in said if text not in times_of_day and (rate := times_per_day(text))}
    rate = max(rates, default=1 if has_daily or times_of_day else None)
    weekdays = sum(token.kind is Kind.WEEKDAY for token in tokens)
    if rate is None:
        return not weekdays
    clock_times = sum(token.kind is Kind.TIME for token in tokens)
    has_noon = any(token.kind is Kind.AND for token in tokens) and clock_times and times_of_day
    times = len(times_of_day) + clock_times if has_noon else max(len(times_of_day), clock_times)
    fits_week = (not weekdays or round(rate * 7) == weekdays) and not (has_daily and rate < 1)
    return len(rates) <= 1 and max(times, len(meals_of(tokens))) <= max(rate, 1) and fits_week


def _is_time_of_day(frequency: str) -> bool:
    return _TIME_OF_DAY.search(frequency) is not None and times_per_day(frequency) == 1
