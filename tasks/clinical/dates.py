"""Dates as records print them."""

import re
from collections.abc import Iterable
from datetime import date

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
# OCR often joins the time to the date, so a date may end where a time begins.
_END = r"(?=\d\d?:\d\d|\D|$)"
_YEAR = rf"(?:(?:19|20)\d\d|\d\d(?![:\d])){_END}"
DATE = re.compile(
    rf"""(?<!\d)(?:
        (?P<y1>(?:19|20)\d\d)\s*[-/.年]\s*(?P<m1>\d\d?)\s*[-/.月]\s*(?P<d1>\d\d?){_END}(?:\s?日)?
      | (?P<y2>(?:19|20)\d\d)(?P<m2>[01]\d)(?P<d2>[0-3]\d){_END}
      | (?P<d3>\d\d?)(?:st|nd|rd|th)?[-/. ]*(?P<m3>{MONTH})[-/., ]*(?P<y3>{_YEAR})
      | (?P<m4>{MONTH})[-/ ]*(?P<d4>\d\d?)(?:st|nd|rd|th)?[-/., ]+(?P<y4>{_YEAR})
      | (?P<m5>\d\d?)\ ?(?P<mark>[-/.])\ ?(?P<d5>\d\d?)\ ?(?P=mark)\ ?(?P<y5>{_YEAR})
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_LAST_SHORT_YEAR = 40


def read_date(match: re.Match[str], *, day_first: bool = False) -> date | None:
    """The date of a match of `DATE`, if it exists. `day_first` decides only where both orders give a date."""
    form = next(form for form in "12345" if match[f"y{form}"])
    month, day, year = month_number(match[f"m{form}"]), int(match[f"d{form}"]), int(match[f"y{form}"])
    if form == "5" and (month > 12 or (day_first and day <= 12)):
        month, day = day, month
    if year < 100:
        year += 2000 if year <= _LAST_SHORT_YEAR else 1900
    try:
        return date(year, month, day)
    except ValueError:
        return None


def month_number(printed: str) -> int:
    """Of digits, or of a match of `MONTH`."""
    return int(printed) if printed.isdigit() else _MONTHS.index(printed[:3].lower()) + 1


def is_ambiguous(match: re.Match[str]) -> bool:
    return read_date(match) != read_date(match, day_first=True)


def puts_day_first(texts: Iterable[str]) -> bool | None:
    """Whether dates put the day first, going by those that can be read only one way. None if they do not agree."""
    orders = set()
    for text in texts:
        orders |= {hint[0].lower() == "d" for hint in re.findall(r"(?i)dd/mm/yy|mm/dd/yy", text)}
        for match in DATE.finditer(text):
            if match["y5"] and read_date(match) and max(int(match["m5"]), int(match["d5"])) > 12:
                orders.add(int(match["m5"]) > 12)
    return orders.pop() if len(orders) == 1 else None
