"""When the results in a passage were measured, where it says so: `2月3日复查`, `1.2 on 3 Feb`, `on admission`."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from chartlake.tasks.clinical.dates import MONTH
from chartlake.tasks.clinical.labs.cells import FULL_DATE
from chartlake.tasks.clinical.text import Text

_MOMENT = (
    rf"{FULL_DATE}|(?<!\d)(?:19|20)\d\d ?年(?: ?\d\d? ?月)?|\b(?i:{MONTH}) (?:19|20)\d\d\b"
    r"|(?<=\bin )(?:19|20)\d\d\b(?! ?\w{1,4}/)"
    r"|(?<=\b[Oo]n )\d\d?/\d\d?(?![\d/])|(?<![\d.-])\d\d?[-/.]\d\d?(?=日?复?查)|(?<=\()\d\d?/\d\d?(?=\))"
    r"|(?i:\b(?:\d{1,3}|an?|one|two|three|four|five|six|several) (?:day|week|month|year)s? (?:ago|earlier)\b"
    r"|\blast (?:week|month|year|visit)\b|\byesterday\b|\b(?:on|at) (?:admission|arrival|presentation|discharge)\b"
    r"|\b(?:admission|discharge) (?:labs?|bloods|investigations|results)\b)"
    r"|(?<!\d)(?:\d{1,3}|[半一两二三四五六七八九十数])[余多]?(?:天|周|个?月|年)[余多]?前|去年|昨[日天]"
    r"|入院(?:时|后|当[日天]|情况|(?=查))|出院(?:时|前|当[日天]|情况)"
)
# After these words an earlier date no longer holds.
_MOVES_ON = (
    r"(?i:\b(?:now|today|currently|repeat(?:ed)?|later|subsequently|then|after)\b)"
    r"|复查|目前|本次|今[日晨天]|[我本]院|次日|[术疗]后"
)
_MARKS = re.compile(rf"(?P<moment>{_MOMENT})|(?P<stop>。|\.(?= [A-Z]))|{_MOVES_ON}")
_LEADS_TO_MOMENT = re.compile(r"\)? ?\(?(?:(?:on|in|as of) )?")
_FROM_AN_EARLIER_VALUE = re.compile(r"(?i)from|was|prev")
_PART_OF_THE_DATE = 12
"""Within so many characters after a date, a word such as `复查` says what was done on that day."""


class Step(NamedTuple):
    """Where a value lies in the passage, and the words that lead to it from the value before."""

    start: int
    end: int
    lead: str


class Moments:
    """A passage's dates and words of time. Ask for its results in the order in which they are printed."""

    def __init__(self, text: Text, heading: str | None, *, is_list: bool) -> None:
        """In a list of results, a date holds past a full stop."""
        self._text = text
        self._marks = [mark for mark in _MARKS.finditer(text.text) if not (is_list and mark["stop"])]
        self._starts = [mark.start() for mark in self._marks]
        self._of_heading = next((mark[0] for mark in _MARKS.finditer(heading or "") if mark["moment"]), None)
        self._holding = self._of_heading
        self._holds_from = -_PART_OF_THE_DATE - 1
        self._passed = 0

    def of_steps(self, steps: Sequence[Step]) -> list[str | None]:
        """For the values of one test, such as both of `1.9 -> 1.2`. None where the document's date applies."""
        self._pass_marks(steps[0].start)
        is_falling_back = any(_FROM_AN_EARLIER_VALUE.search(step.lead) for step in steps[1:])
        # A second value in brackets is the first in another unit.
        is_course = is_falling_back or any(step.lead != "(" for step in steps[1:])
        latest = steps[0] if is_falling_back else steps[-1]
        own = [self._following(step.end) for step in steps]
        if not is_course:
            return [next(filter(None, own), self._holding)] * len(steps)
        # An earlier value is marked by the words that link it, so that it does not take the document's date.
        return [
            when or (self._holding if step is latest else steps[max(index, 1)].lead)
            for index, (step, when) in enumerate(zip(steps, own, strict=True))
        ]

    def _pass_marks(self, position: int) -> None:
        while self._passed < len(self._marks) and (mark := self._marks[self._passed]).end() <= position:
            self._passed += 1
            if mark["moment"]:
                self._holding, self._holds_from = self._text.group(mark).printed, mark.end()
            elif mark["stop"]:
                self._holding = self._of_heading
            elif mark.start() - self._holds_from > _PART_OF_THE_DATE:
                self._holding = None
        self._holds_from = -_PART_OF_THE_DATE - 1

    def _following(self, end: int) -> str | None:
        """A moment right after the value. It is that value's alone."""
        index = bisect_right(self._starts, end - 1)
        if index == len(self._marks) or not (mark := self._marks[index])["moment"]:
            return None
        lead = self._text.text[end : min(mark.start(), end + 12)]
        is_tied = lead.strip(" )") or mark[0].lower().startswith(("on ", "at ", "yesterday", "last "))
        if not (_LEADS_TO_MOMENT.fullmatch(lead) and (is_tied or mark[0].endswith(("ago", "earlier")))):
            return None
        self._passed = max(self._passed, index + 1)
        return self._text.group(mark).printed
