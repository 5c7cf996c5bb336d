"""Text files as people save them: with a byte order mark, in GBK, or as Windows' "Unicode"."""

import codecs
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from chartlake.errors import SettingsError

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_user_text(path: Path) -> str:
    """The file's text, with `\\n` line ends."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if (text := _decode(data)) is None:
        raise SettingsError(f"Cannot tell the encoding of {path}. Save it as UTF-8.")
    return text


def read_user_toml(path: Path) -> dict[str, Any]:
    text = read_user_text(path)
    # Web pages and Chinese keyboards put these spaces around keys and values. Within a string they are meant.
    text = re.sub(r"""((?<!\\)"(?:[^"\\\n]|\\.)*"|'[^'\n]*')|[\u00a0\u3000]""", lambda found: found[1] or " ", text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f'{path} is not valid TOML: {error}. Write lines such as name = "text".') from None


def user_lines(stream: BinaryIO) -> Iterator[str]:
    """The lines of a pipe as they arrive, without their ends."""
    for line in stream:
        data = line + stream.read() if line.startswith(_UTF16_MARKS) else line
        text = _decode(data)
        yield from (data.decode(errors="replace") if text is None else text).removesuffix("\n").split("\n")


def _decode(data: bytes) -> str | None:
    for encoding in ("utf-16",) if data.startswith(_UTF16_MARKS) else ("utf-8", "gb18030", "cp1252"):
        with suppress(UnicodeDecodeError):
            return data.decode(encoding).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return None
