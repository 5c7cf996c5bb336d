"""Tells a denied allergy from a stated one. A lost allergy is worse, so only a fully known wording denies."""

import re

from chartlake.tasks.clinical.text import HAN
from chartlake.tasks.clinical.vocabulary import Vocabulary

_NO = (
    r"\b(?:no|not|nil|denies|denied|without)"
    r"(?: (?:known|any|an?|history of|h/o|prior|previous|reported|documented|true|drug|medication|to be)){0,4}"
)
_ALLERGY = r"(?:allerg(?:y|ies|ic(?: reactions?)?)|adverse reactions?|hypersensitivity|intolerance)"
_DRUG = r"§{1,60}+s?"
_OTHER = rf"(?:{_DRUG}|[a-z]{{3,16}})"
_DRUGS = rf"(?:{_OTHER}(?:, {_OTHER}){{0,6}},? n?or {_OTHER}|{_DRUG})"
_CHINESE_ITEM = rf"(?:§{{1,60}}+(?:类|等|药物?|抗生素){{0,3}}|(?:(?![过但有对除外])[{HAN}]){{1,6}})"
_DENIAL = re.compile(
    rf"(?i){_NO} {_ALLERGY} to {_DRUGS}(?= ?(?:[.;,)\t]|$)| (?:but|or|and)\b)"
    rf"|{_NO} {_DRUGS} {_ALLERGY}(?! (?:test|work|assess|eval|challenge|clinic|refer|alert|band|de-?label))"
    rf"|{_DRUG} {_ALLERGY}[ :?\t-]{{1,4}}(?:no|none|nil|negative|denied)(?= ?(?:[.;)\t]|$))"
    rf"|(?:否认|无|没有|未发现)[有对]{{0,2}}(?:{_CHINESE_ITEM}[、及和或与]){{0,6}}{_CHINESE_ITEM}过敏"
    rf"|{_DRUG}[不无]过敏|{_DRUG}过敏史?[:\t ]{{1,3}}(?:无|否认?)(?![{HAN}])"
)
_REACH = 160


def is_denied_allergy(line: str, name_start: int, vocabulary: Vocabulary) -> bool:
    """Whether the line says that there is no allergy to the drug whose name starts there."""
    start = max(name_start - _REACH, 0)
    text = line[start : name_start + _REACH]
    for hit in list(vocabulary.drugs.find(text)):
        text = f"{text[: hit.start]}{'§' * (hit.end - hit.start)}{text[hit.end :]}"
    return any(match.start() <= name_start - start < match.end() for match in _DENIAL.finditer(text))
