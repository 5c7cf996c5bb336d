"""Dates and durations as people type them."""

import re
import unicodedata
from datetime import datetime, timedelta

from chartlake.errors import SettingsError

_DATE = re.compile(r"(\d{4})[-/.年](\d{1,2})[-/.月](\d{1,2})日?(.*)|(\d{4})(\d\d)(\d\d)()")
_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "秒"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes", "分", "分钟"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours", "小时"), 3600),
    **dict.fromkeys(("d", "day", "days", "天"), 86400),
}
_AMOUNT = r"(?<!\d)(\d+(?:\.\d+)?)\s*([^\d\s.,]+)[\s,]*"


def parse_moment(text: str | None, end_of_day: bool = False) -> datetime | None:
    """A time with no zone is local. A bare date is its start, or with `end_of_day` the start of the next."""
    if not text:
        return None
    try:
        if not (found := _DATE.fullmatch(_plain(text).upper())):
            raise ValueError
        year, month, day, clock = (part for part in found.groups() if part is not None)
        clock = re.sub(r"^(\d):", r"0\1:", clock.lstrip(" T"))
        moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{clock or '00:00'}")
        moment += timedelta(days=1 if end_of_day and not clock else 0)
        return moment if moment.tzinfo else moment.astimezone()
    except (ValueError, OverflowError):
        raise SettingsError(f"{text!r} is no date. Write 2026-03-31, or 2026-03-31T18:00+08:00.") from None


def parse_period(since: str | None, until: str | None, flag: str = "--") -> tuple[datetime | None, datetime | None]:
    """The end is exclusive."""
    start, end = parse_moment(since), parse_moment(until, end_of_day=True)
    if start and end and start >= end:
        raise SettingsError(f"{flag}since is not before {flag}until, so nothing would be selected. Swap them.")
    return start, end


def parse_duration(text: str | None) -> float | None:
    """In seconds. A bare number is seconds."""
    if not text:
        return None
    plain = _plain(text).lower()
    if re.fullmatch(r"\d+(\.\d+)?", plain):
        return float(plain)
    if clock := re.fullmatch(r"(\d+):([0-5]\d)(?::([0-5]\d))?", plain):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3] or 0)
    amounts = re.findall(_AMOUNT, plain)
    if re.fullmatch(f"(?:{_AMOUNT})+", plain) and all(unit in _UNITS for _, unit in amounts):
        return sum(float(number) * _UNITS[unit] for number, unit in amounts)
    raise SettingsError(f"{text!r} is no duration. Write 8h, 90m or 1h30m.")


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip()
