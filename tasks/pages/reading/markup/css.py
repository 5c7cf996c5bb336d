"""The style that a page's own `<style>` elements and `style` attributes give each element."""

import re
from contextlib import suppress
from typing import Any

import cssselect2
import tinycss2

from chartlake.tasks.pages.reading.markup.xml import Element

Declarations = dict[str, str]

_LENGTH = re.compile(r"([0-9]{0,6}\.?[0-9]{1,6})(px|pt|em|rem|%|mm|cm|in|)")
_POINTS = {"px": 0.75, "": 0.75, "pt": 1, "mm": 72 / 25.4, "cm": 72 / 2.54, "in": 72, "rem": 12}
MAY_CANCEL = "may-cancel"
"""Stands for the declarations of a conditional rule that strikes or hides."""
_FOR_ANY_SCREEN = ("", "all", "screen")
_FOR_ANOTHER_DEVICE = re.compile(r"print|max-(?:device-)?width")
_ZERO = re.compile(r"(?:0{1,6}(?:\.0{1,6})?|\.0{1,6})(?:[a-z]{1,4}|%)?")


class Stylesheet:
    """Linked sheets are not fetched. A rule within `@media` or its like only says `MAY_CANCEL`."""

    def __init__(self, root: Element) -> None:
        self._matcher = cssselect2.Matcher()
        self.is_incomplete = any("stylesheet" in link.get("rel", "").lower() for link in root.iter("link"))
        for sheet in root.iter("style"):
            media = sheet.get("media", "").strip().lower()
            sources = [(sheet.text or "", None if media in _FOR_ANY_SCREEN else media)]
            while sources:
                source, condition = sources.pop()
                for rule in tinycss2.parse_stylesheet(source, skip_comments=True, skip_whitespace=True):
                    if rule.type == "qualified-rule":
                        self._add(rule, condition)
                    elif rule.type == "at-rule" and rule.content:
                        sources.append((rule.content, condition or tinycss2.serialize(rule.prelude).lower()))
                    elif rule.type == "at-rule":
                        self.is_incomplete |= rule.lower_at_keyword == "import"

    def _add(self, rule: Any, condition: str | None) -> None:
        declared = _declared(rule.content)
        if condition is not None:
            own = declared[0] | declared[1]
            # What only paper or a narrow screen leaves out is still a part of the record.
            hides = (own.get("display") == "none" or is_invisible(own)) and not _FOR_ANOTHER_DEVICE.search(condition)
            if not (hides or "line-through" in decoration(own)):
                return
            declared = {MAY_CANCEL: ""}, {}
        with suppress(cssselect2.SelectorError):
            for selector in cssselect2.compile_selector_list(rule.prelude):
                self._matcher.add_selector(selector, declared)

    def of(self, element: cssselect2.ElementWrapper) -> dict[str | None, Declarations]:
        """Under None the element's own, and under `before` and `after` those of its pseudo-elements."""
        sources = [(pseudo, declared) for _, _, pseudo, declared in self._matcher.match(element)]
        sources.append((None, _declared(element.etree_element.get("style", ""))))
        styles: dict[str | None, Declarations] = {None: {}}
        for is_important in (False, True):
            for pseudo, declared in sources:
                styles.setdefault(pseudo, {}).update(declared[is_important])
        return styles


def decoration(own: Declarations, default: str = "") -> str:
    return own.get("text-decoration-line", own.get("text-decoration", default))


def is_zero(length: str | None) -> bool:
    return _ZERO.fullmatch(length or "") is not None


def is_invisible(own: Declarations) -> bool:
    """Whether the element keeps its place, but nothing in it is seen. An animation may fade it in."""
    is_clear = is_zero(own.get("opacity")) and not any(name.startswith("animation") for name in own)
    is_flat = any(is_zero(own.get(name)) for name in ("width", "height", "max-width", "max-height"))
    is_clipped = is_flat and own.get("overflow") in ("hidden", "clip")
    is_shrunk = own.get("transform") == "scale(0)"
    return own.get("visibility") in ("hidden", "collapse") or is_clear or is_clipped or is_shrunk


def points(length: str | None, em: float = 12) -> float | None:
    """None for anything but a plain length."""
    if not (found := _LENGTH.fullmatch((length or "").strip())):
        return None
    return float(found[1]) * (_POINTS.get(found[2]) or (em if found[2] == "em" else em / 100))


def _declared(source: Any) -> tuple[Declarations, Declarations]:
    """The ordinary declarations, and the important ones. Of `content`, only its strings are kept."""
    declared: tuple[Declarations, Declarations] = {}, {}
    for each in tinycss2.parse_blocks_contents(source, skip_comments=True, skip_whitespace=True) if source else ():
        if each.type == "declaration":
            strings = "".join(token.value for token in each.value if token.type == "string")
            value = strings if each.lower_name == "content" else tinycss2.serialize(each.value).strip().lower()
            declared[each.important][each.lower_name] = value
    return declared
