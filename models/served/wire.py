"""What a pipeline and the service say to each other."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict

from chartlake.models.contract import EngineReading

HEALTH_ROUTE, IMAGES_ROUTE = "/v1/health", "/v1/ocr/images"


@dataclass(frozen=True, slots=True)
class PageImage:
    png: bytes = field(repr=False)
    follows: bool
    """Whether it is the next page of the image before it."""


class Named(BaseModel):
    """Says what gave an answer."""

    model_config = ConfigDict(use_attribute_docstrings=True, hide_input_in_errors=True)

    engine: str
    fingerprint: str
    """Changes with the weights, and with every setting or release that changes a reading."""


class Health(Named):
    status: Literal["starting", "ready", "draining"]
    pipeline_version: str
    """Changes with the fingerprint, and with the rules and settings that make fields from a reading."""
    reading_revision: int
    """Pipelines render pages themselves, so theirs must be the same."""
    pages_per_request: int
    """The batch of one worker."""
    pages_at_once: int
    """Of all workers."""


class Readings(Named):
    readings: list[EngineReading]
