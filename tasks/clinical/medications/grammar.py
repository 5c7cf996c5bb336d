"""How amounts, routes and frequencies are written."""

import re

from chartlake.tasks.clinical.labs.grammar import NEAR_START_OF_DIGITS, number_of
from chartlake.tasks.clinical.units import read_unit
from chartlake.tasks.clinical.vocabulary import pattern_of, read_data


def _words(pattern: str) -> str:
    return rf"(?<![A-Za-z])(?i:{pattern})(?![A-Za-z])|(?=[^\x00-\x7f]|\d{{1,9}} ?次)(?i:{pattern})(?<![A-Za-z])"


_FREQUENCIES = [(times, re.compile(_words(p))) for kind, times, p in read_data("dosing") if kind == "frequency"]
_COUNTS = [(ucum, re.compile(p, re.IGNORECASE)) for kind, ucum, p in read_data("dosing") if kind == "count"]
_IN_WORDS = {"半": 0.5, "half": 0.5, "½": 0.5, "1/2": 0.5, "¼": 0.25, "1/4": 0.25, "两": 2, "a": 1}
_IN_WORDS |= {word: n for words in ("一二三四五六", ("one", "two", "three", "four")) for n, word in enumerate(words, 1)}

_NUMBER = rf"(?:{NEAR_START_OF_DIGITS}(?:\d{{1,3}}(?:,\d{{3}}){{1,6}}(?!\d)|\d++(?: ?[.·] ?\d++|,\d\d?(?!\d))?)|\.\d++)"
_MEASURE = (
    r"(?i:[mμu] ?gs?|mcgs?|(?:milli|micro)?grams?|gms?|g|m[l1I]s?|cc|m?iu|(?:international )?units?|u|meq|mmol)"
    r"(?![A-Za-z]{3})"
    r"(?:(?![A-Za-z])|(?=(?i:po|iv|im|ih|sc|qd|qn|x\d)))|毫克|微克|克|毫升|万? ?(?:国际)?单位|万(?i:i?u)"
)
_COUNT = "(?i:" + "|".join(pattern.pattern for _, pattern in _COUNTS) + ")(?![A-Za-z]{4})(?!入)"
_HOW_MANY = (
    rf"(?:\d(?: and | & | ?又 ?| )(?:[13] ?/ ?[24]|[½¼])|\d ?/ ?\d|{_NUMBER}"
    r"|[半两一二三四五六½¼]|(?i:\b(?:(?:one|two) and (?:a|one)[ -]half|one|two|three|four|half(?: a)?)))"
)
_TO = r" ?(?:[-~至]|to|or) ?"
AMOUNT = re.compile(
    rf"(?P<measure>{_NUMBER}(?:(?:{_TO}|/){_NUMBER}){{0,11}}\s?(?:{_MEASURE})"
    rf"(?:(?:{_TO}|[/+]){_NUMBER}(?> ?(?![Mm][Ll1])(?:{_MEASURE})))*)"
    rf"|(?<![^A-Z][A-E])(?P<count>{_HOW_MANY}(?:{_TO}{_HOW_MANY})?(?: \(\w+\))?\s?{_COUNT}半?)"
)
ROUTE = re.compile(_words(pattern_of("route")))
FREQUENCY = re.compile("|".join(pattern.pattern for _, pattern in _FREQUENCIES))


def read_amount(dose: str) -> tuple[float | None, str | None]:
    """A dose's number and UCUM unit."""
    match = re.fullmatch(rf"({_HOW_MANY})(?: \(\w+\))?\s*+(\D.*)", dose.strip())
    if not match:
        return None, None
    number = _IN_WORDS.get(match[1].lower().removesuffix(" a")) or number_of(match[1])
    count = next((ucum for ucum, pattern in _COUNTS if pattern.fullmatch(match[2])), None)
    unit = read_unit("".join(match[2].split()).replace("international", ""))
    ucum = count or (unit.ucum if unit else None)
    return (float(number), ucum) if number is not None and ucum else (None, None)


def times_per_day(frequency: str) -> float | None:
    """The number of doses a day. None where it is not fixed, as with "every 6 hours as needed"."""
    printed = [match[0] for match in FREQUENCY.finditer(frequency)]
    kinds = [next(times for times, pattern in _FREQUENCIES if pattern.search(text)) for text in printed]
    if not kinds or "" in kinds:
        return None
    numbers = re.findall(r"[\d½]+", re.sub(r"[1一] ?次", "", printed[0]))
    if kinds[0] == "slots":
        return float(sum(number != "0" for number in numbers))
    if kinds[0] == "hourly":
        return round(24 / int(numbers[0]), 4) if len(numbers) == 1 and int(numbers[0]) else None
    return float(kinds[0])
