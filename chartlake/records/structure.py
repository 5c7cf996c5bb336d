"""A document's layout blocks, and the chunks cut from them."""

from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from chartlake.records import NOT_A_COLUMN, Box
from chartlake.records.clinical import DateKind
from chartlake.records.marks import PageMarks
from chartlake.records.page import Line


class BlockKind(StrEnum):
    """The role of a block in the layout."""

    TITLE = "title"
    HEADING = "heading"
    PARAGRAPH = "paragraph"
    LIST_ITEM = "list_item"
    TABLE = "table"
    FORMULA = "formula"
    FIGURE = "figure"
    CAPTION = "caption"
    FOOTNOTE = "footnote"
    HEADER = "header"
    FOOTER = "footer"


class Source(NamedTuple):
    """The characters `line.text[start:end]` of a page's line."""

    line: Line
    start: int
    end: int


@dataclass(slots=True, kw_only=True)
class Cell:
    """A cell of a table block."""

    row: int
    column: int
    row_span: int = 1
    column_span: int = 1
    text: str
    page_number: int
    bbox: Box | None = None
    is_header: bool = False
    sources: list[tuple[Source, ...]] = field(default_factory=list, compare=False, repr=False, metadata=NOT_A_COLUMN)
    """Where its characters were read, for each of its printed lines. Empty where an engine read the table whole."""


@dataclass(frozen=True, slots=True)
class Span:
    """Where `text[start:end]` of a block is printed."""

    start: int
    end: int
    page_number: int
    bbox: Box | None
    sources: tuple[Source, ...] = field(default=(), compare=False, repr=False)
    """Where the characters of the printed line were read. Empty where an engine read the block whole."""


@dataclass(slots=True, kw_only=True)
class Block:
    """A layout block, such as a heading, a paragraph or a table."""

    page_number: int
    """The page on which the block starts."""
    page_end: int
    """The page on which it ends."""
    order: int
    """Reading order through the document, from 0."""
    kind: BlockKind
    level: int | None = None
    """A heading's depth, from 1. Null for other kinds, the title included."""
    text: str
    """The block's text. A table has one line for each row, with tabs between cells."""
    html: str | None = None
    """The table as HTML. Null for other kinds."""
    bbox: Box | None = None
    """Where the block is on its first page."""
    cells: list[Cell] = field(default_factory=list)
    """The cells of a table; empty for other kinds. `row` and `column` start at 0."""
    running: bool = False
    """A header or footer that is a page number or repeats on another page. Only these are left out of chunks."""
    spans: list[Span] = field(default_factory=list, metadata=NOT_A_COLUMN)
    """One for each printed line, in order. Tables have cells instead."""


@dataclass(slots=True, kw_only=True)
class Structure:
    """A document's blocks in reading order, and the text of its pages."""

    blocks: list[Block]
    page_texts: dict[int, str]
    """By page number: all the text of that page, in reading order."""
    page_blocks: dict[int, list[Block]] = field(default_factory=dict)
    """By page number: the blocks of the text that stands, before headings are told apart and continuations joined."""
    marks: dict[int, PageMarks] = field(default_factory=dict, compare=False, repr=False)
    """By page number: the text that stands, and the text that marks take back or put in doubt."""


@dataclass(slots=True, kw_only=True)
class Chunk:
    """A passage for retrieval."""

    chunk_id: str
    """Stays the same while the chunk's text does."""
    text: str
    """The de-identified text."""
    heading_path: list[str]
    """The headings above it, outermost first, de-identified."""
    page_start: int
    page_end: int
    block_orders: list[int]
    """The `order` of each block that it came from."""
    needs_review: bool = False
    """It holds a value that is not accepted, or comes from a doubtful page."""
    patient_pseudonym: str | None = None
    """Equal for one patient's documents in this lake. Null without a surely read id."""
    other_pseudonyms: list[str] = field(default_factory=list)
    """One for each further id of the patient that the document prints."""
    embedding: list[float] | None = None
    """Null unless embeddings are switched on."""
    doc_type: str | None = None
    """As in the clinical tables, like the next two."""
    clinical_date: date | None = None
    clinical_date_kind: DateKind | None = None
    embedding_text: str | None = None
    """`text`, after a line with the document's type, its date, the heading path and its first diagnoses."""
    places: list[tuple[int, Box]] = field(default_factory=list, metadata=NOT_A_COLUMN)
    """The page numbers and boxes of the chunk's text, by which a doubtful value is matched to its chunk."""
