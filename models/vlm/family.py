"""The profile of a model family: how it is loaded, asked and understood. Importing one loads no heavy library."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

from models.vlm import families
from models.vlm.generation import Sampling
from models.vlm.output import Page

if TYPE_CHECKING:
    from chartlake.settings.vlm import VlmSettings


class Turn(StrEnum):
    """How the images and the prompt are put together."""

    IMAGE_FIRST = "image_first"
    """One user message, through the checkpoint's chat template."""
    TEXT_FIRST = "text_first"
    RAW = "raw"
    """No chat template: the prompt goes to the processor as it is, with an `IMAGE_MARK` for each image."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Sizing:
    """The engine scales each image to these bounds before any backend sees it."""

    min_pixels: int | None = None
    max_pixels: int | None = None
    longest_edge: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Footprint:
    """For planning memory."""

    weight_bytes: int
    """In 16 bits, unless the checkpoint is quantised."""
    kv_bytes_per_token: int
    prompt_tokens: int
    """Of one request at the largest size: a page, or a region."""
    output_tokens: int = 1000
    """Of a usual page."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Windows:
    """For a family that reads several pages in one pass."""

    prompt: Callable[[int], str]
    """Given the number of pages."""
    sampling: Sampling
    tokens_per_page: int
    """Of the prompt."""
    tiled: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Family:
    name: str
    """The engine's name."""
    model: str
    """The hub id."""
    revision: str | None = None
    """A commit of `model`. None where none could be checked; `vlm_revision` then pins it."""
    model_class: str | None
    """In transformers. None for a version that runs only on a server."""
    processor_class: str | None = None

    prompt: str
    turn: Turn = Turn.IMAGE_FIRST
    system: str | None = None
    """A system message, which may be empty. None sends none."""
    region_prompts: Mapping[str, str] = field(default_factory=dict)
    """By layout label, where it is not `prompt`. A family with these reads regions, never whole pages."""
    windows: Windows | None = None
    sizing: Sizing = Sizing()

    parse: Callable[[str], list[Page]]
    """From a completion's text to its pages. It never raises, and keeps text that it does not understand."""
    sampling: Sampling = field(default_factory=Sampling)
    retry_temperatures: tuple[float, ...] = (0.3,)
    """One further try at each, after a failed reading."""
    max_new_tokens: int = 8192
    context_tokens: int = 32768
    """Prompt and output together."""
    attention_window: int | None = None
    """R-SWA: how many output tokens the model was trained to see beside its prompt. None is full attention."""

    server_fields: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By server dialect: fields to add to each request."""
    server_keeps_marks: frozenset[str] = frozenset()
    """The dialects that want the `IMAGE_MARK`s left in a raw prompt."""
    serve_flags: tuple[str, ...] = ()
    """For `vllm serve`."""

    footprint: Footprint
    licence: str
    notice: str | None = None
    """Limits of the licence, shown whenever the engine is chosen."""
    versions: Mapping[str, "Family"] = field(default_factory=dict)
    """Profiles of other checkpoints, by a pattern that `vlm_model` is searched for. The first that matches counts."""


@cache
def all_families() -> dict[str, Family]:
    """Each module of `models.vlm.families` holds one, as `FAMILY`."""
    modules = (import_module(f"{families.__name__}.{module.name}") for module in iter_modules(families.__path__))
    return {module.FAMILY.name: module.FAMILY for module in modules}


def family_for(engine: str, settings: "VlmSettings") -> Family:
    """The profile of the checkpoint that the settings choose, with its `model` and `revision` filled in.

    `model` may then be a local folder.
    """
    family = all_families()[engine]
    if settings.vlm_model and settings.vlm_model != family.model:
        matching = (each for pattern, each in family.versions.items() if re.search(pattern, settings.vlm_model, re.I))
        family = replace(next(matching, family), model=settings.vlm_model, revision=None)
    return replace(family, revision=settings.vlm_revision or family.revision)
