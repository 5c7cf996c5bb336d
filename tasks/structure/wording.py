"""What the words of a line say about its role: numbering, labels, section names, values."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from chartlake.document_cache import document_cache

CJK = "\u2e80-\u303f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"
TICK_BOXES = "☐☑☒□✓✔√"
_HEADING_BULLETS = "■◆●▶►"
_NUMERAL = "[一二三四五六七八九十百零〇]{1,4}"
_MEASURE = r"[型级期度小天日周月年岁个次片粒克毫倍万亿米元]|[A-Z]{1,2}\b(?! [a-z])"

# Outermost first: the order in which these styles nest by convention. OCR reads 一 as a dash and I as l.
_NUMBERINGS = {
    "part": rf"第\s*(?:{_NUMERAL}|\d+)\s*(?:部分|[篇编])|(?i:part) [\dIVX]+\b[.:]?",
    "chapter": rf"第\s*(?:{_NUMERAL}|\d+)\s*章|(?i:chapter) [\dIVX]+\b[.:]?",
    "section": rf"第\s*(?:{_NUMERAL}|\d+)\s*节|(?i:section) \d+\b[.:]?(?!\d)",
    "一、": rf"{_NUMERAL}\s*[、.．](?!{_NUMERAL}[级期度、])|[-—]、",
    "I.": r"(?:[Il]{1,3}|[Il][VX]|[VX][Il]{0,3})\.\s*(?=[A-Z][A-Za-z]{2})",
    "(一)": rf"[(（]\s*{_NUMERAL}\s*[)）]、?|[(（][-—][)）]\s*(?=[\u4e00-\u9fff]{{2}})",
    "A.": r"[A-H]\.\s+(?![a-z])|[A-H]\)\s*(?=[A-Z][A-Za-z])",
    "1.": r"\d{1,2}\s?(?:、|[.．](?!\d)|[.．](?=\d+\s?(?:型|小时)))",
    "1.1": rf"[1-9]\d?\.\d{{1,2}}\.?\s*(?!{_MEASURE})(?=[A-Z\u4e00-\u9fff])",
    "1.1.1": r"[1-9]\d?(?:\.\d{1,2}){2}\.?\s*(?=[A-Z\u4e00-\u9fff])",
    "1.1.1.1": r"[1-9]\d?(?:\.\d{1,2}){3}\.?\s*(?=[A-Z\u4e00-\u9fff])",
    "(1)": r"[(（]\s*\d{1,2}\s*[)）]|\d{1,2}[)）]",
    "①": r"[①-⑳]",
    "(a)": r"[(（]?[a-h][)）]\s*|[a-h]\.\s+",
    "•": rf"[•●▪■◆◦○·‣➢►▶\uf0b7\uf0a7{TICK_BOXES}]|[-–—*]\s+(?!\d)|-(?=[A-Z](?:[a-z]{{2}}| [a-z]))",
}
LIST_STYLES = ("A.", "1.", "(1)", "①", "(a)", "•")
NUMBERING_RANKS = {style: rank for rank, style in enumerate(_NUMBERINGS)}
_NUMBER_ALONE = re.compile(rf"[1-9]\d?(?: (?=[A-Z][A-Za-z]{{2}})| ?(?!{_MEASURE})(?=[\u4e00-\u9fff]))")
_NUMBERING = re.compile("|".join(f"({pattern})" for pattern in _NUMBERINGS.values()))

_LABEL = re.compile(rf"(?:[{CJK}][\w /()（）]{{1,11}}|[A-Z][A-Za-z0-9 .'’/#&()-]{{0,34}})(?:：|(?<!\d):(?!//))")
_BRACKETED = re.compile(r"【[^【】]{1,16}】\s*[:：]?")
_SECTION_ENDING = re.compile(
    r"(?![无有未予行患经]|完善|否认|复查)[\u4e00-\u9fff]{1,4}"
    r"(?:史|情况|经过|医嘱|意见|计划|所见|小结|建议|指导|评估)"
)
_SQUARE_BRACKETED = re.compile(r"[\[【［〔]([^\]】］〕]{2,40})[\]】］〕]\s*[:：]?")
_BEFORE_COLON = re.compile(r"([^:：]{2,50})[:：]")
_SENTENCE_END = re.compile(r"[。！？.!?:：；;][\"”’）)]?$")
_VALUE = re.compile(
    r"[<>≤≥=±+\-−↑↓*]*\s?\d[\d.,]*\s?[%+↑↓*HL]?(?:\s?[±(（].*)?|[+\-±]{1,4}|弱?[阴阳]性.{0,5}|(?i:negative|positive|trace)"
)
_MEASUREMENT = re.compile(r"(?:~~)?[<>≤≥↑↓*(（]{0,2} ?\d[\d.,]*+(?![:/年月]|-\d+-)")
_RANGE_LABEL = re.compile(
    r"[参參]考(?:值|[范範][围圍]|[区區][间間]) ?[:：]|(?i:(?:normal|reference|ref\.?|standard) (?:range|value)) ?:"
)
_CAPTION = re.compile(
    r"(?:续?[图表]\s*\d+(?:[-.–]\d+)*(?![\d，。、所中可显为是])"
    r"|(?:Fig(?:ure|\.)?|Table|FIGURE|TABLE)\s*\d+(?! [a-z]|\d|[,)]))"
)
_CONTINUED = re.compile(
    r"[(（]?(?:续上?表.{0,8}|[接续][上下]?页|转下页"
    r"|(?i:continued|cont'?d\.?)(?: overleaf| (?:on|from) [a-z ]{0,18}page(?: \d+)?)?)[)）]?"
    r"|.{0,40}[(（](?:续|(?i:continued|cont'?d\.?))[)）]"
)
PAGE_NUMBER = re.compile(
    r"第\s*\d+\s*[页版](?:\s*+[,，/]?\s*共\s*\d+\s*页)?|共\s*\d+\s*页"
    r"|(?i:\bpage)\s*+:?\s*\d+(?:\s*(?:of|/)\s*\d+)?|页码?[:：]\s*\d+(?:/\d+)?"
)
_BARE_NUMBER = re.compile(r"[-–—·•\s]*(\d{1,4})(?:\s*(?:/|of)\s*(\d{1,4}))?[-–—·•\s]*")
_BROKEN_NUMBER = re.compile(r"\d\.\n\d|\d\n\.\d|(?<![\d.])(?=[\d\n]{10})\d+\n\d+(?![\d.])")
_DIAGNOSIS = re.compile(r"诊断|diagnos|assessment|\bdx\b", re.IGNORECASE)
_IS_CJK = re.compile(f"[{CJK}“”]")


@dataclass(frozen=True, slots=True)
class Numbering:
    """The number or bullet with which a text starts."""

    style: str
    end: int
    count: int | None
    """Its number, if that is in digits."""
    is_first: bool


def numbering_of(text: str) -> Numbering | None:
    match = _NUMBERING.match(text)
    if not match:
        return None
    digits = re.findall("[0-9]{1,9}", match[0])
    is_first = match[0].strip("（()）.．、 ") in ("1", "一", "-", "—", "A", "a", "I", "l", "①")
    return Numbering(
        list(_NUMBERINGS)[(match.lastindex or 1) - 1], match.end(), int(digits[-1]) if digits else None, is_first
    )


def heading_numbering(text: str) -> Numbering | None:
    """The numbering of a heading, which may also be a number with no mark after it.

    In other text that is a quantity.
    """
    alone = _NUMBER_ALONE.match(text)
    return numbering_of(text) or (Numbering("1.", alone.end(), int(alone[0]), int(alone[0]) == 1) if alone else None)


@document_cache
def is_section_name(text: str) -> bool:
    return bool(_words("sections").fullmatch(_bare(text)))


@document_cache
def is_column_name(text: str) -> bool:
    return bool(_words("columns").fullmatch(_bare(text)))


@document_cache
def is_field_name(text: str) -> bool:
    return bool(_words("fields").fullmatch(_bare(text)))


def is_filled_field(text: str) -> bool:
    """Whether it is a label with its colon, or a well-known label and its value: "姓名 张三", "MRN 123"."""
    words = text.split(" ", 4)
    return starts_with_label(text) or (
        not is_field_name(text)
        and not is_column_name(text)
        and any(is_field_name(" ".join(words[:count])) for count in range(1, len(words)))
    )


def is_diagnosis_name(text: str) -> bool:
    return bool(_DIAGNOSIS.search(text))


def is_title(text: str) -> bool:
    return bool(_words("titles").fullmatch(_bare(text)))


def section_opening(text: str) -> int:
    """The length of the section name with which the text begins ("主诉：", "【主诉】", "二、现病史："), or 0."""
    numbering = heading_numbering(text)
    start = numbering.end if numbering else 0
    if numbering and numbering.style == "•":
        return len(text) if text[0] in _HEADING_BULLETS and is_section_name(text[start:]) else 0
    if bracketed := _BRACKETED.match(text, start):
        return bracketed.end()
    if (square := _SQUARE_BRACKETED.match(text, start)) and is_section_name(square[1]):
        return square.end()
    if is_section_name(text[start:]):
        return len(text)
    label = _BEFORE_COLON.match(text, start)
    if not label:
        return 0
    is_numbered = numbering and numbering.style not in LIST_STYLES and re.fullmatch(r"[^\W\d]{2,10}", label[1].strip())
    return label.end() if is_numbered or is_section_name(label[1]) or _is_like_a_section(label[1], text) else 0


def _is_like_a_section(label: str, text: str) -> bool:
    """Whether an unlisted name before a colon is a section's: by its ending in Chinese, by its capitals in English."""
    if not label.isascii():
        return bool(_SECTION_ENDING.fullmatch(squeezed(label)))
    is_in_capitals = sum(map(str.isupper, label)) >= max(10, 0.75 * len(label)) and " " in label.strip()
    return is_in_capitals and len(text) > len(label) + 40 and not is_field_name(label)


def starts_with_label(text: str) -> bool:
    label = _LABEL.match(text)
    return label is not None and not has_open_bracket(label[0])


def has_open_bracket(text: str) -> bool:
    return text.count("(") + text.count("（") > text.count(")") + text.count("）")


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text))


def reads_as_prose(text: str) -> bool:
    return any(mark in text for mark in "，。；、") or len(re.findall(r" [a-z]{2}", text)) >= 3


def is_value(text: str) -> bool:
    """Whether it is a number or a test result, standing alone."""
    return bool(_VALUE.fullmatch(text))


def is_measurement(text: str) -> bool:
    """Whether it starts with a number that is no date or time."""
    return bool(_MEASUREMENT.match(text))


def starts_with_range_label(text: str) -> bool:
    return bool(_RANGE_LABEL.match(text))


def is_caption(text: str) -> bool:
    return bool(_CAPTION.match(text))


def opens_block(text: str) -> bool:
    return bool(numbering_of(text) or section_opening(text) or is_caption(text))


def is_continuation_note(text: str) -> bool:
    return bool(_CONTINUED.fullmatch(text))


def is_page_number(text: str) -> bool:
    if bare := _BARE_NUMBER.fullmatch(text):
        return not bare[2] or int(bare[1]) <= int(bare[2])
    return bool(PAGE_NUMBER.search(text)) and not re.search(r"\w", PAGE_NUMBER.sub("", text))


def is_cjk(character: str) -> bool:
    return bool(_IS_CJK.match(character))


def starts_in_lower_case(text: str) -> bool:
    """Whether its first word is all small letters, as in the middle of a sentence and unlike "pH" or "eGFR"."""
    return bool(re.match(r"[a-z]+(?![A-Za-z])", text))


def joint(before: str, after: str) -> tuple[int, str]:
    """How two lines of one paragraph meet: the number of characters dropped from the first, and what goes between."""
    if before.endswith("\u00ad"):
        return 1, ""
    if broken := re.search(r"(?<!\S)(\S+)[-‐]$", before[-40:]):
        word = broken[1].lstrip("(\"“'‘")
        is_split_word = word.isascii() and word.isalpha() and word[1:].islower() and starts_in_lower_case(after)
        return int(is_split_word and not _words("hyphenated").fullmatch(word)), ""
    # Hospital systems wrap Chinese text at any character. Digits are fused only where no dose could come of it.
    if re.search(f"[{CJK}]", before[-24:]) and _BROKEN_NUMBER.search(f"{before[-20:]}\n{after[:20]}"):
        return 0, ""
    quoted_latin = {before[-1], after[0]} & set("“”") and not re.search(f"[{CJK}]", before[-4:] + after[:4])
    if (is_cjk(before[-1]) or is_cjk(after[0])) and not quoted_latin:
        return 0, ""
    return 0, "" if re.search(r"\S[/~–—]$", before[-2:]) else " "


def squeezed(text: str) -> str:
    """The text in a form for comparing readings that may differ in spaces, widths or case."""
    return "".join(unicodedata.normalize("NFKC", text).split()).casefold()


def _bare(text: str) -> str:
    text = text.strip(" :：[]")
    return text if text.isascii() else squeezed(text)


@cache
def _words(name: str) -> re.Pattern[str]:
    lines = (files("chartlake.tasks.structure") / "words" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return re.compile("|".join(f"(?:{line})" for line in lines if not line.startswith("#")), re.IGNORECASE)
