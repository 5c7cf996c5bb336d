"""How ICD-10 codes are written: WHO, ICD-10-CM and the Chinese editions, and what OCR makes of them."""

import re
from dataclasses import dataclass
from typing import NamedTuple

# One character for one, so that offsets in the result are offsets in the input.
_PLAIN = {point: point - 0xFEE0 for point in range(0xFF01, 0xFF5F)} | str.maketrans(
    {"†": "+", "✝": "+", "∗": "*", "﹡": "*", "×": "x", "\u3000": " ", "\xa0": " ", "Ⅰ": "I", "·": "."}
)
_LETTER_FOR = {"1": "ILJT", "l": "IL", "|": "I", "0": "ODQC", "5": "S", "2": "Z", "7": "ZT", "8": "B", "6": "G"}
_DIGIT_FOR = str.maketrans("OoIl|SZB", "00111528")

_DIGIT = r"[0-9OoIl]"
_WRAP = r"[ \t]*\n[ \t]*"
_DETAIL = rf"""
    (?:[0-9xXOoIl][0-9A-Zxol]{{0,8}}?)
    (?:\s*[xX]{_DIGIT}{{3}} | {_WRAP}[0-9x]{{1,7}}(?![.、)]) | (?<=x)[ ]\d{{3}}
      | (?<=\.[\dx])[ ]0\d(?=\t[\u3400-\u9fff]|$))?"""
_CATEGORY = r"(?:[A-Za-z|0125678][0-9OoIlSZB]{2}|[A-Z]\d[AB]|QA\d)"
_ASTERISK = rf"[A-Z01]{_DIGIT}{{2}}(?:\.\s*{_DIGIT}{{1,3}})?"
_MORPHOLOGY = rf"M-?[89]{_DIGIT}{{3,5}}\s*/\s*\d|[89]\d{{3}}/[012369]"
_CODE = re.compile(
    rf"""(?<![A-Za-z0-9])(?:(?<!/)|(?=[A-Z]\d\d\.\d|I10\b))(?<![A-Za-z0-9]{{2}}\.)
    (?: (?:{_MORPHOLOGY})
      | {_CATEGORY}
        (?: [ ]?\.(?:{_WRAP}|[ ](?=[0-9x]{{3}}|\d\W*$))?{_DETAIL} | [,。]\d{{1,3}}(?![\d.])
          | xx\d{{2,3}} | (?<=[A-Z]\d\d)[0-9X]{{1,3}}[0-9A-Z]? )?
        (?: \s*\+\s*{_ASTERISK}(?:\s*\*)? | (?<=\d)[A-Z]\d\d\.\d\*? | [ ]{_ASTERISK}\* | [+*] )?
        (?: \s*(?:{_MORPHOLOGY}) )?
    )(?![A-Za-z0-9]|\.\d)""",
    re.VERBOSE,
)
_WELL_FORMED = re.compile(
    r"""(?: (?P<category>[A-Z]\d[0-9AB]|QA\d) \.? (?P<detail>[0-9X][0-9A-Z]{0,8}?)? (?P<mark>[+*])?
            (?: (?P<asterisk>[A-Z]\d\d(?:\.\d{1,3}|(?=\*)|(?<=\+...)))\*? )? )??
        (?: (?:M-?|^)(?P<morphology>[89]\d{3,5}/\d) )?""",
    re.VERBOSE,
)
_CHINESE_DETAIL = re.compile(r"[0-9X]{2}\d{1,3}(?:X\d{3})?|X|\d{3}[A-Z]\d?")
_MEASURE = re.compile(r"\s*(?:%|°|℃|[/~x*-]\s*\d|[mμuncdk]?(?:g|l|m|mol|mhg|iu)\b|/[a-z]|[次岁天年月日克斤分个])", re.I)
_VITAMIN = re.compile(r"(?:vit(?:amin)?\.?|维生素|parvovirus|病毒|hla)[ -]*$", re.I)
_LEVEL = re.compile(r"(?:\b(?:of|at|to|and)\s+|[-/~、])$", re.I)
_NOT_A_CODE_BEFORE = re.compile(r"\s*(?:椎|缺乏|水平|抗原|阳性|阴性|\([+-]|deficien|[-/~、]\s*[TL]?\d)", re.I)


class Code(NamedTuple):
    """A well-formed code, whether or not any edition has it."""

    category: str = ""
    """The first three characters, such as `E11`. Empty for a lone morphology code."""
    detail: str = ""
    """What follows the dot, in capitals."""
    mark: str = ""
    """`+` for a dagger code, `*` for an asterisk code."""
    asterisk: str = ""
    """The second half of a pair, such as `N08.3`."""
    morphology: str = ""
    """A tumour's morphology code, such as `M81400/3`."""

    @property
    def key(self) -> str:
        """The main code in one form for all of its spellings."""
        return self.category + self.detail or self.morphology

    @property
    def stem(self) -> str:
        """The WHO code that it extends: `I10` for `I10.x00x002`, `J18.9` for `J18.900`."""
        fourth = self.detail[:1]
        return f"{self.category}.{fourth}" if fourth.isdigit() else self.category or self.morphology

    @property
    def looks_chinese(self) -> bool:
        return bool(_CHINESE_DETAIL.fullmatch(self.detail))


@dataclass(frozen=True, slots=True)
class FoundCode:
    """A code as it stands in a text."""

    text: str
    """The code as read, without white space. Look-alikes are not repaired."""
    start: int
    end: int
    is_doubtful: bool
    """It holds a look-alike (`125.1`) or has no dot (`E119`), so it may be a number and no code at all."""


def plain_spelling(text: str) -> str:
    """The code without white space, in ASCII, and with a capital first."""
    plain = "".join(text.translate(_PLAIN).split())
    return plain[:1].upper() + plain[1:]


def parse_code(text: str) -> Code | None:
    """The code that is the whole of `text`, or None. Letter case, width and white space do not matter."""
    match = _WELL_FORMED.fullmatch(plain_spelling(text).upper())
    if not match or not match[0]:
        return None
    parts = match.groupdict("")
    if parts["morphology"]:
        parts["morphology"] = "M" + parts["morphology"]
    if parts["asterisk"]:
        parts["mark"] = "+"
    return Code(**parts)


def find_codes(text: str) -> list[FoundCode]:
    """The codes in a line or cell, in order. Join a wrapped cell's lines with a line break.

    A dagger and asterisk pair is one code, and so is a tumour's code with its morphology.
    """
    plain = text.translate(_PLAIN)
    found = []
    for match in _CODE.finditer(plain):
        read = "".join(match[0].split())
        before, after = plain[max(0, match.start() - 12) : match.start()], plain[match.end() : match.end() + 12]
        is_doubtful = read[0] == "l" or parse_code(read) is None or bool(re.match(r"(?!M.*/)\w\d\d[\dX]", read))
        if respellings(read) and not _is_something_else(read, before, after, is_doubtful):
            read = read.replace("+", "†") if "†" in text[match.start() : match.end()] else read
            found.append(FoundCode(read, match.start(), match.end(), is_doubtful))
    return found


def _is_something_else(read: str, before: str, after: str, is_doubtful: bool) -> bool:
    """Whether what looks like a code is a measurement, a word, a vitamin or a vertebra."""
    is_set_apart = not after.strip() or after.lstrip()[0] in ")]】"
    if not any(map(str.isdigit, read)) and read != "IlO":
        return True
    if after.lstrip().startswith(("°", "℃")):
        return True
    if is_doubtful and (_MEASURE.match(after) or before.rstrip().endswith(tuple("<>=≤≥~-"))):
        return True
    if len(read.rstrip("+*")) > 3:
        return False
    if is_doubtful or read[0].islower():
        return not is_set_apart
    if read in {"T10", "T11", "T12"}:
        return not is_set_apart or bool(_LEVEL.search(before))
    return bool(_VITAMIN.search(before) or _NOT_A_CODE_BEFORE.match(after))


def respellings(text: str) -> list[str]:
    """The well-formed codes that OCR could have read as `text`: itself first, if it is one."""
    read = "".join(text.translate(_PLAIN).split())
    halves = re.sub(r"(?<=^...)[,。]", ".", read).split("+", 1)
    spellings = [read, *_respell_half(halves[0])]
    if len(halves) == 2:
        spellings[1:] = [f"{first}+{second}" for first in spellings[1:] for second in _respell_half(halves[1])]
    if re.fullmatch(r"\d\d(?:\.\d{1,3})?", read):  # The thinnest letter is the one that gets lost.
        spellings.append(f"I{read}")
    if read.startswith("l"):  # More likely an I than a small L, so it is not taken at its word.
        spellings.pop(0)
    return [spelling for spelling in dict.fromkeys(spellings) if parse_code(spelling)]


def _respell_half(half: str) -> list[str]:
    rest = half[1:].translate(_DIGIT_FOR)
    return [letter + rest for letter in _LETTER_FOR.get(half[:1], [half[:1].upper()])]
