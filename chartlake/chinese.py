"""Traditional Chinese characters as Simplified ones, so that one vocabulary serves both scripts."""

from functools import cache

from opencc import OpenCC

_IDEOGRAPHS = range(0x3400, 0xA000)
# Taiwan's forms of medical characters, which OpenCC's general table leaves alone.
_REGIONAL = {"痺": "痹", "甦": "苏", "姙": "妊"}


def simplified(text: str) -> str:
    """The text in Simplified characters. Each is mapped alone, so the length and every position are kept."""
    return text if text.isascii() else text.translate(_table())


@cache
def _table() -> dict[int, str]:
    converted = OpenCC("t2s").convert("\n".join(map(chr, _IDEOGRAPHS))).split("\n")
    # A few rare characters simplify to ones outside this block, which patterns do not count as Chinese.
    table = {
        code: new
        for code, new in zip(_IDEOGRAPHS, converted, strict=True)
        if len(new) == 1 and ord(new) != code and ord(new) in _IDEOGRAPHS
    }
    return table | str.maketrans(_REGIONAL)
