"""Choosing tokens and stopping, row by row, so that what else is in a batch makes no difference to a request."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from chartlake.models.vlm.generation import Finish, NgramBan, Sampling
from chartlake.models.vlm.loops import CHECK_EVERY_TOKENS, is_looping

_CANDIDATES = 256
"""Sampling looks at the likeliest tokens alone, which spares sorting the vocabulary."""
_LOOP_TOKENS = 4096


class RowSampler:
    """A logits processor for a greedy `generate`: where a row is sampled, only the drawn token is left."""

    def __init__(self, samplings: Sequence[Sampling], padding: Sequence[int]) -> None:
        self._rows = [
            (row, sampling, start, torch.Generator().manual_seed(sampling.seed))
            for row, (sampling, start) in enumerate(zip(samplings, padding, strict=True))
        ]

    def __call__(self, tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        for row, sampling, start, generator in self._rows:
            own, penalty = tokens[row, start:], sampling.repetition_penalty
            if penalty != 1:
                used = scores[row, own]
                scores[row, own] = torch.where(used < 0, used * penalty, used / penalty)
            if (ban := sampling.ngram_ban) and (banned := banned_tokens(own[-ban.window :].tolist(), ban)):
                scores[row, banned] = -torch.inf
            if sampling.temperature:
                drawn = _draw(scores[row], sampling, generator)
                scores[row] = -torch.inf
                scores[row, drawn] = 0
        return scores


def banned_tokens(recent: list[int], ban: NgramBan) -> list[int]:
    length = ban.size - 1
    tail = recent[-length:]
    ends = (end for end in range(length, len(recent)) if recent[end - 1] == tail[-1])
    return sorted({recent[end] for end in ends if recent[end - length : end] == tail} - set(ban.exempt_token_ids))


def _draw(scores: torch.Tensor, sampling: Sampling, generator: torch.Generator) -> int:
    best = torch.softmax(scores.float() / sampling.temperature, dim=0).topk(min(_CANDIDATES, len(scores)))
    chances = best.values.cpu()
    chances[chances.cumsum(0) - chances >= sampling.top_p] = 0
    return int(best.indices[int(torch.multinomial(chances, 1, generator=generator))])


class RowStopper:
    """A stopping criterion. It notes how each row ended, and after how many tokens."""

    def __init__(
        self,
        prompt_length: int,
        limits: Sequence[int],
        end_tokens: set[int],
        tokenizer: Any,
        on_step: Callable[[], None],
    ) -> None:
        self.endings: dict[int, tuple[Finish, int]] = {}
        self._prompt_length = prompt_length
        self._limits = limits
        self._end_tokens = end_tokens
        self._tokenizer = tokenizer
        self._on_step = on_step

    def __call__(self, tokens: torch.Tensor, scores: Any, **_: Any) -> torch.Tensor:
        self._on_step()
        count = tokens.shape[1] - self._prompt_length
        for row, last in enumerate(tokens[:, -1].tolist()):
            if row in self.endings:
                continue
            if last in self._end_tokens:
                self.endings[row] = Finish.STOP, count - 1
            elif count >= self._limits[row]:
                self.endings[row] = Finish.LENGTH, count
            elif count % CHECK_EVERY_TOKENS == 0 and is_looping(
                self._tokenizer.decode(tokens[row, -min(count, _LOOP_TOKENS) :])
            ):
                self.endings[row] = Finish.LOOP, count
        return torch.tensor([row in self.endings for row in range(len(tokens))], device=tokens.device)
