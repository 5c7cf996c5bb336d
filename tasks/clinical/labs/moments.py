"""When the results in a passage were measured, where it says so: `2月3日复查`, `1.2 on 3 Feb`, `on admission`."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from enum import Enum, auto
from itertools import zip_longest
from typing import NamedTuple

from chartlake.tasks.clinical.dates import MONTH
from chartlake.tasks.clinical.labs.cells import FULL_DATE, MONTH_NAME
from chartlake.tasks.clinical.text import Text

WHEN = (
    rf"{FULL_DATE}|(?<!\d)(?:19|20)\d\d ?年(?: ?\d\d? ?月)?|\b(?i:{MONTH}) (?:19|20)\d\d\b"
    r"|(?<=\b[Ii]n )(?:19|20)\d\d\b(?! ?\w{1,4}/)|(?<=\()(?:199\d|20(?!00)[0-3]\d)(?=\))"
    rf"|(?:(?<=\b[Ii]n )|(?<=\bfrom ))(?=[A-Z])(?i:{MONTH_NAME})(?![a-z])(?! ?\d)"
    r"|(?<=\b(?i:on|by) )(?:(?i:day|pod) \d\d?|[A-Z][a-z]{2,5}day)\b"
    r"|(?<=\b[Oo]n )\d\d?/\d\d?(?![\d/])|(?<![\d.-])\d\d?[-/.]\d\d?(?=日?复?查)|(?<=\()\d\d?/\d\d?(?=\))"
    r"|(?i:\b(?:\d{1,3}|an?|one|two|three|four|five|six|several) (?:day|week|month|year)s? (?:ago|earlier)\b"
    r"|\blast (?:week|month|year|visit)\b|\byesterday\b"
    r"|\b(?:on|at) (?:admission|arrival|presentation|discharge|diagnosis|baseline|booking)\b"
    r"|\b(?:admission|discharge) (?:labs?|bloods|investigations|results)\b)"
    r"|(?<!\d)(?:\d{1,3}|[半一两二三四五六七八九十数])[余多]?(?:天|周|个?月|年)[余多]?前|去年|昨[日天]"
    r"|入院(?:时|后|当[日天]|情况|(?=查))|出院(?:时|前|当[日天]|情况)"
)
# After these words an earlier date no longer holds.
_MOVES_ON = (
    r"(?i:\b(?:now|today|currently|repeat(?:ed)?|later|subsequently|then|after)\b)"
    r"|复查|目前|本次|今[日晨天]|[我本]院|次日|[术疗]后"
)
_MARKS = re.compile(rf"(?P<moment>{WHEN})|(?P<stop>。|\.(?= [A-Z]))|{_MOVES_ON}")
_LEADS_TO_MOMENT = re.compile(r"\)? ?\(?(?:(?:on|in|by|as of) )?")
_SAYS_EARLIER = re.compile(r"(?i)(?:\b(?:previous|prior|baseline|last)|上次|前次|既往|基线) ?$")
_PART_OF_THE_DATE = 12
"""Within so many characters after a date, a word such as `复查` says what was done on that day."""


class Order(Enum):
    """When a value was measured, beside the value of the same test that is printed before it."""

    SAME = auto()
    """It is that value in another unit."""
    EARLIER = auto()
    LATER = auto()
    END_OF_CHANGE = auto()
    """Later, and what the sentence reports, as in `from 21 to 9` and `21 -> 9`."""


class Step(NamedTuple):
    """Where a value lies in the passage, and the words that lead to it from the value before."""

    start: int
    end: int
    lead: str
    """They hold no date, since either value may be marked by them."""
    order: Order
    is_now: bool = False
    is_past: bool = False
    """It is not the present value, though it is printed last: `but had peaked at 410`."""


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
        self._spent: set[int] = set()
        """The marks that date one value alone."""

    def of_steps(self, name_start: int, steps: Sequence[Step]) -> list[str | None]:
        """For the values of one test, such as both of `1.9 -> 1.2`. None where the document's date applies."""
        self._pass_marks(steps[0].start)
        said = _SAYS_EARLIER.search(self._text.text[max(name_start - 12, 0) : name_start])
        if said and not self._holding:
            self._holding = said[0].strip()
        holding = self._holding
        own: list[str | None] = [None] * len(steps)
        for index, (step, following) in enumerate(zip_longest(steps, steps[1:])):
            own[index] = self._following(step, following) or own[index]
            if following:
                own[index + 1] = self._leading(step, following)
        orders = {step.order for step in steps[1:]}
        if orders <= {Order.SAME}:
            return [next(filter(None, own), None if steps[0].is_now else holding)] * len(steps)
        # A date before the name is that of the first value. The document's date is that of the latest.
        is_first = Order.EARLIER in orders or (holding and Order.END_OF_CHANGE not in orders)
        dated = steps[0] if is_first else None if steps[-1].is_past and not holding else steps[-1]
        # Any other is marked by the words that link it, so that it does not take the document's date.
        return [
            when or (None if step.is_now else holding if step is dated else steps[max(index, 1)].lead)
            for index, (step, when) in enumerate(zip(steps, own, strict=True))
        ]

    def _pass_marks(self, position: int) -> None:
        while self._passed < len(self._marks) and (mark := self._marks[self._passed]).end() <= position:
            self._passed += 1
            if self._passed - 1 in self._spent:
                continue
            if mark["moment"]:
                self._holding, self._holds_from = self._text.group(mark).printed, mark.end()
            elif mark["stop"]:
                self._holding = self._of_heading
            elif mark.start() - self._holds_from > _PART_OF_THE_DATE:
                self._holding = None
        self._holds_from = -_PART_OF_THE_DATE - 1

    def _following(self, step: Step, following: Step | None) -> str | None:
        """A moment right after the value. It is that value's alone."""
        index = bisect_right(self._starts, step.end - 1)
        if index == len(self._marks) or not (mark := self._marks[index])["moment"]:
            return None
        lead = self._text.text[step.end : min(mark.start(), step.end + 12)]
        is_tied = lead.strip(" )") or mark[0].lower().startswith(("on ", "at ", "yesterday", "last "))
        if not (_LEADS_TO_MOMENT.fullmatch(lead) and (is_tied or mark[0].endswith(("ago", "earlier")))):
            return None
        if following and "(" in lead and ")" not in self._text.text[mark.end() : following.start]:
            return None
        self._spent.add(index)
        return self._text.group(mark).printed

    def _leading(self, before: Step, step: Step) -> str | None:
        """The last moment between two values that is not the first one's. In brackets, it holds for nothing else."""
        between = range(bisect_right(self._starts, before.end - 1), bisect_right(self._starts, step.start - 1))
        index = next((i for i in reversed(between) if self._marks[i]["moment"] and i not in self._spent), None)
        if index is None:
            return None
        if "(" in step.lead:
            self._spent.add(index)
        return self._text.group(self._marks[index]).printed
