"""Makes records from seeds."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from chartlake.tasks.quality.measures import normalise
from samples.drawing.files import save_pages
from samples.drawing.fonts import Typeface
from samples.drawing.page import Page
from samples.drawing.sheet import Sheet
from samples.labels import Labels
from samples.writing.chart import Chart, Visit
from samples.writing.content import FAMILIES, LANGUAGES, choose_layout, load_prose
from samples.writing.diagnoses import PLANTS
from samples.writing.documents import DOCUMENT_TYPES
from samples.writing.people import invent_cast
from samples.writing.stationery import finish_pages, write_letterhead

DOC_TYPES = tuple(DOCUMENT_TYPES)
TYPES_WITH_DIAGNOSES = tuple(name for name in DOC_TYPES if name not in {"radiology_report", "other"})


def _seed_of(name: str) -> str:
    """The documented figures name their seeds, which were drawn with this word for the second family."""
    return name.replace("second-", "held-out-", 1)


@dataclass(frozen=True, slots=True)
class Record:
    name: str
    """Says how it was made; a stem for its file."""
    pages: list[Page]
    labels: Labels

    def save(self, path: Path, quality: str | None = None) -> Path:
        """The suffix chooses the format. Without a quality, a PDF is digital and an image is clean."""
        return save_pages(self.pages, path, quality, _seed_of(self.name))


def make_record(
    seed: int,
    doc_type: str | Sequence[str] = "lab_report",
    language: str = "zh",
    family: str = "development",
    *,
    long: bool = False,
    planted: str | None = None,
    icd_edition: str = "who",
    traits: Mapping[str, Any] | None = None,
    visit: Visit | None = None,
) -> Record:
    """Several types make a bundle about one patient.

    `long` gives lab reports, admission notes and discharge summaries a table that runs over a page break. `planted`
    makes one printed code of each part faulty. `icd_edition` applies to English. `traits` overrules the layout.
    """
    doc_types = [doc_type] if isinstance(doc_type, str) else list(doc_type)
    _require("language", language, LANGUAGES)
    _require("family", family, FAMILIES)
    _require("ICD-10 edition", icd_edition, ("who", "cm"))
    for name in doc_types or [""]:
        _require("document type", name, DOC_TYPES)
    if planted:
        _require("planted fault", planted, PLANTS)
        if not set(doc_types) & set(TYPES_WITH_DIAGNOSES):
            raise ValueError(f"A planted code needs a diagnosis. Use one of {', '.join(TYPES_WITH_DIAGNOSES)}.")
    name = "-".join([family, language, "+".join(doc_types), str(seed)])
    rng, prose = Random(_seed_of(name)), load_prose(language)
    layout = choose_layout(rng, family, language, traits or {})
    visit = visit or Visit()
    cast = visit.cast or invent_cast(rng, language, prose, layout["id_format"])
    labels = Labels(doc_type=doc_types[0], language=language, icd_edition=icd_edition if language == "en" else "who")
    department, days_unwell = rng.choice(list(prose["departments"])), rng.randint(2, 14)
    pages: list[Page] = []
    for part, part_type in enumerate(doc_types, 1):
        kind = DOCUMENT_TYPES[part_type]
        width, height = layout[kind.paper]
        chart = Chart(
            rng=rng,
            family=family,
            layout=layout,
            cast=cast,
            department=department,
            sheet=Sheet(
                Typeface(*layout["typeface"]), width, height, layout["margin"], layout["size"], layout["line_spacing"]
            ),
            labels=labels,
            part=part,
            id_kind=kind.id_kind,
            long=long,
            planted=planted,
            days_unwell=days_unwell,
            visit=visit,
        )
        write_letterhead(chart, part_type)
        kind.write(chart)
        finish_pages(chart, part_type)
        pages += chart.sheet.pages
    # The blocks hold whole what a page break cuts in two.
    printed = normalise("|".join([*(page.text for page in labels.pages), *(block.text for block in labels.blocks)]))
    mentions = dict.fromkeys([*cast.identifiers(), *labels.identifiers])
    labels.identifiers = [mention for mention in mentions if normalise(mention.text) in printed]
    return Record(name, pages, labels)


def make_records(
    count: int, seed: int = 0, family: str = "development", doc_types: Sequence[str] = DOC_TYPES, **options: Any
) -> Iterator[Record]:
    """Goes round the types, each in Chinese and then in English. `options` are those of `make_record`."""
    for index in range(count):
        turn, language = divmod(index, len(LANGUAGES))
        yield make_record(seed + index, doc_types[turn % len(doc_types)], LANGUAGES[language], family, **options)


def _require(what: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise ValueError(f"There is no {what} {value!r}. Use one of {', '.join(choices)}.")
