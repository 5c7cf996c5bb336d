"""Which codes suit which patients, and which may not stand alone."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache, lru_cache

from chartlake.tasks.coding.data_files import CodeRanges, read_sections
from chartlake.tasks.coding.syntax import Code

_SEX_IN_TITLE = {"female": r"\bfemale\b|女性", "male": r"\bmale\b|男性"}
_OTHER_SEX = {"female": "male", "male": "female"}


@cache
def listed(section: str) -> CodeRanges:
    return CodeRanges.parse(" ".join(read_sections("rules.txt")[section]))


@cache
def _age_limits() -> list[tuple[float, float, CodeRanges]]:
    lines = (line.split(maxsplit=2) for line in read_sections("rules.txt")["ages"])
    return [(float(youngest), float(oldest), CodeRanges.parse(codes)) for youngest, oldest, codes in lines]


@cache
def successors() -> dict[str, str]:
    """Keys that WHO has withdrawn and the Chinese editions still extend, each with the key that replaced it."""
    pairs = " ".join(read_sections("rules.txt")["withdrawn"]).replace(".", "").split()
    return {pair.split(">")[0]: pair.split(">")[1] for pair in pairs}


def patient_conflict(code: Code, sex: str | None, age: float | None, title: str = "") -> str | None:
    """Why the code cannot be this patient's, if it cannot."""
    keys = [code.key, code.asterisk.replace(".", "")]
    for limited_to, other in _OTHER_SEX.items():
        # Breast cancer has a code for each sex, which only the title tells.
        is_titled = code.category == "C50" and bool(re.search(_SEX_IN_TITLE[limited_to], title))
        if sex == other and (is_titled or any(key in listed(limited_to) for key in keys)):
            return f"The code is for {limited_to} patients, and this patient is {other}."
    for youngest, oldest, codes in _age_limits():
        if age is not None and code.key in codes and not youngest <= age < oldest + 1:
            ages = f"{youngest:g} or more" if age < youngest else f"{oldest:g} or less"
            return f"The code is for patients aged {ages}, and this patient is not."
    return None


def categories_by_sex(codes: Collection[Code]) -> dict[str, set[str]]:
    """The categories of those codes that are for one sex only."""
    return {sex: {code.category for code in codes if code.key in listed(sex)} for sex in _SEX_IN_TITLE}


def needs_the_sex(code: Code, title: str, categories: Mapping[str, set[str]]) -> bool:
    """Whether the code is for one sex, and nothing bears that sex out.

    A second category for the same sex does. Maternity records seldom print the sex at all.
    """
    for sex, other in _OTHER_SEX.items():
        if patient_conflict(code, other, None, title):
            is_borne_out = code.key in listed("maternity") or len(categories.get(sex, ())) > 1
            return bool(categories.get(other)) or not is_borne_out
    return False


@lru_cache(maxsize=1 << 14)
def is_supplementary(key: str) -> bool:
    return any(key in listed(section) for section in ("asterisk", "external cause", "additional"))


@cache
def filed_elsewhere() -> frozenset[tuple[str, ...]]:
    pairs = " ".join(read_sections("rules.txt")["filed elsewhere"]).replace(".", "").split()
    return frozenset(tuple(pair.split(">")) for pair in pairs)


@cache
def formerly_complete() -> frozenset[str]:
    return frozenset(" ".join(read_sections("rules.txt")["formerly complete"]).replace(".", "").split())


def lone_code_fault(code: Code, role: str | None, beside: Iterable[Code]) -> str | None:
    """Why the code may not stand as it does, given the other codes of its document."""
    if code.category and code.mark != "*" and not is_supplementary(code.key):
        return None
    mains = [] if role == "principal" else [other for other in beside if not lone_code_fault(other, None, ())]
    if not code.category:
        is_accompanied = any(other.key in listed("neoplasm") for other in mains)
        return None if is_accompanied else "A morphology code may not stand without the tumour's own code."
    if code.mark == "*" or code.key in listed("asterisk"):
        is_accompanied = any(other.mark == "+" or other.key in listed("underlying") for other in mains)
        return None if is_accompanied else "An asterisk code may not stand without the code of the underlying disease."
    return None if mains else "This code only adds to another, and may not stand alone or come first."
