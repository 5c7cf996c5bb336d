"""Which faults are tried again within a run, and when."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_chain, wait_fixed

from chartlake.errors import DocumentError, ErrorCode, TransientFault

T = TypeVar("T")

RETRY_SECONDS = (0.5, 2.0)
RETRIED_CODES = frozenset({ErrorCode.WORKER_LOST, ErrorCode.STORAGE_UNAVAILABLE})


def with_retries(attempt: Callable[[], T]) -> T:
    """The same retries as Prefect makes, for work that runs without it."""
    return Retrying(
        retry=retry_if_exception(_is_retried),
        stop=stop_after_attempt(len(RETRY_SECONDS) + 1),
        wait=wait_chain(*map(wait_fixed, RETRY_SECONDS)),
        reraise=True,
    )(attempt)


def _is_retried(error: BaseException) -> bool:
    return isinstance(error, TransientFault) or (isinstance(error, DocumentError) and error.code in RETRIED_CODES)
