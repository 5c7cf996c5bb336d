"""Checks each awkward file against the outcome that the data's README lists.

python -m benchmarks.awkward_files PAGES/awkward
"""

import argparse
from collections.abc import Callable
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from benchmarks.readings import read_cached
from chartlake.errors import DocumentError, ErrorCode
from chartlake.records.page import PageReading, PageStatus
from chartlake.settings import Settings
from chartlake.tasks.pages.reading.files import count_pages
from chartlake.tasks.pages.reading.reader import PageReader
from chartlake.tasks.structure import build_structure

SAME_TEXT = 0.98


def page_texts(readings: list[PageReading]) -> list[str]:
    """Each page's text in reading order, with single spaces."""
    assert all(reading.status is not PageStatus.FAILED for reading in readings)
    return [" ".join(" ".join(block.text for block in build_structure([page]).blocks).split()) for page in readings]


def checks(folder: Path) -> dict[str, Callable[[Path], bool]]:
    def texts(path: Path) -> list[str]:
        return page_texts(read_cached(path))

    def shows(*pages: tuple[str, ...]) -> Callable[[Path], bool]:
        """As many pages as given, each holding its phrases once."""
        return lambda path: (
            len(found := texts(path)) == len(pages)
            and all(text.count(phrase) == 1 for text, phrases in zip(found, pages, strict=True) for phrase in phrases)
        )

    def is_in_column_order(path: Path) -> bool:
        (text,) = texts(path)
        headings = "The LinnSequencer", "Recording a Sequence", "Editing", "Creating a Song", "Composition Without"
        places = [text.find(heading) for heading in headings]
        return min(places) >= 0 and places == sorted(places)

    def repeats_the_scan(count: int) -> Callable[[Path], bool]:
        def check(path: Path) -> bool:
            (upright,) = texts(folder / "ccitt.pdf")
            likeness = [Levenshtein.normalized_similarity(upright, text) for text in texts(path)]
            return len(likeness) == count and min(likeness) >= SAME_TEXT

        return check

    def is_empty(path: Path) -> bool:
        return texts(path) == [""]

    return {
        "ccitt.pdf": is_in_column_order,
        "jbig2.pdf": is_in_column_order,
        "four_rotations.pdf": repeats_the_scan(4),
        "rotated_skew.pdf": repeats_the_scan(1),
        "ocr_layer.pdf": shows(("Support", "Oppose")),
        "no_tounicode.pdf": lambda path: texts(path) == ["Phone"],
        "outlined_text.pdf": shows(("Sample Vector PDF for Testing",)),
        "no_contents.pdf": is_empty,
        "cmyk_map.jpg": shows(("BAIONA",)),
        "password.pdf": opens_only_with_its_password,
        "form_fields.pdf": shows(("Alice", "Bob")),
        "owner_password.pdf": lambda path: len(found := texts(path)) == 2 and "LayoutParser" in found[0],
        "two_pages.tiff": shows(("Patient Information",), ("Employment Application",)),
        "text_and_image.pdf": shows(("This is some text, but in an image",), ()),
        "gray16.tif": is_empty,
    }


def opens_only_with_its_password(path: Path) -> bool:
    try:
        count_pages(path, Settings())
    except DocumentError as error:
        settings = Settings.model_validate({"pdf_passwords": "openpassword"})
        (text,) = page_texts(PageReader(settings).read_pages([(path, 1)]))
        return error.code is ErrorCode.PASSWORD_REQUIRED and count_pages(path, settings) == 1 and "Lorem ipsum" in text
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    outcomes = []
    for name, check in checks(folder).items():
        outcomes.append(check(folder / name))
        print(f"{name:20} {'right' if outcomes[-1] else 'WRONG'}", flush=True)
    print(f"{sum(outcomes)} of {len(outcomes)} right")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    raise SystemExit(main())
