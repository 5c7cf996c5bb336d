"""The bullets and numbers that Word puts before the items of a list."""

import re

from chartlake.tasks.pages.reading.markup.symbols import as_shown
from chartlake.tasks.pages.reading.markup.xml import Element, attribute, number

_LEVEL = re.compile(r"%([1-9])")
_BOXES = frozenset("☐□☑☒✓✔✗")
_SERIES = {
    "lowerLetter": "abcdefghijklmnopqrstuvwxyz",
    "upperLetter": "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "decimalEnclosedCircleChinese": "①②③④⑤⑥⑦⑧⑨⑩",
    **dict.fromkeys(("chineseCounting", "chineseCountingThousand", "japaneseCounting"), "一二三四五六七八九十"),
}


class Numbering:
    """Counts through a document's lists. A series that it does not know is written in digits."""

    def __init__(self, root: Element | None) -> None:
        kinds = [] if root is None else root.findall("abstractNum")
        lists = [] if root is None else root.findall("num")
        levels = {kind.get("abstractNumId"): _levels(kind, "lvl") for kind in kinds}
        self._levels = {
            each.get("numId"): levels.get(attribute(each, "abstractNumId"), {}) | _levels(each, "lvlOverride/lvl")
            for each in lists
        }
        self._counts: dict[str | None, dict[int, int]] = {}

    def next_marker(self, numbered: Element | None) -> str:
        """`numbered` is a paragraph's `numPr`. The marker ends in a space, or is empty."""
        name, depth = attribute(numbered, "numId"), int(number(attribute(numbered, "ilvl")))
        levels = self._levels.get(name, {})
        if (level := levels.get(depth)) is None:
            return ""
        pattern = attribute(level, "lvlText") or ""
        if attribute(level, "numFmt") == "bullet":
            sign = as_shown(pattern, attribute(level, "rPr/rFonts", "ascii"))
            return f"{sign if sign in _BOXES else '•'} "
        counts = {above: count for above, count in self._counts.get(name, {}).items() if above <= depth}
        counts[depth] = counts.get(depth, int(number(attribute(level, "start"), 1)) - 1) + 1
        self._counts[name] = counts

        def spelled(found: re.Match[str]) -> str:
            index = int(found[1]) - 1
            count, series = counts.get(index, 1), _SERIES.get(attribute(levels.get(index), "numFmt") or "", "")
            return series[count - 1] if 0 < count <= len(series) else str(count)

        return f"{_LEVEL.sub(spelled, pattern[:40])} ".lstrip()


def _levels(parent: Element, path: str) -> dict[int, Element]:
    return {int(number(level.get("ilvl"))): level for level in parent.iterfind(path)}
