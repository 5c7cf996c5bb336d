"""Fields that stand in running text: vital signs, and an imaging report's findings, impression and lesion sizes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from chartlake.records.clinical import Field
from chartlake.records.reasons import Reason
from chartlake.tasks.clinical.field_values import Value
from chartlake.tasks.clinical.fields import field_finding
from chartlake.tasks.clinical.finding import Finding
from chartlake.tasks.clinical.sections import Section
from chartlake.tasks.clinical.text import Text, squash, unwrap
from chartlake.tasks.clinical.vocabulary import Topic


@dataclass(frozen=True, slots=True)
class _Sign:
    """A vital sign: how it is printed, and the ranges in which its value is plausible."""

    name: str
    pattern: re.Pattern[str]
    plausible: tuple[tuple[float, float], ...]


def _sign(name: str, labels: str, letter: str, value: str, unit: str, *plausible: tuple[float, float]) -> _Sign:
    """Builds a sign's pattern. One that is named by a single letter counts only with its unit or a colon."""
    number = rf"(?P<value>{value})(?![\d.]?\d)"
    bare = rf"|{letter}(?=\s*[:=]|\s*[\d./]+\s*(?:{unit})|\s[\d.]+[,;\t ]\s*(?:P|R|RR|HR|BP)\b)" if letter else ""
    label = rf"(?:(?<![A-Za-z])|(?<=[Cmg]))(?:(?i:{labels}){bare})"
    return _Sign(
        name,
        re.compile(rf"{label}(?: ?\([^()]{{1,10}}\))?\s*+(?:[:=为]|was|is|of)?\s*+{number}(?: ?(?:{unit}))?"),
        plausible,
    )


_PER_MINUTE = r"次 ?/ ?(?:分钟?|min)|(?i:bpm|(?:beats|breaths)? ?(?:/|per) ?min(?:ute)?)"
_SIGNS = (
    _sign(
        "temperature",
        r"体温|\btemp(?:erature)?\.?",
        "T",
        r"\d{2,3}(?:\.\d\d?)?",
        "℃|℉|[°º] ?[CF]?|[CF]\\b|度",
        (30, 44),
        (86, 111),
    ),
    _sign("pulse", r"脉搏|脉率|心率|\bpulse(?: rate)?|\bheart rate|\bHR|\bPR", "P", r"\d{2,3}", _PER_MINUTE, (20, 260)),
    _sign(
        "respiratory_rate",
        r"呼吸(?:频率)?|\bresp(?:iratory rate|irations?)?\.?|\bRR",
        "R",
        r"\d\d?",
        _PER_MINUTE,
        (4, 80),
    ),
    _sign("blood_pressure", r"血压|B\.?P\.?|\bblood pressure", "", r"\d{2,3} ?/ ?\d{2,3}", "(?i:mm ?hg)", (40, 300)),
    _sign(
        "oxygen_saturation",
        r"血?氧饱和度|S[pa][O0][2₂]|\bO2 sat(?:uration)?|\boxygen saturation|\bpulse ox",
        "",
        r"\d{2,3}",
        "%",
        (40, 100),
    ),
    _sign(
        "weight",
        r"(?<!出生)(?<!入院)体重|\bweight|\bwt\.?",
        "",
        r"\d{1,3}(?:\.\d\d?)?(?= ?(?:kg|lb|公斤|千克))",
        "(?i:kg|lbs?)|公斤|千克",
        (0.3, 700),
    ),
    _sign("height", r"身高|\bheight|\bht\.?", "", r"\d{2,3}(?:\.\d)?(?= ?(?:cm|厘米))", "cm|厘米", (20, 250)),
)
_LENGTH = r"(?:[mc]m(?![A-Za-z/²³])|毫米|厘米)"
_SIZE = re.compile(rf"(?<![\d.])(?:\d+(?:\.\d+)? ?{_LENGTH}? ?[×xX*~-] ?){{0,2}}\d+(?:\.\d+)?[ -]?{_LENGTH}")
_NO_LESION_BEFORE = re.compile(
    r"(?i)(?:层厚|层距|间隔|距[^,。;]{0,10}|slice thickness|[<>]|小于|大于|less than|greater than)[\s:约为]*$"
)
_NO_LESION_AFTER = re.compile(r"(?i) ?(?:from|above|below|proximal|distal|slices?|sections?|处)")


def find_vital_signs(section: Section) -> Iterator[Finding[Field]]:
    if section.topic in (Topic.PLAN, Topic.NOTES, Topic.MEDICATIONS, Topic.FINDINGS):
        return
    for text in (*section.paragraphs(), *_headed_cells(section)):
        for sign in _SIGNS:
            for match in sign.pattern.finditer(text.text):
                numbers = [float(number) for number in match["value"].split("/")]
                is_plausible = any(low <= numbers[0] <= high for low, high in sign.plausible) and numbers == sorted(
                    numbers, reverse=True
                )
                value = Value(
                    text.group(match, "value"),
                    squash(match["value"]),
                    None if is_plausible else Reason.IMPLAUSIBLE,
                )
                finding = field_finding(sign.name, value)
                finding.row.raw_text = text[match.start("value") : match.end()].printed
                yield finding


def _headed_cells(section: Section) -> Iterator[Text]:
    """Each cell of a row of numbers, after the heading that stands over it."""
    for above, below in pairwise(stretch.row for stretch in section.stretches):
        if len(above.cells) == len(below.cells) > 2 and all(cell.text.text[0].isdigit() for cell in below.cells):
            yield from (
                Text.join([head.text, cell.text], ": ") for head, cell in zip(above.cells, below.cells, strict=True)
            )


def find_report_text(sections: list[Section]) -> Iterator[Finding[Field]]:
    """The findings, impression and lesion sizes in the sections of one imaging or pathology report."""
    has_impression = any(section.topic is Topic.IMPRESSION for section in sections)
    sizes = set()
    for section in sections:
        is_conclusion = (
            not has_impression
            and section.topic is Topic.DIAGNOSES
            and not re.search("(?i)临床|clinical|术前|preop", section.heading or "")
        )
        if section.topic not in (Topic.FINDINGS, Topic.IMPRESSION) and not is_conclusion:
            continue
        text = unwrap(stretch.text for stretch in section.stretches)
        yield field_finding("findings" if section.topic is Topic.FINDINGS else "impression", Value(text, text.printed))
        for match in _SIZE.finditer(text.text):
            is_other = _NO_LESION_BEFORE.search(
                text.text[max(match.start() - 24, 0) : match.start()]
            ) or _NO_LESION_AFTER.match(text.text, match.end())
            if not is_other and squash(match[0]) not in sizes:
                sizes.add(squash(match[0]))
                yield field_finding("lesion_size", Value(text.group(match), text.group(match).printed))
