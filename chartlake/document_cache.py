"""Remembers a function's answers while one document is extracted. Its arguments are patient text, so no longer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_MOST_ANSWERS, _LONGEST_TEXT = 1024, 300
"""For each function."""
_CACHES: ContextVar[dict[object, Callable[..., Any]] | None] = ContextVar("caches", default=None)


@contextmanager
def one_document() -> Iterator[None]:
    """Answers are remembered only inside this block, and dropped at its end."""
    token = _CACHES.set({})
    try:
        yield
    finally:
        _CACHES.reset(token)


def document_cache(function: Function) -> Function:
    """For a pure function whose first argument is a text, and whose callers do not change its answer."""

    @wraps(function)
    def call(text: str, *arguments: Any) -> Any:
        caches = _CACHES.get()
        if caches is None or len(text) > _LONGEST_TEXT:
            return function(text, *arguments)
        if function not in caches:
            caches[function] = lru_cache(_MOST_ANSWERS)(function)
        return caches[function](text, *arguments)

    return cast("Function", call)
