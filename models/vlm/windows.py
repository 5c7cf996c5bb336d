"""Several pages in one pass: cutting a document into windows, and checking what comes back."""

from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz import fuzz

from chartlake.models.alignment import comparable
from chartlake.models.contract import EngineReading
from chartlake.models.rows import row_by_row
from chartlake.models.vlm.family import Family
from chartlake.models.vlm.output import ParsedPage
from chartlake.models.vlm.placing import printed_text
from chartlake.models.vlm.prompting import expected_tokens
from chartlake.records.page import Region
from chartlake.settings.vlm import VlmSettings

_PROMPT_TEXT_TOKENS = 16


def most_pages(family: Family, settings: VlmSettings) -> int:
    """That one prompt can hold."""
    if family.windows is None:
        return 1
    return max(1, (settings.max_prefix_len - _PROMPT_TEXT_TOKENS) // family.windows.tokens_per_page)


def most_output(family: Family, settings: VlmSettings) -> int:
    return max(1, min(settings.max_output_len, family.context_tokens - settings.max_prefix_len))


def cut_windows(
    readings: dict[int, EngineReading], follows: Sequence[bool], family: Family, settings: VlmSettings
) -> list[list[int]]:
    """Runs of two or more neighbouring pages, by index. ppocr's reading tells how much each will produce."""
    windows: list[list[int]] = []
    room = 0
    for index, reading in readings.items():
        tokens = expected_tokens(reading)
        is_next = windows and windows[-1][-1] == index - 1 and follows[index]
        if not is_next or tokens > room or len(windows[-1]) >= most_pages(family, settings):
            windows.append([])
            room = most_output(family, settings)
        windows[-1].append(index)
        room -= tokens
    return [window for window in windows if len(window) > 1]


def pages_of_window(pages: Sequence[ParsedPage], readings: Sequence[EngineReading]) -> list[ParsedPage] | None:
    """One for each reading, without what it repeats of the page before. None unless each came back, and in order."""
    seen = [comparable("".join(line.text for line in row_by_row(reading.lines))) for reading in readings]
    if len(pages) > len(readings):
        pages = [page for index, page in enumerate(pages) if not index or _text(page) != _text(pages[index - 1])]
    if len(pages) != len(readings):
        return None
    before = [ParsedPage(), *pages]
    pages = [_without_repeats(*each) for each in zip(pages, before, seen, strict=False)]
    for page, own in zip(pages, seen, strict=True):
        text = _text(page)
        if fuzz.ratio(text, own) < max(fuzz.ratio(text, other) for other in seen):
            return None
    return list(pages)


def _text(page: ParsedPage) -> str:
    return comparable("".join(map(printed_text, page.regions)))


def _without_repeats(page: ParsedPage, before: ParsedPage, seen: str) -> ParsedPage:
    """A block that is really printed on both pages, such as a header, stays."""

    def texts(regions: Sequence[Region]) -> list[str]:
        return [comparable(printed_text(region)) for region in regions]

    for count in range(min(len(page.regions), len(before.regions)), 0, -1):
        head = texts(page.regions[:count])
        if head == texts(before.regions[-count:]):
            pairs = zip(page.regions, head, strict=False)
            kept = [region for region, text in pairs if not text or fuzz.partial_ratio(text, seen) >= 80]
            return replace(page, regions=kept + page.regions[count:])
    return page
