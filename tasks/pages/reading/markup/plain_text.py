"""A note in plain text, set in fixed width so that its columns stay lined up."""

import codecs
import re

from chartlake.errors import DocumentError, ErrorCode
from chartlake.tasks.pages.reading.typeset.content import Block, Content, PageBreak, Paragraph, Section, Span, TextStyle
from chartlake.text_files import decode_text

_STYLE = TextStyle(size=9)
_BINARY = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]{0,20}m")
_OTHER_FORMATS = "{\\rtf", "%!PS", "<?xml", "MSH|"


def may_be_text(head: bytes) -> bool:
    return head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or not _BINARY.search(head.decode("latin-1"))


def text_of(data: bytes, encoding: str | None) -> str:
    try:
        return decode_text(data, encoding)
    except UnicodeError:
        raise DocumentError(ErrorCode.UNKNOWN_ENCODING) from None


def plain_text_content(data: bytes, encoding: str | None) -> Content:
    text = _COLOUR_CODE.sub("", text_of(data, encoding))
    if _BINARY.search(text) or text.lstrip().startswith(_OTHER_FORMATS):
        raise DocumentError(ErrorCode.UNSUPPORTED_FORMAT)
    blocks: list[Block] = []
    for page in text.split("\f"):
        blocks += [*(Paragraph([Span(line, _STYLE)], is_fixed_width=True) for line in page.split("\n")), PageBreak()]
    return Content([Section(blocks)])
