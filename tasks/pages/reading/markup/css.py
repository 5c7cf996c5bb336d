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


class Stylesheet:
    """`@import` is not followed, and rules within `@media` do not apply."""

    def __init__(self, root: Element) -> None:
        self._matcher = cssselect2.Matcher()
        for sheet in root.iter("style"):
            for rule in tinycss2.parse_stylesheet(sheet.text or "", skip_comments=True, skip_whitespace=True):
                if rule.type == "qualified-rule":
                    with suppress(cssselect2.SelectorError):
                        declared = _declared(rule.content)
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
