"""What speaks for a piece of text having been read right, and how likely that makes it."""

import math
from dataclasses import dataclass, field

from chartlake.tasks.clinical.second_reading import Rereading
from chartlake.tasks.clinical.text import Text

_HOPELESS = 0.4
"""A reading this unsure is no evidence, for or against."""
_SURE = 0.95
_FAIRLY_SURE = 0.8
_LEAST_FIRST_READING = 0.6


@dataclass(slots=True)
class Evidence:
    """A piece of text with the confidences and second readings that decide whether it is sure."""

    text: Text
    sure_alone: float
    """The confidence of its weakest character at which it needs no second reading. Above 1, it always needs one."""
    is_key: bool = False
    name: Text = field(default_factory=Text)
    """The name that the value is printed after."""
    rereadings: list[Rereading] = field(default_factory=list)
    weakest: float | None = field(init=False)
    """The confidence of its weakest character. None when the engine gives no confidences."""

    def __post_init__(self) -> None:
        confidences = self.text.confidences()
        # One faint comma should not condemn a phrase, so a tenth of the characters of a long one may be weak.
        self.weakest = sorted(confidences)[0 if self.is_key else len(confidences) // 10] if confidences else None

    @property
    def agreeing(self) -> list[float]:
        return [rereading.confidence for rereading in self.rereadings if rereading.agrees]

    @property
    def is_contradicted(self) -> bool:
        return any(not rereading.agrees and rereading.confidence > _HOPELESS for rereading in self.rereadings)

    @property
    def is_sure(self) -> bool:
        if self.text.is_exact:
            return True
        if self.is_contradicted:
            return False
        if self.weakest is None:
            return max(self.agreeing, default=0) >= _FAIRLY_SURE
        if self.weakest >= self.sure_alone:
            return True
        if not self.is_key:
            return bool(self.agreeing)
        best, second, *_ = sorted([self.weakest, *self.agreeing, 0.0], reverse=True)
        return self.weakest >= _LEAST_FIRST_READING and best >= _SURE and second >= _FAIRLY_SURE

    @property
    def is_worth_reading_again(self) -> bool:
        if not self.text or self.is_sure or self.is_contradicted:
            return False
        if self.weakest is None:
            source = self.text.runs()[0].source
            return not (self.rereadings and (source.is_laid_out or source.aligned))
        return self.weakest >= _HOPELESS and (self.is_key or (len(self.text) <= 48 and not self.rereadings))

    @property
    def score(self) -> float:
        """The chance that it is right if the readings erred independently, which they do not."""
        if self.text.is_exact:
            return 1.0
        first = 0.5 if self.weakest is None else self.weakest
        return first / 2 if self.is_contradicted else 1 - math.prod(1 - sure for sure in (first, *self.agreeing))
