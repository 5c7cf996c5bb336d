"""Parses XML with lxml, without its DTD and without external entities."""

from typing import TypeAlias

from lxml import etree

from chartlake.errors import DocumentError, ErrorCode

Element: TypeAlias = etree._Element


def parse_xml(data: bytes) -> Element:
    """Its elements and attributes have no namespaces, since a format's versions differ only in those."""
    parser = etree.XMLParser(
        resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True, huge_tree=True
    )
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        is_cut = error.code == etree.ErrorTypes.ERR_TAG_NOT_FINISHED or not data.rstrip(b" \t\r\n\0").endswith(b">")
        raise DocumentError(ErrorCode.TRUNCATED_FILE if is_cut else ErrorCode.CORRUPT_FILE) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        for name in element.keys():  # noqa: SIM118  An element is no dictionary.
            if name.startswith("{"):
                element.set(name.rpartition("}")[2], element.attrib.pop(name))
    return root


def attribute(element: Element | None, path: str, name: str = "val") -> str | None:
    """That of the first element at `path`."""
    found = None if element is None else element.find(path)
    return None if found is None else found.get(name)


def number(text: str | None, default: float = 0) -> float:
    """An attribute's value, if it is a number of ordinary size."""
    try:
        return value if abs(value := float(text or "")) < 1e12 else default
    except ValueError:
        return default
