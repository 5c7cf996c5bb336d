"""The profile of a model family: how it is loaded, asked and understood. Importing one loads no heavy library."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

from chartlake.models.vlm import families
from chartlake.models.vlm.generation import Sampling
from chartlake.models.vlm.output import ParsedPage
from chartlake.records import Box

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
    enlarge: bool = False
    """A smaller page is also scaled up to `longest_edge`."""
    coarse_up_to: int = 0
    """An image with no longer side is read with the family's `coarse_options`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Footprint:
    """For planning memory."""

    weight_bytes: int
    """In 16 bits, unless the checkpoint is quantised."""
    kv_bytes_per_token: int
    prompt_tokens: int
    """Of one request at the largest size: a page, or a region."""
    published_pages_per_second: float | None = None
    """As its makers report it, with vLLM on one A100 or H100."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Windows:
    """For a family that reads several pages in one pass."""

    prompt: Callable[[int], str]
    """Given the number of pages."""
    sampling: Sampling
    tokens_per_page: int
    """Of the prompt."""
    is_fine: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Family:
    name: str
    """The engine's name."""
    model: str
    """The hub id."""
    revision: str | None = None
    """A commit of `model`. Where none could be checked, the commit that is fetched first stays in use."""
    weights_sha256: str | None = None
    """Of that commit's `model.safetensors`, by which it is known on a mirror that numbers commits differently."""
    model_class: str | None
    """In transformers. None for a version that runs only on a server."""
    processor_class: str
    coarse_options: Mapping[str, Any] = field(default_factory=dict)
    """For the processor, to make fewer tiles of a request that is not fine."""

    prompt: str
    turn: Turn = Turn.IMAGE_FIRST
    system: str | None = None
    """A system message, which may be empty. None sends none."""
    region_prompts: Mapping[str, str] = field(default_factory=dict)
    """By kind of block, where it is not `prompt`. A family with these reads regions, never whole pages."""
    windows: Windows | None = None
    sizing: Sizing = Sizing()

    parse: Callable[[str], list[ParsedPage]]
    """From a completion's text to its pages. It never raises, and keeps text that it does not understand."""
    answer_opening: str = ""
    """For tuning: what the model writes before a page's first block."""
    paragraph: str = "{text}\n\n"
    """For tuning: how it writes a paragraph. `{0}` to `{3}` are its box, from 0 to `box_scale`."""
    box_scale: int = 999
    sampling: Sampling = field(default_factory=Sampling)
    retry_temperatures: tuple[float, ...] = (0.3,)
    """One further try at each, after a failed reading."""
    max_new_tokens: int = 8192
    context_tokens: int = 32768
    """Prompt and output together."""
    has_attention_window: bool = False
    """R-SWA: the model was trained to see only its prompt and the last `window_size` output tokens."""

    server_fields: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By server dialect: fields to add to each request."""
    server_keeps_marks: frozenset[str] = frozenset()
    """The dialects that want the `IMAGE_MARK`s left in a raw prompt."""

    footprint: Footprint
    licence: str
    notice: str | None = None
    """Limits of the licence, shown whenever the engine is chosen."""
    versions: Mapping[str, "Family"] = field(default_factory=dict)
    """Profiles of other checkpoints, by a pattern that `vlm_model` is searched for. The first that matches counts."""

    def markup_around(self, box: Box) -> tuple[str, str]:
        """What the model writes before and after the text of a paragraph."""
        before, _, after = self.paragraph.partition("{text}")
        return before.format(*(round(edge * self.box_scale) for edge in box)), after

    def messages(self, images: Sequence[Mapping[str, Any]], prompt: str) -> list[dict[str, Any]]:
        text = [{"type": "text", "text": prompt}] if prompt else []
        user = {"role": "user", "content": [*text, *images] if self.turn is Turn.TEXT_FIRST else [*images, *text]}
        return [user] if self.system is None else [{"role": "system", "content": self.system}, user]


@cache
def all_families() -> dict[str, Family]:
    """Each module of `chartlake.models.vlm.families` holds one, as `FAMILY`."""
    modules = (import_module(f"{families.__name__}.{module.name}") for module in iter_modules(families.__path__))
    return {module.FAMILY.name: module.FAMILY for module in modules}


def family_for(engine: str, settings: "VlmSettings") -> Family:
    """The profile of the checkpoint that the settings choose, with its `model` and `revision` filled in.

    `model` may then be a local folder.
    """
    family = all_families()[engine]
    if settings.vlm_model and settings.vlm_model != family.model:
        matching = (each for pattern, each in family.versions.items() if re.search(pattern, settings.vlm_model, re.I))
        family = replace(next(matching, family), model=settings.vlm_model, revision=None, weights_sha256=None)
    if settings.vlm_revision and settings.vlm_revision != family.revision:
        family = replace(family, revision=settings.vlm_revision, weights_sha256=None)
    return family
