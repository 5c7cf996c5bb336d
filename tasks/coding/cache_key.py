"""What the cached editions and indexes depend on, besides a site's table."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from chartlake import chinese

_LIBRARIES = ("opencc", "rapidfuzz", "simple-icd-10", "simple-icd-10-cm")


@cache
def coding_inputs() -> tuple[bytes, ...]:
    folder = Path(__file__).parent
    files = sorted(file for file in folder.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
    versions = " ".join(map(version, _LIBRARIES))
    return (versions.encode(), *(file.read_bytes() for file in (Path(chinese.__file__), *files)))
