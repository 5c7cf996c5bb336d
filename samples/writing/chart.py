"""One document being written: whatever goes on its pages goes into its labels."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from random import Random
from typing import Any, TypedDict

from samples.drawing.forms import FormStyle
from samples.drawing.sheet import Sheet
from samples.drawing.tables import Row, TableStyle, draw_table, draw_two_panels
from samples.labels import BlockLabel, Labels, Mention, TableLabel
from samples.writing.content import Entry, load_entries, load_prose
from samples.writing.people import Cast

CHINESE_NUMERALS = "一二三四五六七八九十"
ROMAN_NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X")


class Place(TypedDict):
    part: int
    page_number: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Visit:
    """What a document takes from its patient's history instead of from chance."""

    cast: Cast | None = None
    panel: str | None = None
    results: Mapping[str, str] = field(default_factory=dict)
    """Values by the test's code."""
    diagnosis: str | None = None
    """The WHO code of the principal one."""


@dataclass(slots=True, kw_only=True)
class Chart:
    rng: Random
    family: str
    layout: dict[str, Any]
    cast: Cast
    department: str
    sheet: Sheet
    labels: Labels
    part: int
    id_kind: str
    long: bool
    planted: str | None
    days_unwell: int
    visit: Visit
    heading_counts: list[int] = field(default_factory=list)

    @property
    def language(self) -> str:
        return self.labels.language

    @property
    def prose(self) -> dict[str, Any]:
        return load_prose(self.language)

    @property
    def words(self) -> dict[str, Any]:
        words: dict[str, Any] = self.layout["words"]
        return words

    @property
    def form_style(self) -> FormStyle:
        return FormStyle(
            arrangement=self.layout["form"],
            columns=self.layout["form_columns"],
            colon=self.layout["colon"],
            spaced_labels=self.layout["spaced_labels"],
            bold_labels=self.layout["bold_labels"],
        )

    def entries(self, name: str) -> list[Entry]:
        return load_entries(name, self.family)

    def place(self, sheet_page: int) -> Place:
        """Earlier parts of a bundle have their page labels by now; this one has none yet."""
        return {"part": self.part, "page_number": len(self.labels.pages) + sheet_page}

    def fill(self, template: str) -> str:
        title = "Mr." if self.cast.sex == "male" else "Ms."
        text = template.format(**asdict(self.cast), title=title, days=self.days_unwell)
        if "{surname}" in template or "{given}" in template:
            short_name = self.cast.surname if "{surname}" in template else self.cast.given
            self.labels.identifiers.append(Mention("patient_name", short_name))
        return text

    def sentences(self, topic: str, count: int) -> str:
        return ("" if self.language == "zh" else " ").join(self.rng.sample(self.prose["sentences"][topic], count))

    def decoy(self, kind: str, text: str) -> str:
        self.labels.decoys.append(Mention(kind, text))
        return str(self.words[kind].format(text))

    def _label_block(self, kind: str, text: str, pages: Sequence[int], **details: Any) -> None:
        page_end = self.place(pages[-1])["page_number"]
        self.labels.blocks.append(
            BlockLabel(**self.place(pages[0]), kind=kind, text=text.strip(), page_end=page_end, **details)
        )

    def title(self, text: str, larger: float) -> None:
        self.sheet.line(text, self.sheet.size + larger, bold=True, align=self.layout["title_align"])
        self._label_block("title", text, [self.sheet.page_number])

    def _number_heading(self, text: str, level: int) -> str:
        counts = [*self.heading_counts, 0][:level]
        counts[-1] += 1
        self.heading_counts, index = counts, counts[-1] - 1
        return str(self.layout["headings"]["formats"][level - 1]).format(
            text=text,
            upper=text.upper(),
            n=index + 1,
            path=".".join(map(str, counts)),
            chinese=CHINESE_NUMERALS[index],
            roman=ROMAN_NUMERALS[index],
            letter=chr(ord("A") + index),
        )

    def heading(self, text: str, level: int = 1) -> None:
        scheme, numbered = self.layout["headings"], self._number_heading(text, level)
        self.sheet.skip(0.35)
        self.sheet.need(5 * self.sheet.leading)
        self.sheet.line(numbered, self.sheet.size + scheme["larger"][level - 1], bold=level <= scheme["bold"])
        self._label_block("heading", numbered, [self.sheet.page_number], level=level)

    def section(self, key: str, text: str, level: int = 1) -> list[int]:
        """A heading and one paragraph. Returns the page of each of the paragraph's characters."""
        if level > 1 or not self.layout["headings"].get("run_in"):
            self.heading(self.words[key], level)
            return self.paragraph(text)
        numbered = self._number_heading(self.words[key], level)
        self.sheet.skip(0.35)
        pages = self.sheet.paragraph(text, lead=numbered + ("" if self.language == "zh" else " "), bold_lead=True)
        self._label_block("heading", numbered, pages[:1], level=level, run_in=True)
        self._label_block("paragraph", text, pages)
        return pages

    def paragraph(self, text: str) -> list[int]:
        pages = self.sheet.paragraph(text, indent=self.layout["indent"] * self.sheet.size)
        self._label_block("paragraph", text, pages)
        self.sheet.skip(0.25)
        return pages

    def run_together(self, items: Sequence[str], separator: str, heading: str | None = None) -> list[int]:
        """Several items as one paragraph. Returns the page on which each starts."""
        text = separator.join(items)
        pages = self.section(heading, text) if heading else self.paragraph(text)
        return [pages[sum(len(item) + len(separator) for item in items[:index])] for index in range(len(items))]

    def list_items(self, items: Sequence[str]) -> list[int]:
        """What follows a newline is an indented second line. Returns the page on which each item starts."""
        starts, indent = [], self.sheet.size
        for number, item in enumerate(items, 1):
            marker = self.layout["list_item"].format(n=number)
            first, _, second = item.partition("\n")
            self.sheet.need(self.sheet.leading * (3 if second else 1))
            pages = self.sheet.paragraph(first, indent, indent + self.sheet.measure(marker), lead=marker)
            if second:
                pages += self.sheet.paragraph(second, 4 * indent, 4 * indent)
            self._label_block("list_item", f"{marker}{first} {second}", pages)
            starts.append(pages[0])
        self.sheet.skip(0.25)
        return starts

    def table(self, header: Row, rows: Sequence[Row], two_panels: bool = False, rules: str | None = None) -> list[int]:
        style = TableStyle(
            rules=rules or self.layout["table_rules"],
            bold_header=self.layout["table_bold_header"],
            repeat_header=self.layout["table_repeat_header"],
            align=self.layout["table_align"],
            squeeze=self.layout["table_squeeze"],
        )
        side_by_side = draw_two_panels(self.sheet, header, rows, style) if two_panels else None
        pages = side_by_side or draw_table(self.sheet, header, rows, style)
        self.labels.tables.append(
            TableLabel(
                **self.place(pages[0]),
                page_end=self.place(pages[-1])["page_number"],
                rows=[[cell.replace("\n", " ") for cell in row] for row in (header, *rows)],
                repeats_header=style.repeat_header,
                panels=2 if side_by_side else 1,
            )
        )
        return pages

    def records_table(self, subject: str, columns: str, records: Sequence[Entry | str], **options: Any) -> list[int]:
        """`columns` names the keys to print; `a+b` joins two in a cell. A plain text heads a group of rows."""
        keys = [column.split("+") for column in columns.split()]
        header = [self.words[subject][column[0]] for column in keys]
        rows = [
            [record]
            if isinstance(record, str)
            else [" ".join(record[key] for key in column).strip() for column in keys]
            for record in records
        ]
        pages = self.table(header, rows, **options)
        return [page for page, record in zip(pages, records, strict=True) if not isinstance(record, str)]
