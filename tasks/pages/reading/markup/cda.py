"""Reads an HL7 CDA document: who and when from its header, and each section's narrative, which is its attested text."""

import base64
import re

from lxml import etree

from chartlake.errors import DocumentError, ErrorCode
from chartlake.settings.reading import ReadingSettings
from chartlake.tasks.pages.reading.markup.html_blocks import HtmlBlocks
from chartlake.tasks.pages.reading.markup.xml import Element, attribute
from chartlake.tasks.pages.reading.typeset.content import Block, Content, Paragraph, Section, Span, TextStyle

_UNREAD_ENTRIES = "a section has coded entries but no text; the entries were not read"
_TAGS = {"paragraph": "p", "item": "li", "content": "span", "footnote": "div", "renderMultiMedia": "object"}
_STYLES = {"bold": "font-weight: bold", "strike": "text-decoration: line-through"}
"""By a part of a style code. Vendors add codes such as `xStrikethrough`."""
_SEXES = {"M": "Male", "F": "Female", "1": "Male", "2": "Female"}
_DAY = re.compile(r"([0-9]{4})([0-9]{2})([0-9]{2})")
_TITLE, _HEADING = TextStyle(17, is_bold=True), TextStyle(13, is_bold=True)


def embedded_file(document: Element) -> bytes | None:
    """The PDF, image or text that is the body of an unstructured document."""
    body = document.find("component/nonXMLBody/text")
    if body is None:
        return None
    text = "".join(body.itertext())
    if not text.strip() or body.get("compression"):
        raise DocumentError(ErrorCode.UNSUPPORTED_FORMAT)
    try:
        return base64.b64decode(text) if body.get("representation") == "B64" else text.encode("utf-8-sig")
    except ValueError:
        raise DocumentError(ErrorCode.CORRUPT_FILE) from None


def patient_of(document: Element) -> str | None:
    return attribute(document, "recordTarget/patientRole/id[@extension]", "extension")


def cda_content(document: Element, settings: ReadingSettings) -> Content:
    blocks: list[Block] = [Paragraph([Span(_words(document.find("title")), _TITLE)], "center")]
    blocks += [Paragraph([Span(f"{label}: {value}")]) for label, value in _header(document).items() if value]
    reasons: dict[str, None] = {}
    for section in document.iterfind("component/structuredBody//section"):
        title = _words(section.find("title")) or attribute(section, "code", "displayName")
        blocks += [Paragraph([Span(title, _HEADING)])] if title else []
        narrative = section.find("text")
        if narrative is not None:
            reader = HtmlBlocks(_as_html(narrative), settings)
            blocks += reader.blocks()
            reasons |= reader.review_reasons
        if not _words(narrative) and section.find("entry") is not None:
            reasons[_UNREAD_ENTRIES] = None
    return Content([Section(blocks)], list(reasons))


def _header(document: Element) -> dict[str, str | None]:
    patient = document.find("recordTarget/patientRole/patient")
    return {
        "Patient name": _words(document.find("recordTarget/patientRole/patient/name")),
        "Patient ID": patient_of(document),
        "Sex": _SEXES.get(attribute(patient, "administrativeGenderCode", "code") or ""),
        "Date of birth": _day(attribute(patient, "birthTime", "value")),
        "Report date": _day(attribute(document, "effectiveTime", "value")),
    }


def _as_html(narrative: Element) -> Element:
    for deleted in narrative.iterfind(".//content[@revised='delete']"):
        deleted.set("hidden", "")
    for element in narrative.iter(etree.Element):
        is_ordered = element.get("listType") == "ordered"
        element.tag = ("ol" if is_ordered else "ul") if element.tag == "list" else _TAGS.get(element.tag, element.tag)
        codes = element.get("styleCode", "").lower()
        element.set("style", ";".join(style for code, style in _STYLES.items() if code in codes))
    return narrative


def _words(element: Element | None) -> str:
    return "" if element is None else " ".join(" ".join(element.itertext()).split())


def _day(time: str | None) -> str | None:
    return "-".join(found.groups()) if (found := _DAY.match(time or "")) else None
