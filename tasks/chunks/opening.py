"""The line that opens a chunk's text for embedding: the document's type and date, the headings and diagnoses."""

import re
from collections.abc import Sequence
from datetime import date

from chartlake.records.clinical import DocType
from chartlake.tasks.chunks.tokens import count_tokens, truncate

_TYPE_WORDS: dict[str, tuple[str, str]] = {
    DocType.LAB_REPORT: ("Lab report", "检验报告"),
    DocType.DISCHARGE_SUMMARY: ("Discharge summary", "出院记录"),
    DocType.ADMISSION_NOTE: ("Admission note", "入院记录"),
    DocType.OUTPATIENT_NOTE: ("Outpatient note", "门诊病历"),
    DocType.PRESCRIPTION: ("Prescription", "处方"),
    DocType.RADIOLOGY_REPORT: ("Radiology report", "影像报告"),
    DocType.PATHOLOGY_REPORT: ("Pathology report", "病理报告"),
    DocType.FRONT_SHEET: ("Front sheet", "病案首页"),
    DocType.OTHER: ("Medical document", "医疗文书"),
}
_MOST_TOKENS = 80
_CHINESE_CHARACTER = re.compile("[\u3400-\u9fff]")
# Units and abbreviations are no sign of English.
_ENGLISH_WORD = re.compile("[A-Za-z]{5,}")


def opening_line(
    doc_type: str | None, day: date | None, heading_path: Sequence[str], diagnoses: Sequence[str], text: str
) -> str:
    """Such as `Discharge summary | 2025-03-02 | Summary > Medications | Asthma; Gout`, in the language of `text`."""
    kind = _type_words(doc_type or DocType.OTHER, " ".join([*heading_path, text]))
    items = [kind, day.isoformat() if day else "", " > ".join(heading_path)]
    line = truncate(" | ".join(filter(None, items)), _MOST_TOKENS)
    separator = " | "
    for diagnosis in diagnoses:
        # Half a diagnosis could say something else, so each is whole or left out.
        if diagnosis not in text and count_tokens(longer := line + separator + diagnosis) <= _MOST_TOKENS:
            line, separator = longer, "; "
    return " ".join(line.split())


def _type_words(doc_type: str, text: str) -> str:
    if doc_type not in _TYPE_WORDS:
        return doc_type.replace("_", " ")
    english, chinese = _TYPE_WORDS[doc_type]
    return chinese if len(_CHINESE_CHARACTER.findall(text)) > len(_ENGLISH_WORD.findall(text)) else english
