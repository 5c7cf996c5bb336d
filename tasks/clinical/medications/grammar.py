"""How amounts, routes and frequencies are written."""

import re

from chartlake.tasks.clinical.labs.grammar import NEAR_START_OF_DIGITS, number_of
from chartlake.tasks.clinical.units import read_unit
from chartlake.tasks.clinical.vocabulary import pattern_of, read_data


def _words(pattern: str) -> str:
    return rf"(?<![A-Za-z])(?i:{pattern})(?![A-Za-z])|(?=[^\x00-\x7f]|\d{{1,9}} ?次)(?i:{pattern})(?<![A-Za-z])"


FREQUENCIES = [(times, re.compile(_words(p))) for kind, times, p in read_data("dosing") if kind == "frequency"]
_COUNTS = [(ucum, re.compile(p, re.IGNORECASE)) for kind, ucum, p in read_data("dosing") if kind == "count"]
_IN_WORDS = {"半": 0.5, "half": 0.5, "½": 0.5, "1/2": 0.5, "¼": 0.25, "1/4": 0.25, "两": 2, "a": 1}
_IN_WORDS |= {"3/4": 0.75, "二分之一": 0.5, "四分之一": 0.25, "四分之三": 0.75}
_IN_WORDS |= {
    word: n
    for words in ("一二三四五六", ("one", "two", "three", "four", "five", "six"))
    for n, word in enumerate(words, 1)
}

_HOURS_IN_WORDS = {"four": 4, "six": 6, "eight": 8, "twelve": 12, "四": 4, "六": 6, "八": 8, "十二": 12}

_NUMBER = (
    rf"(?:{NEAR_START_OF_DIGITS}(?:\d{{1,3}}(?:,\d{{3}}| 000){{1,6}}(?!\d)|\d++(?: ?[.·] ?\d++|,\d\d?(?!\d))?)|\.\d++)"
)
_RUN_ON = r"(?i:(?:po|iv(?:gtt)?|i[mh]|sc)?(?:q[dnm]|q\d\d?h|[btq]id)?(?:prn)?|x\d)"
"""Directions that OCR may join to a unit."""
_MEASURE = (
    r"(?i:[mμu] ?gs?|mcgs?|(?:milli|micro|nano)?grams?|microg|gms?|g|m[l1I]s?|millilit(?:er|re)s?|"
    r"cc|m?iu|i\.u\.|(?:international |million )?units?|m?u|meq|mmol)"
    rf"(?={_RUN_ON}(?![A-Za-z]))|(?i:(?:mc?g|ml)(?=[a-z]{{2}})(?!dl))"
    r"|毫克|微克|克|毫升|公[丝克撮]|万? ?(?:国际)?单位|万(?i:i?u)"
)
_COUNT = "(?i:" + "|".join(pattern.pattern for _, pattern in _COUNTS) + ")(?![A-Za-z](?![A-Za-z])|[A-Za-z]{4}|入)"
_HOW_MANY = (
    rf"(?:\d(?: and | & | ?又 ?| )(?:[13] ?/ ?[24]|[½¼])|\d[½¼]|\d ?/ ?\d|{_NUMBER}"
    r"|[二三四]分之[一二三]|[半两一二三四五六½¼]|(?i:\b(?:(?:one|two) and (?:a|one)[ -]half"
    r"|one|two|three|four|five|six|half(?: of)?(?: a)?)))"
)
_TO = r" ?(?:[-~至]|to|or) ?"
AMOUNT = re.compile(
    rf"(?P<measure>{_NUMBER}(?:(?:{_TO}|/){_NUMBER}){{0,11}}\s?(?:{_MEASURE})"
    rf"(?:(?:{_TO}|[/+]){_NUMBER}(?> ?(?![Mm][Ll1])(?:{_MEASURE})))*)"
    rf"|(?<![^A-Z][A-E])(?P<count>{_HOW_MANY}(?:{_TO}{_HOW_MANY})?(?: \(\w+\))?\s?{_COUNT}半?)"
)
ROUTE = re.compile(_words(pattern_of("route")))
FREQUENCY = re.compile("|".join(pattern.pattern for _, pattern in FREQUENCIES))


def read_number(text: str) -> float | None:
    """A number of pieces or units, in digits or in words."""
    plain = text.lower().removesuffix(" a").removesuffix(" of")
    if mixed := re.fullmatch(r"(\d)(?: ?½| 1/2)", plain):
        return int(mixed[1]) + 0.5
    return _IN_WORDS.get(plain) or number_of(text)


def slots_of(frequency: str) -> list[float]:
    """The numbers of pieces in a schedule such as `1-0-½`, without the zeros. Empty for any other frequency."""
    if not any(times == "slots" and pattern.fullmatch(frequency) for times, pattern in FREQUENCIES):
        return []
    return [number for slot in re.split("[-+]", frequency) if (number := read_number(slot.strip()))]


def read_amount(dose: str) -> tuple[float | None, str | None]:
    """A dose's number and UCUM unit."""
    match = re.fullmatch(rf"({_HOW_MANY})(?: \(\w+\))?\s*+(\D.*)", dose.strip())
    if not match:
        return None, None
    number = read_number(match[1])
    count = next((ucum for ucum, pattern in _COUNTS if pattern.fullmatch(match[2])), None)
    unit = read_unit("".join(match[2].split()).replace("international", ""))
    ucum = count or (unit.ucum if unit else None)
    return (float(number), ucum) if number is not None and ucum else (None, None)


def times_per_day(frequency: str) -> float | None:
    """The number of doses a day. None where it is not fixed, as with "every 6 hours as needed"."""
    printed = [match[0] for match in FREQUENCY.finditer(frequency)]
    kinds = [next((times for times, pattern in FREQUENCIES if pattern.fullmatch(text)), "") for text in printed]
    if not kinds or "" in kinds:
        return None
    # In "at night, twice a week" the first only says when.
    kind, text = next((pair for pair in zip(kinds, printed, strict=True) if pair[0] != "1"), (kinds[0], printed[0]))
    if kind == "slots":
        return float(len(slots_of(text)))
    if kind == "hourly":
        numbers = re.findall(r"\d+|four|six|eight|twelve|十二|[四六八]", re.sub(r"[1一] ?次", "", text.lower()))
        hours = {_HOURS_IN_WORDS.get(number) or int(number) for number in numbers}
        return round(24 / hours.pop(), 4) if len(hours) == 1 and 0 not in hours else None
    return float(kind)
