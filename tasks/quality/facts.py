"""What a rule may know beyond its own row: the rest of that row's document, and never another document."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from chartlake.records.clinical import RowStatus
from chartlake.tables import CLINICAL_TABLES, Tables, columns_of
from chartlake.tasks.clinical import Vocabulary
from chartlake.tasks.coding import Coder

OLDEST_AGE = 125


@dataclass(slots=True)
class Part:
    """One document of a bundle."""

    first_page: int | None = None
    field_names: set[str] = field(default_factory=set)
    accepted: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The accepted values of each field."""
    row_counts: Counter[str] = field(default_factory=Counter)

    def only(self, name: str) -> str | None:
        """A field's value, where the part is sure of it."""
        values = set(self.accepted[name])
        return values.pop() if len(values) == 1 else None


@dataclass(slots=True)
class Facts:
    coder: Coder
    vocabulary: Vocabulary
    read_at: datetime | None = None
    """None for rows whose document is not in the batch."""
    page_numbers: Counter[int] = field(default_factory=Counter)
    parts: defaultdict[int, Part] = field(default_factory=lambda: defaultdict(Part))
    patient_ids: set[str] = field(default_factory=set)


def gather_facts(tables: Tables, coder: Coder, vocabulary: Vocabulary) -> defaultdict[str, Facts]:
    """By document id."""
    facts: defaultdict[str, Facts] = defaultdict(lambda: Facts(coder, vocabulary))
    for document_id, read_at in columns_of(tables["documents"], "document_id", "read_at"):
        facts[document_id].read_at = read_at
    for document_id, number, page_number in columns_of(tables["pages"], "document_id", "part", "page_number"):
        facts[document_id].page_numbers[page_number] += 1
        part = facts[document_id].parts[number]
        if page_number is not None and (part.first_page is None or page_number < part.first_page):
            part.first_page = page_number
    for table in CLINICAL_TABLES:
        for document_id, number in columns_of(tables[table], "document_id", "part"):
            facts[document_id].parts[number].row_counts[table] += 1
    fields = columns_of(tables["fields"], "document_id", "part", "name", "value", "status")
    for document_id, number, name, value, status in fields:
        part = facts[document_id].parts[number]
        part.field_names.add(name)
        if value and status == RowStatus.ACCEPTED:
            part.accepted[name].append(value)
            if name == "patient_id":
                facts[document_id].patient_ids.add(value)
    return facts


def years_of(value: str | None) -> float | None:
    """The age, if it is a possible one."""
    with suppress(ValueError):
        if value is not None and 0 <= float(value) <= OLDEST_AGE:
            return float(value)
    return None
