"""Reads the vocabularies in `data/`: lines under `[section]` headings, with `#` comments."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

DATA = Path(__file__).parent / "data"
_HEADING = re.compile(r"\[[a-z ]+\]")


@cache
def read_sections(name: str) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in map(str.strip, (DATA / name).read_text(encoding="utf-8").splitlines()):
        if _HEADING.fullmatch(line):
            lines = sections.setdefault(line.strip("[]"), [])
        elif line and not line.startswith("#"):
            lines.append(line)
    return sections


def choices(text: str) -> list[str]:
    return [choice.strip() for choice in text.split("|")]


@dataclass(frozen=True, slots=True)
class CodeRanges:
    """Ranges of codes, such as `N40-N51 D07.4-D07.6 Z12.5`. A bound covers every code that begins with it."""

    bounds: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, text: str) -> "CodeRanges":
        spans = (span.split("-") for span in text.replace(".", "").split())
        return cls(tuple((span[0], span[-1]) for span in spans))

    def __contains__(self, key: str) -> bool:
        return "/" not in key and any(low <= key and key[: len(high)] <= high for low, high in self.bounds)


@dataclass(frozen=True, slots=True)
class CommonDiagnosis:
    """A diagnosis of the built-in vocabulary, with its codes and names."""

    who_code: str
    cm_code: str
    names: list[str]
    """True synonyms, the standard name first."""


@cache
def common_diagnoses(language: str) -> list[CommonDiagnosis]:
    """A language's built-in diagnoses.

    A line reads `J45.9/J45.909 asthma|bronchial asthma`. The ICD-10-CM code is given where it is not implied.
    """
    found = []
    for lines in read_sections(f"diagnoses-{language}.txt").values():
        for line in lines:
            codes, names = line.split(" ", 1)
            who_code, _, cm_code = codes.partition("/")
            found.append(CommonDiagnosis(who_code, cm_code or who_code, choices(names)))
    return found
