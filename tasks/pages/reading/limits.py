"""The limits on pages and pixels. They are checked on a file's headers, before anything is decoded."""

from chartlake.errors import DocumentError, ErrorCode
from chartlake.settings.reading import ReadingSettings

RENDERED_PIXELS = 36_000_000
"""A larger page is shrunk to this. It is A4 at 600 dpi."""


def check_page_count(count: int, settings: ReadingSettings) -> None:
    if count > settings.max_pages:
        raise DocumentError(ErrorCode.TOO_MANY_PAGES)


def check_pixels(width: float, height: float, settings: ReadingSettings) -> None:
    if width * height > settings.max_page_megapixels * 1e6:
        raise DocumentError(ErrorCode.PAGE_TOO_LARGE)
