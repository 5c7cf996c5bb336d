"""What text in a symbol font shows. An `m` in the font Symbol is a μ."""

from chartlake.tasks.pages.reading.pdf.characters import DINGBATS
from chartlake.tasks.pages.reading.typeset.content import UNKNOWN_SIGN

_UNCHANGED_IN_SYMBOL = "0123456789 !#%&()+,./:;<=>?[]_{|}"
_FONTS = {
    "symbol": {character: character for character in _UNCHANGED_IN_SYMBOL}
    | DINGBATS["symbol"]
    | dict(zip("-~ekltwD\xb2\xa2\xb8\xbb\xd6\xd7", "-~εκλτωΔ″′÷≈√·", strict=True)),
    "wingdings": DINGBATS["wingdings"] | dict(zip(" \xe0\xe8\xe1\xe9\xe2\xea", " →→↑↑↓↓", strict=True)),
    "wingdings 2": {" ": " ", "\xa3": "☐", "*": "☐", "R": "☑", "P": "✓", "O": "✗", **dict.fromkeys("QST", "☒")},
    "wingdings 3": {" ": " "},
    "webdings": {" ": " "},
}


def as_shown(text: str, font: str | None) -> str:
    """Word stores a symbol's code as it is, or moved up by 0xF000."""
    if (shown := _FONTS.get((font or "").lower())) is None:
        return text
    codes = (chr(ord(each) - 0xF000) if "\uf020" <= each <= "\uf0ff" else each for each in text)
    return "".join(
        shown.get(code, UNKNOWN_SIGN) if code <= "\xff" and code not in "\t\n\xa0" else code for code in codes
    )
