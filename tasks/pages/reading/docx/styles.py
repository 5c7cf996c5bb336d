"""Works out the properties that a paragraph or a run has from its styles and from its own settings."""

from chartlake.tasks.pages.reading.markup.xml import Element, attribute, number
from chartlake.tasks.pages.reading.typeset.content import TextStyle

Properties = dict[str, Element]

_LONGEST_CHAIN = 20
_SIZE_SHARE = 0.88
"""Our font is wider than Word's usual ones."""


class Styles:
    def __init__(self, root: Element | None) -> None:
        styles = [] if root is None else root.findall("style")
        self._styles = {style.get("styleId"): style for style in styles}
        self._defaults = None if root is None else root.find("docDefaults")
        usual = (each for each in styles if each.get("type") == "paragraph" and each.get("default") in ("1", "true"))
        self._usual = next((style.get("styleId") for style in usual), None)
        self._known: dict[tuple[str | None, str], Properties] = {}

    def of_paragraph(self, paragraph: Element) -> Properties:
        return self._of_style(self._style_of(paragraph), "pPr") | properties_in(paragraph, "pPr")

    def of_run(self, run: Element, paragraph: Element) -> Properties:
        return (
            properties_in(self._defaults, "rPrDefault/rPr")
            | self._of_style(self._style_of(paragraph), "rPr")
            | self._of_style(attribute(run, "rPr/rStyle"), "rPr")
            | properties_in(run, "rPr")
        )

    def _style_of(self, paragraph: Element) -> str | None:
        return attribute(paragraph, "pPr/pStyle") or self._usual

    def _of_style(self, name: str | None, kind: str) -> Properties:
        if (name, kind) not in self._known:
            found: Properties = {}
            style = self._styles.get(name)
            for _ in range(_LONGEST_CHAIN):
                found = properties_in(style, kind) | found
                style = self._styles.get(attribute(style, "basedOn"))
            self._known[name, kind] = found
        return self._known[name, kind]


def properties_in(element: Element | None, path: str) -> Properties:
    found = None if element is None else element.find(path)
    return {} if found is None else {each.tag: each for each in found if not _is_other_font(each)}


def _is_other_font(element: Element) -> bool:
    """Whether it names fonts only for other scripts, which leaves the inherited Latin font as it is."""
    return element.tag == "rFonts" and not (element.get("ascii") or element.get("asciiTheme"))


def is_on(properties: Properties, name: str) -> bool:
    return name in properties and properties[name].get("val") not in ("0", "false", "off")


def value_of(properties: Properties, name: str, attribute_name: str = "val") -> str | None:
    return properties[name].get(attribute_name) if name in properties else None


def text_style(own: Properties) -> TextStyle:
    return TextStyle(
        min(max(8, number(value_of(own, "sz"), 20) / 2 * _SIZE_SHARE), 24),
        is_on(own, "b"),
        is_on(own, "strike") or is_on(own, "dstrike"),
        value_of(own, "vertAlign") == "superscript" or number(value_of(own, "position")) >= 6,
    )
