"""A set of strings that also knows its members when OCR changed, dropped or added one character."""

from collections.abc import Iterator

_LONGEST_INEXACT = 40


class NearSet:
    """Strings that are found even with one character wrong, in a time that does not depend on their number."""

    def __init__(self, shortest_inexact: int) -> None:
        self._shortest_inexact = shortest_inexact
        self._members: set[str] = set()
        self._near: set[str] = set()
        self._near_lengths: set[int] = set()
        self._ends: set[str] = set()
        """The members' first and last few characters. One wrong character leaves either as it was."""
        self._end = shortest_inexact // 2

    def add(self, member: str) -> None:
        if member in self._members:
            return
        self._members.add(member)
        if not self._shortest_inexact <= len(member) <= _LONGEST_INEXACT:
            return
        self._near_lengths.update((len(member), len(member) + 1))
        self._ends.update(self._ends_of(member))
        self._near.update(_with_one(member, "\0"))
        if len(member) > self._shortest_inexact + 1:
            self._near.update(_with_one(member, ""))

    def __contains__(self, text: str) -> bool:
        return text in self._members

    def has_near(self, text: str) -> bool:
        if text in self._members or text in self._near:
            return True
        if len(text) not in self._near_lengths or len(text) > _LONGEST_INEXACT:
            return False
        if self._ends.isdisjoint(self._ends_of(text)):
            return False
        has_extra = len(text) > self._shortest_inexact + 1 and not self._members.isdisjoint(_with_one(text, ""))
        return has_extra or not self._near.isdisjoint(_with_one(text, "\0"))

    def _ends_of(self, text: str) -> tuple[str, str]:
        return text[: self._end], text[-self._end :]


def _with_one(text: str, replacement: str) -> Iterator[str]:
    return (text[:index] + replacement + text[index + 1 :] for index in range(len(text)))
