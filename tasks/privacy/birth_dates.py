"""Birth dates: where a label or a phrase marks one, and the same day in any other spelling."""

import re
from collections.abc import Iterable, Iterator

from chartlake.tasks.privacy.spans import IdentifierSpan, Kind, matches
from chartlake.tasks.privacy.words import GAP, label

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?i:{'|'.join(_MONTHS)})[A-Za-z]{{0,6}}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    r"(?<![\d.])(?:\d{4} ?年 ?\d\d? ?月 ?\d\d? ?日?|\d{4} ?[-/.] ?\d\d? ?[-/.] ?\d\d?"
    r"|\d\d? ?[-/.] ?\d\d? ?[-/.] ?(?:\d{4}|\d\d)(?!\d)|(?:19|20)\d{6}(?!\d)"
    rf"|{_DAY}[\s/-]?(?:of )?{_MONTH},?[\s/-]?(?:\d{{4}}|\d\d)(?!\d)|{_MONTH}\s?{_DAY},?\s?\d{{4}})"
)
# After a label, a part of a date will do, and so will one that OCR garbled.
_LOOSE_DATE = (
    r"(?:\d{4}|民国 ?\d{1,3}) ?年(?: ?\w{1,2} ?月(?: ?\w{1,2} ?日)?)?"
    r"|[〇○零一二三四五六七八九]{4}年\w{1,2}月(?:\w{1,3}日)?"
    rf"|{_MONTH} \d{{4}}|\d\d?[ \t]\d\d?[ \t]\d{{2,4}}\b|\d\d?[ -][A-Za-z\d]{{3,9}}[ -]\d{{4}}"
    r"|(?=\S{0,3}\d)[\dOolISB/.-]{6,10}|(?:19|20)\d\d(?!\d)"
)
ANY_DATE = re.compile(_DATE)
_LABELLED = re.compile(
    rf"{label('birth_date')}(?: ?/ ?(?i:age|sex|gender|年龄))?{GAP}(?:为|是|is |of )?(?P<value>{_DATE}|{_LOOSE_DATE})"
)
_BORN_AFTER = re.compile(rf"(?P<value>{_DATE}|\d{{4}}年\d\d?月) ?(?:出生|生(?![\u3400-\u9fff]))")

_IN_RESIDENT_ID = re.compile(r"(?<!\d)\d{6}((?:19|20)\d{6})\d{3}[\dXx](?!\d)")
_AGE = re.compile(
    r"(?<![\d.])(\d\d?)(?: ?周?岁|[ -]?(?i:y(?:ea)?rs?[ -]old|y/?o\b))|(?:(?i:\bage)|年龄)[ :\t]{1,4}(\d\d?)\b"
)
# For a small child, a date of that age can as well be one of care.
_YOUNGEST_TOLD_BY_AGE = 5

Day = tuple[int, int, int]


class BirthDates:
    """Finds birth dates in one document, and finds those that it has learnt there in any spelling."""

    def __init__(self, pages: Iterable[str]) -> None:
        self._known: set[Day] = set()
        for page in pages:
            for date in (*_IN_RESIDENT_ID.findall(page), *_as_old_as_the_patient(page)):
                self.learn(date)

    def learn(self, value: str) -> None:
        if date := ANY_DATE.search(value):
            self._known |= _readings(date[0])

    def find(self, text: str) -> Iterator[IdentifierSpan]:
        if any(map(str.isdigit, text)):
            yield from matches(_LABELLED, text, Kind.BIRTH_DATE)
            yield from matches(_BORN_AFTER, text, Kind.BIRTH_DATE)

    def find_known(self, text: str) -> Iterator[IdentifierSpan]:
        for date in ANY_DATE.finditer(text) if self._known else ():
            if self._known & _readings(date[0]):
                yield IdentifierSpan(*date.span(), Kind.BIRTH_DATE)


def _as_old_as_the_patient(page: str) -> list[str]:
    """Finds a birth date whose label was lost, by the first age and the latest date on its page."""
    age = next((int(match[1] or match[2]) for match in _AGE.finditer(page)), 0)
    years = {date: int(year[0]) for date in ANY_DATE.findall(page) if (year := re.search(r"(?:19|20)\d\d", date))}
    if age < _YOUNGEST_TOLD_BY_AGE or not years:
        return []
    latest = max(years.values())
    return [date for date, year in years.items() if latest - year in (age, age + 1)]


def _readings(date: str) -> set[Day]:
    """Every day that the spelling can mean, as year of the century, month and day."""
    numbers = re.findall(r"\d+", date)
    if month := re.search(_MONTH, date):
        return {(int(numbers[-1]) % 100, _MONTHS.index(month[0][:3].lower()) + 1, int(numbers[0]))}
    first, second, third = (date[:4], date[4:6], date[6:]) if len(numbers) == 1 else numbers
    if len(first) == 4:
        return {(int(first) % 100, int(second), int(third))}
    return {(int(third) % 100, int(first), int(second)), (int(third) % 100, int(second), int(first))}
