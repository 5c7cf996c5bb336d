"""What the commands print and write."""

import re
from pathlib import Path

from chartlake.errors import SettingsError

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_BINARY_SUFFIXES = (".pdf", ".doc", ".docx", ".xls", ".xlsx", ".zip", ".png", ".jpg", ".jpeg", ".tif", ".tiff")


def print_inert(text: str) -> None:
    """A file's name or text must not be able to steer the terminal."""
    print(_CONTROLS.sub("\ufffd", text))


def refuse_binary_name(out: Path, advice: str) -> None:
    """Text under such a name would not open, and might replace a scan."""
    if out.suffix.lower() in _BINARY_SUFFIXES:
        raise SettingsError(f"This command writes no {out.suffix} file. {advice}")
