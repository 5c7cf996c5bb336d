"""Prints what may hold a document's text or name."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_inert(text: str) -> None:
    """A file's name or text must not be able to steer the terminal."""
    print(_CONTROLS.sub("\ufffd", text))
