"""Programs that conda-forge lacks: from PATH, else unpacked from the system's own packages into `.tools/`."""

import shutil
import subprocess

import pytest

from tests.support.minio import TOOLS

_FOLDER = TOOLS / "debian"
_APT = ["apt-get", "-qq", "-o", f"Dir::State::Lists={_FOLDER}/lists", "-o", f"Dir::Cache={_FOLDER}/cache"]


def debian_program(program, *packages):
    """Releases differ in which of the packages holds it. It needs no root."""
    unpacked = _FOLDER / "usr/bin" / program
    if found := shutil.which(program) or shutil.which(unpacked):
        return found
    if not shutil.which("apt-get"):
        pytest.skip(f"put {program} on PATH")
    for each in ("lists/partial", "cache"):
        (_FOLDER / each).mkdir(parents=True, exist_ok=True)
    subprocess.run([*_APT, "update"], check=True)
    for package in packages:
        subprocess.run([*_APT, "download", package], cwd=_FOLDER, check=False)
    for archive in _FOLDER.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", archive, _FOLDER], check=True)
        archive.unlink()
    assert unpacked.exists(), f"could not get {program} from {packages}; put it on PATH"
    return str(unpacked)
