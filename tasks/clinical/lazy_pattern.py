"""A pattern that is compiled when it is first used. One that holds every unit takes up to a tenth of a second."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, cast


def lazy(compiled: Callable[[], re.Pattern[str]]) -> re.Pattern[str]:
    """It has a pattern's methods, but cannot be handed to the functions of `re`."""
    return cast("re.Pattern[str]", _LazyPattern(compiled))


class _LazyPattern:
    def __init__(self, compiled: Callable[[], re.Pattern[str]]) -> None:
        self._compiled = cache(compiled)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._compiled(), name)
