"""What an engine asks of a vision-language model and what comes back, whether it runs in the worker or on a server."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from chartlake.models.contract import Image

IMAGE_MARK = "<image>"
"""Where an image stands in a raw prompt. There is one for each image."""


@dataclass(frozen=True, slots=True)
class NgramBan:
    """Forbids a run of `size` tokens that already occurs among the last `window`."""

    size: int
    window: int
    exempt_token_ids: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Sampling:
    temperature: float = 0.0
    """0 is greedy."""
    top_p: float = 1.0
    repetition_penalty: float = 1.0
    ngram_ban: NgramBan | None = None
    seed: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    images: tuple["Image", ...] = field(repr=False)
    """Already scaled to the family's `Sizing`, and with slivers padded. Several are neighbouring pages of a file."""
    prompt: str
    """Empty for a family that takes none."""
    max_new_tokens: int
    sampling: Sampling = Sampling()
    is_fine: bool = True
    """For the families that add tiles to a whole view. False asks for fewer tiles, or none."""
    is_urgent: bool = False
    """Someone is waiting for it, so it goes first and waits for no batch to fill."""


def probe_request(prompt: str, tokens: int) -> Request:
    """A small grey image, to see whether the model runs at all."""
    import numpy as np

    return Request(images=(np.full((64, 128, 3), 230, np.uint8),), prompt=prompt, max_new_tokens=tokens, is_fine=False)


class Finish(StrEnum):
    """Only `STOP` is a finished reading."""

    STOP = "stop"
    LENGTH = "length"
    LOOP = "loop"
    ERROR = "error"


@dataclass(frozen=True, slots=True, kw_only=True)
class Completion:
    text: str = field(repr=False)
    """The new tokens, special ones included. The end token and padding are left out."""
    finish: Finish
    tokens: int = 0
    """How many were generated."""


class Backend(Protocol):
    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        """One completion for each request, in order. Any number may come at once: batching is the backend's job.

        A bad request gets `Finish.ERROR` and fails alone. Only a fault that no request is to blame for is raised.
        """


FAILED = Completion(text="", finish=Finish.ERROR)
