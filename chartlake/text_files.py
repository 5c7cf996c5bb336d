"""Text files as people save them: with a byte order mark, in GBK, or as Windows' "Unicode"."""

import codecs
from pathlib import Path

from chartlake.errors import SettingsError


def read_user_text(path: Path) -> str:
    """The file's text, with `\\n` line ends."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if is_utf16 else ("utf-8", "gb18030", "cp1252"):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    raise SettingsError(f"Cannot tell the encoding of {path}. Save it as UTF-8.")
