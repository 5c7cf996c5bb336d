"""Asks the model until an answer is finished, or the tries are used up."""

from collections.abc import Sequence
from dataclasses import replace

from chartlake.models.contract import EngineReading, Image
from chartlake.models.doubts import is_unsure, unread_writing
from chartlake.models.vlm.family import Family
from chartlake.models.vlm.generation import Backend, Completion, Finish, Request
from chartlake.models.vlm.images import scaled, without_sliver
from chartlake.models.vlm.loops import is_looping
from chartlake.models.vlm.output import ParsedPage
from chartlake.settings.vlm import VlmSettings

_TOKENS_PER_LINE = 12
"""For its box or its cell marks."""


def expected_tokens(first: EngineReading) -> int:
    return sum(len(line.text.encode()) // 2 + _TOKENS_PER_LINE for line in first.lines)


def most_tokens_for(first: EngineReading) -> int | None:
    """Where ppocr has read a page well, output far longer than its own is a runaway. Empty cells add to a table's."""
    is_known = first.lines and not is_unsure(first.lines) and not unread_writing(first)
    return 3 * expected_tokens(first) + 500 + 50 * len(first.rules) if is_known else None


class Prompter:
    def __init__(self, family: Family, backend: Backend, settings: VlmSettings) -> None:
        self.family = family
        self._backend = backend
        self._most_tokens = settings.max_new_tokens or family.max_new_tokens
        advised = family.retry_temperatures
        tries = len(advised) if settings.vlm_retries is None else settings.vlm_retries
        self._temperatures = (advised + advised[-1:] * tries)[:tries]

    def request(self, image: Image, kind: str | None = None, most_tokens: int | None = None) -> Request:
        """For a page, or for a piece of one that holds a block of this kind."""
        family = self.family
        image = scaled(without_sliver(image), family.sizing, is_page=kind is None)
        return Request(
            images=(image,),
            prompt=family.region_prompts.get(kind or "", family.prompt),
            max_new_tokens=min(most_tokens or self._most_tokens, self._most_tokens),
            sampling=family.sampling,
            is_fine=max(image.shape[:2]) > family.sizing.coarse_up_to,
        )

    def ask(self, requests: Sequence[Request]) -> list[ParsedPage | None]:
        """For requests with one image. None where no try gave a finished answer."""
        answers = self.ask_once(requests)
        for seed, temperature in enumerate(self._temperatures, start=1):
            failed = [index for index, answer in enumerate(answers) if answer is None]
            again = [
                replace(requests[index], sampling=replace(requests[index].sampling, temperature=temperature, seed=seed))
                for index in failed
            ]
            for index, answer in zip(failed, self.ask_once(again), strict=True):
                answers[index] = answer
        return [_as_one(pages) if pages else None for pages in answers]

    def ask_once(self, requests: Sequence[Request]) -> list[list[ParsedPage] | None]:
        completions = self._backend.generate(requests) if requests else []
        return [self.family.parse(each.text) if _is_finished(each) else None for each in completions]


def _is_finished(completion: Completion) -> bool:
    return completion.finish is Finish.STOP and not is_looping(completion.text)


def _as_one(pages: list[ParsedPage]) -> ParsedPage:
    return replace(pages[0], regions=[region for page in pages for region in page.regions])
