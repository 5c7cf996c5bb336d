"""The review page's words. Code holds the English, and `static/chinese.json` gives the Chinese for each text."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from chartlake.records.reasons import Reason

STATIC = Path(__file__).with_name("static")
KINDS = {
    "medications": "Dose",
    "lab_results": "Lab result",
    "diagnoses": "Diagnosis",
    "fields": "Form field",
    "mentions": "Not understood",
}
DECIDED = {
    "accept": "Accepted",
    "correct": "Corrected",
    "reject": "Rejected",
    "add": "Added",
    "confirm": "Confirmed",
    "dismiss": "Dismissed",
}


@cache
def translations() -> dict[str, str]:
    texts: dict[str, str] = json.loads((STATIC / "chinese.json").read_text(encoding="utf-8"))
    return texts | {reason.english: reason.chinese for reason in Reason}


@dataclass
class Wording:
    """A text in both languages."""

    english: str
    chinese: str


class Message(Wording):
    """A sentence with its translation. `values` fill its braces, each in its own language if it is a `Wording`."""

    def __init__(self, template: str, /, **values: object) -> None:
        super().__init__(template, translations().get(template, template))
        if values:
            self.english = self.english.format_map(_in("english", values))
            self.chinese = self.chinese.format_map(_in("chinese", values))


def _in(language: str, values: dict[str, object]) -> dict[str, object]:
    return {name: getattr(value, language) if isinstance(value, Wording) else value for name, value in values.items()}


def label_of(name: str) -> str:
    """How a name such as `patient_id` is shown in English."""
    return name.replace("_", " ").capitalize()
