"""The date of a result that says when it was measured."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from chartlake.records.clinical import DateKind
from chartlake.tasks.clinical.dates import DATE, MONTH, month_number, read_date


class Dated(NamedTuple):
    """A date, and which date it is."""

    day: date | None
    kind: DateKind | None


UNDATED = Dated(None, None)

_NO_YEAR = re.compile(
    rf"""(?<![\d:])(?:
        (?P<m1>\d\d?)\ ?月\ ?(?P<d1>\d\d?)\ ?[日号]
      | (?P<d2>\d\d?)(?:st|nd|rd|th)?[- /]?(?P<m2>{MONTH})
      | (?P<m3>{MONTH})\ ?(?P<d3>\d\d?)(?!\d)
      | (?<![-/.])(?P<m4>\d\d?)[-/.](?P<d4>\d\d?)(?![-/.]?\d)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_YEAR = re.compile(r"年|(?<![\d:])(?:19|20)\d\d(?!\d)")
_EVENTS = {
    DateKind.ADMISSION: re.compile(r"(?i)admi[st]|arrival|presentation|入院(?!前)"),
    DateKind.DISCHARGE: re.compile(r"(?i)discharge|出院(?![后後])"),
}
_SAME_DAY = re.compile(r"(?i)\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?|today|(?:pre|post)-?(?:dialysis|hd)|透析[前后後]")
_REPORTED_LATE = timedelta(days=7)
"""A result may be added so long after the last date that the document prints."""
_RECENT = timedelta(days=31)


def date_of_result(when: str, part: Dated, printed: Mapping[DateKind, date], day_first: bool | None) -> Dated:
    """`when` is as printed. Words that name no day, such as `pre-op`, give no date rather than the document's."""
    when = unicodedata.normalize("NFKC", when).strip()
    known = [*printed.values(), *filter(None, [part.day])]
    orders = (False, True) if day_first is None else (day_first,)
    if match := DATE.search(when):
        days = {read_date(match, day_first=order) for order in orders}
    elif not _YEAR.search(when) and (match := _NO_YEAR.search(when)):
        days = {_in_last_year(match, max(known), day_first=order) for order in orders} if known else set()
    else:
        kind = next((kind for kind, words in _EVENTS.items() if words.search(when)), None)
        if kind and kind in printed:
            return Dated(printed[kind], kind)
        return part if _SAME_DAY.fullmatch(when) else UNDATED
    possible = {day for day in days if day and (not known or day <= max(known) + _REPORTED_LATE)}
    if len(possible) > 1 and known:
        possible = {day for day in possible if day >= min(known) - _RECENT}
    if len(possible) != 1:
        return UNDATED
    return part if part.day in possible else Dated(possible.pop(), DateKind.RESULT)


def _in_last_year(match: re.Match[str], last: date, *, day_first: bool) -> date | None:
    """The latest such day that the document can report."""
    form = next(form for form in "1234" if match[f"m{form}"])
    month, day = month_number(match[f"m{form}"]), int(match[f"d{form}"])
    if form == "4" and (month > 12 or (day_first and day <= 12)):
        month, day = day, month
    end = last + _REPORTED_LATE
    with suppress(ValueError):
        return date(end.year - ((month, day) > (end.month, end.day)), month, day)
    return None
