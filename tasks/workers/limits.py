"""How long a worker may spend in each stage of one call."""

from chartlake.errors import Stage
from chartlake.settings import Settings

_STORAGE_SECONDS = 600
_SLOWEST_BYTES_PER_SECOND = 100_000
_SHARE_PER_PAGE = 0.01


def time_limits(settings: Settings, pages: int, size: int = 0) -> dict[Stage, float]:
    """In seconds, for work on so many pages, of files of `size` bytes that may have to be downloaded."""
    return dict.fromkeys(Stage, settings.extraction_timeout_seconds * (1 + _SHARE_PER_PAGE * pages)) | {
        Stage.PAGE: settings.page_timeout_seconds * max(1, pages),
        Stage.STORAGE: _STORAGE_SECONDS + settings.storage_retry_seconds + pages + size / _SLOWEST_BYTES_PER_SECOND,
    }
