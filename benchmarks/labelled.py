"""Labelled documents that others wrote, and the scoring of key fields on them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.readings import documents_in
from chartlake.records.clinical import ClinicalContent, ClinicalRow, Medication, RowStatus
from chartlake.tasks.clinical.medications.grammar import read_amount
from chartlake.tasks.clinical.text import fold
from chartlake.tasks.clinical.units import read_unit
from chartlake.tasks.quality.measures import is_similar_name, normalise, normalise_name, pair_up
from samples import Record

_BRACKETS = re.compile(r"[(\[【]([^()\[\]【】]*)[)\]】]")
_FORM_OR_SPECIMEN = re.compile(
    r"(?i)\b(?:tablets?|tabs?|capsules?|caps?|injection|inj|syrup|syp|syr|supp|susp|oral|liquid|solution|suspension|inhaler|serum|plasma)\b\.?"
    r"|(?:肠溶|缓释|控释|分散)?(?:片|胶囊|錠|膠囊)$|注射液$|^注射用|^血清|测定$|[*★#,]"
)
_HAN = "\u3400-\u9fff"


@dataclass(frozen=True, slots=True)
class Key:
    """A key field: a patient id, a lab value, a dose or a printed code."""

    kind: str
    value: str | None
    name: str = ""
    strength: str | None = None
    row: ClinicalRow | None = field(default=None, compare=False)

    def __str__(self) -> str:
        why = f" {','.join(self.row.reason_codes)} {self.row.confidence}" if self.row else ""
        return f"{self.kind} {self.name!r} = {self.value!r}{why}"

    @property
    def is_accepted(self) -> bool:
        return self.row is not None and self.row.status is RowStatus.ACCEPTED


@dataclass(slots=True)
class Outcome:
    """The key fields of one document, sorted by how they came out."""

    covered: list[Key] = field(default_factory=list)
    """Accepted and right."""
    wrong: list[Key] = field(default_factory=list)
    """Accepted and wrong."""
    reviewed: list[Key] = field(default_factory=list)
    """Right, but in review."""
    caught: list[Key] = field(default_factory=list)
    """Wrong, and in review."""
    missed: list[Key] = field(default_factory=list)
    """Printed, but with no right row."""


def labelled_documents(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    for path in documents_in(folder):
        if (labels := path.with_suffix(".labels.json")).exists():
            yield path, json.loads(labels.read_text(encoding="utf-8"))


def save_labelled(record: Record, quality: str, folder: Path) -> None:
    path = folder / f"{record.name}-{quality}.pdf"
    if not path.exists():
        record.save(path, quality)
        path.with_suffix(".labels.json").write_text(record.labels.to_json(), encoding="utf-8")


def true_keys(labels: dict[str, Any]) -> list[Key]:
    """Codes that the generator planted are left out, so accepting one counts as wrong."""
    ids = labels["fields"].get("patient_id")
    keys = [
        *(Key("patient_id", value) for value in (ids if isinstance(ids, list) else [ids])),
        *(Key("lab_value", row["value"], row["name"]) for row in labels["lab_results"]),
        *(Key("dose", row["dose"], row["name"], row.get("strength")) for row in labels["medications"]),
        *(Key("printed_code", row.get("code")) for row in labels["diagnoses"] if not row.get("planted")),
    ]
    return [key for key in keys if key.value]


def found_keys(content: ClinicalContent) -> list[Key]:
    """The accepted ones come first."""
    keys = [
        *(Key("patient_id", row.value, row=row) for row in content.fields if row.name == "patient_id"),
        *(Key("lab_value", row.value, row.name, row=row) for row in content.lab_results),
        *(Key("dose", row.dose, row.name, row.strength, row) for row in content.medications),
        *(Key("printed_code", row.printed_code, row=row) for row in content.diagnoses),
    ]
    return sorted((key for key in keys if key.value), key=lambda key: not key.is_accepted)


def score(labels: dict[str, Any], content: ClinicalContent) -> Outcome:
    """A fact that is printed twice is labelled once, so a repetition of a right row counts neither way."""
    truth, found, outcome = true_keys(labels), found_keys(content), Outcome()
    not_due = [Key("patient_id", value) for value in labels.get("other_ids") or labels["fields"].get("other_ids", [])]
    pairs = pair_up(truth, found, is_right)
    for index, key in enumerate(found):
        if index in pairs:
            (outcome.covered if key.is_accepted else outcome.reviewed).append(key)
        elif not any(is_right(true, key) for true in (*truth, *not_due)):
            (outcome.wrong if key.is_accepted else outcome.caught).append(key)
    outcome.missed = [key for index, key in enumerate(truth) if index not in pairs.values()]
    return outcome


def is_right(truth: Key, found: Key) -> bool:
    if truth.kind != found.kind:
        return False
    if truth.kind == "dose":
        return _is_same_dose(truth, found) and _is_same_name(truth.name, found.name)
    if truth.kind == "printed_code":
        return _without_dot(truth.value) == _without_dot(found.value)
    return fold(normalise(truth.value)) == fold(normalise(found.value)) and _is_same_name(truth.name, found.name)


def _without_dot(code: str | None) -> str:
    return normalise_name(code).replace(".", "")


def _is_same_name(truth: str, found: str) -> bool:
    """A name that only adds or omits a form, a method or a translation is the same."""
    return is_similar_name(truth, found) or any(
        is_similar_name(one, other) for one in _forms(truth) for other in _forms(found)
    )


def _forms(name: str) -> list[str]:
    name = fold(name)
    bare = _BRACKETS.sub(" ", _BRACKETS.sub(" ", name)).strip()
    forms = [name, bare, *(inside for inside in _BRACKETS.findall(name) if len(inside) > 4)]
    if both := re.fullmatch(rf"(.*[{_HAN}][A-Z\d]{{0,2}})[ /]+([ -~]{{2,}})|([ -~]{{2,}})[ /]+(.*[{_HAN}].*)", bare):
        forms += filter(None, both.groups())
    return [form for each in forms for form in (each, _FORM_OR_SPECIMEN.sub("", each).strip()) if form]


def _is_same_dose(truth: Key, found: Key) -> bool:
    """`2 tablets` of `250 mg` and `500 mg` are two spellings of one dose."""
    if normalise_name(truth.value) == normalise_name(found.value):
        return True
    strength = truth.strength or (found.strength if isinstance(found.row, Medication) else None)
    # The strength of a combination, such as `49/51 mg`, is no one number.
    is_one_piece = read_amount(fold(truth.value or "")) in ((1, "{tablet}"), (1, "{capsule}"))
    if is_one_piece and truth.strength and normalise_name(truth.strength) == normalise_name(found.value):
        return True
    return bool(_amounts(truth.value, strength) & _amounts(found.value, strength))


def _amounts(dose: str | None, strength: str | None) -> set[tuple[float, str]]:
    number, unit = read_amount(fold(dose or ""))
    if number is None or unit is None:
        return set()
    if measure := read_unit(unit):
        return {(round(number * measure.size, 12), measure.base)}
    each = _amounts(re.split(r"[/×*x]", strength)[0], None) if strength else set()
    return {(number, unit), *((round(number * size, 12), base) for size, base in each)}
