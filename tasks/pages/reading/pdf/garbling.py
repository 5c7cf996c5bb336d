"""Tells, without OCR, whether a text layer says what the page shows."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from chartlake.models.imaging.typography import SHORT_LETTERS
from chartlake.tasks.pages.reading.pdf.characters import UNKNOWN, Character

_TALL = frozenset("bdhklABCDEFGHIKLMNOPRSTUVWXYZ")
_MOJIBAKE = re.compile("[ÂÃ][\x80-\xbf]|â€|[À-ÿ¡-¿]{5}|锟斤拷")


def is_meaningless(text: str) -> bool:
    """Whether the text holds codes that stand for no character, or bytes decoded in the wrong encoding."""
    if text.isascii():
        return not text.isprintable()
    has_no_meaning = any(c == UNKNOWN or unicodedata.category(c) in ("Cc", "Co", "Cs", "Cn") for c in text)
    return has_no_meaning or _MOJIBAKE.search(text) is not None


def garbled_fonts(characters: Iterable[Character]) -> set[int]:
    """The fonts whose codes map to the wrong characters."""
    by_font = defaultdict(list)
    for character in characters:
        by_font[character.style.font].append(character)
    return {font for font, members in by_font.items() if _is_garbled(members)}


def _is_garbled(characters: Sequence[Character]) -> bool:
    text = "".join(character.text for character in characters)
    unmapped = sum(character.is_unmapped for character in characters)
    chinese = [character for character in text if "\u3400" <= character <= "\u9fff"]
    foreign = sum("\u0530" <= character <= "\u1cff" or "\ua000" <= character <= "\ud7ff" for character in text)
    return (
        max(unmapped, foreign) > 0.3 * len(characters)
        or (len(chinese) >= 4 and sum(map(_is_rare, chinese)) > 0.3 * len(chinese))
        or _has_wrong_shapes(characters)
    )


def _is_rare(character: str) -> bool:
    """Whether it is outside the common characters of both simplified and traditional Chinese."""
    simplified, traditional = character.encode("gb2312", "ignore"), character.encode("big5", "ignore")
    return not (b"\xb0" <= simplified < b"\xd8" or b"\xa4" <= traditional < b"\xc7")


def _has_wrong_shapes(characters: Sequence[Character]) -> bool:
    """A shuffled mapping can give clean letters, but an a that is as tall as an l gives it away."""
    fits = [fit for character in characters if (fit := _fits_its_glyph(character)) is not None]
    return fits.count(False) >= max(2, 0.15 * len(fits))


def _fits_its_glyph(character: Character) -> bool | None:
    text, style, (x0, y0, x1, y1) = character.text, character.style, character.ink
    height = (x1 - x0 if style.angle % 180 else y1 - y0) / style.em
    if style.angle % 90 or not style.is_embedded or height < 0.01:
        return None
    if text in SHORT_LETTERS:
        return height < 0.63
    if text in _TALL:
        return 0.55 < height < 1.1
    if text in ".,-'\"":
        return height < 0.45
    if text.isdigit() and text.isascii():
        return 0.4 < height < 0.86
    if "\u4e00" <= text <= "\u9fff":
        return max(x1 - x0, y1 - y0) > 0.6 * style.em and character.end - character.start > 0.65 * style.em
    return None
