"""Text files as people save them: with a byte order mark, in GBK, or as Windows' "Unicode"."""

import codecs
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from chartlake.errors import SettingsError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252")
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_user_text(path: Path, encoding: str | None = None) -> str:
    """`encoding` is the setting `text_encoding`."""
    try:
        return decode_text(path.read_bytes(), encoding)
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise SettingsError(f"Cannot tell the encoding of {path}. Save it as UTF-8, or set text_encoding.") from None


def read_user_toml(path: Path, encoding: str | None = None) -> dict[str, Any]:
    text = read_user_text(path, encoding)
    # Web pages and Chinese keyboards put these spaces around keys and values. Within a string they are meant.
    text = re.sub(r"""((?<!\\)"(?:[^"\\\n]|\\.)*"|'[^'\n]*')|[\u00a0\u3000]""", lambda found: found[1] or " ", text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f'{path} is not valid TOML: {error}. Write lines such as name = "text".') from None


def user_lines(stream: BinaryIO, encoding: str | None = None) -> Iterator[str]:
    """The lines of a pipe as they arrive, without their ends."""
    for line in stream:
        data = line + stream.read() if line.startswith(_UTF16_MARKS) else line
        yield from decode_text(data, encoding, errors="replace").removesuffix("\n").split("\n")


def decode_text(data: bytes, encoding: str | None = None, errors: str = "strict") -> str:
    """The text, with `\\n` line ends. Raises `UnicodeDecodeError`."""
    text = data.decode(encoding or _detected(data), errors)
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _detected(data: bytes) -> str:
    import chardet

    # Only words that are not ASCII tell these apart, and a table's codes and numbers would outweigh them.
    words = (word for word in re.split(rb"[\x00-/]+", data) if not word.isascii())
    sample = data if data.startswith(_UTF16_MARKS) else b" ".join(dict.fromkeys(words))
    return chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
