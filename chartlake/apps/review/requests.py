"""What the review page sends."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from chartlake.tasks.review.log import Action

_Edge = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True, slots=True, kw_only=True)
class DocumentAddress:
    document_id: str


@dataclass(frozen=True, slots=True, kw_only=True)
class RowAddress(DocumentAddress):
    """Identifies one row of a clinical table or of `mentions`."""

    table: str
    row_id: str


@dataclass(frozen=True, slots=True, kw_only=True)
class SealedRow(RowAddress):
    seal: str
    """The seal that the row had when it was shown. If it differs now, the request is stale."""
    confirmed: bool = False
    """The reviewer has seen the warning that the same request was answered with."""


@dataclass(frozen=True, slots=True, kw_only=True)
class DecisionRequest(SealedRow):
    """A reviewer's decision on one row."""

    action: Action
    values: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class JointAcceptance(DocumentAddress):
    """Accepts the doubtful rows of one printed table or list."""

    rows: Annotated[list[SealedRow], Field(min_length=1, max_length=500)]
    confirmed: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Place(DocumentAddress):
    """A box that a reviewer drew."""

    page_number: int
    bbox: tuple[_Edge, _Edge, _Edge, _Edge]


@dataclass(frozen=True, slots=True, kw_only=True)
class Addition(Place):
    """A row that extraction missed."""

    content_sha256: str
    table: Literal["fields", "lab_results", "medications", "diagnoses"]
    values: dict[str, str | None]
    mention: SealedRow | None = None
    """The unexplained mention that the row settles."""
    confirmed: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class MarkRequest(DocumentAddress):
    """Marks a doubtful page as checked or, with no page, the document as finished."""

    version: str
    """The document's version when it was shown."""
    page_number: int | None = None
    undo: bool = False
    confirmed: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class CodeQuery:
    text: Annotated[str, Field(max_length=200)]
    edition: str | None = None
    language: str | None = None
