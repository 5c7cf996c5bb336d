"""The terms that extraction knows: the built-in files in `data/`, and the site's own file over them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from chartlake.records.clinical import DocType, SiteCode
from chartlake.tasks.clinical.terms import Terms, key_of
from chartlake.tasks.coding.site_codes import SiteCodes

_FIELDS_IN_RUNNING_TEXT = (
    *("temperature", "pulse", "respiratory_rate", "blood_pressure", "oxygen_saturation", "weight", "height"),
    *("findings", "impression", "lesion_size"),
)


class Topic(StrEnum):
    """What the text under a heading is about."""

    DIAGNOSES = "diagnoses"
    PRINCIPAL_DIAGNOSIS = "principal_diagnosis"
    OTHER_DIAGNOSES = "other_diagnoses"
    MEDICATIONS = "medications"
    DIRECTIONS = "directions"
    PLAN = "plan"
    NOT_ORDERS = "not_orders"
    TESTS = "tests"
    FINDINGS = "findings"
    IMPRESSION = "impression"
    NARRATIVE = "narrative"
    NOTES = "notes"


@dataclass(frozen=True, slots=True)
class Label:
    """A form's label or a section's heading. With neither fields nor a topic, it only ends the value before it."""

    fields: tuple[str, ...] = ()
    id_kind: str | None = None
    topic: Topic | None = None
    needs_colon: bool = False


Limits = Mapping[str, tuple[float, float]]
"""The least and the most that is plausible, by UCUM unit; the empty string stands for no unit."""


class UsualRange(NamedTuple):
    """A unit that a test is reported in, with the span that its reference ranges cover in that unit, if known."""

    unit: str
    span: tuple[float, float] | None


@dataclass(slots=True, eq=False)
class Concept:
    """A test or a drug."""

    name: str
    limits: Limits | None = None
    is_herb: bool = False
    is_drug: bool = False
    usual: tuple[UsualRange, ...] = ()
    is_of_site: bool = False
    """Only the site's vocabulary has it."""
    site_unit: str | None = None
    """The first unit that the site's vocabulary gives it."""


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """The labels, tests, drugs and column headings that extraction knows."""

    labels: Terms[Label] = field(default_factory=Terms)
    tests: Terms[Concept] = field(default_factory=Terms)
    drugs: Terms[Concept] = field(default_factory=Terms)
    columns: dict[str, Terms[str]] = field(default_factory=dict)
    """By kind of table: the role of the column under each heading."""
    titles: Terms[str] = field(default_factory=Terms)
    """The site's title words, each with the type of document that it names."""
    cues: Terms[tuple[str, ...]] = field(default_factory=Terms)
    """The site's words that hint at a type of document, each with its types."""
    codes: dict[tuple[bool, str], dict[str, list[SiteCode]]] = field(default_factory=dict)
    """The site's codes: by whether it is a drug and its standard name, then by the key of the term that has them."""
    printed_codes: dict[bool, dict[str, list[SiteCode]]] = field(default_factory=dict)
    """Those that go with a printed name, by its key: a drug in one salt or form, or a test with its specimen."""
    diagnoses: SiteCodes = field(default_factory=SiteCodes)

    def codes_of(self, printed: str, standard_name: str | None, *, is_drug: bool) -> list[SiteCode]:
        """In each system: the codes of the term as it is printed, or else those that all its other names agree on."""
        by_term = self.codes.get((is_drug, standard_name or ""), {})
        own = by_term.get(key := key_of(printed)) or self.printed_codes.get(is_drug, {}).get(key, [])
        others: dict[str, set[tuple[str, ...]]] = {}
        for codes in by_term.values():
            for system in {code.system for code in codes} - {code.system for code in own}:
                others.setdefault(system, set()).add(tuple(code.code for code in codes if code.system == system))
        shared = [SiteCode(system=s, code=code) for s, sets in others.items() if len(sets) == 1 for code in min(sets)]
        return sorted([*own, *shared], key=lambda code: (code.system, code.code))

    @property
    def doc_types(self) -> set[str]:
        """Every type that a document can have."""
        return {*DocType, *self.titles.entries(), *(kind for kinds in self.cues.entries() for kind in kinds)}

    @property
    def field_names(self) -> set[str]:
        """Every name that a row of `fields` can have."""
        return {name for label in self.labels.entries() for name in label.fields} | set(_FIELDS_IN_RUNNING_TEXT)


def built_in() -> Vocabulary:
    vocabulary = Vocabulary()
    for meaning, terms in read_data("labels"):
        for term in terms.split("|"):
            vocabulary.labels.add(term.removesuffix(":"), label_for(meaning, needs_colon=term.endswith(":")))
    for table, role, terms in read_data("columns"):
        for term in terms.split("|"):
            vocabulary.columns.setdefault(table, Terms()).add(term, role)
    for name, concepts in (("tests", vocabulary.tests), ("herbs", vocabulary.drugs), ("drugs", vocabulary.drugs)):
        for terms, *cells in read_data(name):
            concept = Concept(
                terms.partition("|")[0].lstrip("?="),
                dict(_limit(cell) for cell in cells if cell[0] != "~"),
                is_herb=name == "herbs",
                is_drug=name != "tests",
                usual=tuple(_usual(cell[1:]) for cell in cells if cell[0] == "~"),
            )
            for term in terms.split("|"):
                _add_name(term, concept, concepts)
    return vocabulary


def _add_name(term: str, concept: Concept, concepts: Terms[Concept]) -> None:
    if term[0] == "?":
        concepts.add_meaning(term[1:], concept)
    else:
        concepts.add(term.removeprefix("="), concept, keeps_case=term[0] == "=")


def label_for(meaning: str, *, needs_colon: bool = False) -> Label:
    """The label for a meaning, which is `-`, `#topic`, `field`, `field+field` or `patient_id/kind`."""
    if meaning.startswith("#"):
        return Label(topic=Topic(meaning[1:]), needs_colon=needs_colon)
    names, _, id_kind = meaning.partition("/")
    return Label(() if names == "-" else tuple(names.split("+")), id_kind or None, needs_colon=needs_colon)


def read_data(name: str) -> Iterator[list[str]]:
    for line in (files(__package__) / "data" / f"{name}.tsv").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("# "):
            yield line.split("\t")


@cache
def pattern_of(name: str) -> str:
    """A group that matches any of the patterns listed under `name` in `data/patterns.tsv`."""
    first, *others = (pattern for key, pattern in read_data("patterns") if key == name)
    return f"(?:{'|'.join([first, *others])})"


def _limit(text: str) -> tuple[str, tuple[float, float]]:
    low, high, *unit = text.split()
    return "".join(unit), (float(low), float(high))


def _usual(text: str) -> UsualRange:
    if " " not in text:
        return UsualRange(text, None)
    return UsualRange(*_limit(text))
