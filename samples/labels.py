"""What a generated record truly says."""

import json
import re
from dataclasses import asdict, dataclass, field

from chartlake.tasks.quality.measures import KeyField, ScoredLabRow

NATIONAL_CODE = re.compile(r"([A-Z]\d\d)\.([\dx])\d\d")


@dataclass(slots=True, kw_only=True)
class Placed:
    part: int = 1
    page_number: int = 0


@dataclass(slots=True, kw_only=True)
class FieldLabel(Placed):
    name: str
    value: str
    """`male` or `female`; age in years; ISO dates; vital signs without their unit."""
    raw_text: str
    id_kind: str | None = None


@dataclass(slots=True, kw_only=True)
class LabLabel(Placed):
    name: str
    value: str
    unit: str | None
    reference: str | None
    flag: str | None
    """`high`, `low` or `abnormal`, where a mark is printed."""

    @property
    def row(self) -> ScoredLabRow:
        return ScoredLabRow(self.name, self.value, self.unit, self.reference)


@dataclass(slots=True, kw_only=True)
class MedicationLabel(Placed):
    name: str
    dose: str
    strength: str | None = None
    route: str | None = None
    frequency: str | None = None


@dataclass(slots=True, kw_only=True)
class DiagnosisLabel(Placed):
    text: str
    printed_code: str | None
    right_code: str | None
    """The code of `text`: WHO's in a Chinese record. None if the patient's sex rules it out."""
    role: str | None = None
    """`principal` or `other`, where the page says."""
    planted: str | None = None
    """`invalid`, `mismatched` or `sex_conflict`: the printed code must not be accepted."""

    def has_code(self, code: str | None) -> bool:
        """A Chinese national code is right when its stem is."""
        national = NATIONAL_CODE.match(code or "")
        stem = ".".join(national.groups()).removesuffix(".x") if national else code
        return self.right_code is not None and self.right_code in (code, stem)


@dataclass(slots=True, kw_only=True)
class BlockLabel(Placed):
    kind: str
    """`title`, `heading`, `paragraph` or `list_item`."""
    text: str
    page_end: int
    level: int | None = None
    run_in: bool = False
    """A heading on the same line as its text."""


@dataclass(slots=True, kw_only=True)
class TableLabel(Placed):
    rows: list[list[str]]
    """The header once, then the body. A row of one cell spans the table."""
    page_end: int
    repeats_header: bool
    panels: int = 1


@dataclass(slots=True, kw_only=True)
class PageLabel(Placed):
    doc_type: str
    text: str
    """All of it, in reading order, with the running header and footer."""


@dataclass(frozen=True, slots=True)
class Mention:
    kind: str
    text: str


@dataclass(slots=True, kw_only=True)
class Labels:
    doc_type: str
    """Of the first part."""
    language: str
    icd_edition: str
    pages: list[PageLabel] = field(default_factory=list)
    blocks: list[BlockLabel] = field(default_factory=list)
    tables: list[TableLabel] = field(default_factory=list)
    fields: list[FieldLabel] = field(default_factory=list)
    lab_results: list[LabLabel] = field(default_factory=list)
    medications: list[MedicationLabel] = field(default_factory=list)
    diagnoses: list[DiagnosisLabel] = field(default_factory=list)
    decoys: list[Mention] = field(default_factory=list)
    """Printed, but no order or diagnosis: `allergy`, `stopped`, `denied`, `family` or `suspected`."""
    identifiers: list[Mention] = field(default_factory=list)
    """What de-identification must remove."""

    @property
    def headings(self) -> list[BlockLabel]:
        return [block for block in self.blocks if block.kind == "heading"]

    @property
    def key_fields(self) -> list[KeyField]:
        """Planted codes are left out, so accepting one counts as wrong."""
        ids = dict.fromkeys(row.value for row in self.fields if row.name == "patient_id")
        codes = [row.printed_code for row in self.diagnoses if row.printed_code and not row.planted]
        return [
            *(KeyField("patient_id", value) for value in ids),
            *(KeyField("lab_value", row.value, row.name) for row in self.lab_results),
            *(KeyField("dose", row.dose, row.name) for row in self.medications),
            *(KeyField("printed_code", code) for code in codes),
        ]

    @property
    def clinical_values(self) -> list[str]:
        """What de-identification must keep, as printed."""
        measured = {"temperature", "pulse", "respiratory_rate", "blood_pressure", "lesion_size"}
        values = [
            *(row.value for row in self.fields if row.name in measured),
            *(text for row in self.lab_results for text in (row.name, row.value, row.reference)),
            *(text for row in self.medications for text in (row.name, row.dose, row.frequency)),
            *(text for row in self.diagnoses for text in (row.text, row.printed_code)),
        ]
        return [value for value in values if value]

    def to_json(self) -> str:
        """A `*.labels.json` file, where `fields` maps names to printed text and `code` is the printed code."""
        content = {"labelled_by": "generator", **asdict(self), "clinical_values": self.clinical_values}
        content["field_rows"] = content["fields"]
        content["fields"] = {row.name: row.value if row.name == "sex" else row.raw_text for row in self.fields}
        if len(ids := [key.value for key in self.key_fields if key.kind == "patient_id"]) > 1:
            content["fields"]["patient_id"] = ids
        content["diagnoses"] = [{**asdict(row), "code": row.printed_code} for row in self.diagnoses]
        return json.dumps(content, ensure_ascii=False, indent=1) + "\n"
