"""What the cells of a lab row look like."""

import re

from chartlake.tasks.clinical.lazy_pattern import lazy
from chartlake.tasks.clinical.text import HAN
from chartlake.tasks.clinical.units import POWER, RAISED_DIGITS, UNIT
from chartlake.tasks.clinical.vocabulary import pattern_of

NEAR_START_OF_DIGITS = r"(?<!\d{4})"
"""Keeps a search from trying a number again at every digit of a long run."""
# In "5.210^9/L" the number ends where the power of ten begins.
_EXPONENT = r"(?:\^\d\d?|[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,2})(?![\d⁰¹²³⁴⁵⁶⁷⁸⁹]| ?/| ?cells)"
_DIGITS = (
    rf"(?:{NEAR_START_OF_DIGITS}(?:10{_EXPONENT}|\d+?(?:\.\d+?)??(?=(?i:{POWER}))"
    r"|\d{1,3}(?:,\d{2,3}){0,8},\d{3}(?!\d)(?:\.\d+)?|\d+(?: ?[.,·] ?\d+)?)"
    rf"|\.\d+)(?:[Ee][+-]?\d\d?(?![\d/])| ?[×xX*] ?10{_EXPONENT})?"
)
_COMPARATOR = r"(?:[<>](?: (?i:or) =|\s?=?)|[≤≥]|(?i:less than|more than|up ?to|below|above)|小于|大于)"
NUMBER = rf"(?:{_COMPARATOR}\s?)?[-+]?{_DIGITS}"
RANGE = rf"[-+]?{_DIGITS}\s?%?\s?(?:[-~一至]{{1,3}}|(?i:to))\s?[-+]?{_DIGITS}"
_GRADE = r"(?:[1-4] ?\+|\+[1-4](?![\d.])|\+/?-|\+{1,4}(?!\d)|±|-(?![-\d]))"
_WORD = rf"(?i:{pattern_of('qualitative')})(?![A-Za-z])"
QUALITATIVE = (
    rf"(?:{_WORD}(?: ?\((?:{_GRADE}|{NUMBER}|1:\d+)\)| ?{_GRADE})?|\({_GRADE}\)|{_GRADE}(?: ?\({NUMBER}\)| ?{_WORD})?)"
)
VALUE = rf"(?:[<>]?1 ?: ?\d+|[1-4] ?\+(?!\d)|{RANGE}|{NUMBER}(?: ?\(?(?:[阴阳]性|[-+](?=\)))\)?)?|{QUALITATIVE})"
_MARK = rf"(?:[↑↓⬆⬇▲▼△▽⇧⇩]++|(?:(?<![A-Za-z/])|(?=[偏升降增]))(?:{pattern_of('flag')})(?![A-Za-z/{HAN}])|[*!#](?! ?10))"
FLAG = rf"(?:[(\[]{_MARK}[)\]]|{_MARK})"

IS_UNIT = re.compile(rf"[(\[]?(?P<unit>{UNIT})[)\]]?\.?")
IS_FLAG = re.compile(rf"{FLAG}(?: ?{FLAG})?")
IS_VALUE = re.compile(
    rf"[:=]?\s*+(?P<before>{FLAG}(?=\s*[\d<>])|[*↑↓])?\s*+(?P<value>{VALUE})"
    rf"(?:\s*(?P<flag>{FLAG}(?: ?{FLAG})?))??(?:\s*(?!L\b(?!/))(?P<unit>{UNIT})\.?)?(?:\s*(?P<after>{FLAG}))?"
)
HAS_BOUND = re.compile(rf"{RANGE}|{_COMPARATOR}\s?-?{_DIGITS}")
IS_REFERENCE = re.compile(
    rf"(?:{FLAG}\s*+)?[(\[]?\s*+(?:{RANGE}|{_COMPARATOR}\s?{_DIGITS})\s*+[)\]]?\s*+(?:{UNIT})?[)\]]?"
)
METHOD = re.compile(pattern_of("method"), re.IGNORECASE)
TOKEN = lazy(lambda: re.compile(rf"{FLAG}|(?=\d)(?i:{POWER})\S*|{RANGE}|{NUMBER}|{UNIT}|[^\W\d_]+|\S"))

_RANGE_ENDS = re.compile(
    rf"(?P<low>(?:(?P<minus>-)|\+)?{_DIGITS})\s?%?\s?(?:(?(minus)(?!)|-{{2,3}})|[-~一至]{{1,3}}?|(?i:to))\s?(?P<high>[-+]?{_DIGITS})"
)
_ONE_END = re.compile(rf"(?P<comparator>{_COMPARATOR})\s?(?P<bound>-?{_DIGITS})")
_BY_SEX = re.compile(r"(?P<female>女性?|(?i:\bfemales?\b|\bwomen\b)|\bF\b)|男性?|(?i:\bmales?\b|\bmen\b)|\bM\b")


def number_of(text: str) -> float | None:
    """The number that is the whole of the text."""
    plain = "".join(text.split()).replace("·", ".")
    if power := re.fullmatch(r"(?:([^×xX*]+)[×xX*])?10(?:\^|(?=\D))(\d\d?|[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,2})", plain):
        plain = f"{power[1] or 1}e{power[2].translate(RAISED_DIGITS)}"
    is_grouped = re.fullmatch(r"[-+]?[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?", plain)
    plain = plain.replace(",", "" if is_grouped else ".")
    return float(plain) if re.fullmatch(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[Ee][+-]?\d\d?)?", plain) else None


def bounds_of(reference: str, sex: str | None = None) -> tuple[float | None, float | None]:
    """Low and high, where the reference gives one range, or one for each sex."""
    sexes = list(_BY_SEX.finditer(reference))
    if len(sexes) == 2 and sex:
        own = 0 if bool(sexes[0]["female"]) == (sex == "female") else 1
        reference = reference[sexes[own].end() : None if own else sexes[1].start()]
    if len(HAS_BOUND.findall(reference)) != 1 or re.search("缺乏|不足|(?i:deficien|toxic|high|risk)", reference):
        return None, None
    if ends := _RANGE_ENDS.search(reference):
        low, high = number_of(ends["low"]), number_of(ends["high"])
        return (low, high) if low is not None and high is not None and low <= high else (None, None)
    end = _ONE_END.search(reference)
    if end is None:
        return None, None
    is_floor = end["comparator"].lower().startswith((">", "≥", "more", "above", "大"))
    return (number_of(end["bound"]), None) if is_floor else (None, number_of(end["bound"]))


def flag_of(mark: str) -> str | None:
    if re.search(r"[↑⬆▲△⇧高]|(?i:\bh|high|elevated|raised|increased|above)", mark):
        return "high"
    if re.search(r"[↓⬇▼▽⇩低]|(?i:\bl|low|decreased|reduced|ficient)", mark):
        return "low"
    return "abnormal" if re.search(r"[*!#异異危]|(?i:\ba|crit|panic|\bout)", mark) else None
