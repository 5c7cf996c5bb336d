"""For how long an order runs, and how much of it is dispensed."""

import re
from collections.abc import Iterator, Sequence

from chartlake.tasks.clinical.medications.grammar import read_amount, read_number
from chartlake.tasks.clinical.medications.tokens import Kind, Token, kind_at
from chartlake.tasks.clinical.text import Text, squash

_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_IN_WORDS = {word: number for words in (_NUMBERS, "一二三四五六七八九十") for number, word in enumerate(words, 1)}
_IN_WORDS |= {"a": 1, "两": 2, "fourteen": 14, "fifteen": 15, "twenty": 20, "thirty": 30, "sixty": 60, "ninety": 90}
_DAYS = {"d": 1, "n": 1, "w": 7, "f": 14, "m": 30, "y": 365, "天": 1, "日": 1, "周": 7, "星": 7, "月": 30, "年": 365}
"""By the first character of a period's unit."""
_DAYS_BY_DENOMINATOR = {"7": 1, "52": 7, "12": 30}
_NUMBER = rf"(?:\d{{1,3}}|{'|'.join(word for word in _IN_WORDS if word.isascii())}|[一二两三四五六七八九十半]{{1,3}})"
_UNIT = r"(?:day\(s\)|days?|d|nights?|weeks?|wks?|w|fortnight|months?|mths?|mos?|years?|yrs?|个?月|个?星期|[天日周年])"
_PERIOD = (
    rf"(?P<period>(?P<number>{_NUMBER})(?P<to> ?(?:-|~|to) ?{_NUMBER})?(?: \(\w{{1,9}}\))?[ -]?(?:more |further )?"
    rf"(?P<unit>{_UNIT})|(?P<count>\d\d?)/(?P<of>52|12|7))"
)
_IS_PERIOD = re.compile(_PERIOD, re.IGNORECASE)
_IS_DURATION = re.compile(
    r"(?:for (?:the next )?|[x×*] ?|共|连[服用续]{1,3}|疗程:?|服用?|用药|用|to complete (?:a |an |the )?)?"
    rf"(?:a (?:further|total of) |another )?{_PERIOD}(?:(?: antibiotic| total)? course| only| in total| total|疗程)?",
    re.IGNORECASE,
)
_IS_PART_OF_A_SCHEDULE = re.compile(r"(?i) ?(?:(?:a|per|each|every|on|off|before|after|apart|supply)\b|[/前后内'])")
_NUMBER_BEGAN = re.compile(r"(?i)(?:(?:twenty|thirty|forty|fifty)[ -]|[\d一二两三四五六七八九十]个)$")
_NUMBER_GOES_ON = re.compile(r"(?i)半| and a half")
_LONGEST_NUMBER_WORD = 8
_IS_DECOCTIONS = re.compile(r"(?:共|[x×*] ?)?(?P<quantity>(?:\d{1,3}|[一二两三四五六七八九十]{1,3}) ?[剂付帖])")
_IS_HEADING_OF_DAYS = re.compile(r"(?i)days|天数|日数|日份")
_IS_HEADING_OF_DURATION = re.compile(r"(?i)duration|疗程")
_OF_THE_PACK = ("pack", "pack size")
_TIMES = ("x", "X", "×", "*")
PACKS = ("{box}", "{bottle}")
_MOST_PIECES_TAKEN = 4
_BETWEEN = (Kind.COLON, Kind.CELL, Kind.DASH)
_REACH = 4
"""In tokens, between a word such as `Qty` and its amount."""


def days_of(duration: str) -> float | None:
    """A month counts as 30 days. A bare number stood under a heading for days. None for a range."""
    if duration.isascii() and duration.isdigit():
        return float(duration)
    match = _IS_PERIOD.fullmatch(duration)
    if match is None or match["to"]:
        return None
    if match["count"]:
        return float(int(match["count"]) * _DAYS_BY_DENOMINATOR[match["of"]])
    number = _number(match["number"].lower())
    return float(number * _DAYS[match["unit"].lower().removeprefix("个")[0]]) if number else None


def _number(text: str) -> float | None:
    tens, ten, ones = text.partition("十")
    if ten and all(not digit or digit in _IN_WORDS for digit in (tens, ones)):
        return 10 * _IN_WORDS.get(tens, 1) + _IN_WORDS.get(ones, 0)
    return _IN_WORDS.get(text) or read_number(text)


def find_duration(text: Text, tokens: Sequence[Token]) -> Text:
    """Empty where the order has none, or several, as a taper has."""
    return _sole(
        [
            text[token.start : token.end].group(match, "period")
            for index, token in enumerate(tokens)
            if token.kind is Kind.HARMLESS
            and (match := _IS_DURATION.fullmatch(token.text))
            and not _IS_PART_OF_A_SCHEDULE.match(text.text, token.end)
            and not _is_part_of_a_number(text.text, token)
            and _word_before(tokens, index).kind not in (Kind.SUPPLY, Kind.LIMIT, Kind.UNCLEAR)
        ]
    )


def days_in(token: Token) -> float | None:
    """The days of a phrase such as `x 5/7`."""
    match = _IS_DURATION.fullmatch(token.text)
    return days_of(match["period"]) if match else None


def _is_part_of_a_number(text: str, token: Token) -> bool:
    """As `半月` is in `一个半月`, and `one days` in `twenty one days`."""
    before = text[max(token.start - _LONGEST_NUMBER_WORD, 0) : token.start]
    return bool(_NUMBER_BEGAN.search(before) or _NUMBER_GOES_ON.match(text, token.end))


def duration_in_cell(heading: str, cell: Text) -> Text:
    """The duration in a table's cell, if its heading is one for durations."""
    is_in_days = _IS_HEADING_OF_DAYS.fullmatch(heading)
    if is_in_days and cell.text.isascii() and cell.text.isdigit():
        return cell
    match = _IS_DURATION.fullmatch(cell.text) if is_in_days or _IS_HEADING_OF_DURATION.fullmatch(heading) else None
    return cell.group(match, "period") if match else Text()


def is_quantity_cell(heading: str, cell: Text) -> bool:
    """Whether a cell of a column for supplies holds an amount, and no number of days."""
    return cell.text[:1].isdigit() and not _IS_HEADING_OF_DAYS.match(heading) and not _IS_PERIOD.fullmatch(cell.text)


def find_quantity(text: Text, tokens: Sequence[Token], dose: Token | None) -> Text:
    """What a word such as `Qty` names; or else the boxes; or else the pieces after the strength, as in `5mg×28片`."""
    ranked = list(_quantities(text, tokens, dose))
    best = min((rank for rank, _ in ranked), default=None)
    return _sole([quantity for rank, quantity in ranked if rank == best])


def _quantities(text: Text, tokens: Sequence[Token], dose: Token | None) -> Iterator[tuple[int, Text]]:
    for index, token in enumerate(tokens):
        printed, word = text[token.start : token.end], _word_before(tokens, index)
        if token.kind is Kind.HARMLESS and (match := _IS_DECOCTIONS.fullmatch(token.text)):
            yield 0, printed.group(match, "quantity")
        if token is dose or token.kind not in (Kind.COUNT, Kind.NUMBER, Kind.MEASURE) or word.kind is Kind.LIMIT:
            continue
        number, unit = read_amount(token.text)
        is_of_pack = word.text.lower() in _OF_THE_PACK or text.text.startswith("/", token.end)
        if word.kind is Kind.SUPPLY and word.text not in _TIMES and not is_of_pack:
            # In `Qty: 2 x 28` the first number is not the quantity.
            is_factor = kind_at(tokens, index + 1) is Kind.SUPPLY and tokens[index + 1].text in _TIMES
            yield 0, Text() if is_factor else printed
        elif unit in PACKS:
            yield 1, printed
        elif token.kind is Kind.COUNT and unit != "{puff}" and not is_of_pack and word.kind is not Kind.DOSE:
            is_many = (number or 0) > _MOST_PIECES_TAKEN and unit != "[drp]"
            if is_many or (token.is_chinese and word.text in _TIMES):
                yield 2, printed


def _word_before(tokens: Sequence[Token], index: int) -> Token:
    before = reversed(tokens[max(index - _REACH, 0) : index])
    return next((token for token in before if token.kind not in _BETWEEN), Token(Kind.LINE, 0, 0, ""))


def _sole(texts: Sequence[Text]) -> Text:
    return texts[0] if len({squash(text.text).lower() for text in texts}) == 1 else Text()
