"""A file's content: on disk, or in memory if it was taken out of another file."""

from io import BytesIO
from pathlib import Path
from typing import BinaryIO

FileData = Path | bytes


def open_data(data: FileData) -> BinaryIO:
    return BytesIO(data) if isinstance(data, bytes) else data.open("rb")


def size_of(data: FileData) -> int:
    return len(data) if isinstance(data, bytes) else data.stat().st_size
