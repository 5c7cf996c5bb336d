"""A folder of labelled documents: `NAME.labels.json` and `NAME.txt` beside `NAME.pdf` or an image."""

import difflib
import json
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError, field_validator, model_validator

from chartlake.errors import SettingsError
from chartlake.tasks.quality.measures import KeyField, ScoredLabRow
from chartlake.text_files import read_user_text

DOCUMENT_SUFFIXES = {".pdf", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".heic"}
EXPORTED_BY = "chartlake, with doubtful values decided by a reviewer"
_VALUES, _TEXT = ".labels.json", ".txt"


class _Typed(BaseModel):
    """Keys may come in any letter case. Others are ignored, but not one that looks like a misspelling of ours."""

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        tidied = {_snake(key): value for key, value in given.items()}
        absent = [name for name in cls.model_fields if name not in tidied]
        for key in tidied.keys() - cls.model_fields.keys():
            if near := difflib.get_close_matches(key, absent, n=1, cutoff=0.85):
                raise ValueError(f'"{key}" is not known; write "{near[0]}"')
        return {key: value for key, value in tidied.items() if value is not None and str(value).strip()}


class _Fields(_Typed):
    patient_id: list[str | None] = []

    @field_validator("patient_id", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return given if isinstance(given, list) else [given]


class _LabResult(_Typed):
    name: str
    value: str | None = None
    unit: str | None = None
    reference: str | None = None


class _Medication(_Typed):
    name: str
    dose: str | None = None


class _Diagnosis(_Typed):
    code: str | None = None


class Values(_Typed):
    """What a `*.labels.json` file says. Whatever it leaves out is taken as not printed."""

    doc_type: str | None = None
    fields: _Fields = _Fields()
    lab_results: list[_LabResult] = []
    medications: list[_Medication] = []
    diagnoses: list[_Diagnosis] = []
    labelled_by: Any = None

    @field_validator("doc_type")
    @classmethod
    def _as_in_the_lake(cls, given: str) -> str:
        return _snake(given)

    @property
    def is_exported(self) -> bool:
        return bool(self.labelled_by == EXPORTED_BY)

    @property
    def lab_rows(self) -> list[ScoredLabRow]:
        return [ScoredLabRow(row.name, row.value, row.unit, row.reference) for row in self.lab_results]

    @property
    def key_fields(self) -> list[KeyField]:
        fields = [
            *(KeyField("patient_id", number) for number in self.fields.patient_id),
            *(KeyField("lab_value", row.value, row.name) for row in self.lab_results),
            *(KeyField("dose", row.dose, row.name) for row in self.medications),
            *(KeyField("printed_code", row.code) for row in self.diagnoses),
        ]
        return [each for each in fields if each.value]


@dataclass(frozen=True, slots=True)
class Labelled:
    path: Path
    name: str
    """Its path within the folder."""
    values: Values | None
    text: str | None


@dataclass(slots=True)
class LabelledFolder:
    documents: list[Labelled] = field(default_factory=list)
    unlabelled: list[str] = field(default_factory=list)
    """Documents without labels."""
    stray: list[str] = field(default_factory=list)
    """Labels without a document."""


def read_folder(folder: Path) -> LabelledFolder:
    """Reads every label, so that a fault in one shows before any page is read."""
    if not folder.is_dir():
        raise SettingsError(f"{folder} is not a folder. Name a local folder of documents and their labels.")
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and not _is_hidden(path.relative_to(folder))]
    labels = {_label_key(path): path for path in files if _label_key(path)[1]}
    found, used = LabelledFolder(), set()
    for path in (path for path in files if path.suffix.lower() in DOCUMENT_SUFFIXES):
        stems = str(path).lower(), str(path.with_suffix("")).lower()
        values, text = (next((labels[s, end] for s in stems if (s, end) in labels), None) for end in (_VALUES, _TEXT))
        used |= {values, text}
        name = str(path.relative_to(folder))
        if values or text:
            true_text = read_user_text(text) if text else None
            found.documents.append(Labelled(path, name, read_values(values) if values else None, true_text))
        else:
            found.unlabelled.append(name)
    found.stray = [str(path.relative_to(folder)) for path in labels.values() if path not in used]
    if not found.documents:
        raise SettingsError(f"{folder} holds no labelled document. Put NAME{_VALUES} or NAME{_TEXT} beside NAME.pdf.")
    return found


def read_values(path: Path) -> Values:
    try:
        # Numbers stay as they were typed, since 15.00 is not 15.0 on a page.
        given = json.loads(read_user_text(path), parse_float=str, parse_int=str, object_pairs_hook=_without_repeats)
        values = Values.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ", ".join(f"entry {step + 1}" if isinstance(step, int) else step for step in problem["loc"])
        cause = problem["msg"].removeprefix("Value error, ").partition(" or instance of")[0]
        raise SettingsError(f"{path} is wrong at {place or 'its top'}: {cause}. See docs/evaluation.md.") from None
    except ValueError as error:
        raise SettingsError(f"{path} is not valid JSON: {error}. Correct it there.") from None
    labels = [name for name in Values.model_fields if name != "labelled_by"]
    if values.model_fields_set.isdisjoint(labels):
        raise SettingsError(f"{path} has none of {', '.join(labels)}. See docs/evaluation.md.")
    return values


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for key, value in pairs:
        if merged.setdefault(key, value) != value:
            raise ValueError(f'the key "{key}" is given twice')
    return merged


def _label_key(path: Path) -> tuple[str, str]:
    """Whose label it is, and of which kind. Notepad adds `.txt` to a name that does not end so."""
    parts = re.fullmatch(r"(?s)(.*?)(?:(\.labels\.json)(?:\.txt)?|(\.txt)(?:\.txt)?)?", str(path).lower())
    assert parts
    return parts[1], parts[2] or parts[3] or ""


def _is_hidden(relative: Path) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) for part in relative.parts)


def _snake(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).strip().rstrip(".:")
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", plain).lower()
