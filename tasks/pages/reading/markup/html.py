"""Reads an HTML file's text, tables, form fields and embedded pictures."""

import codecs
import re
from contextlib import suppress

import webencodings
from lxml import etree

from chartlake.errors import DocumentError, ErrorCode
from chartlake.settings import Settings
from chartlake.tasks.pages.reading.markup.html_blocks import HtmlBlocks
from chartlake.tasks.pages.reading.markup.plain_text import text_of
from chartlake.tasks.pages.reading.typeset.content import Content, Section

_NOT_CLOSED = "the HTML file lacks its ending, and may be cut short"
_CHARSET = re.compile(rb"""(?:charset|encoding) {0,3}= {0,3}["']?([\w-]{1,20})""", re.IGNORECASE)
_MARKS = codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
_OPENING, _ENDING = re.compile(r"<(?:html|body)\b", re.IGNORECASE), re.compile(r"</(?:html|body)\b", re.IGNORECASE)


def html_content(data: bytes, settings: Settings) -> Content:
    text = _decoded(data, settings.text_encoding)
    is_unclosed = bool(_OPENING.search(text) and not _ENDING.search(text))
    if is_unclosed and not text.rstrip().endswith(">"):
        raise DocumentError(ErrorCode.TRUNCATED_FILE)
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, no_network=True, huge_tree=True)
    # The parser would drop what follows an early ending, which a browser shows.
    root = etree.fromstring(_ENDING.sub("</ended", text).encode(), parser)
    if root is None or parser.error_log.filter_from_fatals():
        raise DocumentError(ErrorCode.CORRUPT_FILE)
    reader = HtmlBlocks(root, settings)
    blocks = reader.blocks()
    if not blocks:
        # A script would have written the page.
        raise DocumentError(ErrorCode.UNSUPPORTED_FORMAT)
    return Content([Section(blocks)], [*reader.review_reasons, *[_NOT_CLOSED] * is_unclosed])


def _decoded(data: bytes, encoding: str | None) -> str:
    label = None if data.startswith(_MARKS) else _CHARSET.search(data[:2048])
    declared = label and webencodings.lookup(label[1].decode())
    if declared and not declared.name.startswith("utf-16"):
        # A file that was saved again keeps its declaration.
        with suppress(UnicodeError):
            return str(declared.codec_info.decode(data)[0])
    return text_of(data, None if data.startswith(_MARKS) else encoding)
